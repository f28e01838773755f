"""Commands that run the service."""

from typing import Annotated

import typer

from app.jobs.child import Child
from app.loading import begin_loading

commands = typer.Typer()

Host = Annotated[str, typer.Option(help="Beyond loopback, TOPICDESK_API_KEY must be set.")]
Port = Annotated[int, typer.Option(min=0, max=65535)]


def load_beside(with_worker: bool) -> Child | None:
    """Call it before importing the server, so that the child loads at the same time."""
    begin_loading()
    return Child() if with_worker else None


@commands.command()
def serve(
    host: Host = "127.0.0.1",
    port: Port = 8000,
    worker: Annotated[bool, typer.Option(help="Also train models in this process's child.")] = True,
) -> None:
    """Migrate the database, then run the API and a worker."""
    child = load_beside(worker)
    from app.server import run_api

    run_api(host, port, child)


@commands.command()
def worker() -> None:
    """Migrate the database, then run a worker alone."""
    begin_loading()
    child = Child()
    from app.server import run_worker

    run_worker(child)


@commands.command()
def demo(port: Port = 8000) -> None:
    """Serve, train a model on sample news briefs, and print its topics."""
    child = load_beside(True)
    from app.demo.tour import show_demo
    from app.server import run_api

    run_api("127.0.0.1", port, child, when_serving=show_demo)
