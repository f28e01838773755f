"""Excel and OpenDocument workbooks."""

import re
import zipfile
from collections import defaultdict
from collections.abc import Iterator
from datetime import date
from functools import partial
from typing import TYPE_CHECKING
from xml.etree import ElementTree

from app.errors import ApiError
from app.files.grids import Cells, Header, find_header, grid_table, top_rows
from app.files.names import role_of
from app.files.report import Part, Skipped
from app.files.source import Source, Table

if TYPE_CHECKING:
    from python_calamine import CalamineSheet

type Area = tuple[tuple[int, int], tuple[int, int]]
"""The row and column of its first cell, and of its last."""

_FILLED_CELL = re.compile(rb'<(?:\w+:)?c [^<>]*?\br="([A-Z]{1,3})(\d{1,9})"[^<>]*(?<!/)>(?!</)')
_ODS_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"


def read_workbook(source: Source, format: str) -> Iterator[Table | Skipped]:
    from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

    sheets = []
    with source.parsing("a spreadsheet"):
        if format == "xlsx":
            _check_sheet_areas(source)
        with CalamineWorkbook.from_filelike(source.open()) as workbook:
            is_ods = format == "ods"
            ods_merges = _ods_merges(source) if is_ods else {}
            for about in workbook.sheets_metadata:
                if about.typ == SheetTypeEnum.WorkSheet:
                    sheet = workbook.get_sheet_by_name(about.name, load_merged_cells=not is_ods)
                    grid = partial(_grid, sheet, ods_merges.get(about.name, []) if is_ods else sheet.merged_cell_ranges)
                    if top := list(top_rows(grid())):
                        is_hidden = about.visible != SheetVisibleEnum.Visible
                        sheets.append((about.name, grid, is_hidden, find_header(top, source.options)))

    best = max((_promise(header) for *_, is_hidden, header in sheets if not is_hidden), default=0)
    for title, grid, is_hidden, header in sheets:
        name = f"sheet {title!r} of {source.name}" if len(sheets) > 1 else source.name
        if is_hidden:
            yield Skipped(place=name, reason="The sheet is hidden.")
        elif _promise(header) < best:
            yield Skipped(place=name, reason="Its header names no text column, and another sheet's does.")
        else:
            yield grid_table(Part(name=name, format=format), header, grid)


def _promise(header: Header) -> int:
    """Of holding stories. A lone "Description" more often heads a codebook."""
    names_a_story = any(role_of(cell) in ("text", "title") for cell in header.cells)
    return 2 if header.known_names and names_a_story else min(header.known_names, 2)


def _grid(sheet: CalamineSheet, merged: list[Area]) -> Iterator[Cells]:
    """A cell that is merged down several rows, as a date or a desk often is, counts in each that has anything else."""
    if sheet.start is None:
        return
    left = sheet.start[1]
    last_rows: dict[int, dict[int, int]] = defaultdict(dict)
    for (top, column), (bottom, _) in merged:
        last_rows[top][column - left] = bottom
    carried: dict[int, tuple[int, str]] = {}
    for number, row in enumerate(sheet.iter_rows()):
        cells = [_as_in_csv(cell) for cell in row]
        if carried and any(cells):
            carried = {column: kept for column, kept in carried.items() if kept[0] >= number}
            for column, (_, value) in carried.items():
                cells[column] = value
        for column, bottom in last_rows.get(number, {}).items():
            if 0 <= column < len(cells):
                carried[column] = bottom, cells[column]
        yield cells


def _ods_merges(source: Source) -> dict[str, list[Area]]:
    """By sheet, the first column of each merge down rows. calamine reads merges in every format but this."""
    with zipfile.ZipFile(source.open()) as package:
        content = package.read("content.xml")
    if b"number-rows-spanned" not in content:
        return {}
    merges = defaultdict(list)
    for sheet in ElementTree.fromstring(content).iter(f"{_ODS_TABLE}table"):
        top = 0
        for row in sheet.iter(f"{_ODS_TABLE}table-row"):
            left = 0
            for cell in row:
                if (height := _ods_number(cell, "rows-spanned")) > 1:
                    merges[sheet.get(f"{_ODS_TABLE}name", "")].append(((top, left), (top + height - 1, left)))
                left += _ods_number(cell, "columns-repeated")
            top += _ods_number(row, "rows-repeated")
    return merges


def _ods_number(element: ElementTree.Element, of: str) -> int:
    return int(element.get(f"{_ODS_TABLE}number-{of}", 1))


def _as_in_csv(cell: object) -> str:
    if isinstance(cell, float) and cell.is_integer():
        return str(int(cell))  # A workbook stores the id 12 as 12.0.
    if isinstance(cell, bool):
        return str(cell).upper()
    return cell.isoformat() if isinstance(cell, date) else str(cell).replace("\r\n", "\n")


def _check_sheet_areas(source: Source) -> None:
    """calamine allocates the whole rectangle, up to 100 million cells, for one stray value in a far corner."""
    with zipfile.ZipFile(source.open()) as package:
        for name in package.namelist():
            if not name.startswith("xl/worksheets/"):
                continue
            columns, height = set(), 0
            for cell in _FILLED_CELL.finditer(package.read(name)):
                columns.add(cell[1])
                height = max(height, int(cell[2]))
            letters = max(columns, key=lambda column: (len(column), column), default=b"")
            width = sum((letter - ord("@")) * 26**power for power, letter in enumerate(reversed(letters)))
            if width * height > source.limits.max_sheet_cells:
                raise ApiError(
                    413,
                    "sheet_too_large",
                    f"A sheet of {source.name} reaches to column {letters.decode()} and row {height:,}, which is over "
                    f"{source.limits.max_sheet_cells:,} cells. Delete stray cells, or raise TOPICDESK_MAX_SHEET_CELLS.",
                )
