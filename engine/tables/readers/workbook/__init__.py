"""Excel's xlsx."""

import itertools
import re
from dataclasses import replace
from typing import IO, Any

import numpy as np
import pyarrow as pa
from python_calamine import CalamineSheet, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from engine.errors import AmbiguousFile, InvalidOption
from engine.notices import Notice, Remedy
from engine.tables.cells.forms import NOT_VALUES, spell
from engine.tables.cells.table import Column, Format, Table
from engine.tables.readers.request import Request
from engine.tables.readers.sheet import HEAD_ROWS, Body, find_heading, to_table
from engine.tables.readers.workbook.archive import check_formulas, check_size

Cells = list[list[Any]]
Area = tuple[range, range]  # of rows and of columns


def read(file: IO[bytes], request: Request) -> Table:
    check_size(file, request)
    file.seek(0)
    with CalamineWorkbook.from_filelike(file) as workbook:
        name, warnings = _choose_sheet(workbook, request.options.sheet)
        sheet = workbook.get_sheet_by_name(name)
        cells, last_line = sheet.to_python(), (sheet.end or (0, 0))[0] + 1
        merged = _merged_areas(sheet, request)
    check_formulas(file, name)
    filled = (at for at, row in enumerate(cells) if any(str(cell).strip() for cell in row))
    places = list(itertools.islice(filled, HEAD_ROWS + (request.options.skip_rows or 0)))
    _fill_down(cells, merged)
    heading = find_heading(
        [[(spell(cell) or "").strip() for cell in cells[at]] for at in places], request
    )
    _fill_across(cells, merged)  # only now, or a merged title would look like a header
    rows = cells[places[heading.start] :] if heading.start < len(places) else []
    columns = [_column(column) for column in zip(*rows, strict=True)]
    lines = np.arange(last_line - len(rows), last_line) + 1
    table = to_table(Body(columns, lines), heading, Format("xlsx", sheet=name), request)
    return replace(table, warnings=[*warnings, *table.warnings])


def _merged_areas(sheet: CalamineSheet, request: Request) -> list[Area]:
    """As places in the sheet's cells, which start at the first that is filled."""
    top, left = sheet.start or (0, 0)
    areas = []
    for (first_row, first_column), (last_row, last_column) in sheet.merged_cell_ranges or ():
        rows = range(first_row - top, min(last_row - top + 1, sheet.height))
        columns = range(first_column - left, min(last_column - left + 1, sheet.width))
        if rows and columns and min(rows[0], columns[0]) >= 0:
            areas.append((rows, columns))
    covered = sum(len(rows) * len(columns) for rows, columns in areas)
    request.limits.enforce("max_workbook_cells", covered)  # in a damaged file, areas may overlap
    return areas


def _fill_down(cells: Cells, merged: list[Area]) -> None:
    """A row with nothing of its own stays empty, or it would repeat the one above."""
    for rows, columns in merged:
        for row in rows[1:]:
            if any(cell != "" for cell in cells[row]):
                cells[row][columns[0]] = cells[rows[0]][columns[0]]


def _fill_across(cells: Cells, merged: list[Area]) -> None:
    """A value that is alone in its row is a note, and stays one cell."""
    for rows, columns in merged:
        for row in rows if len(columns) > 1 else ():
            if len(cells[row]) - cells[row].count("") > 1:
                cells[row][columns.start : columns.stop] = [cells[row][columns[0]]] * len(columns)


def _column(cells: tuple[object, ...]) -> Column:
    """Numbers stay typed, so that 1.234 is never in doubt."""
    if not any(type(cell) in (int, float) for cell in cells):
        return pa.chunked_array([pa.array(map(spell, cells), pa.string())])
    if all(type(cell) in (int, float) or cell in ("", *NOT_VALUES) for cell in cells):
        return [None if isinstance(cell, str) else _whole(cell) for cell in cells]
    # Among text, a fourth decimal keeps the point from being taken for a thousands separator.
    spelled = (
        re.sub(r"\.\d{3}$", r"\g<0>0", spell(c) or "") if type(c) is float else spell(c)
        for c in cells
    )
    return pa.chunked_array([pa.array(spelled, pa.string())])


def _whole(number: object) -> object:
    """A workbook keeps 3 as 3.0."""
    if isinstance(number, float) and number.is_integer() and abs(number) < 2**53:
        return int(number)
    return number


def _choose_sheet(workbook: CalamineWorkbook, wanted: str | int | None) -> tuple[str, list[Notice]]:
    names = workbook.sheet_names
    if wanted is not None:
        by_position = {str(at): name for at, name in enumerate(names)}
        if (name := str(wanted) if str(wanted) in names else by_position.get(str(wanted))) is None:
            raise InvalidOption(
                f"`sheet` is {str(wanted)[:100]!r}, but the sheets are {names[:20]}.",
                option="sheet",
            )
        return name, []
    shown = [
        sheet.name
        for sheet in workbook.sheets_metadata
        if sheet.typ == SheetTypeEnum.WorkSheet and sheet.visible == SheetVisibleEnum.Visible
    ]
    if len(shown) < 2:
        return (shown or names)[0], []
    sheets = map(workbook.get_sheet_by_name, shown)
    sizes = {
        sheet.name: sheet.height * sheet.width * (min(sheet.height, sheet.width) > 1)
        for sheet in sheets
    }
    largest, runner_up, *_ = sorted(sizes, key=sizes.__getitem__, reverse=True)
    if 3 * sizes[runner_up] > sizes[largest]:
        raise AmbiguousFile(
            f"Sheets {largest!r} and {runner_up!r} both hold a table.",
            remedies=[Remedy("To choose one", "sheet", name) for name in (largest, runner_up)],
        )
    remedy = Remedy("To read another", "sheet")
    notice = Notice.of("other_sheets", f"Read the largest sheet, {largest!r}.", remedies=[remedy])
    return largest, [notice] if sizes[runner_up] else []
