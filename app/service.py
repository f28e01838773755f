"""What the routes of one process share."""

import asyncio
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated

from fastapi import Depends, Path, Request
from fastapi.concurrency import run_in_threadpool

from app.documents.index import IndexCache
from app.models.cache import ModelCache, Served
from app.settings import Settings
from app.storage.database import Database
from core.compute.parallel import Threads


class Bell:
    """Lets any thread wake the coroutines that are listening."""

    def __init__(self) -> None:
        self._listeners: dict[asyncio.Event, asyncio.AbstractEventLoop] = {}

    @contextmanager
    def listening(self) -> Iterator[asyncio.Event]:
        rung = asyncio.Event()
        self._listeners[rung] = asyncio.get_running_loop()
        try:
            yield rung
        finally:
            del self._listeners[rung]

    def ring(self) -> None:
        for rung, loop in self._listeners.copy().items():
            loop.call_soon_threadsafe(rung.set)


class Service:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.database = Database(settings.database_url)
        self.threads = Threads(settings.threads)
        self.models = ModelCache(self.database, settings.model_cache_bytes)
        self.indexes = IndexCache(self.database, settings.model_cache_bytes)
        self.surveying = threading.Lock()
        # These only spare this process a wait. Other processes learn the same by polling the database.
        self.job_queued = threading.Event()
        self.corpus_changed = threading.Event()
        self.job_ended = Bell()


async def _the_service(request: Request) -> Service:
    service: Service = request.app.state.service
    return service


TheService = Annotated[Service, Depends(_the_service)]
ModelName = Annotated[str, Path(description="A model's id, or an alias.")]


async def ready_model(model_id: ModelName, service: TheService) -> Served:
    return await service.models.peek(model_id) or await run_in_threadpool(service.models.get, model_id)


TheModel = Annotated[Served, Depends(ready_model)]
