from itertools import permutations

import numpy as np

from engine._compute.arrays import frozen
from engine.trends.component import Attribution, Inputs
from engine.trends.forest import LEVELS, Forest
from engine.trends.trees import Trees

COLUMNS = np.array([0, 1, 2, 3, 1])  # the last term has levels, and is a second view of a column


def random_forest(rng, depth=5):
    """One full tree for each of two outputs."""
    count = 2**depth - 1
    children = np.arange(1, 2 * count + 1).reshape(-1, 2)
    children = np.where(children < count, children, ~(children - count))
    forests = []
    for output in range(2):
        terms, own = rng.integers(5, size=count), np.arange(count)
        blanks = children[own, rng.integers(2, size=count)]
        splits = np.column_stack([terms, children, blanks, np.where(terms == 4, own, -1)])
        masks = rng.integers(256, size=(count, LEVELS // 8), dtype=np.uint8)
        thresholds, leaves = rng.uniform(1, 6, count), rng.normal(size=count + 1)
        forests.append(Forest(np.array([[0, output]]), splits, thresholds, masks, leaves))
    return Forest.join(forests, np.ones(2))


def test_trees_give_each_column_its_shapley_value():
    rng = np.random.default_rng(0)
    forest, rows = random_forest(rng), rng.integers(8, size=(41, 5)).astype(float)
    rows[rng.random(rows.shape) < 0.1] = np.nan
    background, rows = rows[:1], rows[1:]

    def scores(joined):
        sums = np.zeros((len(rows), 2))
        forest.add_to(sums, np.where(np.isin(COLUMNS, joined), rows, background))
        return sums

    expected, parts = np.zeros((2, len(rows), 4, 2))
    for order in permutations(range(4)):
        for step, column in enumerate(order):
            expected[:, column] += (scores(order[: step + 1]) - scores(order[:step])) / 24
    attribution = Attribution(frozen(background), frozen(COLUMNS, np.int64), [])
    Trees(forest).attribute(parts, Inputs(frozen(rows), None, []), attribution)
    np.testing.assert_allclose(parts, expected, atol=1e-12)
