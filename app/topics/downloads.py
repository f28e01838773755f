"""Topics and documents as streamed CSV and JSON Lines."""

import codecs
import csv
import io
from collections.abc import Generator, Iterable, Iterator, Sequence
from functools import partial
from itertools import chain, islice
from typing import Any, Literal

import orjson
from fastapi.responses import StreamingResponse
from starlette.background import BackgroundTask

from app.service import Service
from app.tables import documents
from app.topics.filters import DocumentFilter
from app.topics.schemas import WordChoice
from app.topics.views import describe_topic, document_fields, select_documents

Format = Literal["csv", "jsonl"]
MEDIA_TYPES = {"csv": "text/csv", "jsonl": "application/x-ndjson"}
_ROWS_AT_ONCE = 1_000
_MOST_METADATA_COLUMNS = 1_000
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "\n", "＝", "＋", "－", "＠")
_LONGEST_CELL = 32_000
"""Excel holds 32,767 characters in a cell, and spills the rest into the rows below."""


def download_topics(service: Service, model_id: str, kind: Format, choice: WordChoice) -> StreamingResponse:
    model = service.models.get(model_id)
    topics = (describe_topic(model, position, choice) for position in range(len(model.labels)))
    if kind == "jsonl":
        return _stream(_json_lines(topic.model_dump() for topic in topics), model_id, "topics", kind)
    rows = (
        (topic.id, topic.label, topic.share, rank, word.word, word.weight)
        for topic in topics
        for rank, word in enumerate(topic.words, start=1)
    )
    return _stream(_csv(("topic", "label", "share", "rank", "word", "weight"), rows), model_id, "topics", kind)


def download_documents(service: Service, model_id: str, kind: Format, wanted: DocumentFilter) -> StreamingResponse:
    model = service.models.get(model_id)
    labels = dict(zip(model.manifest.topic_ids, model.labels, strict=True))
    column = "theta" if model.algorithm.has_shares else "score"
    with service.database.read() as connection:  # Errors must come before the first byte.
        chosen = select_documents(connection, model_id, wanted).execution_options(yield_per=_ROWS_AT_ONCE)

    def pieces() -> Generator[bytes, None, None]:
        with service.database.read() as connection:
            if kind == "jsonl":
                yield from _json_lines(map(partial(document_fields, model), connection.execute(chosen)))
                return
            metadata = connection.scalars(chosen.with_only_columns(documents.c.metadata))
            keys = sorted({key for fields in metadata for key in fields or ()})[:_MOST_METADATA_COLUMNS]
            header = ["id", "title", "date", "label", "status", "topic", "topic_label"]
            header += [f"{column}_{topic_id}" for topic_id in labels] + [f"metadata.{key}" for key in keys]
            fields = map(partial(document_fields, model), connection.execute(chosen))
            yield from _csv(header, (_document_row(document, labels, keys) for document in fields))

    return _stream(pieces(), model_id, "documents", kind)


def _document_row(document: dict[str, Any], labels: dict[int, str], keys: list[str]) -> list[Any]:
    # Excel takes a time for a date only without the T and the zone.
    date = document["date"] and document["date"].replace(tzinfo=None).isoformat(" ", "seconds")
    head = [document["id"], document["title"], date, document["label"], document["status"], document["topic"]]
    theta, metadata = document["theta"] or document["scores"] or [None] * len(labels), document["metadata"] or {}
    return [*head, labels.get(document["topic"]), *theta, *map(metadata.get, keys)]


def _csv(header: Sequence[str], rows: Iterable[Sequence[Any]]) -> Generator[bytes, None, None]:
    yield codecs.BOM_UTF8  # Without it Excel assumes the system's code page.
    remaining = chain([header], rows)
    while batch := list(islice(remaining, _ROWS_AT_ONCE)):
        text = io.StringIO()
        csv.writer(text).writerows([_as_text(cell) if type(cell) is str else cell for cell in row] for row in batch)
        yield text.getvalue().encode()


def _as_text(cell: str) -> str:
    """A leading apostrophe stops a spreadsheet from running the cell as a formula."""
    runs = cell.startswith(_FORMULA_STARTS) or cell.lstrip().startswith(_FORMULA_STARTS)
    return f"'{cell[:_LONGEST_CELL]}" if runs else cell[:_LONGEST_CELL]


def _json_lines(records: Iterator[dict[str, Any]]) -> Generator[bytes, None, None]:
    options = orjson.OPT_APPEND_NEWLINE | orjson.OPT_UTC_Z | orjson.OPT_NON_STR_KEYS  # Column names subclass str.
    while batch := list(islice(records, _ROWS_AT_ONCE)):
        yield b"".join(orjson.dumps(record, option=options) for record in batch)


def _stream(pieces: Generator[bytes, None, None], model_id: str, subject: str, kind: Format) -> StreamingResponse:
    headers = {"Content-Disposition": f'attachment; filename="{model_id}-{subject}.{kind}"'}
    # Closing gives the connection back if the caller leaves halfway.
    return StreamingResponse(pieces, 200, headers, MEDIA_TYPES[kind], BackgroundTask(pieces.close))
