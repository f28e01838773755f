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
_COLLECTIONS = {"documents", "articles", "items", "entries", "posts", "stories", "results", "docs", "texts", "data"}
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
        _parse(line.removesuffix(",\n"))
    except ValueError:
        return False
    return True


def read_json_lines(text: Text) -> Table:
    wanted = text.source.options.text_field

    def rows() -> Iterator[Row]:
        for number, line in enumerate(text.lines(), 1):
            if line.isspace() or not line:
                continue
            try:
                value = _parse(line.removesuffix(",\n"))
            except ValueError as error:
                yield number, f"It is not valid JSON: {getattr(error, 'msg', error)}."
                continue
            # A line may be a whole page of an API's results.
            for record in _nested_records(value, wanted) or [value]:
                yield number, _row(record)

    return Table(text.part("jsonl"), rows, "line")


def read_json(text: Text) -> Table:
    try:
        value = _parse(text.whole())
    except ValueError as error:
        detail = f"{text.source.name} is not valid JSON: {error}. Correct it there, or export it again."
        raise ApiError(422, "invalid_json", detail) from error
    wanted = text.source.options.text_field
    records = _nested_records(value, wanted) or _unnamed_records(value, wanted)
    return Table(text.part("json"), lambda: enumerate(map(_row, records), 1), "record")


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
    # An API's "message" is more often "OK" than a story.
    texts = (value for name, value in row.items() if role_of(name) == "text" and name != "message")
    if wanted in row or "tokens" in row or any(isinstance(text, str) for text in texts):
        return True
    # A story outweighs the captions of its photos, while an envelope says less than the records in it.
    attached = [child for child in row.values() if _holds_objects(child)]
    if attached and _characters(list(row.values())) > 3 * _characters(attached):
        return True
    if any(_is_collection(name, child) for name, child in row.items()):
        return False
    return any(names_words(name) and not _holds_objects(child) for name, child in row.items())


def _characters(value: Any, depth: int = 0) -> int:
    """Of the strings in a value, leaving links aside."""
    if isinstance(value, str):
        return 0 if value.startswith(("http://", "https://")) else len(value)
    if depth > _MAX_DEPTH or not isinstance(value, dict | list):
        return 0
    return sum(_characters(child, depth + 1) for child in (value.values() if isinstance(value, dict) else value))


def _is_collection(name: str, value: Any) -> bool:
    return isinstance(value, list) and bool(value) and name.rpartition(".")[2] in _COLLECTIONS


def _holds_objects(value: Any) -> bool:
    return isinstance(value, list) and any(isinstance(item, dict) for item in value[:_PROBED_RECORDS])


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
    if records := _data_frame_records(value):
        return records
    if _is_document(value, wanted):
        return [value]
    if all(_is_document(child, wanted) for child in value.values()):
        return [{"id": key} | child for key, child in value.items()]
    lists = [child for name, child in _flattened(value).items() if _holds_objects(child) or _is_collection(name, child)]
    return max(lists, key=lambda records: len(repr(records)), default=[value])


def _data_frame_records(value: dict[str, Any]) -> list[dict[str, Any]]:
    """The layouts of pandas: names apart from rows, or each column as a list or by row number."""
    names = value.get("columns")
    rows = value.get("data")
    columns = list(value.values())
    if isinstance(names, list) and isinstance(rows, list):
        if all(isinstance(row, list) and len(row) == len(names) for row in rows):
            return [dict(zip(map(str, names), row, strict=True)) for row in rows]
    elif all(isinstance(column, dict) and all(map(str.isdigit, column)) for column in columns):
        numbers = dict.fromkeys(number for column in columns for number in column)
        return [{name: column.get(number) for name, column in value.items()} for number in numbers]
    elif any(map(names_words, value)) and all(
        isinstance(column, list) and len(column) == len(columns[0]) for column in columns
    ):
        return [dict(zip(value, row, strict=True)) for row in zip(*columns, strict=True)]
    return []
