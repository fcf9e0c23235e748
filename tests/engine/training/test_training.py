"""Hard training tables, under every algorithm."""

import tracemalloc
from functools import partial
from itertools import product
from typing import get_args

import numpy as np
import pytest

import engine
from engine import training
from engine.model import TrainingOptions
from engine.reports.margins import MarginReport, margin_values
from engine.spaces import ScalingName
from engine.splits.random import RandomSplitter
from engine.tasks.classification.history import HistoryReport
from engine.training import Progress
from tests.samples import CLASS_LEARNERS, blobs, dataset, distances


@pytest.fixture(params=[*CLASS_LEARNERS, "auto"])
def train(request):
    return lambda X, y, **options: engine.train(X, y, algorithm=request.param, **options)


def assert_sound(model):
    M = model.space.metric.M
    assert np.isfinite(M).all()
    assert np.linalg.eigvalsh(M).min() > -1e-12
    assert np.trace(M) == pytest.approx(1)


def test_classes_far_apart_give_no_errors(train):
    model = train(*blobs(spread=1e-4))
    assert model.outcome.evaluation.error == 0
    assert_sound(model)


@pytest.mark.parametrize("size", [1, 3])
def test_a_small_class_trains_warns_and_is_still_predicted(train, size):
    X, y = blobs(60)
    rare = 12 + 0.1 * np.random.default_rng(0).normal(size=(size, 4))
    model = train(np.vstack([X, rare]), [*y.tolist(), *["rare"] * size])
    assert "'rare'" in next(w.detail for w in model.outcome.warnings if w.code == "small_class")
    assert model.predict(rare[:1]).tolist() == ["rare"]
    assert (margin_values(model)[-1] is None) == (size == 1)


def test_two_rows_are_enough(train):
    model = train([[0, 1], [1, 0]], ["a", "b"])
    assert model.predict([[0.1, 0.9], [1, 0]]).tolist() == ["a", "b"]
    assert model.outcome.evaluation is None
    assert MarginReport.of(model).summary.mean is None


def test_constant_and_equal_columns_train(train):
    X, y = blobs()
    model = train(np.column_stack([X, X[:, 0], np.full(90, 14.62)]), y, scaling="standard")
    assert_sound(model)
    assert model.outcome.evaluation.error < 0.2


@pytest.mark.slow
def test_more_features_than_rows_train(train):
    assert_sound(train(*blobs(40, width=300, classes=2), holdout=0))


def test_rows_that_are_all_the_same_train(train):
    assert_sound(train(np.ones((12, 3)), [0, 1] * 6))


def test_repeated_rows_train_and_their_conflicts_are_suspects(train):
    X, y = blobs(60, spread=0.3)
    model = train(np.vstack([X, X[:30], X[40:42]]), [*y, *y[:30], *(y[40:42] + 1) % 3])
    assert_sound(model)
    suspects = MarginReport.of(model, suspects=6).suspects
    assert {90, 91} <= {suspect.row for suspect in suspects}


def test_minus_one_is_an_ordinary_label_and_names_change_nothing(train):
    X, y = blobs(classes=2, spread=2.5)
    X, queries = X.round(), blobs(200, spread=3, seed=1)[0].round()  # rounded, for ties
    signed = train(X, np.array([-1, 1])[y]).predict(queries)
    named = train(X, np.array(["z", "a"])[y]).predict(queries)
    assert set(signed) == {-1, 1}
    np.testing.assert_array_equal(np.where(signed == -1, "z", "a"), named)


@pytest.mark.parametrize(
    ("algorithm", "scaling"),
    [
        *product(sorted({*CLASS_LEARNERS} - {"boostmetric"}), get_args(ScalingName)),
        ("boostmetric", "none"),
        *(pytest.param("auto", scaling, marks=pytest.mark.slow) for scaling in ("none", "auto")),
    ],
)
def test_units_do_not_change_the_predictions(algorithm, scaling):
    train = partial(engine.train, algorithm=algorithm, scaling=scaling, holdout=0)
    X, y = blobs(60, spread=1.5)
    queries = blobs(60, spread=1.5, seed=1)[0]
    ordinary = train(X, y).predict(queries)
    for factor, offset in [(1e-30, 0), (1e30, 0), (1, 1e9)]:
        model = train(X * factor + offset, y)
        # An offset rounds the rows to 1e-7, which an iterative learner can amplify.
        assert np.sum(model.predict(queries * factor + offset) != ordinary) <= bool(offset)


def test_pca_gives_a_flat_factor(train):
    model = train(*blobs(width=6), pca=2, scaling="uniform")
    assert model.space.metric.L.shape == (2, 6)
    assert model.outcome.evaluation.error < 0.2
    assert_sound(model)


@pytest.mark.slow
def test_memory_grows_with_the_rows_not_with_their_square():
    X, y = blobs(100_000, spread=0.5)
    tracemalloc.start()
    engine.train(X, y, algorithm="simba", params={"max_iter": 2})
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 30 * X.nbytes


