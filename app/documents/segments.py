"""What a model made of the documents of some revisions, as arrays in memory."""

import threading
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from itertools import chain
from typing import Any

import numpy as np
import orjson
from cachetools import LRUCache
from sqlalchemy import ColumnElement, Connection, Select, select

from app.storage.database import Database
from app.storage.tables import document_topics, documents
from core.analysis.bags import Bags, Postings
from core.compute.arrays import Floats, Ints

UNDATED = np.iinfo(np.int64).min
LABEL, METADATA = "label", "metadata."
JOINED = documents.join(document_topics, document_topics.c.version == documents.c.version)

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MICROSECOND = timedelta(microseconds=1)
_ROWS_AT_ONCE, _MOST_FIELDS = 10_000, 16


def as_microseconds(moment: datetime) -> int:
    return (moment - _EPOCH) // _MICROSECOND


def as_moment(microseconds: int) -> datetime:
    return _EPOCH + microseconds * _MICROSECOND


def as_written(value: Any) -> str:
    """A field's value as JSON writes it, without quotes."""
    return value if isinstance(value, str) else orjson.dumps(value).decode()


@dataclass(frozen=True)
class Field:
    codes: Ints
    """For each row, its value's number, or -1."""
    numbers: dict[str, int]


class Segment:
    """The documents whose revision is above `after` and at most `through`. It never changes, though they may go."""

    def __init__(
        self, connection: Connection, corpus_id: str, model_id: str, topic_ids: list[int], after: int, through: int
    ) -> None:
        self.after, self._model_id = after, model_id
        self._own = (documents.c.corpus_id == corpus_id, documents.c.revision > after, documents.c.revision <= through)
        columns = (*documents.c["position", "date"], *document_topics.c["topic", "weight", "novelty", "theta"])
        positions = {topic_id: at for at, topic_id in enumerate(topic_ids)}
        nothing = bytes(4 * len(topic_ids))
        parts: list[tuple[Any, ...]] = []
        for rows in chain(connection.execute(self._select(*columns)).partitions(), [[]]):
            versions, places, dates, topics, weights, novelty, theta = zip(*rows, strict=True) if rows else [()] * 7
            parts.append(
                (
                    np.array(versions, np.int64),
                    np.array(places, np.int64),
                    np.array([as_microseconds(date) if date else UNDATED for date in dates], np.int64),
                    np.array([positions.get(topic, -1) for topic in topics], np.int64),
                    np.array(weights, np.float64),
                    np.array(novelty, np.float64),
                    np.frombuffer(b"".join(each or nothing for each in theta), "<f4").reshape(-1, len(topic_ids)),
                )
            )
        arrays = [np.concatenate(column) for column in zip(*parts, strict=True)]
        self.versions: Ints = arrays[0]
        self.positions, self.dates, self.topics, self.weights, self.novelty = arrays[1:6]
        self.values: Floats = arrays[6]
        self._order = np.argsort(self.versions, kind="stable")
        self._sorted = self.versions[self._order]
        self._postings: Postings | None = None
        self._fields: LRUCache[str, Field] = LRUCache(_MOST_FIELDS)
        self._loading = threading.Lock()

    def __len__(self) -> int:
        return len(self.versions)

    @property
    def nbytes(self) -> int:
        return self.values.nbytes + 150 * len(self) + (self._postings.nbytes if self._postings else 0)

    def rows_of(self, versions: Ints) -> Ints:
        """-1 for a version that is not here."""
        if not len(self):
            return np.full(len(versions), -1)
        at = np.minimum(self._sorted.searchsorted(versions), len(self) - 1)
        return np.where(self._sorted[at] == versions, self._order[at], -1)

    # These two are read when first needed. A document that has gone by then is left blank.

    def postings(self, database: Database) -> Postings:
        with self._loading:
            if self._postings is None:
                self._postings = Postings(Bags.from_bytes(self._column(database, document_topics.c.terms, b"")))
            return self._postings

    def field(self, database: Database, name: str) -> Field:
        """`name` is `LABEL`, or `METADATA` and a key."""
        with self._loading:
            if name not in self._fields:
                key = name.removeprefix(METADATA)
                if name == LABEL:
                    values = self._column(database, documents.c.label, None)
                else:
                    values = self._column(database, documents.c.metadata, None, lambda fields: (fields or {}).get(key))
                numbers: dict[str, int] = {}
                codes = (
                    -1 if value is None else numbers.setdefault(as_written(value), len(numbers)) for value in values
                )
                self._fields[name] = Field(np.fromiter(codes, np.int32, len(self)), numbers)
            return self._fields[name]

    def _column(self, database: Database, column: ColumnElement[Any], blank: Any, pick: Any = None) -> list[Any]:
        values = [blank] * len(self)
        with database.read() as connection:
            for part in connection.execute(self._select(column)).partitions():
                rows = self.rows_of(np.array([version for version, _ in part]))
                for row, (_, value) in zip(rows.tolist(), part, strict=True):
                    values[row] = pick(value) if pick else value
        return values

    def _select(self, *columns: ColumnElement[Any]) -> Select[*tuple[Any, ...]]:
        query = select(documents.c.version, *columns).select_from(JOINED)
        own = query.where(document_topics.c.model_id == self._model_id, *self._own)
        return own.execution_options(yield_per=_ROWS_AT_ONCE)
