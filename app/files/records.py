"""From a table's rows to documents."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import orjson

from app.errors import ApiError
from app.files.columns import METADATA_PREFIX, ROLES, choose_columns, joined_paragraphs
from app.files.dates import DateColumn
from app.files.grids import typed
from app.files.ids import GuessedIds
from app.files.names import named_for
from app.files.options import ReadLimits, ReadOptions
from app.files.report import FileReport
from app.files.source import Table

# pandas writes 12.0 for 12 once a column has a gap.
_WHOLE_NUMBER = re.compile(r"\d+\.0")
# What R, pandas, Excel and database dumps write for no value.
_MISSING = frozenset({"NA", "NaN", "nan", "#N/A", "NULL", "\\N"})


@dataclass(slots=True)
class Record:
    fields: dict[str, Any]  # Those present of id, text, title, date, label, metadata, tokens and vector.
    place: str  # For messages: "row 12 of a.csv in x.zip".
    id_guessed: bool  # The id came from a column that the caller did not name.


class TableRecords:
    """One table's documents. What it skips and doubts goes into `report`."""

    def __init__(
        self, table: Table, options: ReadOptions, limits: ReadLimits, report: FileReport, ids: GuessedIds
    ) -> None:
        self._table = table
        self._limits = limits
        self._report = report
        self._ids = ids
        self._columns = choose_columns(table, options)
        table.part.fields = dict(self._columns)
        named = options.named_fields()
        if not table.names:
            # In JSON, a field may first appear long after the rows that were sampled.
            unused = [role for role in ROLES if role not in named and role not in self._columns.values()]
            self._columns = {role: role for role in unused} | self._columns
        self._ids_guessed = "id" not in named and table.part.format not in ("rss", "atom")  # A feed declares its ids.
        self._text_guessed = "text" not in named
        if self._text_guessed and "text" not in table.part.fields and "title" in table.part.fields:
            report.note(f"No column of {table.part.name} looks like text, only titles. If one is, set `text_field`.")
        self._dates = DateColumn(self._columns.get("date", ""), options.day_first, self._date_values)
        self._doubts: Counter[str] = Counter()
        self._first_places: dict[str, str] = {}

    def __iter__(self) -> Iterator[Record]:
        table, report = self._table, self._report
        for number, row in table.rows():
            place = table.place(number)
            fields = row if isinstance(row, str) else self._fields(row, place)
            if isinstance(fields, str):
                report.skip(place, fields)
                continue
            id_guessed = self._ids_guessed and "id" in fields
            if id_guessed and (id := self._ids.distinct(fields)) != fields["id"]:
                fields["id"] = id
                self._doubt("An id repeats with different content, so it was given a suffix", place)
            report.rows_read += 1
            table.part.documents += 1
            yield Record(fields, place, id_guessed)
        self._write_notes()

    def _fields(self, row: dict[str, Any], place: str) -> dict[str, Any] | str:
        """The document, or the reason why the row holds none. What is left of `row` becomes metadata."""
        values = {role: value for role, name in self._columns.items() if (value := row.get(name)) is not None}
        for name in self._columns.values():
            row.pop(name, None)
        if self._table.untyped and not _MISSING.isdisjoint(values.values()):
            for role in [role for role, value in values.items() if value in _MISSING and role != "id"]:
                row[self._columns[role]] = values.pop(role)
                self._doubt(f"A {role} such as NA or NULL was taken for none, and kept as metadata", place)
        if self._text_guessed and not values.get("text") and (summary := _summary_column(row)):
            values["text"] = row.pop(summary)
            self._doubt("A row has no text, so its summary was used", place)
        fields: dict[str, Any] = {}
        for role in ("text", "title"):
            if role in values:
                fields[role] = joined_paragraphs(values[role]) or _as_string(values[role], "\n\n")
        for name, kinds in (("tokens", {str}), ("vector", {int, float})):
            if isinstance(row.get(name), list):
                if not set(map(type, row[name])) <= kinds:
                    return f"Its {name} must be a list of {'strings' if name == 'tokens' else 'numbers'}."
                fields[name] = row.pop(name)

        text, title, tokens = fields.get("text", ""), fields.get("title", ""), fields.get("tokens", ())
        if not (text.strip() or title.strip() or tokens):
            return "It has neither text nor title."
        self._check_length(len(text) + len(title) + sum(map(len, tokens)), place)

        if isinstance(values.get("id"), float) and abs(values["id"]) >= 2**63:
            return "Its id is a number too long to be read exactly. Write it in quotes."
        for role in ("id", "label"):
            if role in values and (key := self._as_key(values[role])):
                fields[role] = key
        if values.get("date", "") != "":
            if moment := self._dates.read(values["date"], place):
                fields["date"] = moment
            else:
                row[self._columns["date"]] = values["date"]
                self._doubt("A date could not be read, so it was kept as metadata", place)
        if metadata := self._metadata(row):
            fields["metadata"] = metadata
        return fields

    def _as_key(self, value: Any) -> str:
        if not self._table.untyped:
            return _as_string(value, ", ")
        return value[:-2] if _WHOLE_NUMBER.fullmatch(value) else unicodedata.normalize("NFC", value)

    def _metadata(self, row: dict[str, Any]) -> dict[str, Any]:
        metadata = {}
        for name, value in row.items():
            if self._table.untyped:
                value = typed(value)
            elif value is None or value == []:
                continue
            elif isinstance(value, list | dict):
                value = _as_string(value, ", ")
            short = name.removeprefix(METADATA_PREFIX)
            metadata[name if short in row and not short.startswith(METADATA_PREFIX) else short] = value
        return metadata

    def _check_length(self, characters: int, place: str) -> None:
        if characters > self._limits.max_document_characters:
            raise ApiError(
                413,
                "document_too_long",
                f"The document in {place} has {characters:,} characters, and the limit is "
                f"{self._limits.max_document_characters:,}. Split it, or raise TOPICDESK_MAX_DOCUMENT_CHARACTERS.",
            )

    def _date_values(self) -> Iterator[object]:
        return (row.get(self._columns["date"]) for _, row in self._table.rows() if isinstance(row, dict))

    def _doubt(self, what: str, place: str) -> None:
        self._doubts[what] += 1
        self._first_places.setdefault(what, place)

    def _write_notes(self) -> None:
        for note in self._table.notes:
            self._report.note(note)
        for what, count in self._doubts.items():
            self._report.note(f"{what}: {self._first_places[what]}{f' and {count - 1:,} more' if count > 1 else ''}.")
        if self._dates.contradicts_caller:
            name = self._table.part.name
            self._report.note(f"Some dates in {name} cannot be in the order that `day_first` gives. Check the setting.")


def _summary_column(row: dict[str, Any]) -> str | None:
    filled = [name for name, value in row.items() if value and isinstance(value, str)]
    return None if "tokens" in row else next(iter(named_for("summary", filled)), None)


def _as_string(value: Any, separator: str) -> str:
    if isinstance(value, str):
        return value
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    if isinstance(value, list) and not any(isinstance(item, list | dict) for item in value):
        return separator.join(_as_string(item, separator) for item in value if item is not None)
    return orjson.dumps(value, option=orjson.OPT_SORT_KEYS).decode()
