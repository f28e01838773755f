"""Commands that run the service."""

import gc
import os
from typing import Annotated

import typer

from app.jobs.child import Child

commands = typer.Typer()

Host = Annotated[str, typer.Option(help="Beyond loopback, TOPICDESK_API_KEY must be set.")]
Port = Annotated[int, typer.Option(min=0, max=65535)]


def begin_loading(with_worker: bool) -> Child | None:
    """Call it before importing the server, which turns the collector on again once it is up."""
    gc.disable()
    os.environ["OPENBLAS_NUM_THREADS"] = "1"  # Its threads would spin through the start, and are never used.
    return Child() if with_worker else None


@commands.command()
def serve(
    host: Host = "127.0.0.1",
    port: Port = 8000,
    worker: Annotated[bool, typer.Option(help="Also train models in this process's child.")] = True,
) -> None:
    """Migrate the database, then run the API and a worker."""
    child = begin_loading(worker)
    from app.server import run_api

    run_api(host, port, child)


@commands.command()
def worker() -> None:
    """Migrate the database, then run a worker alone."""
    child = begin_loading(True)
    from app.server import run_worker

    assert child
    run_worker(child)


@commands.command()
def demo(port: Port = 8000) -> None:
    """Serve, train a model on sample news briefs, and print its topics."""
    child = begin_loading(True)
    from app.demo.tour import show_demo
    from app.server import run_api

    run_api("127.0.0.1", port, child, when_serving=show_demo)
