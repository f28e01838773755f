"""CSV and TSV."""

import csv
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any

from app.errors import ApiError
from app.files.columns import is_prose
from app.files.decoding import Text
from app.files.grids import Cells, Header, Top, find_header, grid_table, top_rows
from app.files.source import Table

type Dialect = dict[str, Any]  # Arguments of `csv.reader`.

_SEP_LINE = re.compile(r'"?sep=([^"\n])"?\W*?\n', re.IGNORECASE)
_DELIMITERS = ",;\t|"
_KEY = re.compile(r"[!-~]{0,59}[a-zA-Z0-9]|\w{1,4}")


@dataclass
class Layout:
    """What the top of a file looks like in one dialect."""

    dialect: Dialect
    header: Header
    parses: bool
    rows: list[Cells]  # From the header on.

    @property
    def regularity(self) -> float:
        """The share of rows that are as wide as the header."""
        return sum(len(cells) == len(self.header.cells) for cells in self.rows) / max(len(self.rows), 1)

    @property
    def is_tabular(self) -> bool:
        return len(self.header.cells) > 1 and self.regularity >= 0.8

    @property
    def holds_stories(self) -> bool:
        """A column of prose beside one of ids or labels. A story that happens to split evenly seldom has both."""
        if self.regularity < 1:
            return False
        columns = [list(column) for column in zip(*self.rows[1:], strict=True)]
        has_keys = any(len(set(column)) > 1 and all(map(_KEY.fullmatch, column)) for column in columns)
        return has_keys and any(map(is_prose, columns))


def find_layout(text: Text) -> Layout:
    """Tries each dialect. `csv.Sniffer` counts characters, and prose is full of commas whatever the delimiter."""
    # The limit is one for the whole process, so it is only ever raised.
    csv.field_size_limit(max(csv.field_size_limit(), min(text.source.limits.max_document_characters, 2**31 - 1)))
    declared = _SEP_LINE.match(text.head(100))
    delimiters = declared[1] if declared else _DELIMITERS
    dialects: list[Dialect] = [{"delimiter": delimiter} for delimiter in delimiters]
    dialects += [{"delimiter": delimiter, "escapechar": "\\"} for delimiter in delimiters if delimiter != "\\"]
    if "\t" in delimiters:
        dialects.append({"delimiter": "\t", "quoting": csv.QUOTE_NONE})
    return max(
        (_try(text, dialect) for dialect in dialects),
        key=lambda found: (
            found.header.known_names,
            found.is_tabular,
            found.parses,
            "escapechar" not in found.dialect,
            found.regularity,
            len(found.header.cells),
        ),
    )


def _try(text: Text, dialect: Dialect) -> Layout:
    top: Top = []
    parses = False
    with suppress(csv.Error):
        top.extend(top_rows(_reader(text, dialect)))
        parses = True
    header = find_header(top, text.source.options)
    return Layout(dialect, header, parses, [cells for number, cells in top if number >= header.number])


def _reader(text: Text, dialect: Dialect) -> Iterator[Cells]:
    lines = islice(text.lines(), 1 if _SEP_LINE.match(text.head(100)) else 0, None)
    # Without `strict`, one unclosed quote swallows the rows after it in silence.
    return csv.reader(lines, strict=True, skipinitialspace=True, **dialect)


def read_delimited(text: Text) -> Table:
    layout = find_layout(text)
    has_tabs = layout.dialect["delimiter"] == "\t"
    notes: list[str] = []

    def grid() -> Iterator[Cells]:
        number = 1
        try:
            for cells in _reader(text, layout.dialect):
                # TSV is often written without quoting, and then a quote that opens a story is only a quote.
                if has_tabs and not notes and any("\t" in cell and "\n" in cell for cell in cells):
                    notes.append(f"A quote in row {number} of {text.source.name} may have joined several rows.")
                yield cells
                number += 1
        except csv.Error as error:
            raise _broken_row(text, number, error) from error

    part = text.part("csv")
    part.delimiter = layout.dialect["delimiter"]
    return replace(grid_table(part, layout.header, grid), notes=notes)


def _broken_row(text: Text, number: int, error: csv.Error) -> ApiError:
    place = f"row {number} of {text.source.name}"
    if "field limit" in str(error):
        return ApiError(
            413,
            "document_too_long",
            f"A cell in {place} has over {text.source.limits.max_document_characters:,} characters. "
            "Close its quote if that was left open. Otherwise split it, or raise TOPICDESK_MAX_DOCUMENT_CHARACTERS.",
        )
    return ApiError(
        422,
        "broken_quotes",
        f"A quote in {place} is left open or stands inside a quoted cell ({error}). "
        'Close it, and write a quote inside a cell twice ("").',
    )
