"""Starting and stopping the API and the worker."""

import logging
import secrets
import signal
import socket
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import count
from typing import Any

import uvicorn
from alembic.util import CommandError
from pydantic import SecretStr
from sqlalchemy.exc import DBAPIError

from app.application import create_app
from app.jobs.child import Child
from app.jobs.worker import Worker
from app.loading import finish_loading
from app.logs import start_logging
from app.service import Service
from app.settings import Settings
from app.startup import bind, read_settings
from app.storage.database import UnsuitableDatabaseError

_GRACE_SECONDS = 5
_COMPILING = "Loading kernels. A first start compiles them, which takes a little longer."
_log = logging.getLogger("topicdesk")


class _Server(uvicorn.Server):
    def __init__(self, service: Service, child: Child | None, on_started: Callable[[], None]) -> None:
        # uvicorn's access log would record searches and document ids.
        quiet: dict[str, Any] = {"log_level": "warning", "access_log": False, "log_config": None}
        app = create_app(service, child)
        super().__init__(uvicorn.Config(app, timeout_graceful_shutdown=_GRACE_SECONDS, timeout_keep_alive=75, **quiet))
        self.on_started = on_started

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        await super().startup(sockets)
        if self.started:
            finish_loading()
            self.on_started()


def run_api(
    settings: Settings,
    listener: socket.socket,
    child: Child | None,
    when_serving: Callable[[str, str | None], None] | None,
) -> None:
    """`when_serving` gets the service's address and key, on a thread of its own."""
    key = settings.api_key.get_secret_value() if settings.api_key else None
    url = _url_of(listener)

    def announce() -> None:
        _log.info("Serving at %s: the workbench is there, and the API's pages at %s/docs", url, url)
        if when_serving:
            threading.Thread(target=when_serving, args=(url, key), daemon=True).start()

    server = _Server(_open_service(settings), child, announce)
    server.run([listener])
    if not server.started:
        sys.exit(1)


@contextmanager
def private_api(child: Child | None) -> Iterator[tuple[str, str]]:
    """A service for one command, on a free port of loopback, and the key that only that command knows."""
    key = secrets.token_urlsafe()
    settings = read_settings().model_copy(update={"api_key": SecretStr(key)})
    listener = bind("127.0.0.1", 0, settings)
    started = threading.Event()
    server = _Server(_open_service(settings, logging.ERROR), child, started.set)
    thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
    thread.start()
    for waited in count():
        if started.wait(0.5):
            break
        if not thread.is_alive():
            sys.exit(1)
        if waited == 12:
            print(_COMPILING, file=sys.stderr)
    try:
        yield _url_of(listener), key
    finally:
        server.should_exit = True
        thread.join()


def run_worker(settings: Settings, child: Child) -> None:
    worker = Worker(_open_service(settings), child)
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: worker.stopping.set())
    try:
        worker.wait_until_warm()
    except EOFError, OSError:
        sys.exit("The training process ended as it started. It may have run out of memory.")
    finish_loading()
    worker.start()
    _log.info("Waiting for jobs")
    worker.stopping.wait()
    worker.stop()


def _url_of(listener: socket.socket) -> str:
    host, port, *_ = listener.getsockname()
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def _open_service(settings: Settings, log_level: int = logging.INFO) -> Service:
    start_logging(settings, log_level)
    try:
        service = Service(settings)
        service.database.migrate()
    except (DBAPIError, OSError, UnsuitableDatabaseError) as error:
        sys.exit(f"Cannot open the database. Check TOPICDESK_DATABASE_URL. {getattr(error, 'orig', error)}")
    except CommandError as error:
        sys.exit(f"The database was written by a newer Topicdesk. Upgrade this one. {error}")
    _log.info("Using %s", service.database.engine.url.set(query={}))
    _log.info(_COMPILING)
    return service
