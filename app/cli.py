"""The `topicdesk` command. Each command imports what it needs, so that `--help` answers at once."""

from typing import Annotated

import typer

main = typer.Typer(
    help="Topic modelling for newsrooms.", no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False
)

Host = Annotated[str, typer.Option(help="Beyond loopback, TOPICDESK_API_KEY must be set.")]
Port = Annotated[int, typer.Option(min=0, max=65535)]


@main.command()
def serve(
    host: Host = "127.0.0.1",
    port: Port = 8000,
    worker: Annotated[bool, typer.Option(help="Also train models in this process's child.")] = True,
) -> None:
    """Migrate the database, then run the API and a worker."""
    from app.server import run_api

    run_api(host, port, worker)


@main.command()
def worker() -> None:
    """Migrate the database, then run a worker alone."""
    from app.server import run_worker

    run_worker()


@main.command()
def demo(port: Port = 8000) -> None:
    """Serve, train a model on sample news briefs, and print its topics."""
    from app.demo.tour import show_demo
    from app.server import run_api

    run_api("127.0.0.1", port, with_worker=True, when_serving=show_demo)
