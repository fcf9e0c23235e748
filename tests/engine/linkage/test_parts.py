import itertools

import numpy as np
import pyarrow as pa
import pytest
from scipy.special import logit

from engine.linkage import Marks, Records
from engine.linkage import comparisons as measure
from engine.linkage.cells import Cells
from engine.linkage.clustering import Links, agglomerate
from engine.linkage.fields import find_fields, standardised
from engine.linkage.index import RecordIndex
from engine.linkage.pairs import Pairs, background
from engine.linkage.rivals import Contest


def records(*columns, sources=None):
    sources = np.full(len(columns[0]), -1) if sources is None else np.array(sources)
    return Records([pa.array(column, pa.large_string()) for column in columns], sources)


def index_of(*columns):
    table = records(*columns)
    return RecordIndex.of(Cells.of(table, find_fields(table)))


def slow_edits(first, second):
    table = np.add.outer(range(len(first) + 1), range(len(second) + 1))
    for (i, a), (j, b) in itertools.product(enumerate(first, 1), enumerate(second, 1)):
        table[i, j] = min(table[i - 1, j] + 1, table[i, j - 1] + 1, table[i - 1, j - 1] + (a != b))
        if i > 1 and j > 1 and (a, b) == (second[j - 2], first[i - 2]):
            table[i, j] = min(table[i, j], table[i - 2, j - 2] + 1)
    return table[-1, -1]


def test_edits_equal_the_textbook_table():
    random = np.random.default_rng(0)
    lengths = [*random.integers(1, 12, 200), 63, 64, 64, 1]
    words = ["".join(random.choice([*"abcж"], length)) for length in lengths]
    index, a = index_of(words), np.arange(len(words) - 1)
    found = index.compare(index.cells, a, index.cells, a + 1)[:, 0, measure.EDITS]
    expected = [1 - slow_edits(*two) / max(map(len, two)) for two in itertools.pairwise(words)]
    assert found == pytest.approx(expected, abs=1e-6)


def test_no_measure_depends_on_which_record_comes_first():
    index = index_of(
        ["Sony KDL-40V tv, black", "sony kdl40v", "", "lamp 60w"], ["1,299.00", "$1299", "5", "n/a"]
    )
    a, b = np.triu_indices(4, 1)
    there, back = (index.compare(index.cells, x, index.cells, y) for x, y in ((a, b), (b, a)))
    np.testing.assert_allclose(there, back, atol=1e-6)
    assert there[0, -1, measure.CODE_FOUND] == len("kdl40v")


def test_case_accents_and_punctuation_do_not_count():
    assert standardised("  Søren O'BRIEN, (Zoë) ") == "soren o-brien zoe"


@pytest.mark.parametrize(
    ("cells", "kind", "alike"),
    [
        (["3 April 1990", "1990-04-03", "25/12/1984", "03/04/1990"], "date", [0, 1, 3]),
        (["$1,299.50", "1299.5", "12", "7.25", "1 299,50 €", "ask"], "number", [0, 1, 4]),
        (["(555) 010-2233", "555 0102233", "555-010-9999"], "code", [0, 1]),
    ],
)
def test_one_value_written_in_several_ways_is_equal(cells, kind, alike):
    assert find_fields(records(cells))[0].kind == kind
    index, rows = index_of(cells), np.arange(len(cells))
    equal = index.compare(index.cells, rows * 0, index.cells, rows)[:, 0, measure.EQUAL]
    assert np.flatnonzero(equal).tolist() == alike


def test_a_column_of_one_source_is_compared_with_the_others_likest():
    names, phones, blank = ["ann lee", "bo park"], ["555 0101", "555 0155"], ["", ""]
    table = records(
        names + blank, phones + blank, blank + phones, blank + names, sources=[0, 0, 1, 1]
    )
    assert [field.columns for field in find_fields(table)] == [[0, 3], [1, 2]]


def test_the_background_weighs_as_much_as_the_pairs_that_it_stands_for():
    towns = [f"town {row % 50}" for row in range(2000)]
    cells, nobody = index_of(towns, [*map(str, range(2000))]).cells, np.empty(0, int)
    pairs, weights = background(cells, Pairs(nobody, nobody), 20_000, seed=0)
    assert weights.sum() == pytest.approx(2000 * 1999 / 2, rel=0.03)
    assert weights[pairs.a % 50 == pairs.b % 50].sum() == pytest.approx(50 * 40 * 39 / 2, rel=0.05)


def test_rivals_share_a_row_as_the_sum_over_all_matchings_does():
    pairs = Pairs(np.array([0, 0, 1, 1]), np.array([2, 3, 3, 4]))  # a tree, where it is exact
    log_odds, shares, total = np.array([1.0, 2.0, 0.5, -1.0]), np.zeros(4), 0.0
    for chosen in map(np.array, itertools.product([False, True], repeat=4)):
        if len({*pairs.a[chosen], *pairs.b[chosen]}) == 2 * chosen.sum():
            weight = np.exp(log_odds[chosen].sum())
            shares, total = shares + weight * chosen, total + weight
    settled = Contest(pairs, np.array([0, 0, 1, 1, 1])).settle(log_odds)
    assert settled == pytest.approx(logit(shares / total), abs=0.02)


def clusters_of(links, rows):
    a, b, log_odds = map(np.array, zip(*links, strict=True))
    return agglomerate(Links(a, b, log_odds), np.arange(rows), *np.full((2, rows), -1))


def cliques(*groups):
    return [(a, b, 5.0) for group in groups for a, b in itertools.combinations(group, 2)]


def test_one_bad_link_does_not_chain_two_large_entities():
    clusters = clusters_of([*cliques(range(6), range(6, 12)), (0, 6, 4.0)], 12)
    assert len({*clusters[:6]}) == len({*clusters[6:]}) == 1
    assert clusters[0] != clusters[6]


def test_nor_does_a_record_that_resembles_them_both():
    bridge = [(row, 12, 3.0) for row in range(12)]
    clusters = clusters_of([*cliques(range(6), range(6, 12)), *bridge], 13)
    assert len({*clusters}) == 2
    assert clusters[0] != clusters[6]


def test_a_contradiction_is_found_exactly_where_no_partition_keeps_the_marks():
    random, sources = np.random.default_rng(0), np.full(5, -1)
    partitions = np.array([*itertools.product(range(5), repeat=5)])
    for _ in range(100):
        ends = np.array([random.choice(5, 2, replace=False) for _ in range(5)])
        marks = Marks(ends, random.random(5) < 0.6, sources)
        together = partitions[:, ends[:, 0]] == partitions[:, ends[:, 1]]
        found = marks.contradiction(sources)
        assert (found is None) == (together == marks.same).all(axis=1).any()
        if found:  # those that it names clash by themselves
            assert not (together == marks.same)[:, found.pairs].all(axis=1).any()
