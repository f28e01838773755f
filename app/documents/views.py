"""A model's documents, as callers see them."""

from collections.abc import Iterator
from datetime import datetime
from typing import Any

import numpy as np
from pydantic import BaseModel, Field

from app.documents.filters import DocumentFilter
from app.documents.index import DocumentIndex
from app.http.schemas import EXAMPLE_DATE, DocumentStatus, example
from app.models.cache import Served
from app.storage.tables import documents
from core.compute.arrays import Ints

_ROWS_AT_ONCE = 1_000


class DocumentTopics(BaseModel):
    model_config = example(
        id="story/1", title="Rates rise", date=EXAMPLE_DATE, status="ok", topic=0, theta=[0.94, 0.06]
    )

    id: str
    title: str | None
    date: datetime | None
    status: DocumentStatus
    topic: int | None = Field(description="The strongest topic's id, with merges applied.")
    theta: list[float] | None
    scores: list[float] | None = Field(None, description="For LSA, in place of `theta`.")


def matching_rows(index: DocumentIndex, served: Served, wanted: DocumentFilter) -> Ints:
    return index.in_order(wanted.matches(index, served))


def describe_documents(index: DocumentIndex, served: Served, rows: Ints) -> Iterator[dict[str, Any]]:
    strongest = index.strongest(served.topics)
    has_shares = served.model.algorithm.has_shares
    for start in range(0, len(rows), _ROWS_AT_ONCE):
        found = index.fetch(
            rows[start : start + _ROWS_AT_ONCE], *documents.c["id", "title", "date", "label", "metadata"]
        )
        values = index.values(np.array([row for row, _ in found], np.int64)).astype(np.float64)
        if has_shares:  # They were stored in single precision.
            values /= np.maximum(values.sum(axis=1, keepdims=True), 1e-300)
        for (row, (_, document_id, title, date, label, metadata)), own in zip(found, values.tolist(), strict=True):
            is_placed = strongest[row] >= 0
            yield {
                "id": document_id,
                "title": title,
                "date": date,
                "label": label,
                "metadata": metadata,
                "status": "ok" if is_placed else "no_known_words",
                "topic": served.topics.ids[strongest[row]] if is_placed else None,
                "theta": own if is_placed and has_shares else None,
                "scores": own if is_placed and not has_shares else None,
            }
