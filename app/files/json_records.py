"""JSON Lines, and JSON with its records at any depth."""

import json
from collections.abc import Iterator
from itertools import islice
from typing import Any

import orjson

from app.errors import ApiError
from app.files.decoding import Text
from app.files.names import names_words, role_of
from app.files.source import Row, Table

# Lists that hold the documents even when the object around them has a title of its own, as a feed does.
_COLLECTIONS = {"documents", "articles", "items", "entries", "posts", "stories", "results", "docs", "texts"}
_MAX_DEPTH = 32
_PROBED_RECORDS = 50


def is_json_lines(text: Text) -> bool:
    """Whether there are several lines and the first is a whole value. The second decides if the first is broken."""
    lines = list(islice(filter(str.strip, text.lines()), 2))
    if len(lines) < 2 or (lines[0].lstrip().startswith("[") and not _parses(lines[0])):
        return False
    return _parses(lines[0]) or (lines[1].startswith("{") and _parses(lines[1]))


def _parses(line: str) -> bool:
    try:
        _parse(line)
    except ValueError:
        return False
    return True


def read_json_lines(text: Text) -> Iterator[Table]:
    wanted = text.source.options.text_field

    def rows() -> Iterator[Row]:
        for number, line in enumerate(text.lines(), 1):
            if line.isspace() or not line:
                continue
            try:
                value = _parse(line)
            except ValueError as error:
                yield number, f"It is not valid JSON: {getattr(error, 'msg', error)}."
                continue
            # A line may be a whole page of an API's results.
            for record in _nested_records(value, wanted) or [value]:
                yield number, _row(record)

    yield Table(text.part("jsonl"), rows, "line")


def read_json(text: Text) -> Iterator[Table]:
    try:
        value = _parse(text.whole())
    except ValueError as error:
        detail = f"{text.source.name} is not valid JSON: {error}. Correct it there, or export it again."
        raise ApiError(422, "invalid_json", detail) from error
    wanted = text.source.options.text_field
    records = _nested_records(value, wanted) or _unnamed_records(value, wanted)
    yield Table(text.part("json"), lambda: enumerate(map(_row, records), 1), "record")


def _parse(text: str) -> Any:
    try:
        return orjson.loads(text)
    except orjson.JSONDecodeError:
        pass
    # Python and JavaScript write NaN and halves of emoji, which orjson refuses. They become null and "?".
    try:
        value = json.loads(text, strict=False, parse_constant=lambda _: None)
        return orjson.loads(json.dumps(value, ensure_ascii=False).encode(errors="replace"))
    except RecursionError as error:
        raise ValueError("it is nested too deeply") from error


def _row(record: Any) -> dict[str, Any] | str:
    if isinstance(record, str):
        return {"text": record}
    return _flattened(record) if isinstance(record, dict) else "It is neither an object nor a string."


def _flattened(record: dict[str, Any], prefix: str = "", depth: int = 0) -> dict[str, Any]:
    row = {}
    for key, value in record.items():
        if isinstance(value, dict) and depth < _MAX_DEPTH:
            row.update(_flattened(value, f"{prefix}{key}.", depth + 1))
        else:
            row[prefix + key] = value
    return row


def _is_document(value: Any, wanted: str | None) -> bool:
    if not isinstance(value, dict):
        return False
    if "text" in value and not isinstance(value["text"], dict):
        return True
    row = _flattened(value)
    if wanted in row or "tokens" in row or any(role_of(name) == "text" and isinstance(row[name], str) for name in row):
        return True
    is_collection = any(isinstance(value[key], list) and value[key] for key in _COLLECTIONS & value.keys())
    return not is_collection and any(names_words(name) and not _is_list_of(dict, row[name]) for name in row)


def _is_list_of(kind: type, value: Any) -> bool:
    return isinstance(value, list) and any(isinstance(item, kind) for item in value[:_PROBED_RECORDS])


def _nested_records(value: Any, wanted: str | None, depth: int = 0) -> list[Any]:
    """The items of every list that holds documents, known by their fields' names."""
    if depth > _MAX_DEPTH or not isinstance(value, dict | list) or _is_document(value, wanted):
        return []
    if isinstance(value, list) and any(_is_document(item, wanted) for item in value[:_PROBED_RECORDS]):
        return value
    children = value.values() if isinstance(value, dict) else value
    return [record for child in children for record in _nested_records(child, wanted, depth + 1)]


def _unnamed_records(value: Any, wanted: str | None) -> list[Any]:
    """The records of a file that has no list of documents with known field names."""
    if not isinstance(value, dict):
        return value if isinstance(value, list) else [value]
    if value and all(isinstance(child, dict) for child in value.values()):
        first = next(iter(value.values()))
        if first and all(key.isdigit() for key in first):  # By column, then by row, as pandas writes by default.
            return [{name: column.get(key) for name, column in value.items()} for key in first]
        if not _is_document(value, wanted) and _is_document(first, wanted):
            return [{"id": key} | child for key, child in value.items()]
    if _is_document(value, wanted):
        return [value]
    lists = [
        child
        for name, child in _flattened(value).items()
        if _is_list_of(dict, child) or (isinstance(child, list) and name.rpartition(".")[2] in _COLLECTIONS)
    ]
    return max(lists, key=lambda records: len(repr(records)), default=[value])
