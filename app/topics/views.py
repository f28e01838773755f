"""A model's topics and documents, as callers see them."""

from typing import Any

import numpy as np
from sqlalchemy import Connection, Row, Select, func, select

from app.corpora.documents import content_of
from app.errors import ApiError, not_found
from app.models.chunks import load_file
from app.models.store import find_ready_model
from app.schemas import Page
from app.tables import bodies, document_topics, documents
from app.topics.filters import DocumentFilter, DocumentsQuery
from app.topics.schemas import DocumentTopics, Representative, TopicDetail, TopicView, Word, WordChoice
from core.metrics.report import Metrics
from core.model import Model
from core.model_files import METRICS
from core.parallel import ALONE

_REPRESENTATIVES, _CANDIDATES, _MOST_CANDIDATES = 10, 50, 1_000
_MOST_OVERLAP = 0.5
"""Representative documents share less than this of their words."""
_EXCERPT_CHARACTERS = 240
_JOINED = documents.join(document_topics, document_topics.c.version == documents.c.version)


def describe_topic(model: Model, position: int, choice: WordChoice) -> TopicView:
    topics, vocabulary = model.topics, model.pipeline.vocabulary

    def words_at(pole: int) -> list[Word]:
        words = topics.top_words(position, choice.top_n, choice.relevance, pole)
        pairs = zip(words.tolist(), topics.weights[position, words].tolist(), strict=True)
        return [Word(word=vocabulary[word], weight=weight) for word, weight in pairs]

    return TopicView(
        id=model.manifest.topic_ids[position],
        label=model.labels[position],
        share=topics.shares[position],
        words=words_at(1),
        negative_words=None if model.algorithm.has_shares else words_at(-1),
    )


def topic_detail(connection: Connection, model: Model, model_id: str, topic_id: int, choice: WordChoice) -> TopicDetail:
    find_ready_model(connection, model_id)
    position = _position_of(model.manifest.topic_ids, model_id, topic_id)
    metrics = Metrics.model_validate_json(load_file(connection, model_id, METRICS))
    return TopicDetail(
        **dict(describe_topic(model, position, choice)),
        diagnostics=metrics.per_topic[position],
        documents=_representatives(connection, model, model_id, topic_id),
    )


def select_documents(connection: Connection, model_id: str, wanted: DocumentFilter) -> Select[*tuple[Any, ...]]:
    """In corpus order."""
    model = find_ready_model(connection, model_id)
    if model.corpus_id is None:
        raise ApiError(409, "no_corpus", "An imported model has no documents. Send yours to /infer/batch.")
    if wanted.topic is not None:
        _position_of(model.summary["topic_ids"], model_id, wanted.topic)
    own = (documents.c.corpus_id == model.corpus_id, document_topics.c.model_id == model_id)
    columns = (*documents.c["id", "title", "date", "label", "metadata"], *document_topics.c["topic", "theta"])
    return (
        select(*columns).select_from(_JOINED).where(*own, *wanted.conditions(connection)).order_by(documents.c.position)
    )


def list_documents(connection: Connection, model: Model, model_id: str, query: DocumentsQuery) -> Page[DocumentTopics]:
    chosen = select_documents(connection, model_id, query)
    total = connection.execute(chosen.with_only_columns(func.count()).order_by(None)).scalar_one()
    rows = connection.execute(chosen.limit(query.limit).offset(query.offset))
    return Page[DocumentTopics](items=[DocumentTopics(**document_fields(model, row)) for row in rows], total=total)


def document_fields(model: Model, row: Row[*tuple[Any, ...]]) -> dict[str, Any]:
    if row.theta is None:
        return row._asdict() | {"status": "no_known_words", "scores": None}
    theta = np.frombuffer(row.theta, "<f4").astype(np.float64)
    if not model.algorithm.has_shares:
        return row._asdict() | {"status": "ok", "theta": None, "scores": theta.tolist()}
    return row._asdict() | {"status": "ok", "scores": None, "theta": (theta / theta.sum()).tolist()}


def _position_of(topic_ids: list[int], model_id: str, topic_id: int) -> int:
    if topic_id not in topic_ids:
        raise not_found("topic", topic_id, f"/models/{model_id}/topics")
    return topic_ids.index(topic_id)


def _representatives(connection: Connection, model: Model, model_id: str, topic_id: int) -> list[Representative]:
    strongest = (
        select(*documents.c["id", "title", "date"], document_topics.c.weight, *bodies.c["text", "tokens"])
        .select_from(_JOINED.join(bodies, bodies.c.version == documents.c.version))
        .where(document_topics.c.model_id == model_id, document_topics.c.topic == topic_id)
        .order_by(document_topics.c.weight.desc(), documents.c.position)
    )
    chosen: list[Representative] = []
    seen: list[set[int]] = []
    with connection.execute(strongest.limit(_MOST_CANDIDATES).execution_options(yield_per=_CANDIDATES)) as rows:
        for row in rows:
            encoded = model.pipeline.encode([content_of(row.title, row.text, row.tokens)], ALONE)
            words = set(encoded.corpus.words.tolist())
            if not words or all(len(words & other) < _MOST_OVERLAP * len(words | other) for other in seen):
                text = " ".join(row.tokens or str(content_of(None, row.text, None)).split())
                chosen.append(Representative(**row._asdict(), excerpt=text[:_EXCERPT_CHARACTERS]))
                seen.append(words)
            if len(chosen) == _REPRESENTATIVES:
                break
    return chosen
