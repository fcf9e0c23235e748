"""A stray quote loses no row, and a sound cell of several lines stays whole."""

import csv
import io

import pytest
from hypothesis import given
from hypothesis import strategies as st

import engine
from engine.tables.readers.delimited.quotes import find_strays
from tests.engine.tables.reading import read, reread

ROWS = [[str(n), "red" if n % 2 else "blue", str(10 * n)] for n in range(8)]


@pytest.fixture(scope="module")
def data():
    return read("a,colour,b,y\n5,red,1,p\n6,blue,2,q\n7,red,3,p\n")


def with_quotes(opened, closed=(), ending="\n"):
    """Each of `opened` and `closed` is a row and a column."""
    rows = [
        [
            '"' * ((n, at) in opened) + cell + '"' * ((n, at) in closed)
            for at, cell in enumerate(row)
        ]
        for n, row in enumerate(ROWS)
    ]
    return "".join(",".join(row) + ending for row in [["a", "colour", "b"], *rows])


@pytest.mark.parametrize("ending", ["\n", "\r\n"])
@pytest.mark.parametrize(
    ("opened", "closed"),
    [
        *(([(row, column)], []) for row in (0, 3, 7) for column in range(3)),
        ([(1, 1), (5, 1)], []),
        ([(1, 2), (5, 2)], []),
        ([(1, 0), (2, 1), (6, 2)], []),
        ([(1, 1)], [(5, 1)]),
        ([(1, 2)], [(2, 2)]),
        ([(1, 0)], [(5, 2)]),
    ],
)
def test_a_stray_quote_costs_its_own_row_or_refuses_the_file(data, opened, closed, ending):
    content, spoilt = with_quotes(opened, closed, ending), [row for row, _ in opened + closed]
    rows = reread(data, content, skip_errors=True)
    assert [error.row for error in rows.errors] == spoilt
    assert f"Line {spoilt[0] + 2} has a stray quote" in rows.errors[0].detail
    sound = [n for n in range(len(ROWS)) if n not in spoilt]
    assert len(rows.values) == len(ROWS)
    assert rows.values.dense[sound][:, [0, 2]].tolist() == [[n, 10 * n] for n in sound]
    with pytest.raises(engine.NearmarginError):
        reread(data, content)


def test_a_stray_quote_spares_a_later_cell_that_is_rightly_quoted(data):
    rows = reread(data, 'a,colour,b\n1,"red,2\n3,"red",4\n5,"two\nlines",6\n', skip_errors=True)
    assert [error.row for error in rows.errors] == [0]
    assert rows.values.dense[1:, 0].tolist() == [3, 5]


def test_training_refuses_quotes_that_would_swallow_rows():
    with pytest.raises(engine.NearmarginError, match="Line 3 has a stray quote"):
        read(with_quotes([(1, 1)], [(5, 1)]), label="colour")


PROSE = st.text(st.sampled_from('ab ,"\n\r'), max_size=12)


@given(st.lists(st.tuples(PROSE, st.integers(), PROSE), min_size=1, max_size=5))
def test_no_quote_that_a_csv_writer_puts_around_prose_is_a_stray(rows):
    csv.writer(text := io.StringIO()).writerows([("x", "n", "z"), *rows])
    assert find_strays(text.getvalue().encode(), ",", None) == {}
