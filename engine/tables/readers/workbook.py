"""Excel's xlsx."""

import itertools
import re
import zipfile
from collections.abc import Iterator
from dataclasses import replace
from typing import IO

import numpy as np
import pyarrow as pa
from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from engine.errors import AmbiguousFile, InvalidOption
from engine.notices import Notice, Remedy
from engine.tables.cells.forms import NOT_VALUES, spell
from engine.tables.cells.table import Column, Format, Table
from engine.tables.readers.other_files import not_a_table
from engine.tables.readers.request import Request
from engine.tables.readers.sheet import HEAD_ROWS, Body, find_heading, to_table

# A cell that holds something: one that is only formatted closes its own tag.
_CELL = re.compile(rb"""<(?:\w+:)?c\s[^<>]*?\br=["']([A-Za-z]+)([0-9]+)["'][^<>]*(?<!/)>""")
_ANY_CELL = re.compile(rb"<(?:\w+:)?c[\s>]")


def read(file: IO[bytes], request: Request) -> Table:
    _check_size(file, request)
    file.seek(0)
    with CalamineWorkbook.from_filelike(file) as workbook:
        name, warnings = _choose_sheet(workbook, request.options.sheet)
        sheet = workbook.get_sheet_by_name(name)
        cells, last_line = sheet.to_python(), (sheet.end or (0, 0))[0] + 1
    filled = (at for at, row in enumerate(cells) if any(str(cell).strip() for cell in row))
    places = list(itertools.islice(filled, HEAD_ROWS + (request.options.skip_rows or 0)))
    heading = find_heading(
        [[(spell(cell) or "").strip() for cell in cells[at]] for at in places], request
    )
    rows = cells[places[heading.start] :] if heading.start < len(places) else []
    columns = [_column(column) for column in zip(*rows, strict=True)]
    lines = np.arange(last_line - len(rows), last_line) + 1
    table = to_table(Body(columns, lines), heading, Format("xlsx", sheet=name), request)
    return replace(table, warnings=[*warnings, *table.warnings])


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


def _check_size(file: IO[bytes], request: Request) -> None:
    """calamine allocates a sheet's whole range, so one distant cell in a 5 KB file can take
    gigabytes. A sheet's declared dimension may be wrong, so its cells are looked at."""
    with zipfile.ZipFile(file) as archive:
        members = archive.infolist()
        if not any(member.filename.startswith("xl/") for member in members):
            if {"[Content_Types].xml", "mimetype"} & {*archive.namelist()}:
                raise not_a_table("an office document that is no xlsx workbook")
            raise not_a_table("a zip archive", " Unzip it first.")
        request.limits.enforce("max_file_bytes", sum(member.file_size for member in members))
        for member in (each for each in members if "sheet" in each.filename.lower()):
            rows = columns = cells = 0
            for chunk in _whole_tags(archive.open(member)):
                cells += len(_ANY_CELL.findall(chunk))
                if places := _CELL.findall(chunk):
                    letters, digits = map(set, zip(*places, strict=True))
                    columns = max(columns, *map(_column_number, letters))
                    rows = max(rows, *(int(number[:18]) for number in digits))
                request.limits.enforce("max_workbook_cells", max(rows * columns, cells))


def _whole_tags(stream: IO[bytes]) -> Iterator[bytes]:
    with stream:
        rest = b""
        while chunk := stream.read(2**22):
            whole, _, last = (rest + chunk).rpartition(b"<")
            rest = b"<" + last[:4096]
            yield whole


def _column_number(letters: bytes) -> int:
    return sum((letter - 64) * 26**place for place, letter in enumerate(letters.upper()[:12][::-1]))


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
