"""From a grid of cells, as in CSV or a spreadsheet, to named rows."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from statistics import median

from app.files.dates import readings
from app.files.names import names_words, plain, role_of
from app.files.options import ReadOptions
from app.files.report import Part
from app.files.source import Row, Table

type Cells = list[str]
type Top = list[tuple[int, Cells]]  # The first rows that are not blank, with their numbers.

_TOP_ROWS = 200
_HEADER_WITHIN = 30
_NUMBER = re.compile(r"-?\d{1,15}(\.\d{1,15})?", re.ASCII)
_DIGITS = re.compile(r"\d+")


@dataclass
class Header:
    number: int  # 0 where the grid has none.
    cells: Cells
    known_names: int = 0


def top_rows(grid: Iterable[Cells]) -> Iterator[tuple[int, Cells]]:
    rows = ((number, [cell.strip()[:500] for cell in cells]) for number, cells in enumerate(grid, 1))
    return islice(((number, cells) for number, cells in rows if any(cells)), _TOP_ROWS)


def find_header(top: Top, options: ReadOptions) -> Header:
    """The row with the most known names, one of them for words. Failing that, the first full row if it is no data."""
    if not top:
        return Header(0, [])
    usual_width = median(_filled(cells) for _, cells in top)
    wanted = {plain(name) for name in options.named_fields().values()} - {""}
    headers = []
    for index, (number, cells) in enumerate(top[:_HEADER_WITHIN]):
        known = _known_names(cells, wanted)
        # Above a header there is only a title or export details, and few of those rows are as wide as it is.
        as_wide_above = sum(_filled(row) >= _filled(cells) for _, row in top[:index])
        if not known or _filled(cells) < usual_width / 2 or as_wide_above > 3:
            continue
        # One known word may as well be a value, such as the label "review". So two signs out of three are needed.
        is_sure = known > 1 or _names_longest_column(cells, [row for _, row in top[index + 1 :]])
        if (index == 0) + is_sure + _is_made_of_names(cells) >= 2:
            headers.append(Header(number, cells, known))
    if headers:
        return max(headers, key=lambda header: (header.known_names, _filled(header.cells)))
    index = next(index for index, (_, cells) in enumerate(top) if _filled(cells) >= usual_width)
    number, cells = top[index]
    if _is_made_of_names(cells) and not _resembles_data(cells, [below for _, below in top[index + 1 :]]):
        return Header(number, cells)
    return Header(0, [""] * max(len(cells) for _, cells in top))


def _filled(cells: Cells) -> int:
    return sum(map(bool, cells))


def _known_names(cells: Cells, wanted: set[str]) -> int:
    named = sum(plain(cell) in wanted for cell in cells) if wanted else 0
    roles = {role_of(cell) for cell in cells} - {None}
    return 2 * named + len(roles) if named or len(roles) > 1 or any(map(names_words, cells)) else 0


def _names_longest_column(cells: Cells, rows_below: list[Cells]) -> bool:
    lengths = [sum(len(row[column]) for row in rows_below if column < len(row)) for column in range(len(cells))]
    return names_words(cells[lengths.index(max(lengths))])


def _is_made_of_names(cells: Cells) -> bool:
    return not any(
        len(cell) > 60 or cell.endswith(("!", "。")) or _NUMBER.fullmatch(cell) or any(readings(cell)) for cell in cells
    )


def _resembles_data(cells: Cells, rows_below: list[Cells]) -> bool:
    """A sentence, or a value like one further down its column: the same label, or an id with other digits."""
    shapes = [_DIGITS.sub("0", cell) for cell in cells]
    return any(cell.count(" ") >= (4 if len(cells) > 1 else 2) for cell in cells) or any(
        shape and shape == _DIGITS.sub("0", cell)
        for row in rows_below
        for shape, cell in zip(shapes, row, strict=False)
    )


def grid_table(part: Part, header: Header, grid: Callable[[], Iterable[Cells]]) -> Table:
    names = _distinct_names(header.cells)
    part.header_row = header.number or None

    def rows() -> Iterator[Row]:
        for number, cells in islice(enumerate(grid(), 1), header.number, None):
            cells = [cell.strip() for cell in cells]
            if any(cells[len(names) :]):
                problem = f"It has {len(cells)} cells for {len(names)} columns."
                yield number, f"{problem} Put quotes around a cell that holds the delimiter, or name every column."
            elif header.number and cells == header.cells:
                yield number, "It repeats the header."
            elif any(cells):
                yield number, {name: cell for name, cell in zip(names, cells, strict=False) if cell}

    return Table(part, rows, names=names, untyped=True)


def _distinct_names(cells: Cells) -> list[str]:
    names = [unicodedata.normalize("NFC", cell) or f"column {number}" for number, cell in enumerate(cells, 1)]
    seen: Counter[str] = Counter()
    for index, name in enumerate(names):
        seen[name] += 1
        if seen[name] > 1:
            names[index] = f"{name} ({seen[name]})"
    return names


def typed(cell: str) -> str | int | float:
    """A number where that loses nothing: 12 and 1.5, but not 007 or 1.10."""
    if found := _NUMBER.fullmatch(cell):
        number = float(cell) if found[1] else int(cell)
        if str(number) == cell:
            return number
    return unicodedata.normalize("NFC", cell)
