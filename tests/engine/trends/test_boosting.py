from itertools import combinations

import numpy as np
import pytest

from engine.trends.bins import BINS, Bins
from engine.trends.boosting import Booster
from engine.trends.forest import TERM
from engine.trends.growing import Growth
from engine.trends.links import LINKS
from engine.trends.trees import KINDS

STUMP = Growth(symmetric=False, rate=1.0, max_leaves=2, max_depth=1, leaf_penalty=3.0, min_rows=1.0)


def booster(rows, outputs, growth, rounds, *, levels=0, link="identity", weights=None):
    return Booster(
        bins=Bins.of(rows, rows.shape[1] - levels),
        link=LINKS[link],
        outputs=outputs,
        scores=np.zeros(outputs.shape),
        weights=weights,
        grown=np.arange(outputs.shape[1]),
        growth=growth,
        max_rounds=rounds,
        seed=0,
    )


def scores_of(grown, rows, width=1):
    grown.forest(max(grown)).add_to(scores := np.zeros((len(rows), width)), rows)
    return scores


def best_stump(sides, y, weights):
    """Of every way to part the rows, by the penalised sum of squares."""

    def step(side):
        return weights[side] @ y[side] / (weights[side].sum() + 3)

    def merit(left):
        return sum(step(side) * (weights[side] @ y[side]) for side in (left, ~left))

    left = max(sides, key=merit)
    return np.where(left, step(left), step(~left))


@pytest.mark.parametrize("seed", range(10))
def test_a_stump_is_the_best_of_every_threshold_with_blanks_on_either_side(seed):
    rng = np.random.default_rng(seed)
    rows, weights = rng.normal(size=(80, 3)), rng.uniform(0.8, 1.2, 80)
    y = np.sin(rows[:, seed % 3]) + rng.normal(size=80) / 3
    rows[rng.random(rows.shape) < 0.1] = np.nan
    sides = [
        (column <= value) | (np.isnan(column) & blanks_left)
        for column in rows.T
        for value in [-np.inf, *column]
        for blanks_left in (False, True)
    ]
    scores = scores_of(booster(rows, y[:, None], STUMP, 1, weights=weights), rows)
    np.testing.assert_allclose(scores[:, 0], best_stump(sides, y, weights))


@pytest.mark.parametrize("symmetric", [False, True])
@pytest.mark.parametrize("seed", range(3))
def test_a_stump_is_the_best_of_every_set_of_levels(seed, symmetric):
    rng = np.random.default_rng(seed)
    rows = (np.arange(600.0) % 6)[:, None]
    y = rng.uniform(-2, 2, 6)[rows[:, 0].astype(int)]
    sides = [np.isin(rows[:, 0], own) for size in (1, 2, 3) for own in combinations(range(6), size)]
    grown = booster(rows, y[:, None], STUMP._replace(symmetric=symmetric), 1, levels=1)
    np.testing.assert_allclose(scores_of(grown, rows)[:, 0], best_stump(sides, y, np.ones(600)))


@pytest.mark.parametrize("growth", KINDS)
def test_the_stored_trees_give_the_scores_that_were_reached_in_growing_them(growth):
    """Rows are split by their bins, and answered by thresholds and masks."""
    rng = np.random.default_rng(0)
    rows = np.column_stack([rng.normal(size=(900, 2)), rng.integers(BINS + 40, size=900) // 2 * 2])
    rows[::2, 2] %= 10
    signal = np.sign(rows[:, 0]) + np.sin(rows[:, 2]) + rows[:, 1]
    rows[::7, 0] = rows[::11, 2] = np.nan
    outputs = np.eye(3)[np.digitize(signal, [-0.7, 0.7])]
    grown = booster(rows, outputs, growth, 30, levels=1, link="softmax")
    round_by_round = np.zeros((900, 3))
    for _ in grown:
        grown.add_latest_to(round_by_round, rows)
    grown.forest(30).add_to(scores := np.zeros((900, 3)), rows)
    np.testing.assert_allclose(scores, grown._scores, atol=1e-12)
    np.testing.assert_allclose(scores, round_by_round, atol=1e-12)
    assert np.mean(scores.argmax(axis=1) == outputs.argmax(axis=1)) > 0.8


def test_a_symmetric_tree_asks_one_question_at_each_depth():
    rows = np.random.default_rng(0).normal(size=(500, 6))
    y = np.where(rows[:, 0] > 0, 2 + np.sign(rows[:, 1]), np.sign(rows[:, 2]) / 2)[:, None]
    growth = STUMP._replace(max_leaves=4, max_depth=2)
    for symmetric, terms in (False, [0, 1, 2]), (True, [0, 1, 1]):
        grown = booster(rows, y, growth._replace(symmetric=symmetric), 1)
        assert grown.forest(max(grown)).splits[:, TERM].tolist() == terms


@pytest.mark.parametrize("growth", KINDS)
def test_trees_that_find_no_split_reach_the_mean(growth):
    rows, y = np.zeros((50, 1)), np.linspace(0, 2, 50)[:, None]
    np.testing.assert_allclose(scores_of(booster(rows, y, growth, 200), rows), 1, atol=1e-6)
