"""MALLET's format: a line of `id label text` for each document."""

import re
from collections.abc import Iterator
from itertools import islice

from app.files.decoding import Text
from app.files.source import Row, Table

_LIST_MARKER = re.compile(r"\W?[\d.:]*\d[.):\]]|\d+:[\d:]+")  # 1. or (2) or a transcript's 00:15
_COLUMNS = ["id", "label", "text"]


def is_mallet(text: Text) -> bool:
    """Whether lines are `id label text`. With only spaces between them, it takes more to tell them from prose."""
    lines = _first_lines(text)
    if _are_tabbed(lines):
        rows = [cells for line in lines if len(cells := line.rstrip("\t").split("\t")) == 3 and cells[0].strip()]
        return len(rows) > 0.8 * len(lines) and sum(len(words) - len(id + label) for id, label, words in rows) > 0
    rows = [line.split(maxsplit=2) for line in lines]
    if len(rows) < 3 or any(len(row) < 3 or not re.search(r"\d|\w/\w", row[0]) for row in rows):
        return False
    ids, labels, _ = map(set, zip(*rows, strict=True))
    if len(rows) < 10 and not any(re.search("[a-zA-Z]", id) for id in ids):
        return False  # A few sentences may well each start with a year.
    return len(ids) == len(rows) and len(labels) <= 2 * len(rows) / 3 and not all(map(_LIST_MARKER.fullmatch, ids))


def _first_lines(text: Text) -> list[str]:
    return [line[:500].rstrip("\n") for line in islice(filter(str.strip, text.lines()), 200)]


def _are_tabbed(lines: list[str]) -> bool:
    return sum(line.count("\t") >= 2 for line in lines) > len(lines) / 2


def read_mallet(text: Text) -> Table:
    """Not through `csv`: here a text may open a quote that only a later line closes."""
    separator = "\t" if _are_tabbed(_first_lines(text)) else None

    def rows() -> Iterator[Row]:
        for number, line in enumerate(text.lines(), 1):
            cells = [_unquoted(cell.strip(), all_quoted=line.startswith('"')) for cell in line.split(separator, 2)]
            if len(cells) == 3 and any(cells):
                yield number, {name: cell for name, cell in zip(_COLUMNS, cells, strict=True) if cell}
            elif any(cells):
                yield number, "It is not an id, a label and a text."

    roles = {name: name for name in _COLUMNS}
    return Table(text.part("mallet"), rows, "line", _COLUMNS, roles, untyped=True)


def _unquoted(cell: str, all_quoted: bool) -> str:
    """Without the quotes that a spreadsheet adds on saving. A text that is simply a quotation keeps its own."""
    inner = cell[1:-1]
    if cell[:1] == cell[-1:] == '"' and (all_quoted or '""' in inner) and '"' not in inner.replace('""', ""):
        return inner.replace('""', '"').strip()
    return cell
