"""Commands that run the service."""

from collections.abc import Callable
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
    _serve(host, port, worker, when_serving=None)


@commands.command()
def worker() -> None:
    """Migrate the database, then run a worker alone."""
    begin_loading()
    child = Child()
    from app.startup import read_settings

    settings = read_settings()
    from app.server import run_worker

    run_worker(settings, child)


@commands.command()
def demo(port: Port = 8000) -> None:
    """Serve, train a model on sample news briefs, and print its topics."""
    _serve("127.0.0.1", port, with_worker=True, when_serving=_show_demo)


def _show_demo(url: str, key: str | None) -> None:
    from app.demo.tour import show_demo

    show_demo(url, key)


def _serve(host: str, port: int, with_worker: bool, when_serving: Callable[[str, str | None], None] | None) -> None:
    child = load_beside(with_worker)
    from app.startup import bind, read_settings

    settings = read_settings()
    listener = bind(host, port, settings)
    from app.server import run_api

    run_api(settings, listener, child, when_serving)
