"""Merged cells and formulas are read as a spreadsheet shows them."""

import io
import re
import zipfile

import openpyxl
import pytest

from engine import tables
from engine.errors import Unreadable
from tests.engine.tables.reading import labels, read, workbook, written
from tests.engine.tables.test_exports import table_of

SUMS = [["n", "twice", "y"], [1, "=2*A2", "a"], [2, "=2*A3", "b"]]


def merged(rows, *areas):
    book = openpyxl.load_workbook(io.BytesIO(workbook(s=rows)))
    for area in areas:
        book["s"].merge_cells(area)
    table = table_of(written(book.save))
    return [table.names, *map(list, zip(*map(tables.as_list, table.columns), strict=True))]


def with_results(kind, value):
    """`SUMS`, with each formula's cell as another program would write it."""

    def write(file):
        source = zipfile.ZipFile(io.BytesIO(workbook(s=SUMS)))
        with zipfile.ZipFile(file, "w") as archive:
            for name in source.namelist():
                cell = rb"%b>\1%b" % (kind, value)
                archive.writestr(
                    name, re.sub(rb">(<f>.*?</f>).*?(?=</c>)", cell, source.read(name))
                )

    return written(write)


def test_each_cell_of_a_merged_area_has_its_value():
    rows = [["town", "am", "pm"], ["Ayr", 1, 2], [None, 3, None], ["Rye", 4, 5], [None, 6, 7]]
    shifted = [[], *([None, *row] for row in rows)]
    expected = [rows[0], ["Ayr", 1, 2], ["Ayr", 3, 3], ["Rye", 4, 5], ["Rye", 6, 7]]
    assert merged(shifted, "B3:B4", "C4:D4", "B5:B9") == expected


def test_merged_titles_headers_and_notes_are_no_rows():
    data = [["Ayr", 1, 2], ["Rye", 3, 4], ["Ely", 5, 6]]
    rows = [["Visits"], ["town", "hour"], [None, "am", "pm"], *data, ["Source: our own"]]
    assert merged(rows, "A1:C1", "A2:A3", "B2:C2", "A7:C7") == [["town", "am", "pm"], *data]


@pytest.mark.parametrize("value", [b"", b"<v/>", b"<v></v>", b"<v>0</v>"])
def test_a_formula_with_no_stored_value_is_refused(value):
    with pytest.raises(Unreadable, match=r"Cell B2 of sheet 's' has a formula.*Open.*save it"):
        read(with_results(b"", value))


@pytest.mark.parametrize(("kind", "value"), [(b"", b"<v>4</v>"), (b' t="str"', b"<v></v>")])
def test_a_stored_value_may_be_an_empty_text(kind, value):
    assert labels(read(with_results(kind, value))) == ["a", "b"]


def test_formulas_on_another_sheet_do_not_matter():
    content = workbook(sums=SUMS, rows=[["n", "y"], [1, "a"], [2, "b"]])
    assert labels(read(content, sheet="rows")) == ["a", "b"]
