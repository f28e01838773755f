"""One revision of a corpus, read a batch at a time."""

from collections.abc import Iterator, Sequence

from sqlalchemy import Connection, select

from app.corpora.documents import content_of
from app.corpora.store import CONTENTS, find_corpus
from app.tables import documents
from core.parallel import Threads
from core.progress import Progress
from core.text.options import TextOptions
from core.text.survey import Survey, survey
from core.text.terms import Document

_LANGUAGE_SAMPLE = 100
_BATCH_CHARACTERS = 4_000_000


class Snapshot:
    """`connection` must come from `Database.read`. With `after`, only what changed after that revision."""

    def __init__(self, connection: Connection, corpus_id: str, after: int | None = None) -> None:
        self._connection, self.revision = connection, find_corpus(connection, corpus_id).revision
        self._chosen = [documents.c.corpus_id == corpus_id, *([] if after is None else [documents.c.revision > after])]
        self._order = documents.c.position if after is None else documents.c.version
        heads = select(documents.c.version, documents.c.id, documents.c.label).where(*self._chosen)
        rows = connection.execute(heads.order_by(self._order)).all()
        self.versions: list[int] = [row[0] for row in rows]
        self.ids: list[str] = [row[1] for row in rows]
        self.labels: list[str | None] = [row[2] for row in rows]

    def batches(self) -> Iterator[list[Document]]:
        batch, size = [], 0
        query = CONTENTS.where(*self._chosen).order_by(self._order).execution_options(yield_per=200)
        with self._connection.execute(query) as rows:
            for title, text, tokens in rows:
                batch.append(content_of(title, text, tokens))
                size += len(batch[-1]) + 100  # So that a batch of empty documents ends too.
                if size >= _BATCH_CHARACTERS:
                    yield batch
                    batch, size = [], 0
        if batch:
            yield batch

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
            done = 0
            for batch in self.batches():
                progress("preparing", done / len(self.ids))
                done += len(batch)
                yield batch

        return survey(reported(), self.sample(_LANGUAGE_SAMPLE), options, threads)
