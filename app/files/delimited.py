"""CSV, TSV and MALLET's one document a line."""

import csv
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from typing import Any

from app.errors import ApiError
from app.files.decoding import Text
from app.files.grids import Cells, Header, Top, find_header, grid_table, top_rows
from app.files.source import Row, Table

Dialect = dict[str, Any]  # Arguments of `csv.reader`.

_SEP_LINE = re.compile(r'"?sep=([^"\n])"?\W*?\n', re.IGNORECASE)
_DELIMITERS = ",;\t|"
_MALLET_COLUMNS = ["id", "label", "text"]


@dataclass
class Layout:
    """What the top of a file looks like in one dialect."""

    dialect: Dialect
    header: Header
    parses: bool
    regularity: float  # The share of rows that are as wide as the header.
    num_rows: int

    @property
    def is_tabular(self) -> bool:
        return len(self.header.cells) > 1 and self.regularity >= 0.8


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
    widths = [len(cells) for number, cells in top if number >= header.number]
    return Layout(dialect, header, parses, widths.count(len(header.cells)) / max(len(widths), 1), len(widths))


def _reader(text: Text, dialect: Dialect) -> Iterator[Cells]:
    lines = islice(text.lines(), 1 if _SEP_LINE.match(text.head(100)) else 0, None)
    # Without `strict`, one unclosed quote swallows the rows after it in silence.
    return csv.reader(lines, strict=True, skipinitialspace=True, **dialect)


def read_delimited(text: Text) -> Iterator[Table]:
    layout = find_layout(text)

    def grid() -> Iterator[Cells]:
        number = 1
        try:
            for cells in _reader(text, layout.dialect):
                yield cells
                number += 1
        except csv.Error as error:
            raise _broken_row(text, number, error) from error

    part = text.part("csv")
    part.delimiter = layout.dialect["delimiter"]
    yield grid_table(part, layout.header, grid)


def _broken_row(text: Text, number: int, error: csv.Error) -> ApiError:
    place = f"row {number} of {text.source.name}"
    if "field limit" in str(error):
        return ApiError(
            413,
            "document_too_long",
            f"A cell in {place} has over {text.source.limits.max_document_characters:,} characters. "
            "Close its quote if that was left open. Otherwise split it, or raise max_document_characters.",
        )
    return ApiError(
        422,
        "broken_quotes",
        f"A quote in {place} is left open or stands inside a quoted cell ({error}). "
        'Close it, and write a quote inside a cell twice ("").',
    )


def is_mallet(lines: list[str]) -> bool:
    """Whether lines are `id label text`. With only spaces between them, it takes more to tell them from prose."""
    rows = [line.rstrip("\t").split("\t") for line in lines]
    tabbed = [cells for cells in rows if len(cells) == 3 and cells[0].strip() and '"' not in cells[0]]
    if len(tabbed) > 0.8 * len(rows):
        id_size, label_size, text_size = (sum(map(len, column)) for column in zip(*tabbed, strict=True))
        return text_size > max(id_size, label_size)
    words = [line.split(maxsplit=2) for line in lines]
    if len(words) < 3 or any(len(row) < 3 or not re.search(r"\d|\w/\w", row[0]) for row in words):
        return False
    ids, labels, _ = map(set, zip(*words, strict=True))
    is_numbered_list = all(re.fullmatch(r"\W?[\d.:]*\d[.):\]]|\d+:[\d:]+", id) for id in ids)
    return len(ids) == len(words) and len(labels) <= 2 * len(words) / 3 and not is_numbered_list


def read_mallet(text: Text) -> Iterator[Table]:
    def rows() -> Iterator[Row]:
        for number, line in enumerate(text.lines(), 1):
            if line.strip():
                cells = line.split("\t", 2) if line.count("\t") >= 2 else line.split(maxsplit=2)
                pairs = zip(_MALLET_COLUMNS, map(str.strip, cells), strict=False)
                yield number, {name: cell for name, cell in pairs if cell}

    roles = {name: name for name in _MALLET_COLUMNS}
    yield Table(text.part("mallet"), rows, "line", _MALLET_COLUMNS, roles, untyped=True)
