"""Related coverage: of a story, of a text or of a reader's history."""

from datetime import datetime
from itertools import compress
from typing import Any, Self

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, model_validator
from sqlalchemy import select

from app.corpora.documents import DocumentFields, DocumentId, Prose, Vector, check_lengths, content_of
from app.corpora.store import CONTENTS
from app.documents.filters import DocumentFilter
from app.documents.index import DocumentIndex
from app.documents.segments import METADATA
from app.errors import not_found
from app.http.schemas import EXAMPLE_DATE, DocumentStatus, example
from app.inference.results import NO_SHARES, read_vectors
from app.models.cache import Served
from app.models.vectors import vectors_for
from app.service import Service
from app.storage.tables import bodies, document_topics, documents
from core.analysis.bags import Bags, first_unlike, packed_terms
from core.analysis.neighbours import best_scores, overlap
from core.compute.arrays import Floats, Ints
from core.compute.parallel import ALONE
from core.compute.points import unit_rows
from core.options import Count
from core.text.terms import Document

_MOST_HISTORY, _MOST_CANDIDATES = 1_000, 3_000


class SimilarRequest(DocumentFilter):
    """Filters are those of `/documents`. Those on metadata can also be one object, `metadata`."""

    model_config = ConfigDict(extra="allow", **example(document_id="story/1", limit=5))

    text: Prose | None = None
    vector: Vector | None = Field(None, description="With `text`, for a model of given vectors.")
    document_id: DocumentId | None = None
    document_ids: list[DocumentId] | None = Field(
        None, min_length=1, max_length=_MOST_HISTORY, description="A reading history. Ids that have gone are skipped."
    )
    limit: Count = Field(10, ge=1, le=1_000)

    @model_validator(mode="before")
    @classmethod
    def _flatten_metadata(cls, body: Any) -> Any:
        if not isinstance(body, dict) or not isinstance(body.get("metadata"), dict):
            return body
        return {name: value for name, value in body.items() if name != "metadata"} | {
            METADATA + key: value for key, value in body["metadata"].items()
        }

    @model_validator(mode="after")
    def _has_one_query(self) -> Self:
        if [self.text, self.document_id, self.document_ids].count(None) != 2:
            raise ValueError("give exactly one of `text`, `document_id` and `document_ids`")
        return self


class Neighbour(BaseModel):
    id: str
    title: str | None
    date: datetime | None
    score: float = Field(description="From 0 to 1.")


class Similar(BaseModel):
    model_config = example(
        status="ok",
        items=[{"id": "story/2", "title": "Rates rise again", "date": EXAMPLE_DATE, "score": 0.41}],
        total=1,
        topic_ids=[0, 1],
        theta=[0.94, 0.06],
        notes=[],
    )

    status: DocumentStatus
    items: list[Neighbour]
    total: int
    topic_ids: list[int]
    theta: list[float] | None = Field(description="The query's. For a history, the mean: the reader's profile.")
    notes: list[str]


def find_similar(service: Service, served: Served, request: SimilarRequest) -> Similar:
    index = service.indexes.get(served)
    model = served.model
    notes: list[str] = []
    allowed = request.matches(index, served) & index.placed
    if request.text is not None:
        sent = [DocumentFields(text=request.text, vector=request.vector)]
        check_lengths(sent, service.settings.max_document_characters)
        terms, theta = _read(served, [sent[0].content], read_vectors(model, sent, service.settings, ALONE))
    else:
        ids = list(dict.fromkeys(request.document_ids or [request.document_id or ""]))
        terms, theta, rows, missing = _look_up(service, served, index, ids)
        allowed[rows] = False
        if len(missing) == len(ids):
            raise not_found("document", missing[0], f"/corpora/{index.corpus_id}/documents")
        if missing:
            notes.append(f"Ids that are not in the corpus, and were skipped: {len(missing):,}.")

    if not terms:
        notes.append("`theta` is null: the model knows none of the query's words.")
        return Similar(status="no_known_words", items=[], total=0, topic_ids=served.topics.ids, theta=None, notes=notes)
    if not any(terms):
        notes.append("`items` is empty: stories are compared by their words, and the query has none.")
    profile = theta.mean(axis=0, dtype=np.float64)
    profile /= profile.sum()
    cosines = index.searchable.cosines(Bags.from_bytes(terms)) * allowed
    items = _neighbours(index, served, terms, profile, cosines, request.limit)
    shown = profile.tolist() if model.algorithm.has_shares else None
    if shown is None:
        notes.append(NO_SHARES)
    return Similar(status="ok", items=items, total=len(items), topic_ids=served.topics.ids, theta=shown, notes=notes)


