from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from engine import InvalidData
from engine.neighbors import Index, Layout

SHAPES = {
    "normal": lambda rng, shape: rng.normal(size=shape),
    "ties and twins": lambda rng, shape: rng.integers(0, 3, shape).astype(float),
    "large offset": lambda rng, shape: 1e9 + rng.normal(size=shape),
    "uneven scales": lambda rng, shape: rng.normal(size=shape) * np.logspace(8, -8, shape[1]),
    "tiny": lambda rng, shape: 1e-30 * rng.normal(size=shape),
    "huge": lambda rng, shape: 1e100 * rng.normal(size=shape),
    "finer than float32": lambda rng, shape: (
        rng.integers(0, 2, (shape[0], 1)) + 1e-10 * rng.normal(size=shape)
    ),
    "all equal": lambda rng, shape: np.full(shape, 14.62),
}


@st.composite
def tables(draw):
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    rows = draw(st.sampled_from([1, 2, 31, 33, 200, 1024, 1025, 3000]))
    values = SHAPES[draw(st.sampled_from(list(SHAPES)))](rng, (rows + 40, draw(st.integers(1, 40))))
    return values[:rows], values[max(0, rows - 10) :], draw(st.integers(1, min(rows, 70))), rng


def brute_force(points, queries, k, allowed=True, weights=None):
    squares = np.zeros((len(queries), len(points)))
    for j in range(points.shape[1]):
        term = (points[:, j] - queries[:, j, None]) ** 2
        squares += term if weights is None else term * weights[:, j, None]
    squares = np.where(allowed, squares, np.inf)
    rows = np.argsort(squares, axis=1, kind="stable")[:, :k]
    nearest = np.sqrt(np.take_along_axis(squares, rows, axis=1))
    return np.where(np.isinf(nearest), -1, rows), nearest


def assert_same(found, expected):
    np.testing.assert_array_equal(found.rows, expected[0])
    np.testing.assert_array_equal(found.distances, expected[1])


@given(tables())
@settings(max_examples=200)
def test_nearest_rows_equal_a_float64_brute_force_alone_and_in_a_batch(table):
    points, queries, k, _ = table
    index = Index(points)
    assert_same(index.nearest(queries, k), brute_force(points, queries, k))
    assert_same(index.nearest(queries[-1:], k), brute_force(points, queries[-1:], k))


@given(tables())
def test_weighted_search_equals_a_brute_force(table):
    points, queries, k, rng = table
    weights = rng.dirichlet(np.full(points.shape[1], 0.1), len(queries))
    layout = Layout.of(points, np.zeros(len(points), int), keep_axes=True)
    found = Index(points, layout=layout).nearest(queries, k, weights=weights)
    assert_same(found, brute_force(points, queries, k, weights=weights))


@given(tables(), st.booleans())
def test_nearhits_and_nearmisses_leave_out_the_rows_own_group(table, grouped):
    points, _, k, rng = table
    labels = rng.integers(0, 4, len(points))
    groups = np.arange(len(points)) // (3 if grouped else 1)
    rows = rng.permutation(len(points))[:40]
    index = Index(points, labels, groups if grouped else None)
    other, same = groups != groups[rows, None], labels == labels[rows, None]
    assert_same(index.nearhits(rows, k), brute_force(points, points[rows], k, other & same))
    assert_same(index.nearmisses(rows, k), brute_force(points, points[rows], k, other & ~same))
    hits, misses = index.sides(points[rows], labels[rows], groups[rows] if grouped else rows)
    for found, allowed in ((hits, other & same), (misses, other & ~same)):
        assert_same(found, [each[:, 0] for each in brute_force(points, points[rows], 1, allowed)])


def test_a_tree_of_several_vectors_of_branches_is_exact():
    points, queries = np.split(np.random.default_rng(0).normal(size=(40_050, 3)), [40_000])
    assert_same(Index(points).nearest(queries, 5), brute_force(points, queries, 5))


@pytest.mark.parametrize("shape", SHAPES)
def test_wide_rows_which_are_summed_in_long_legs_are_exact(shape):
    points, queries = np.split(SHAPES[shape](np.random.default_rng(0), (1233, 250)), [1200])
    for k in (1, 20):
        assert_same(Index(points).nearest(queries, k), brute_force(points, queries, k))


def test_twins_are_each_others_nearhit():
    index = Index(np.array([[1.0], [1.0], [5.0]]), np.array([0, 0, 1]))
    hits = index.nearhits(np.arange(3))
    assert hits.rows[:, 0].tolist() == [1, 0, -1]
    assert hits.distances[:, 0].tolist() == [0, 0, np.inf]


def test_a_query_past_float32s_range_is_still_answered():
    points = np.array([[0.0], [1e30], [3e30]])
    assert Index(points).nearest(np.array([[1e45]])).rows.tolist() == [[2]]
    assert Index(points / 1e30).nearest(np.array([[1e100]])).distances.tolist() == [[1e100]]


def test_a_query_whose_distance_would_overflow_is_refused():
    with pytest.raises(InvalidData, match="Row 1"):
        Index(np.array([[0.0], [1.0]])).nearest(np.array([[0.0], [1e200]]))


def test_many_threads_share_one_index():
    points, queries = np.split(np.random.default_rng(0).normal(size=(2300, 12)), [2000])
    index = Index(points)
    with ThreadPoolExecutor(6) as pool:
        for k, found in enumerate(pool.map(lambda k: index.nearest(queries, k), range(1, 7)), 1):
            assert_same(found, brute_force(points, queries, k))
