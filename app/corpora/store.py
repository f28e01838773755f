"""Corpora and their documents in the database."""

from datetime import UTC, datetime
from typing import Any

from sqlalchemy import Connection, Row, Select, delete, func, insert, literal, select, update

from app.corpora.schemas import CorpusView, DocumentView
from app.errors import ApiError, not_found
from app.http.schemas import Page, Paging
from app.storage.sql import new_id
from app.storage.tables import bodies, corpora, document_topics, documents, models, removals

_WITH_BODIES = documents.join(bodies, bodies.c.version == documents.c.version)
_WHOLE_DOCUMENTS = select(documents, bodies.c.text, bodies.c.tokens, bodies.c.vector).select_from(_WITH_BODIES)
CONTENTS = select(documents.c.title, bodies.c.text, bodies.c.tokens).select_from(_WITH_BODIES)
"""What a model reads of a document."""


def create_corpus(connection: Connection, name: str | None) -> str:
    corpus_id = new_id()
    connection.execute(
        insert(corpora).values(id=corpus_id, name=name, num_documents=0, revision=0, created_at=datetime.now(UTC))
    )
    return corpus_id


def find_corpus(connection: Connection, corpus_id: str, lock: bool = False) -> Row[*tuple[Any, ...]]:
    """A writer locks the corpus before any of its models.

    The lock spares the key: PostgreSQL shares that with whoever updates a model twice, which would deadlock.
    """
    query = select(corpora).where(corpora.c.id == corpus_id)
    row = connection.execute(query.with_for_update(key_share=True) if lock else query).first()
    if row is None:
        raise not_found("corpus", corpus_id, "/corpora")
    return row


def describe_corpus(connection: Connection, corpus_id: str) -> CorpusView:
    return CorpusView(**find_corpus(connection, corpus_id)._asdict())


def list_corpora(connection: Connection, paging: Paging) -> Page[CorpusView]:
    query = select(corpora).order_by(corpora.c.created_at, corpora.c.id).limit(paging.limit).offset(paging.offset)
    total = connection.execute(select(func.count()).select_from(corpora)).scalar_one()
    return Page[CorpusView](items=[CorpusView(**row._asdict()) for row in connection.execute(query)], total=total)


def delete_corpus(connection: Connection, corpus_id: str) -> None:
    find_corpus(connection, corpus_id, lock=True)
    if model_id := connection.scalar(select(models.c.id).where(models.c.corpus_id == corpus_id).limit(1)):
        raise ApiError(409, "corpus_in_use", f"The corpus still has models, such as {model_id}. Delete them first.")
    in_corpus = documents.c.corpus_id == corpus_id
    connection.execute(delete(bodies).where(bodies.c.version.in_(select(documents.c.version).where(in_corpus))))
    connection.execute(delete(documents).where(in_corpus))
    connection.execute(delete(corpora).where(corpora.c.id == corpus_id))


def list_documents(connection: Connection, corpus_id: str, paging: Paging) -> Page[DocumentView]:
    total = find_corpus(connection, corpus_id).num_documents
    # The offset walks an index alone, and only the page's own texts are read.
    in_order = select(documents.c.version).where(documents.c.corpus_id == corpus_id).order_by(documents.c.position)
    on_page = documents.c.version.in_(in_order.limit(paging.limit).offset(paging.offset).correlate(None))
    rows = connection.execute(_WHOLE_DOCUMENTS.where(on_page).order_by(documents.c.position))
    return Page[DocumentView](items=[DocumentView(**row._asdict()) for row in rows], total=total)


def find_document(connection: Connection, corpus_id: str, document_id: str) -> Row[*tuple[Any, ...]]:
    find_corpus(connection, corpus_id)
    query = _WHOLE_DOCUMENTS.where(documents.c.corpus_id == corpus_id, documents.c.id == document_id)
    row = connection.execute(query).first()
    if row is None:
        raise not_found("document", document_id, f"/corpora/{corpus_id}/documents")
    return row


def delete_document(connection: Connection, corpus_id: str, document_id: str) -> None:
    revision = find_corpus(connection, corpus_id, lock=True).revision + 1
    version = find_document(connection, corpus_id, document_id).version
    forget_versions(connection, corpus_id, revision, [version])
    revise(connection, corpus_id, added=-1)
    connection.execute(delete(documents).where(documents.c.version == version))


def revise(connection: Connection, corpus_id: str, added: int) -> None:
    counts = {"revision": corpora.c.revision + 1, "num_documents": corpora.c.num_documents + added}
    connection.execute(update(corpora).where(corpora.c.id == corpus_id).values(counts))


def forget_versions(connection: Connection, corpus_id: str, revision: int, versions: Select[int] | list[int]) -> None:
    """Remove the text and the θ of documents that are being replaced or deleted in `revision`."""
    its_models = (
        select(models.c.id).where(models.c.corpus_id == corpus_id).order_by(models.c.id).with_for_update(key_share=True)
    )
    if model_ids := connection.scalars(its_models).all():
        theirs = document_topics.c.model_id.in_(model_ids)
        connection.execute(delete(document_topics).where(theirs, document_topics.c.version.in_(versions)))
        gone = select(literal(corpus_id), literal(revision), bodies.c.version).where(bodies.c.version.in_(versions))
        connection.execute(insert(removals).from_select(["corpus_id", "revision", "version"], gone))
    connection.execute(delete(bodies).where(bodies.c.version.in_(versions)))


def count_distinct(connection: Connection, corpus_id: str, enough: int) -> int:
    """Documents that are not blank and differ in what a model reads, counted only up to `enough`."""
    contents = CONTENTS.where(documents.c.corpus_id == corpus_id)
    seen: set[int] = set()
    with connection.execute(contents.execution_options(yield_per=100)) as rows:
        for title, text, tokens in rows:
            if content := tuple(tokens) if tokens is not None else f"{title or ''} {text or ''}".strip():
                seen.add(hash(content))
            if len(seen) >= enough:
                break
    return len(seen)


def count_labels(connection: Connection, corpus_id: str) -> int:
    labels = select(func.count(documents.c.label.distinct())).where(documents.c.corpus_id == corpus_id)
    return connection.execute(labels).scalar_one()


def has_vectors(connection: Connection, corpus_id: str) -> bool:
    with_one = CONTENTS.where(documents.c.corpus_id == corpus_id, bodies.c.vector.is_not(None))
    return connection.execute(with_one.limit(1)).first() is not None
