"""Starting and stopping the API and the worker."""

import gc
import logging
import signal
import socket
import sys
import threading
from collections.abc import Callable

import uvicorn
from alembic.util import CommandError
from pydantic import ValidationError
from sqlalchemy.exc import DBAPIError
from threadpoolctl import threadpool_limits

from app.application import create_app
from app.guard import is_loopback
from app.jobs.worker import Worker
from app.service import Service
from app.settings import Settings

_GRACE_SECONDS = 5
_log = logging.getLogger("topicdesk")


class _Server(uvicorn.Server):
    on_started: Callable[[], None]

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        await super().startup(sockets)
        if self.started:
            gc.freeze()  # Numba leaves many objects that every full collection would walk.
            self.on_started()


def run_api(
    host: str, port: int, with_worker: bool, when_serving: Callable[[str, Settings], None] | None = None
) -> None:
    settings = _read_settings()
    if not settings.api_key and not is_loopback(host):
        sys.exit(f"Refusing to serve on {host!r} without a key. Set TOPICDESK_API_KEY, or use --host 127.0.0.1.")
    listener = _bind(host, port)  # Before the slow steps, so that a taken port is reported at once.
    url = f"http://{f'[{host}]' if ':' in host else host}:{listener.getsockname()[1]}"

    def announce() -> None:
        _log.info("Serving at %s, with the API's pages at %s/docs", url, url)
        if when_serving:
            threading.Thread(target=when_serving, args=(url, settings), daemon=True).start()

    app = create_app(_open_service(settings), with_worker)
    # An access log would record searches and document ids.
    config = uvicorn.Config(
        app, log_level="warning", access_log=False, timeout_graceful_shutdown=_GRACE_SECONDS, timeout_keep_alive=75
    )
    server = _Server(config)
    server.on_started = announce
    server.run([listener])
    if not server.started:
        sys.exit(1)


def run_worker() -> None:
    service, stopping = _open_service(_read_settings()), threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: stopping.set())
    worker = Worker(service)
    worker.wait_until_warm()
    worker.start()
    _log.info("Waiting for jobs")
    stopping.wait()
    worker.stop()


def _read_settings() -> Settings:
    try:
        return Settings()
    except ValidationError as error:
        reasons = (f"TOPICDESK_{str(fault['loc'][0]).upper()}: {fault['msg']}" for fault in error.errors())
        sys.exit("\n".join(reasons).replace("Value error, ", ""))


def _bind(host: str, port: int) -> socket.socket:
    listener = socket.socket(socket.AF_INET6 if ":" in host else socket.AF_INET, proto=socket.IPPROTO_TCP)
    listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    try:
        listener.bind((host, port))
    except OSError as error:
        sys.exit(f"Cannot serve on {host}, port {port}: {error.strerror}. Choose another with --host or --port.")
    return listener


def _open_service(settings: Settings) -> Service:
    threadpool_limits(1)  # Threaded BLAS sums in an order that depends on its thread count.
    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s")
    _log.setLevel(logging.INFO)
    try:
        service = Service(settings)
        service.database.migrate()
    except (DBAPIError, OSError) as error:
        sys.exit(f"Cannot open the database. Check TOPICDESK_DATABASE_URL. {getattr(error, 'orig', error)}")
    except CommandError as error:
        sys.exit(f"The database was written by a newer Topicdesk. Upgrade this one. {error}")
    _log.info("Using %s", service.database.engine.url.set(query={}))
    _log.info("Loading kernels. A first start compiles them, which takes a little longer.")
    return service
