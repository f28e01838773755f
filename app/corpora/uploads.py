"""Adding documents, all or nothing.

They are staged in short transactions, so that a large upload neither fills memory nor holds SQLite's
one write lock, and then published in a single one that copies no text.
"""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

import orjson
from sqlalchemy import ColumnElement, Connection, and_, delete, func, insert, literal, select, update
from xxhash import xxh3_64

from app.corpora.documents import DocumentFields
from app.corpora.schemas import Changes
from app.corpora.search import searchable_copy
from app.corpora.store import find_corpus, forget_versions, revise
from app.errors import ApiError
from app.queue.leases import queue_following
from app.storage.database import Database
from app.storage.sql import clock, insert_many, new_id, upsert
from app.storage.tables import bodies, documents, uploads
from app.storage.tables import staged_documents as staged

_BATCH_BYTES, _BATCH_ROWS = 16_000_000, 20_000
_ABANDONED_SECONDS = 3_600
_REPLACED = ("version", "digest", "title", "date", "label", "metadata")

type Incoming = tuple[DocumentFields, bool]
"""A document, and whether its id comes from a column that was only guessed."""


class Upload:
    def __init__(self, database: Database, number: int) -> None:
        self._database = database
        self._number = number
        self._count = 0
        self._id_prefix = new_id()

    def stage(self, incoming: Iterable[Incoming]) -> None:
        rows, size = [], 0
        for document, id_guessed in incoming:
            rows.append(self._row(document, id_guessed))
            size += document.length
            if size >= _BATCH_BYTES or len(rows) >= _BATCH_ROWS:
                self._write(rows)
                rows, size = [], 0
        if rows:
            self._write(rows)
        self._drop_repeats()

    def publish(self, connection: Connection, corpus_id: str) -> Changes:
        revision = find_corpus(connection, corpus_id, lock=True).revision + 1
        self._touch(connection)
        ours = _of_upload(self._number)
        # A subquery for each staged row, so that the cost follows the upload and not the corpus.
        same_id = and_(documents.c.corpus_id == corpus_id, documents.c.id == staged.c.id)
        old_digest = select(documents.c.digest).where(same_id).scalar_subquery()
        old_version = select(documents.c.version).where(same_id).scalar_subquery().label("version")
        total, updated = connection.execute(
            select(func.count(), func.count(old_digest)).select_from(staged).where(ours)
        ).one()
        if updated:
            differs = and_(ours, old_digest != staged.c.digest)
            if clash := connection.scalar(select(staged.c.id).where(differs, staged.c.id_guessed).limit(1)):
                raise ApiError(
                    409,
                    "id_conflict",
                    f"The corpus has a different document with the id {clash!r}, and the file's id column was only"
                    " guessed. To overwrite such documents, name the column in `id_field`. To add them, set it to `-`.",
                )
            _unstage(connection, and_(ours, old_digest == staged.c.digest))
            replaced = select(old_version).select_from(staged).where(differs).correlate(None)
            forget_versions(connection, corpus_id, revision, replaced)

        sources = {name: staged.c[name] for name in ("id", *_REPLACED)} | {"position": staged.c.version}
        stamps = {"corpus_id": literal(corpus_id), "revision": literal(revision), "added_revision": literal(revision)}
        copy = upsert(connection, documents).from_select(
            [*sources, *stamps], select(*sources.values(), *stamps.values()).where(ours)
        )
        replacements = {name: copy.excluded[name] for name in (*_REPLACED, "revision")}
        connection.execute(copy.on_conflict_do_update(index_elements=["corpus_id", "id"], set_=replacements))
        if connection.execute(delete(staged).where(ours)).rowcount:
            revise(connection, corpus_id, added=total - updated)
            queue_following(connection, corpus_id)
        connection.execute(delete(uploads).where(uploads.c.number == self._number))
        return Changes(added=total - updated, updated=updated)

    def _row(self, document: DocumentFields, id_guessed: bool) -> dict[str, Any]:
        self._count += 1
        row = dict(vars(document), id=None, text=None)
        digest = xxh3_64(orjson.dumps(row, option=orjson.OPT_SORT_KEYS))
        digest.update((document.text or "").encode())
        row["id"], row["text"] = document.id or f"{self._id_prefix}-{self._count}", document.text
        row["version"], row["digest"] = self._number << 32 | self._count, digest.intdigest() >> 1
        row["id_guessed"], row["visible"] = id_guessed, searchable_copy(document)
        return row

    def _write(self, rows: list[dict[str, Any]]) -> None:
        with self._database.write() as connection:
            self._touch(connection)
            insert_many(connection, staged, rows)
            insert_many(connection, bodies, rows)

    def _touch(self, connection: Connection) -> None:
        touch = update(uploads).where(uploads.c.number == self._number).values(touched_at=clock(connection))
        if not connection.execute(touch).rowcount:
            raise ApiError(409, "upload_expired", "The upload stood still for an hour and was dropped. Send it again.")

    def _drop_repeats(self) -> None:
        ours = _of_upload(self._number)
        first_version = func.min(staged.c.version)
        differ = func.min(staged.c.digest) != func.max(staged.c.digest)
        repeated = select(staged.c.id, differ).where(ours).group_by(staged.c.id).having(func.count() > 1)
        with self._database.read() as connection:
            worst = connection.execute(repeated.order_by(differ.desc(), first_version).limit(1)).first()
        if worst and worst[1]:
            detail = f"The id {worst.id!r} is given to documents that differ. Give each its own id."
            raise ApiError(422, "duplicate_id", detail)
        if worst:
            firsts = select(first_version.label("version")).where(ours).group_by(staged.c.id)
            later = select(staged.c.version).where(ours).except_(firsts).subquery()
            with self._database.write() as connection:
                _unstage(connection, staged.c.version.in_(select(later.c.version)))


@contextmanager
def staging(database: Database, incoming: Iterable[Incoming]) -> Iterator[Upload]:
    """If the block raises, nothing of the upload is left."""
    with database.write() as connection:
        begin = insert(uploads).values(touched_at=clock(connection)).returning(uploads.c.number)
        number = connection.execute(begin).scalar_one()
    try:
        upload = Upload(database, number)
        upload.stage(incoming)
        yield upload
    except BaseException:
        _discard(database, uploads.c.number == number)
        raise


def as_sent(sent: Iterable[DocumentFields]) -> Iterator[Incoming]:
    return ((document, False) for document in sent)


def discard_abandoned(database: Database) -> None:
    """Uploads whose process died."""
    with database.read() as connection:
        stale = uploads.c.touched_at < clock(connection) - _ABANDONED_SECONDS
        found = connection.scalar(select(uploads.c.number).where(stale).limit(1))
    if found:
        _discard(database, stale)


def _discard(database: Database, which: ColumnElement[bool]) -> None:
    with database.write() as connection:
        for number in connection.scalars(delete(uploads).where(which).returning(uploads.c.number)).all():
            _unstage(connection, _of_upload(number))


def _unstage(connection: Connection, which: ColumnElement[bool]) -> None:
    connection.execute(delete(bodies).where(bodies.c.version.in_(select(staged.c.version).where(which))))
    connection.execute(delete(staged).where(which))


def _of_upload(number: int) -> ColumnElement[bool]:
    return staged.c.version.between(number << 32, (number + 1 << 32) - 1)
