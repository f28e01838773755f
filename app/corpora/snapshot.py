"""One revision of a corpus, read a batch at a time."""

import sys
from collections.abc import Iterator, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
from sqlalchemy import Connection, func, null, select
from xxhash import xxh3_128_hexdigest

from app.corpora.documents import content_of
from app.corpora.store import CONTENTS, find_corpus
from app.storage.tables import bodies, documents
from core.compute.parallel import Threads
from core.compute.samples import spread_rows
from core.compute.shards import shard_rows
from core.progress import Progress
from core.text.options import TextOptions
from core.text.survey import LANGUAGE_SAMPLE, Reading, Survey, read_here, survey
from core.text.terms import Document

_BATCH_CHARACTERS = 4_000_000


class Batch(NamedTuple):
    rows: slice
    contents: list[Document]
    vectors: list[list[float] | None]


class Snapshot:
    """`connection` must come from `Database.read`. With `after`, only what changed after that revision,
    and with `positions`, only the documents from the first of those to the last."""

    def __init__(
        self, connection: Connection, corpus_id: str, after: int | None = None, positions: tuple[int, int] | None = None
    ) -> None:
        self._connection = connection
        self.corpus_id = corpus_id
        self.revision = find_corpus(connection, corpus_id).revision
        self._chosen = [documents.c.corpus_id == corpus_id]
        if after is not None:
            self._chosen.append(documents.c.revision > after)
        if positions:
            self._chosen.append(documents.c.position.between(*positions))
        self._order = documents.c.position if after is None else documents.c.version
        heads = select(*documents.c["version", "id", "label", "position", "added_revision", "digest"])
        self.versions: list[int] = []
        self.ids: list[str] = []
        self.labels: list[str | None] = []
        numbers = [np.zeros((3, 0), np.int64)]
        for rows in connection.execute(heads.where(*self._chosen).order_by(self._order)).partitions(10_000):
            versions, ids, labels, *others = zip(*rows, strict=True)
            self.versions += versions
            self.ids += ids
            self.labels += [label and sys.intern(label) for label in labels]
            numbers.append(np.array(others, np.int64))
        self.positions, self.added_revisions, digests = np.concatenate(numbers, axis=1)
        self.fingerprint = xxh3_128_hexdigest(digests.astype("<i8").tobytes())

    def batches(self, with_vectors: bool = False, most: int = 100_000) -> Iterator[Batch]:
        """None crosses from one shard to the next."""
        batch = Batch(slice(0), [], [])
        size = 0
        ends = {rows.stop for rows in shard_rows(len(self.ids))}
        query = CONTENTS.add_columns(bodies.c.vector if with_vectors else null()).where(*self._chosen)
        with self._connection.execute(query.order_by(self._order).execution_options(yield_per=200)) as rows:
            for done, (title, text, tokens, vector) in enumerate(rows, start=1):
                batch.contents.append(content_of(title, text, tokens))
                batch.vectors.append(vector)
                size += len(batch.contents[-1]) + 10 * len(vector or ()) + 100  # Even empty documents end a batch.
                if size >= _BATCH_CHARACTERS or len(batch.contents) == most or done in ends:
                    yield batch._replace(rows=slice(done - len(batch.contents), done))
                    batch, size = Batch(slice(0), [], []), 0

    def vector_size(self) -> int:
        """That of the first vector, or 1 if there is none."""
        query = CONTENTS.with_only_columns(bodies.c.vector).where(
            *self._chosen, func.json_array_length(bodies.c.vector) > 0
        )
        return len(self._connection.scalar(query.order_by(self._order).limit(1)) or [0])

    def contents(self, rows: Sequence[int]) -> list[Document]:
        versions = [self.versions[row] for row in rows]
        query = CONTENTS.add_columns(documents.c.version).where(documents.c.version.in_(versions))
        found = {version: content_of(*content) for *content, version in self._connection.execute(query)}
        return [found[version] for version in versions]

    def sample(self, size: int) -> list[Document]:
        """Spread evenly across the corpus."""
        return self.contents(spread_rows(len(self.ids), size).tolist())

    def survey(self, options: TextOptions, read: Reading) -> Survey:
        return survey(read, self.sample(LANGUAGE_SAMPLE), options)

    def reading(self, threads: Threads, progress: Progress) -> Reading:
        """In this process."""
        batches = self.batches()

        def up_to(stop: int) -> Iterator[list[Document]]:
            for batch in batches:
                progress("preparing", batch.rows.start / len(self.ids))
                yield batch.contents
                if batch.rows.stop == stop < len(self.ids):
                    return

        return partial(read_here, (up_to(rows.stop) for rows in shard_rows(len(self.ids))), threads)
