"""Whatever says `guaranteed` holds on fresh rows, over many seeded tables of each shape."""

import numpy as np
import pytest

import engine
from engine.tasks.classification.bounds import BoundReport
from tests.samples import ask

pytestmark = pytest.mark.slow

SEEDS, FRESH = 30, 1500


def balanced(rng):
    centres = rng.normal(size=(4, 4))

    def draw(rows):
        y = rng.integers(4, size=rows)
        return centres[y] + rng.normal(size=(rows, 4)), y, None

    return draw


def long_tailed(rng):
    """Classes of Zipf sizes, far apart: nearly every error is of a class that was never seen."""
    centres, shares = rng.normal(size=(300, 6)), 1 / np.arange(1, 301)

    def draw(rows):
        y = rng.choice(300, rows, p=shares / shares.sum())
        return centres[y] + 0.05 * rng.normal(size=(rows, 6)), y, None

    return draw


def grouped(rng):
    """A few large groups whose labels are noise, among many small and easy ones."""

    def draw(rows):
        sizes = np.where(rng.random(rows) < 0.1, 12, 1)
        groups = np.arange(rows).repeat(sizes)
        hard, y = sizes[groups] > 1, rng.integers(2, size=len(groups))
        X = rng.normal(size=(len(y), 3)) + np.where(hard, 20, 8 * y)[:, None]
        return X, y, groups

    return draw


@pytest.fixture(scope="module", params=[balanced, long_tailed, grouped])
def trials(request):
    """For each seed: a model, its answer on fresh rows, and their labels."""
    made = []
    for seed in range(SEEDS):
        draw = request.param(np.random.default_rng(seed))
        (X, y, groups), (fresh, truth, _) = draw(500), draw(FRESH)
        model = engine.train(X, y, groups=groups, algorithm="euclidean", refit=False, seed=seed)
        made.append((model, fresh, truth))
    return made


def test_the_bound_holds(trials):
    bounds = [BoundReport.of(model).holdout for model, _, _ in trials]
    errors = [np.mean(model.predict(fresh) != truth) for model, fresh, truth in trials]
    assert all(bound.guaranteed for bound in bounds)
    assert np.sum(np.greater(errors, [bound.upper for bound in bounds])) <= 4  # 5% of 30, and luck


def test_sets_cover_or_say_that_they_cannot(trials):
    covered = []
    for model, fresh, truth in trials:
        answer = ask(model, fresh, "sets")
        if answer["guaranteed"]:
            covered.append(np.mean([*map(list.__contains__, answer["sets"], truth)]))
        else:
            assert "unseen_class" in [warning.code for warning in answer["warnings"]]
    assert np.mean(covered) > 0.88 if covered else len(trials[0][0].classes) > 100


def test_few_familiar_rows_are_novel(trials):
    novelty = [ask(model, fresh, "novelty")["novelty"] for model, fresh, _ in trials]
    assert np.mean(np.concatenate(novelty) > 0.95) < 0.065
