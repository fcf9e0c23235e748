"""Probabilities, sets, novelty, suspects and groups, on tables large enough to count on."""

import numpy as np
import pytest
from mapie.classification import SplitConformalClassifier
from sklearn.base import BaseEstimator, ClassifierMixin

import engine
from engine.reports.margins import MarginReport
from engine.rules import CLASSIFIERS
from engine.splits.random import RandomSplitter
from engine.tasks.classification.bounds import BoundReport
from tests.samples import ask, blobs, dataset

NEW, TRUTH = blobs(6000, spread=2.5, seed=1)


@pytest.fixture(scope="module")
def noisy():
    return engine.train(*blobs(4000, spread=2.5), algorithm="rca", holdout=0.5, refit=False)


@pytest.mark.parametrize("classifier", CLASSIFIERS)
def test_probabilities_are_calibrated_and_sets_cover_under_every_rule(noisy, classifier):
    answer = ask(noisy, NEW, "probabilities", "sets", classifier=classifier)
    confidence, right = np.max(answer["probabilities"], axis=1), answer["predictions"] == TRUTH
    gaps = np.bincount((confidence * 10).astype(int), confidence - right)
    assert np.abs(gaps).sum() / len(NEW) < 0.035
    assert np.mean(
        [t in members for t, members in zip(TRUTH, answer["sets"], strict=True)]
    ) == pytest.approx(0.9, abs=0.02)
    assert answer["guaranteed"]


@pytest.mark.parametrize("alpha", [0.1, 0.03])
def test_sets_are_mapies_with_the_prediction_added(alpha):
    model = engine.train(
        *blobs(1000, spread=2.5), algorithm="rca", classifier="local_ridge", refit=False
    )

    class Frozen(ClassifierMixin, BaseEstimator):
        classes_ = np.arange(3)

        def fit(self, X, y):
            return self

        def __sklearn_is_fitted__(self):
            return True

        def predict(self, X):
            return model.predict(X)

        def predict_proba(self, X):
            return np.array(ask(model, X, "probabilities")["probabilities"])

    held = model.holdout.trials[0].held
    mapie = SplitConformalClassifier(Frozen(), 1 - alpha, conformity_score="lac")
    predicted, members = mapie.conformalize(held.values.dense, held.target.codes).predict_set(NEW)
    expected = [
        sorted({*np.flatnonzero(row), p})
        for row, p in zip(members[:, :, 0], predicted, strict=True)
    ]
    assert ask(model, NEW, "sets", alpha=alpha)["sets"] == expected


@pytest.mark.parametrize("options", [{"refit": False}, {"refit": True}, {"cv": 3}])
def test_one_familiar_row_in_twenty_is_novel(options):
    model = engine.train(
        *blobs(3000, width=30, spread=2.5),
        algorithm="lmnn",
        params={"max_iter": 20},
        holdout=0.4,
        **options,
    )
    novelty = np.array(
        ask(model, blobs(3000, width=30, spread=2.5, seed=1)[0], "novelty")["novelty"]
    )
    assert np.mean(novelty > 0.95) == pytest.approx(0.05, abs=0.02)
    assert ask(model, [[50] * 30], "novelty")["novelty"][0] > 0.999


def test_flipped_labels_lead_the_suspects():
    X, y = blobs(1000, width=10, spread=0.8)
    y[:20] = (y[:20] + 1) % 3
    suspects = MarginReport.of(engine.train(X, y, algorithm="simba")).suspects
    assert sum(suspect.row < 20 for suspect in suspects) >= 19


def test_copies_that_agree_are_not_suspected_for_one_that_differs():
    X, y = blobs(300, width=10, spread=0.5)
    X, y = np.vstack([X, X[:10], X[:10]]), np.concatenate([y, y[:10], (y[:10] + 1) % 3])
    report = MarginReport.of(engine.train(X, y, algorithm="rca"), 10)
    assert {suspect.row for suspect in report.suspects} == {*range(310, 320)}
    assert report.suspect_count < 20


@pytest.mark.parametrize("options", [{}, {"cv": 5}])
def test_groups_expose_a_model_that_only_recognises_its_subjects(options):
    rng, groups = np.random.default_rng(0), np.repeat(np.arange(100), 5)
    X, y = (
        rng.normal(size=(100, 8))[groups] + 0.01 * rng.normal(size=(500, 8)),
        rng.integers(0, 2, 100)[groups],
    )
    trapped, honest = (
        engine.train(X, y, groups=g, algorithm="simba", **options) for g in (None, groups)
    )
    assert trapped.outcome.evaluation.error < 0.02
    assert 0.25 < honest.outcome.evaluation.error < 0.75
    margins, holdout = honest.measurements.margins, BoundReport.of(honest).holdout
    assert np.all(groups[margins.nearhits] != groups[margins.rows])
    assert holdout is None if options else holdout.rows == 20


def test_no_split_parts_a_group_and_folds_cover_every_row():
    groups = np.random.default_rng(0).integers(0, 12, 90)
    data = dataset(*blobs(), groups)
    splits = RandomSplitter().folds(data, 4, seed=0)
    assert sorted(np.concatenate([held for _, held in splits])) == list(range(90))
    for kept, held in [*splits, RandomSplitter().hold_out(data, 0.3, seed=0)]:
        assert len(held)
        assert not set(groups[kept]) & set(groups[held])


def test_held_out_rows_change_no_metric_choice_or_probability():
    X, y = blobs(150, spread=2.5)
    changed = X.copy()
    changed[RandomSplitter().hold_out(dataset(X, y), 0.2, seed=0)[1]] = np.random.default_rng(
        0
    ).normal(0, 50, (30, 4))
    first, second = (engine.train(rows, y, refit=False) for rows in (X, changed))
    assert [c.score for c in first.outcome.selection] == [c.score for c in second.outcome.selection]
    np.testing.assert_array_equal(first.space.metric.L, second.space.metric.L)
    np.testing.assert_array_equal(
        *(ask(m, NEW[:50], "probabilities")["probabilities"] for m in (first, second))
    )
    assert first.outcome.evaluation.error < second.outcome.evaluation.error


@pytest.mark.slow
def test_pure_noise_scores_at_chance():
    rng = np.random.default_rng(0)
    model = engine.train(rng.normal(size=(800, 20)), rng.integers(0, 2, 800), holdout=0.6)
    assert model.outcome.evaluation.error == pytest.approx(0.5, abs=0.07)


@pytest.mark.parametrize("options", [{"holdout": 0}, {}])
def test_probabilities_stay_humble_where_the_metric_has_memorised_noise(options):
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(200, 80)), rng.integers(0, 2, 200)
    model = engine.train(X, y, algorithm="lmnn", **options)
    for override in ({}, {"classifier": "knn"}):
        answer = ask(model, rng.normal(size=(300, 80)), "probabilities", **override)
        assert np.max(answer["probabilities"], axis=1).mean() < 0.62
