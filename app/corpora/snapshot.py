"""One revision of a corpus, read a batch at a time."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from sqlalchemy import Connection, func, null, select
from xxhash import xxh3_128_hexdigest

from app.corpora.documents import content_of
from app.corpora.store import CONTENTS, find_corpus
from app.tables import bodies, documents
from core.parallel import Threads
from core.progress import Progress
from core.text.options import TextOptions
from core.text.survey import Survey, survey
from core.text.terms import Document

_LANGUAGE_SAMPLE = 100
_BATCH_CHARACTERS = 4_000_000


class Batch(NamedTuple):
    rows: slice
    contents: list[Document]
    vectors: list[list[float] | None]


class Snapshot:
    """`connection` must come from `Database.read`. With `after`, only what changed after that revision."""

    def __init__(self, connection: Connection, corpus_id: str, after: int | None = None) -> None:
        self._connection, self.revision = connection, find_corpus(connection, corpus_id).revision
        self._chosen = [documents.c.corpus_id == corpus_id, *([] if after is None else [documents.c.revision > after])]
        self._order = documents.c.position if after is None else documents.c.version
        heads = select(*documents.c["version", "id", "label", "digest", "added_revision"]).where(*self._chosen)
        rows = connection.execute(heads.order_by(self._order)).all()
        self.versions: list[int] = [row[0] for row in rows]
        self.ids: list[str] = [row[1] for row in rows]
        self.labels: list[str | None] = [row[2] for row in rows]
        self.added_revisions: list[int] = [row[4] for row in rows]
        self.fingerprint = xxh3_128_hexdigest(np.array([row[3] for row in rows], "<i8").tobytes())

    def batches(self, with_vectors: bool = False, most: int = 100_000) -> Iterator[Batch]:
        batch, size = Batch(slice(0), [], []), 0
        query = CONTENTS.add_columns(bodies.c.vector if with_vectors else null()).where(*self._chosen)
        with self._connection.execute(query.order_by(self._order).execution_options(yield_per=200)) as rows:
            for done, (title, text, tokens, vector) in enumerate(rows, start=1):
                batch.contents.append(content_of(title, text, tokens))
                batch.vectors.append(vector)
                size += len(batch.contents[-1]) + 10 * len(vector or ()) + 100  # Even empty documents end a batch.
                if size >= _BATCH_CHARACTERS or len(batch.contents) == most or done == len(self.ids):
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
        size = min(size, len(self.ids))
        return self.contents([step * len(self.ids) // size for step in range(size)])

    def survey(self, options: TextOptions, threads: Threads, progress: Progress) -> Survey:
        def reported() -> Iterator[list[Document]]:
            for batch in self.batches():
                progress("preparing", batch.rows.start / len(self.ids))
                yield batch.contents

        return survey(reported(), self.sample(_LANGUAGE_SAMPLE), options, threads)