def _read(served: Served, contents: list[Document], vectors: Floats | None) -> tuple[list[bytes], Floats]:
    """The terms and θ of those that the model can place."""
    pipeline = served.model.pipeline
    prediction = served.model.predict(pipeline.encode(contents, ALONE).corpus, ALONE, vectors)
    terms = packed_terms(pipeline, contents, ALONE)
    return list(compress(terms, prediction.placed)), prediction.theta[prediction.placed]


def _look_up(
    service: Service, served: Served, index: DocumentIndex, ids: list[str]
) -> tuple[list[bytes], Floats, Ints, list[str]]:
    """As `_read`, and then their rows in the index, and the ids that are unknown."""
    with service.database.read() as connection:
        known = select(documents.c.id, documents.c.version).where(documents.c.corpus_id == index.corpus_id)
        versions = dict(connection.execute(known.where(documents.c.id.in_(ids))).all())
        rows = index.rows_of(list(versions.values()))
        # A story that was saved a moment ago may not have been folded in yet.
        pending = list(compress(versions.values(), rows < 0))
        unread = CONTENTS.add_columns(bodies.c.vector).where(documents.c.version.in_(pending))
        fresh = connection.execute(unread).all() if pending else []
    rows = rows[rows >= 0]
    found = index.fetch(rows[index.placed[rows]], document_topics.c.terms)
    terms = [fields.terms for _, fields in found]
    theta = _shares(index, served, np.array([row for row, _ in found], np.int64))
    if fresh:
        contents = [content_of(*row[:3]) for row in fresh]
        vectors = vectors_for(served.model.manifest, contents, [row.vector for row in fresh], service.settings, ALONE)
        more_terms, more_theta = _read(served, contents, vectors)
        terms = terms + more_terms
        theta = np.concatenate([theta, more_theta])
    return terms, theta, rows, [name for name in ids if name not in versions]


def _shares(index: DocumentIndex, served: Served, rows: Ints) -> Floats:
    values = index.values(rows)
    return values if served.model.algorithm.has_shares else np.square(unit_rows(values))


def _neighbours(
    index: DocumentIndex, served: Served, query: list[bytes], profile: Floats, cosines: Floats, limit: int
) -> list[Neighbour]:
    """Without copies of the query's documents or of each other."""
    pool = served.topics.pool
    theta = pool(profile[None]).astype(np.float32)
    count = limit + limit // 2 + 5
    while True:
        rows, scores = best_scores(cosines, lambda rows: overlap(theta, pool(_shares(index, served, rows))), count)
        found = index.fetch(rows, *documents.c["id", "title", "date"], document_topics.c.terms)
        copies = Bags.from_bytes([*query, *(fields.terms for _, fields in found)]).copies()[len(query) :]
        chosen = first_unlike(copies[:, len(query) :], limit, barred=copies[:, : len(query)].sum(axis=1) > 0)
        if len(chosen) == limit or len(rows) < count or count >= _MOST_CANDIDATES:
            score_of = dict(zip(rows.tolist(), scores.tolist(), strict=True))
            return [Neighbour(**found[at][1]._asdict(), score=score_of[found[at][0]]) for at in chosen]
        count = min(4 * count, _MOST_CANDIDATES)
