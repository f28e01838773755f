"""A model's documents in memory, so that filters, trends and neighbours need not scan the database.

Every request asks the database what has changed, and loads only that. So a takedown leaves every process at once.
"""

import threading
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import batched
from typing import Any

import numpy as np
from cachetools import LRUCache
from sqlalchemy import ColumnElement, Connection, Row, func, select

from app.documents.segments import JOINED, Field, Segment
from app.errors import ApiError, not_found
from app.models.cache import Served
from app.storage.database import Database
from app.storage.tables import corpora, document_topics, documents, models, removals
from core.analysis.neighbours import Searchable
from core.compute.arrays import Bools, Floats, Ints, offsets_of
from core.model.edits import EditedTopics

PENDING = "Some documents were added or corrected a moment ago, and are left out until they have been folded in."
_BLOCK_CELLS, _ROWS_IN_A_QUERY = 1_000_000, 1_000
_GROWTH = 4
"""A segment is loaded again with those after it unless it is this many times larger. So there are few of them."""


class DocumentIndex:
    """One moment of it. A row is a place in the segments laid end to end, and counts only if `alive`."""

    def __init__(
        self,
        database: Database,
        model_id: str,
        corpus_id: str,
        segments: list[Segment],
        alive: Bools,
        revisions: tuple[int, int],
    ) -> None:
        self.database = database
        self.model_id = model_id
        self.corpus_id = corpus_id
        self.segments = segments
        self.alive = alive
        self.revisions = revisions
        """The corpus's, and the one through which the model has followed it."""
        self.offsets = offsets_of(np.array([len(segment) for segment in segments]))
        self.versions: Ints = np.concatenate([segment.versions for segment in segments])
        self.dates: Ints = np.concatenate([segment.dates for segment in segments])
        self.weights: Floats = np.concatenate([segment.weights for segment in segments])
        self.novelty: Floats = np.concatenate([segment.novelty for segment in segments])
        """NaN for the documents of training."""
        self._fitted_topics: Ints = np.concatenate([segment.topics for segment in segments])
        self.placed: Bools = alive & (self._fitted_topics >= 0)
        self._merged: tuple[EditedTopics, Ints] | None = None

    @property
    def is_behind(self) -> bool:
        """Whether some documents have yet to be folded in."""
        pending = (documents.c.corpus_id == self.corpus_id, documents.c.revision > self.revisions[1])
        with self.database.read() as connection:
            return connection.scalar(select(documents.c.revision).where(*pending).limit(1)) is not None

    @cached_property
    def _order(self) -> Ints:
        return np.argsort(np.concatenate([segment.positions for segment in self.segments]), kind="stable")

    @cached_property
    def searchable(self) -> Searchable:
        postings = [segment.postings(self.database) for segment in self.segments]
        return Searchable(postings, np.split(self.alive, self.offsets[1:-1]))

    def in_order(self, chosen: Bools) -> Ints:
        """Those rows, in corpus order."""
        return self._order.compress(chosen[self._order])

    def rows_of(self, versions: Sequence[int]) -> Ints:
        """-1 for a version that is not here."""
        rows = np.full(len(versions), -1)
        wanted = np.array(versions, np.int64)
        for segment, first in zip(self.segments, self.offsets, strict=False):
            found = segment.rows_of(wanted)
            rows = np.where(found < 0, rows, found + first)
        return rows

    def values(self, rows: Ints) -> Floats:
        """θ as fitted or, for a model that has no shares, the scores."""
        base = self.segments[0].values
        values = base.take(rows, axis=0, mode="clip") if len(base) else np.empty((0, base.shape[1]), np.float32)
        for segment, first in zip(self.segments[1:], self.offsets[1:], strict=False):
            inside = (rows >= first) & (rows < first + len(segment))
            values[inside] = segment.values[rows[inside] - first]
        return values

    def blocks(self, rows: Ints) -> Iterator[slice]:
        """Parts of `rows` whose values take a few megabytes."""
        step = max(1, _BLOCK_CELLS // self.segments[0].values.shape[1])
        return (slice(start, start + step) for start in range(0, max(1, len(rows)), step))

    def strongest(self, topics: EditedTopics) -> Ints:
        """Each row's topic as a position, with merges applied, or -1."""
        if not topics.has_merges:
            return self._fitted_topics
        if (merged := self._merged) is None or merged[0] is not topics:
            rows = np.arange(len(self.alive))
            pooled = np.concatenate(
                [topics.pool(self.values(rows[block])).argmax(axis=1) for block in self.blocks(rows)]
            )
            merged = self._merged = topics, np.where(self._fitted_topics < 0, -1, pooled)
        return merged[1]

    def fields(self, name: str) -> list[Field]:
        """For each segment."""
        return [segment.field(self.database, name) for segment in self.segments]

    def fetch(self, rows: Ints, *columns: ColumnElement[Any]) -> list[tuple[int, Row[*tuple[Any, ...]]]]:
        """Columns of `documents` and `document_topics` for each row, in order, less any that has just gone."""
        versions = self.versions[rows].tolist()
        found: dict[int, Row[*tuple[Any, ...]]] = {}
        query = (
            select(documents.c.version, *columns).select_from(JOINED).where(document_topics.c.model_id == self.model_id)
        )
        with self.database.read() as connection:
            for batch in batched(versions, _ROWS_IN_A_QUERY, strict=False):
                wanted = document_topics.c.version.in_(batch)
                found |= {row[0]: row for row in connection.execute(query.where(wanted))}
        return [(row, found[version]) for row, version in zip(rows.tolist(), versions, strict=True) if version in found]


class IndexCache:
    def __init__(self, database: Database, capacity: int) -> None:
        self._database = database
        self._indexes: LRUCache[str, DocumentIndex] = LRUCache(
            capacity, lambda index: min(capacity, sum(segment.nbytes for segment in index.segments))
        )
        self._lock = threading.Lock()
        self._refreshing = [threading.Lock() for _ in range(16)]

    def get(self, served: Served) -> DocumentIndex:
        state = select(corpora.c.id, corpora.c.revision, models.c.followed_revision).outerjoin_from(models, corpora)
        # The snapshot is taken inside the lock, so that an index only ever moves forwards.
        with self._refreshing[hash(served.id) % len(self._refreshing)], self._database.read() as connection:
            if (row := connection.execute(state.where(models.c.id == served.id)).first()) is None:
                raise not_found("model", served.id, "/models")
            corpus_id, revision, followed = row
            if corpus_id is None:
                raise ApiError(409, "no_corpus", "An imported model has no documents. Send yours to /infer/batch.")
            with self._lock:
                index = self._indexes.get(served.id)
            if index is None or index.revisions != (revision, followed):
                index = self._refreshed(connection, served, corpus_id, index, revision, followed)
            with self._lock:
                self._indexes[served.id] = index  # Also when unchanged, since its postings may have been loaded.
            return index

    def forget(self, model_id: str) -> None:
        with self._lock:
            self._indexes.pop(model_id, None)

    def _refreshed(
        self,
        connection: Connection,
        served: Served,
        corpus_id: str,
        old: DocumentIndex | None,
        revision: int,
        followed: int,
    ) -> DocumentIndex:
        segments: list[Segment] = []
        alive = np.zeros(0, np.bool_)
        after = -1
        if old:
            gone = select(removals.c.version).where(
                removals.c.corpus_id == corpus_id, removals.c.revision > old.revisions[0]
            )
            rows = old.rows_of(connection.scalars(gone).all())
            segments = old.segments[:]
            alive = old.alive.copy()
            after = old.revisions[1]
            alive[rows[rows >= 0]] = False
        if followed > after:
            changed = (documents.c.corpus_id == corpus_id, documents.c.revision > after)
            size = connection.execute(select(func.count()).where(*changed)).scalar_one() if segments else 0
            while segments and len(segments[-1]) <= _GROWTH * max(size, 25):
                after = segments[-1].after
                size = size + len(segments.pop())
            kept = sum(map(len, segments))
            segments.append(Segment(connection, corpus_id, served.id, served.topics.ids, after, followed))
            alive = np.concatenate([alive[:kept], np.ones(len(segments[-1]), np.bool_)])
        return DocumentIndex(self._database, served.id, corpus_id, segments, alive, (revision, followed))