def test_held_out_rows_play_no_part_in_the_scored_model(train):
    X, y = blobs(100, spread=2)
    changed = X.copy()
    changed[RandomSplitter().hold_out(dataset(X, y), 0.2, seed=0)[1]] *= 100
    first, second = (train(rows, y, refit=False) for rows in (X, changed))
    assert first.holdout.guaranteed
    assert len(first.predictor.data) == 80
    np.testing.assert_array_equal(first.transform(X), second.transform(X))


def test_the_evaluation_scores_the_held_out_rows():
    X, y = blobs(200, spread=2.5)
    model = engine.train(X, y, algorithm="simba", scaling="none", refit=False)
    kept = model.predictor.data.numbers
    held = np.setdiff1d(np.arange(200), kept)
    scores, predicted = model.outcome.evaluation, model.predict(X[held])
    assert scores.error == np.mean(predicted != y[held]) > 0
    assert scores.baseline_error == np.mean(
        y[kept][distances(X[held], X[kept]).argmin(1)] != y[held]
    )
    counts = {(truth, said): count for truth, said, count in scores.confusion_cells}
    assert counts.get((0, 1), 0) == np.sum((y[held] == 0) & (predicted == 1))
    recalls = [np.mean(predicted[y[held] == label] == label) for label in range(3)]
    assert [score.recall for score in scores.per_class] == pytest.approx(recalls)
    assert scores.per_class[2].precision == pytest.approx(np.mean(y[held][predicted == 2] == 2))
    assert scores.balanced_error == pytest.approx(1 - np.mean(recalls))


def test_the_holdout_is_blind_to_the_labels():
    labels = np.array([0, 1, 2, *[3] * 7, *[4] * 10])
    data = dataset(np.eye(20), labels)
    taken = np.bincount(
        np.concatenate([RandomSplitter().hold_out(data, 0.25, seed)[1] for seed in range(800)])
    )
    np.testing.assert_allclose(taken / 800, 0.25, atol=0.05)


def test_a_class_that_is_wholly_held_out_is_named():
    X, y = blobs(40)
    y[RandomSplitter().hold_out(dataset(X, y), 0.2, seed=0)[1][0]] = 9
    warnings = engine.train(X, y, algorithm="euclidean", refit=False).outcome.warnings
    assert "9" in next(each.detail for each in warnings if each.code == "unseen_class")


def test_a_refitted_model_is_that_of_all_the_rows_and_keeps_the_scores_of_the_first():
    X, y = blobs(200, spread=2.5)
    refitted, scored, whole = (
        engine.train(X, y, algorithm="rca", **options)
        for options in ({}, {"refit": False}, {"holdout": 0})
    )
    np.testing.assert_array_equal(refitted.transform(X), whole.transform(X))
    assert refitted.predict(X).tolist() == y.tolist()
    assert refitted.outcome.evaluation == scored.outcome.evaluation
    assert (scored.holdout.guaranteed, refitted.holdout.guaranteed) == (True, False)


def test_margins_are_sampled_on_a_large_table(monkeypatch):
    X, y = blobs(100)
    everything = margin_values(engine.train(X, y, algorithm="euclidean"))
    monkeypatch.setattr("engine.model.measurements.MOST_MARGINS", 30)
    sample = margin_values(engine.train(X, y, algorithm="euclidean"))
    assert sum(ours == full for ours, full in zip(sample, everything, strict=True)) == 30
    assert sample.count(None) == 70


@pytest.mark.parametrize("algorithm", CLASS_LEARNERS)
def test_every_learner_reports_its_progress_and_leaves_a_history(algorithm):
    options, seen = TrainingOptions(algorithm=algorithm, pca=3, holdout=0), []
    data = dataset(*blobs(spread=2))
    model = training.train(data, options, Progress(lambda fraction, _: seen.append(fraction)))
    assert np.all(np.diff(seen) > -1e-12)
    assert 0 <= seen[0] < seen[-1] <= 1
    steps = HistoryReport.of(model).steps
    assert steps[0].mean_margin == pytest.approx(model.measurements.baseline.mean, rel=1e-5)
    assert steps[-1].mean_margin == pytest.approx(model.measurements.margins.mean, rel=1e-5)
    assert steps[-1].holdout_error is None


def test_the_callers_triplets_name_rows_as_sent_and_those_held_out_are_dropped():
    X, y = blobs(30)
    kept, held = RandomSplitter().hold_out(dataset(X, y), 0.2, seed=0)
    usable, leaking = kept[-3:].tolist(), [*kept[:2].tolist(), int(held[0])]
    options = {"algorithm": "frobmetric", "scaling": "none", "refit": False}
    model = engine.train(X, y, params={"triplets": [leaking, usable]}, **options)
    alone = engine.FrobMetric(triplets=[[21, 22, 23]]).fit(X[kept], y[kept])
    np.testing.assert_array_equal(model.space.metric.L, alone.components_)
    with pytest.raises(engine.InvalidOption, match="held out"):
        engine.train(X, y, params={"triplets": [leaking]}, **options)
