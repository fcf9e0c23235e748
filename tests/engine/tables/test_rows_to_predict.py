"""Later rows are read as training's were, alone or in a batch."""

import json
from collections import Counter
from dataclasses import replace
from functools import cache
from itertools import product

import numpy as np
import pytest
from hypothesis import given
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


NUMBERS = st.integers(-(2**63), 2**63) | st.floats(-1e100, 1e100) | st.booleans()
# For each feature, the cells that need no reading.
PLAIN = {
    "number": NUMBERS,
    "gappy": NUMBERS | st.none(),
    "flag": st.booleans(),
    "colour": st.sampled_from(["red", "blue"]),
    "code": st.sampled_from([0, 3, "3"]),
}
AWKWARD = [None, True, -2.5, 3.0, 7, 1e200, 10**400, "3.0", "1,5", "Red ", "NA", "", "new", [1]]


@cache
def schema_of(names):
    rows = [[n, n % 3 or None, n > 5, ["red", "blue"][n % 2], n % 4, n % 2] for n in range(12)]
    records = [dict(zip([*PLAIN, "y"], row, strict=True)) for row in rows]
    records = [{name: record[name] for name in (*names, "y")} for record in records]
    return read(json.dumps(records), categorical=list({"code"} & {*names})).schema


def assert_read_alike(schema, rows, quick):
    """With the columns in Arrow's form, which no shortcut takes."""
    table = from_python(rows)
    columns = [typed.values if (typed := as_typed(c)) else as_text(c) for c in table.columns]
    general = schema.read(replace(table, columns=columns))
    np.testing.assert_array_equal(quick.values.dense, general.values.dense)
    assert (quick.ids, quick.warnings) == (general.ids, general.warnings)


@pytest.mark.parametrize("as_records", [False, True])
@pytest.mark.parametrize("names", [tuple(PLAIN), ("number", "gappy")])
@given(st.lists(st.fixed_dictionaries(PLAIN), min_size=1, max_size=3))
def test_plain_rows_are_read_the_quick_way_as_they_are_the_general_way(names, as_records, drawn):
    schema = schema_of(names)
    records = [{name: row[name] for name in reversed(names)} for row in drawn]
    rows = records if as_records else [[row[name] for name in names] for row in drawn]
    quick = schema.read_plain(rows)
    assert quick is not None
    assert_read_alike(schema, rows, quick)


PLAIN_IDS = ["a-1", 'é"', 17, 1 - 2**63]


@pytest.mark.parametrize("name", [*PLAIN_IDS, 2**63, 1.5, "", True, None, [1]])
def test_the_quick_way_takes_an_id_only_if_it_reads_it_alike(name):
    schema, row = schema_of(("number", "gappy")), {"number": 1.5, "gappy": 2}
    for quick in (schema.read_plain([row | {"id": name}]), schema.read_plain([row], [name])):
        assert (quick is not None) == (name in PLAIN_IDS)
        if quick is not None:
            assert (
                quick.listed_ids
                == schema.read(from_python([row | {"id": name}])).listed_ids
                == [name]
            )
    assert schema.read_plain([row | {"other": name}]) is None


def test_the_quick_way_takes_an_awkward_cell_only_if_it_reads_it_alike():
    schema, compared = schema_of(tuple(PLAIN)), []
    plain = {"number": 1.5, "gappy": 2, "flag": True, "colour": "red", "code": 3}
    for name, cell in product(PLAIN, AWKWARD):
        rows = [plain | {name: cell}]
        if (quick := schema.read_plain(rows)) is not None:
            assert_read_alike(schema, rows, quick)
            compared.append(name)
    # Four of the cells are numbers of a fit size, and one column may be blank.
    assert Counter(compared) == {"number": 4, "gappy": 5, "flag": 4}


@pytest.mark.parametrize("shape", [lambda c: c, lambda c: [c], lambda c: {"note": c}])
def test_the_quick_way_takes_a_text_only_if_it_reads_it_alike(shape):
    notes = [{"note": f"where is my card number {n}", "y": "ab"[n % 2]} for n in range(12)]
    data = read(json.dumps(notes))
    plain = ["my card", " Ｗｈｅｒｅ\n is it? ", "<p>hi</p>", "> quoted", "12", "\0"]
    for cell in [*plain, "", " \t", " NA ", "?", "word " * 600, 12, None]:
        rows = [shape(cell), shape("another")]
        quick = data.schema.read_plain(rows)
        assert (quick is not None) == (cell in plain)
        if quick is not None:
            general = reread(data, {"records" if isinstance(rows[0], dict) else "X": rows})
            np.testing.assert_array_equal(quick.values.dense, general.values.dense)
            assert quick.values.texts(0).normalized() == general.values.texts(0).normalized()
            assert quick.values.cell(0, 0) == general.values.cell(0, 0)
            assert not general.warnings


def test_a_wide_row_is_read_as_its_columns_are_alone():
    data = read("a,b,c,d,kind,y\n1,2,3,4,p,x\n5,6,7,8,q,z\n9,1,2,3,p,x\n")
    rows = reread(data, "kind,d,c,b,a\nq,4.5, 3 ,NA,-1e2\np,1,2,3,4\n")
    np.testing.assert_equal(rows.values.dense, [[-100, NAN, 3, 4.5, 1], [4, 3, 2, 1, 0]])
    assert reread(data, "a;b;c;d;kind\n1,5;2.000;3;4;p\n").values.dense[0, 1] == 2000
    with pytest.raises(ValueError, match="Row 0, column 'c'"):
        reread(data, "a,b,c,d,kind\n1,2,many,4,p\n")
