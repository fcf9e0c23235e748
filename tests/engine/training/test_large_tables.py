"""What bounds the work on a very large table, shown with the bounds made small."""

import gc
import mmap
import weakref

import numpy as np
import pytest

import engine
from engine._compute.arrays import gathered, release
from engine.inference import PredictOptions, predict
from engine.options import Limits
from engine.reports.margins import MarginReport
from engine.reports.metric import MetricReport
from engine.spaces.scaling import moments
from engine.stored import artifact
from engine.tables import Rows, Values
from engine.tasks.classification.bounds import BoundReport
from tests.samples import blobs, dataset

X, y = blobs(300)


@pytest.fixture
def small_bounds(monkeypatch):
    monkeypatch.setattr("engine.spaces.space.MOST_LEARNED", 100)
    monkeypatch.setattr("engine.training.metric_learning.MOST_LEARNED", 100)
    monkeypatch.setattr("engine.tasks.supervised.MOST_SCORED", 40)


def test_a_large_table_is_learned_and_scored_from_samples_and_says_so(small_bounds, monkeypatch):
    def counting(learner, examples, on_step):
        seen.append(examples.count)
        return fit(learner, examples, on_step)

    seen, fit = [], engine.RCA.fit_examples
    monkeypatch.setattr(engine.RCA, "fit_examples", counting)
    model = engine.train(X, y, algorithm="rca")
    assert set(seen) == {100}
    assert {each.code for each in model.outcome.warnings} == {
        "sampled_learning",
        "sampled_evaluation",
    }
    assert model.outcome.evaluation.rows == BoundReport.of(model).holdout.rows == 40
    assert model.predict(X).tolist() == y.tolist()  # every row votes, so each finds itself


def test_a_callers_own_triplets_are_never_sampled_away(small_bounds):
    params = {"triplets": [[0, 3, 1], [298, 295, 299]]}
    model = engine.train(X, y, algorithm="frobmetric", params=params, holdout=0)
    assert "sampled_learning" not in {each.code for each in model.outcome.warnings}


@pytest.mark.parametrize("mapped", [True, False])
def test_released_rows_read_as_before(tmp_path, mapped):
    artifact.write(tmp_path / "rows", data=dataset(X, y))
    with (tmp_path / "rows").open("rb") as file:
        values = artifact.read(file, mapped=mapped)["data"].values.dense
    release(values)
    np.testing.assert_array_equal(values, X)


def test_moments_in_chunks_equal_those_of_the_whole():
    rows = np.random.default_rng(0).normal(5, 2, (5000, 500))
    mean, variance = moments(rows, lambda at: rows[at] ** 2)
    np.testing.assert_allclose([mean, variance], [np.mean(rows**2, 0), np.var(rows**2, 0)])


def test_a_model_that_is_dropped_frees_its_rows_without_the_collector():
    model = engine.train(X, y, algorithm="rca")
    asked = PredictOptions(include=["sets", "novelty"], classifier="knn")
    gc.disable()
    try:
        predict(model, Rows(Values(X[:2]), None, []), asked, Limits())
        held = weakref.ref(model.predictor.data), weakref.ref(model.scored[0])
        del model
        assert [each() for each in held] == [None, None]
    finally:
        gc.enable()


def test_margins_that_wait_until_asked_are_those_that_the_job_would_have_measured(monkeypatch):
    at_once = engine.train(X, y, algorithm="rca")
    monkeypatch.setattr("engine.training.pipeline._MAX_ROWS_MEASURED_IN_TRAINING", 10)
    waiting = engine.train(X, y, algorithm="rca")
    assert waiting.measured is None
    assert MetricReport.of(waiting).importance == MetricReport.of(at_once).importance
    assert MarginReport.of(waiting) == MarginReport.of(at_once)


def test_a_spent_budget_scores_a_sample_whose_mistakes_the_bound_counts():
    rows, labels = blobs(6000, spread=3)
    model = engine.train(rows, labels, algorithm="rca", refit=False, time_budget=1e-6)
    (trial,) = model.holdout.trials
    assert model.outcome.evaluation.rows == len(trial.scored) == 500 < len(trial.held)
    assert (
        trial.wrong.tolist()
        == (model.predict(trial.scored.values.dense) != labels[trial.scored.numbers]).tolist()
    )
    assert "sampled_evaluation" in {each.code for each in model.outcome.warnings}


def test_rows_gathered_from_a_large_mapped_file_are_those_asked_for(tmp_path):
    matrix = np.arange(2.0**24 + 64).reshape(-1, 64)
    matrix.tofile(tmp_path / "rows")
    with (tmp_path / "rows").open("rb") as file:
        mapped = np.frombuffer(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)).reshape(-1, 64)
    rows = np.array([0, 5, 16384, 16385, 200_000, len(matrix) - 1])
    np.testing.assert_array_equal(gathered(mapped, rows), matrix[rows])
