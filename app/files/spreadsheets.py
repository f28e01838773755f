"""Excel and OpenDocument workbooks."""

import re
import zipfile
from collections.abc import Iterator
from datetime import date
from functools import partial
from typing import TYPE_CHECKING

from app.errors import ApiError
from app.files.grids import Cells, find_header, grid_table, top_rows
from app.files.report import Part, Skipped
from app.files.source import Source, Table

if TYPE_CHECKING:
    from python_calamine import CalamineSheet

_FILLED_CELL = re.compile(rb'<(?:\w+:)?c [^<>]*?\br="([A-Z]{1,3})(\d{1,9})"[^<>]*(?<!/)>(?!</)')


def read_workbook(source: Source, format: str) -> Iterator[Table | Skipped]:
    from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

    sheets = []
    with source.parsing("a spreadsheet"):
        if format == "xlsx":
            _check_sheet_areas(source)
        with CalamineWorkbook.from_filelike(source.open()) as workbook:
            for about in workbook.sheets_metadata:
                if about.typ == SheetTypeEnum.WorkSheet:
                    sheet = workbook.get_sheet_by_name(about.name, load_merged_cells=False)
                    if top := list(top_rows(_grid(sheet))):
                        is_hidden = about.visible != SheetVisibleEnum.Visible
                        sheets.append((sheet, is_hidden, find_header(top, source.options)))

    any_named = any(header.known_names for _, is_hidden, header in sheets if not is_hidden)
    for sheet, is_hidden, header in sheets:
        name = f"sheet {sheet.name!r} of {source.name}" if len(sheets) > 1 else source.name
        if is_hidden:
            yield Skipped(place=name, reason="The sheet is hidden.")
        elif any_named and not header.known_names:
            yield Skipped(place=name, reason="Its header names no text column, and another sheet's does.")
        else:
            yield grid_table(Part(name=name, format=format), header, partial(_grid, sheet))


def _grid(sheet: "CalamineSheet") -> Iterator[Cells]:
    if sheet.start is not None:
        for row in sheet.iter_rows():
            yield [_as_in_csv(cell) for cell in row]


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
