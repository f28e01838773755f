"""Ready models and their edits, kept in memory between requests."""

import threading
from contextlib import nullcontext
from dataclasses import dataclass
from functools import partial
from typing import Any

from cachetools import LRUCache
from sqlalchemy import text

from app.errors import not_found
from app.models.chunks import load_file
from app.models.lineages import load_edits
from app.models.store import find_ready_model
from app.storage.database import Database
from app.storage.glance import Glance
from core.model.edits import EditedTopics
from core.model.files import read_model
from core.model.inference import Model

_CURRENT = """SELECT models.id, lineages.revision FROM models JOIN lineages ON lineages.id = models.lineage_id
    WHERE models.id = coalesce((SELECT model_id FROM aliases WHERE name = :name), :name)"""
_BYTES_PER_WORD, _BYTES_FOR_FORMS = 300, 32_000_000
"""Rough sizes of a pipeline's dictionaries."""


@dataclass(frozen=True)
class Served:
    """A request resolves its model once, so an alias that moves meanwhile cannot mix two."""

    id: str
    model: Model
    topics: EditedTopics
    edits_revision: int
    has_corpus: bool

    def position_of(self, topic_id: int) -> int:
        if topic_id not in self.topics.positions:
            raise not_found("topic", topic_id, f"/models/{self.id}/topics")
        return self.topics.positions[topic_id]

    def edited_fields(self, position: int) -> dict[str, Any]:
        """What every view of a topic shows of the editors' work."""
        return {
            "label": self.topics.labels[position],
            "hidden": bool(self.topics.hidden[position]),
            "merged_into": self.topics.merged_into(position),
        }


class ModelCache:
    """A model never changes, but another process may edit or delete it, or move an alias. So the database is asked."""

    def __init__(self, database: Database, capacity: int) -> None:
        self._database = database
        self.glance = Glance(database, _CURRENT)
        # A model larger than the whole cache still stays, alone.
        self._models: LRUCache[str, Served] = LRUCache(capacity, lambda served: min(capacity, _size(served.model)))
        self._lock = threading.Lock()
        self._loading = threading.Lock()

    def get(self, name: str) -> Served:
        """By its id or an alias."""
        with self._database.engine.connect() as connection:
            current = connection.execute(text(_CURRENT), {"name": name}).first()
        if current and (served := self._if_current(*current)):
            return served
        with self._database.read() as connection:
            row = find_ready_model(connection, name)
            revision, edits = load_edits(connection, row.lineage_id)
            # A burst of first requests loads it once.
            with nullcontext() if self._cached(row.id) else self._loading:
                known = self._cached(row.id)
                model = known.model if known else read_model(partial(load_file, connection, row.id))
                return self._keep(Served(row.id, model, EditedTopics(model, edits), revision, bool(row.corpus_id)))

    async def peek(self, name: str) -> Served | None:
        """`get` for the event loop: None unless the model is in memory and up to date."""
        current = await self.glance.first_row(name=name)
        return self._if_current(*current) if current else None

    def forget(self, model_id: str) -> None:
        with self._lock:
            self._models.pop(model_id, None)

    def _if_current(self, model_id: str, edits_revision: int) -> Served | None:
        served = self._cached(model_id)
        return served if served and served.edits_revision == edits_revision else None

    def _cached(self, model_id: str) -> Served | None:
        with self._lock:
            return self._models.get(model_id)

    def _keep(self, served: Served) -> Served:
        with self._lock:
            self._models[served.id] = served
        return served


def _size(model: Model) -> int:
    manifest = model.manifest
    reduced = 0 if manifest.dimensions == manifest.vocabulary_size else manifest.dimensions
    matrices = model.topics.word_topic.nbytes * (1 if manifest.priors else 4)
    return matrices + (_BYTES_PER_WORD + 8 * reduced) * manifest.vocabulary_size + _BYTES_FOR_FORMS
