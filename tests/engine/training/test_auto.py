"""`auto`. The Training cases run over it too, in test_training.py."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_digits
from sklearn.utils.estimator_checks import check_estimator

import engine
from engine import NearMarginClassifier
from engine.training.auto.validation import CrossValidation
from tests.samples import blobs


@pytest.mark.slow
def test_passes_scikit_learns_checks():
    # They fit some hundred times, and test the interface, so one candidate is enough.
    check_estimator(NearMarginClassifier(time_budget=1e-6), on_skip=None)


def test_every_column_of_a_frame_is_a_feature():
    frame = pd.DataFrame({"week": np.arange(1, 61), "noise": np.arange(60) % 2 / 7})
    estimator = NearMarginClassifier().fit(frame, frame["week"] > 30)
    assert estimator.predict(frame.assign(week=[5, 55] * 30)).tolist() == [False, True] * 30


def test_a_bug_in_a_candidate_is_not_hidden(monkeypatch):
    monkeypatch.setattr(engine.NCA, "_learn", lambda *_: [][0])
    with pytest.raises(IndexError):
        engine.train(*blobs(60, spread=2))


def test_finds_a_scaling_and_a_metric_that_see_through_skew_and_noise():
    X, y = blobs(900, width=12, spread=1.2)
    X = np.exp(2 * X)
    model = engine.train(X, y, holdout=0.5)
    assert model.outcome.scaling == "rank"
    assert model.outcome.evaluation.error < min(0.08, model.outcome.evaluation.baseline_error / 2)
    (chosen,) = [candidate for candidate in model.outcome.selection if candidate.chosen]
    assert (chosen.algorithm, chosen.classifier) == (
        model.outcome.algorithm,
        model.outcome.classifier,
    )
    assert {"euclidean", "agop", "nca", "rca"} <= {c.algorithm for c in model.outcome.selection}


@pytest.mark.parametrize(
    ("fixed", "holds"),
    [
        ({"scaling": "standard"}, lambda c: c.scaling == "standard"),
        ({"classifier": "rbwnn"}, lambda c: c.classifier == "rbwnn"),
        ({"k": 7}, lambda c: c.classifier_params["k"] == 7),
        ({"classifier_params": {"ridge": 2}}, lambda c: c.classifier_params["ridge"] == 2),
        ({"algorithm": "rca", "classifier": "auto"}, lambda c: c.algorithm == "rca"),
    ],
)
def test_respects_what_the_caller_fixed(fixed, holds):
    outcome = engine.train(*blobs(60, spread=2), holdout=0, **fixed).outcome
    assert len(outcome.selection) > 1
    assert all(map(holds, [outcome, *outcome.selection]))


@pytest.mark.parametrize(("rare", "consensus"), [(50, 32), (10, None)])
def test_near_rows_decide_alone_only_where_no_class_dominates(rare, consensus):
    X = blobs(100)[0]
    outcome = engine.train(X, X[:, 0].argsort().argsort() < rare, holdout=0).outcome
    assert outcome.classifier_params["consensus"] == consensus


def test_a_trend_that_has_lost_is_not_forced_on_the_rules(monkeypatch):
    def handicapped(self, spaces, rule, ballots, trend):
        result = scored(self, spaces, rule, ballots, trend)
        return replace(result, losses=result.losses + (trend is not None))

    scored = CrossValidation._result
    monkeypatch.setattr(CrossValidation, "_result", handicapped)
    X = blobs(200)[0]
    selection = engine.train(X, X[:, 0] > 0, holdout=0).outcome.selection
    assert any(candidate.trend_share for candidate in selection)
    assert selection[-1].trend_share == 0


def test_a_spent_budget_gives_the_best_so_far_and_says_so():
    X, y = load_digits(return_X_y=True)
    outcome = engine.train(X, y, time_budget=1e-6).outcome
    assert [candidate.algorithm for candidate in outcome.selection] == ["euclidean"]
    assert "time_budget" in [warning.code for warning in outcome.warnings]
    assert outcome.evaluation.error < 0.05


def test_a_candidate_that_fails_is_skipped_with_a_warning(monkeypatch):
    monkeypatch.setattr(engine.NCA, "_learn", lambda *_: bytearray(2**62))
    outcome = engine.train(*blobs(60, spread=2)).outcome
    assert "nca" in next(w.detail for w in outcome.warnings if w.code == "candidate_failed")
    assert not any("nca" in candidate.algorithm for candidate in outcome.selection)


def test_the_estimator_is_the_model_that_the_service_would_train():
    X, y = blobs(80, spread=2)
    X[3, 1], queries = np.nan, blobs(50, spread=3, seed=1)[0]
    estimator, model = NearMarginClassifier().fit(X, y), engine.train(X, y, holdout=0)
    np.testing.assert_array_equal(estimator.components_, model.space.metric.L)
    np.testing.assert_array_equal(estimator.predict(queries), model.predict(queries))
    np.testing.assert_array_equal(
        estimator.predict_proba(queries).argmax(1), model.predict(queries)
    )


def test_scalings_that_give_the_same_rows_are_tried_once():
    X, y = blobs(40, spread=2)
    selection = engine.train(X > 0, y, holdout=0).outcome.selection
    assert {candidate.scaling for candidate in selection} == {"range"}


@pytest.mark.parametrize("is_oblique", [False, True])
def test_a_number_gets_metrics_only_if_one_beats_the_trends_space(is_oblique):
    X = np.random.default_rng(0).normal(size=(200, 5))
    y = np.cos(X.sum(axis=1)) if is_oblique else np.sin(3 * X[:, 0]) + (X[:, 1] > 0)
    outcome = engine.train(X, y, holdout=0).outcome
    assert ("mlkr" in {candidate.algorithm for candidate in outcome.selection}) == is_oblique
    assert (outcome.scaling != "learned") == is_oblique
