"""What bounds the work on a very large table, shown with the bounds made small."""

import gc
import weakref

import numpy as np
import pytest

import engine
from engine import artifact, space, training, trust
from engine.arrays import release
from engine.limits import Limits
from engine.options import PredictOptions
from engine.prediction import predict
from engine.reports import BoundReport
from engine.scaling import moments
from engine.tables import Dataset, Rows
from tests.samples import blobs, dataset

X, y = blobs(300)


@pytest.fixture
def small_bounds(monkeypatch):
    monkeypatch.setattr(space, "MOST_LEARNED", 100)
    monkeypatch.setattr(training, "MOST_LEARNED", 100)
    monkeypatch.setattr(trust, "_MOST_SCORED", 40)


def test_a_large_table_is_learned_and_scored_from_samples_and_says_so(small_bounds, monkeypatch):
    seen, fit = [], engine.RCA.fit
    monkeypatch.setattr(engine.RCA, "fit", lambda *args: seen.append(len(args[1])) or fit(*args))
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
    artifact.write(dataset(X, y), tmp_path / "rows")
    with (tmp_path / "rows").open("rb") as file:
        values = artifact.read(Dataset, file, mapped=mapped).values
    release(values)
    np.testing.assert_array_equal(values, X)


def test_moments_in_chunks_equal_those_of_the_whole():
    rows = np.random.default_rng(0).normal(5, 2, (5000, 500))
    mean, variance = moments(rows, np.square)
    np.testing.assert_allclose([mean, variance], [np.mean(rows**2, 0), np.var(rows**2, 0)])


def test_a_model_that_is_dropped_frees_its_rows_without_the_collector():
    model = engine.train(X, y, algorithm="rca")
    asked = PredictOptions(include=["sets", "novelty"], classifier="knn")
    gc.disable()
    try:
        predict(model, Rows(X[:2], None, []), asked, Limits())
        held = weakref.ref(model.data), weakref.ref(model.trust.scored[0])
        del model
        assert [each() for each in held] == [None, None]
    finally:
        gc.enable()
