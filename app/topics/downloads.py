"""Topics and documents as streamed CSV and JSON Lines."""

import codecs
import csv
import io
from collections.abc import Generator, Iterable, Iterator, Sequence
from itertools import batched, chain, count
from typing import Any, Literal

import orjson
from fastapi.responses import StreamingResponse

from app.documents.filters import DocumentFilter
from app.documents.index import DocumentIndex
from app.documents.views import describe_documents, matching_rows
from app.models.cache import Served
from app.storage.tables import documents
from app.topics.schemas import WordChoice
from app.topics.views import describe_topic
from core.compute.arrays import Ints

Format = Literal["csv", "jsonl"]
MEDIA_TYPES = {"csv": "text/csv", "jsonl": "application/x-ndjson"}
_ROWS_AT_ONCE = 1_000
_MOST_METADATA_COLUMNS = 1_000
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "\n", "＝", "＋", "－", "＠")
_LONGEST_CELL = 32_000
"""Excel holds 32,767 characters in a cell, and spills the rest into the rows below."""


def download_topics(served: Served, kind: Format, choice: WordChoice) -> StreamingResponse:
    topics = (describe_topic(served, position, choice) for position in range(len(served.topics)))
    if kind == "jsonl":
        return _stream(_json_lines(topic.model_dump() for topic in topics), served.id, "topics", kind)
    rows = (
        (topic.id, topic.label, topic.share, rank, word.word, word.weight, topic.hidden, topic.merged_into)
        for topic in topics
        for pole, words in ((1, topic.words), (-1, topic.negative_words or []))
        for rank, word in zip(count(pole, pole), words, strict=False)
    )
    header = ("topic", "label", "share", "rank", "word", "weight", "hidden", "merged_into")
    return _stream(_csv(header, rows), served.id, "topics", kind)


def download_documents(index: DocumentIndex, served: Served, kind: Format, wanted: DocumentFilter) -> StreamingResponse:
    labels = dict(zip(served.topics.ids, served.topics.labels, strict=True))
    rows = matching_rows(index, served, wanted)  # Errors must come before the first byte.

    def pieces() -> Generator[bytes]:
        fields = describe_documents(index, served, rows)
        if kind == "jsonl":
            yield from _json_lines(each | {"topic_label": labels.get(each["topic"])} for each in fields)
            return
        keys = _metadata_keys(index, rows)
        column = "theta" if served.model.algorithm.has_shares else "score"
        header = ["id", "title", "date", "label", "status", "topic", "topic_label"]
        header += [f"{column}_{topic_id}" for topic_id in labels] + [f"metadata.{key}" for key in keys]
        yield from _csv(header, (_document_row(document, labels, keys) for document in fields))

    return _stream(pieces(), served.id, "documents", kind)


def _metadata_keys(index: DocumentIndex, rows: Ints) -> list[str]:
    keys: set[str] = set()
    for start in range(0, len(rows), _ROWS_AT_ONCE):
        for _, fields in index.fetch(rows[start : start + _ROWS_AT_ONCE], documents.c.metadata):
            keys.update(fields.metadata or ())
    return sorted(keys)[:_MOST_METADATA_COLUMNS]


def _document_row(document: dict[str, Any], labels: dict[int, str], keys: list[str]) -> list[Any]:
    # Excel takes a time for a date only without the T and the zone.
    date = document["date"] and document["date"].replace(tzinfo=None).isoformat(" ", "seconds")
    head = [document["id"], document["title"], date, document["label"], document["status"], document["topic"]]
    theta = document["theta"] or document["scores"] or [None] * len(labels)
    metadata = document["metadata"] or {}
    return [*head, labels.get(document["topic"]), *theta, *map(metadata.get, keys)]


def _csv(header: Sequence[str], rows: Iterable[Sequence[Any]]) -> Generator[bytes]:
    yield codecs.BOM_UTF8  # Without it Excel assumes the system's code page.
    for batch in batched(chain([header], rows), _ROWS_AT_ONCE, strict=False):
        text = io.StringIO()
        csv.writer(text).writerows([_as_text(cell) if type(cell) is str else cell for cell in row] for row in batch)
        yield text.getvalue().encode()


def _as_text(cell: str) -> str:
    """A leading apostrophe stops a spreadsheet from running the cell as a formula."""
    runs = cell.startswith(_FORMULA_STARTS) or cell.lstrip().startswith(_FORMULA_STARTS)
    return f"'{cell[:_LONGEST_CELL]}" if runs else cell[:_LONGEST_CELL]


def _json_lines(records: Iterator[dict[str, Any]]) -> Generator[bytes]:
    options = orjson.OPT_APPEND_NEWLINE | orjson.OPT_UTC_Z
    for batch in batched(records, _ROWS_AT_ONCE, strict=False):
        yield b"".join(orjson.dumps(record, option=options) for record in batch)


def _stream(pieces: Generator[bytes], model_id: str, subject: str, kind: Format) -> StreamingResponse:
    headers = {"Content-Disposition": f'attachment; filename="{model_id}-{subject}.{kind}"'}
    return StreamingResponse(pieces, 200, headers, MEDIA_TYPES[kind])
