"""Commands that run the service."""

from typing import Annotated

import typer

commands = typer.Typer()

Host = Annotated[str, typer.Option(help="Beyond loopback, TOPICDESK_API_KEY must be set.")]
Port = Annotated[int, typer.Option(min=0, max=65535)]


@commands.command()
def serve(
    host: Host = "127.0.0.1",
    port: Port = 8000,
    worker: Annotated[bool, typer.Option(help="Also train models in this process's child.")] = True,
) -> None:
    """Migrate the database, then run the API and a worker."""
    from app.server import run_api

    run_api(host, port, worker)


@commands.command()
def worker() -> None:
    """Migrate the database, then run a worker alone."""
    from app.server import run_worker

    run_worker()


@commands.command()
def demo(port: Port = 8000) -> None:
    """Serve, train a model on sample news briefs, and print its topics."""
    from app.demo.tour import show_demo
    from app.server import run_api

    run_api("127.0.0.1", port, with_worker=True, when_serving=show_demo)
