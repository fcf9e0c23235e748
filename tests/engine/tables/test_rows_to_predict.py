"""Later rows are read as training's were, alone or in a batch."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

import engine
from engine.tables.cells.forms import as_text, as_typed
from engine.tables.readers.python import from_python
from tests.engine.tables.reading import column, read, reread, warned

NAN = np.nan


@pytest.fixture
def data():
    return read("income,spend,y\n5,1,a\n6,,b\n7,3,a\n")


@pytest.fixture
def vectors():
    return read('[{"e": [1, 2], "y": "a"}, {"e": [3, 4], "y": "b"}]')


def test_text_in_json_has_the_training_files_decimal_mark():
    data = read("a;b;y\n1.739;4,18;x\n2.000;5,5;z\n")
    assert reread(data, [{"a": "1.739", "b": "4.5"}]).values.dense.tolist() == [[1739, 4.5]]
    assert reread(data, {"X": [["1.739", 1], [1.739, 1]]}).values.dense[:, 0].tolist() == [
        1739,
        1.739,
    ]
    rows = reread(data, {"X": [["1.739", 1], ["2.5", 1]]})
    assert (rows.values.dense[0, 0], warned(rows)) == (1.739, [("ambiguous_cells", ["a"])])


def test_a_record_that_lacks_a_key_reads_the_same_alone_as_in_a_batch(data):
    misspelt = {"incme": 5, "spend": 2}
    for records in [misspelt], [misspelt, {"income": 5, "spend": 2}]:
        rows = reread(data, records)
        np.testing.assert_array_equal(rows.values.dense[0], [NAN, 2])
        assert warned(rows) == [("filled_missing", ["income"])]
    with pytest.raises(engine.InvalidData, match="lack a column"):
        reread(data, [{"other": 1}])


def test_a_blank_is_warned_of_only_where_training_saw_none(data):
    assert warned(reread(data, "income,spend\n5,\n")) == []
    assert warned(reread(data, {"X": [[None, 1]]})) == [("filled_missing", ["income"])]


def test_keys_may_differ_in_case_within_a_batch(data):
    rows = reread(data, [{"income": 1, "spend": 2}, {"Income": 3, "spend": 4}])
    assert rows.values.dense.tolist() == [[1, 2], [3, 4]]


def test_a_null_vector_is_filled_alone_as_in_a_batch(vectors):
    for records in [{"e": None}], [{"e": None}, {"e": [1, 2]}]:
        rows = reread(vectors, records)
        assert np.isnan(rows.values.dense[0]).all()
        assert warned(rows) == [("filled_missing", ["e[0]", "e[1]"])]


@pytest.mark.parametrize("cells", [[[1, 2, 3]], [[1]], [[1, 2], [1, 2, 3]], ["text"]])
def test_a_vector_of_another_length_is_refused(vectors, cells):
    records = [{"e": cell} for cell in cells]
    with pytest.raises(engine.InvalidData, match="a vector of 2 numbers"):
        reread(vectors, records)
    assert [error.row for error in reread(vectors, records, True).errors] == [len(cells) - 1]


@pytest.mark.parametrize(
    ("content", "columns"),
    [
        ("income,spend\n1,2\nx,y\n3,inf\n4,5\n", ["income", "spend"]),
        ("income,spend\n1,2\n7\n7,8,9\n4,5\n", [None, None]),
        (
            '{"income":1,"spend":2}\n{oops\n3\n{"income":4,"spend":5}',
            [None, None],
        ),
        (
            [{"income": 1, "spend": 2}, 7, {"income": 1e300}, {"income": 4, "spend": 5}],
            [None, "income"],
        ),
        ({"X": [[1, 2], [1], [[1], 2], [4, 5]]}, [None, None]),
    ],
)
def test_rows_that_cannot_be_read_are_skipped_on_request(data, content, columns):
    rows = reread(data, content, skip_errors=True)
    np.testing.assert_array_equal(rows.values.dense, [[1, 2], [NAN, NAN], [NAN, NAN], [4, 5]])
    assert [(error.row, error.column) for error in rows.errors] == [
        (1, columns[0]),
        (2, columns[1]),
    ]
    assert rows.warnings == []
    with pytest.raises(engine.NearmarginError):
        reread(data, content)


@pytest.mark.parametrize("rows", ["7\n", "7,8,9\n", "x,y\n1,2\n3,4\n"])
def test_a_bad_first_row_is_skipped_like_any_other(data, rows):
    found = reread(data, "income,spend\n" + rows, skip_errors=True)
    assert (len(found.values), [error.row for error in found.errors]) == (rows.count("\n"), [0])


def test_thousands_of_bad_dates_each_get_an_error():
    data = column(["1970-01-02", "1970-01-03"])
    rows = reread(data, [{"c": "1970-01-05"}, *({"c": f"bad {n}"} for n in range(5000))], True)
    assert (rows.values.dense[0, 0], len(rows.errors)) == (4, 5000)
    assert rows.errors[-1].detail.startswith("Row 5000, column 'c': 'bad 4999' is not a date")


CELLS = st.sampled_from(
    [0, 3, -2.5, True, None, 1e200, "3", "3.0", "red", "Red ", "NA", "", "new", [1]]
)


@given(st.lists(st.lists(CELLS, min_size=4, max_size=4), min_size=1, max_size=2), st.booleans())
@example([[3, None, "red", 3]], True)
def test_plain_rows_are_read_the_quick_way_as_they_are_the_general_way(rows, as_records):
    schema = _mixed_schema()
    rows = [dict(zip(schema.names, row, strict=True)) for row in rows] if as_records else rows
    quick = schema.read_plain(rows)
    assert quick is not None or rows != [{"a": 3, "b": None, "c": "red", "d": 3}]
    if quick is not None:
        # Arrow columns, which no shortcut takes.
        table = from_python(rows)
        columns = [as_typed(c).values if as_typed(c) else as_text(c) for c in table.columns]
        general = schema.read(replace(table, columns=columns))
        np.testing.assert_array_equal(quick.values.dense, general.values.dense)
        assert general.warnings == []


@cache
def _mixed_schema():
    records = [
        {"a": n, "b": n % 3 or None, "c": ["red", "blue"][n % 2], "d": n % 4} for n in range(12)
    ]
    return engine.train(records, [0, 1] * 6, algorithm="euclidean", categorical=["d"]).schema
