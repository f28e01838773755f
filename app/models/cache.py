"""Ready models, kept in memory between requests."""

import threading
from functools import partial

from cachetools import LRUCache
from sqlalchemy import bindparam, select

from app.database import Database
from app.models.chunks import load_file
from app.models.store import find_ready_model
from app.tables import models
from core.model import Model
from core.model_files import read_model

_EXISTS = select(models.c.id).where(models.c.id == bindparam("id"))
_BYTES_PER_WORD, _BYTES_FOR_FORMS = 300, 20_000_000
"""Rough sizes of a pipeline's dictionaries."""


class ModelCache:
    def __init__(self, database: Database, capacity: int) -> None:
        self._database = database
        # A model larger than the whole cache still stays, alone.
        self._models: LRUCache[str, Model] = LRUCache(capacity, lambda model: min(capacity, _size(model)))
        self._lock, self._loading = threading.Lock(), threading.Lock()

    def get(self, model_id: str) -> Model:
        """A ready model never changes, but another process may delete it. So the database is always asked."""
        if model := self._cached(model_id):
            with self._database.engine.connect() as connection:
                if connection.scalar(_EXISTS, {"id": model_id}):
                    return model
            self.forget(model_id)
        with self._database.read() as connection:
            find_ready_model(connection, model_id)
            with self._loading:  # A burst of first requests loads it once.
                model = self._cached(model_id) or read_model(partial(load_file, connection, model_id))
                with self._lock:
                    self._models[model_id] = model
        return model

    def peek(self, model_id: str) -> Model | None:
        """`get` for the event loop: None unless the answer needs no waiting."""
        model = self._cached(model_id)
        return model if model and self._database.finds_at_once("SELECT 1 FROM models WHERE id = ?", model_id) else None

    def forget(self, model_id: str) -> None:
        with self._lock:
            self._models.pop(model_id, None)

    def _cached(self, model_id: str) -> Model | None:
        with self._lock:
            return self._models.get(model_id)


def _size(model: Model) -> int:
    manifest = model.manifest
    reduced = manifest.dimensions * (manifest.dimensions != manifest.vocabulary_size)
    matrices = model.topics.word_topic.nbytes * (1 if manifest.priors else 4)
    return matrices + (_BYTES_PER_WORD + 8 * reduced) * manifest.vocabulary_size + _BYTES_FOR_FORMS
