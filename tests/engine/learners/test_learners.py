"""What holds for every learner. The Training cases are in test_training.py."""

import numpy as np
import pytest
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler
from sklearn.utils.estimator_checks import check_estimator

import engine
from engine.learners import LEARNERS, MetricLearner
from engine.learners.base import Examples, Step
from engine.learners.triplets import random_triplets
from tests.samples import CLASS_LEARNERS, blobs

every_learner = pytest.mark.parametrize("kind", LEARNERS.values())


@every_learner
def test_passes_scikit_learns_checks(kind):
    check_estimator(kind(), on_skip=None)


@every_learner
def test_is_public(kind):
    assert getattr(engine, kind.__name__) is kind
    assert kind.__name__ in engine.__all__


@every_learner
def test_the_same_seed_gives_the_same_metric(kind):
    X, y = blobs(400)
    first, second = (kind(random_state=3).fit(X, y).components_ for _ in range(2))
    np.testing.assert_array_equal(first, second)


@every_learner
def test_the_factor_is_the_symmetric_root_of_a_matrix_of_trace_one(kind):
    X, y = blobs()
    learner = kind().fit(X, y)
    L = learner.components_
    np.testing.assert_array_equal(L, L.T)
    assert np.linalg.eigvalsh(L).min() > -1e-12
    assert np.trace(L.T @ L) == pytest.approx(1)
    np.testing.assert_allclose(learner.transform(X), X @ L.T, atol=1e-12)


@pytest.mark.parametrize(
    "kind", [kind for name, kind in CLASS_LEARNERS.items() if name != "euclidean"]
)
def test_sees_through_noisy_features(kind):
    X, y = blobs(600, width=8, spread=0.8)
    X[:, 2:] *= 8
    bold = {engine.FrobMetric: {"C": 1e6}, engine.RCA: {"shrinkage": 0.01}}  # for unscaled rows
    plain = engine.NearestNeighborClassifier()
    learned = make_pipeline(kind(**bold.get(kind, {})), engine.NearestNeighborClassifier())
    errors = [1 - m.fit(X[:300], y[:300]).score(X[300:], y[300:]) for m in (plain, learned)]
    assert errors[0] > 0.15
    assert errors[1] < errors[0] / 2


def test_a_grid_search_tunes_a_learner_and_a_classifier_in_one_pipeline():
    X, y = blobs(120)
    pipeline = make_pipeline(MinMaxScaler((-1, 1)), engine.SimbaMetric(), engine.RBWNNClassifier())
    grid = {"simbametric__diagonal": [True, False], "rbwnnclassifier__k": np.array([1, 5])}
    assert GridSearchCV(pipeline, grid, cv=3).fit(X, y).best_score_ > 0.9


def test_a_learner_that_diverges_keeps_its_best_metric_and_says_so():
    class Diverging(MetricLearner):
        def _learn(self, examples, rng, report):
            report(Step(np.array([3.0, 4.0]), 1.0, 0.5))
            report(Step(np.array([np.nan, 1.0]), 2.0, 1.0))
            return "converged"

    learner = Diverging().fit(*blobs(width=2))
    assert learner.stopped_ == "diverged"
    np.testing.assert_allclose(learner.components_, np.diag([0.6, 0.8]))


def test_a_bad_parameter_is_named():
    with pytest.raises(engine.InvalidOption, match="`max_iter` cannot be 0"):
        engine.SimbaMetric(max_iter=0).fit(*blobs())


def test_random_triplets_never_pair_rows_of_one_group():
    rng = np.random.default_rng(0)
    labels, groups = rng.integers(0, 3, 60), rng.integers(0, 4, 60)
    row, near, far = random_triplets(Examples(np.eye(60), labels, groups), rng, 5000).T
    assert np.all((labels[near] == labels[row]) & (labels[far] != labels[row]))
    assert np.all((groups[near] != groups[row]) & (groups[far] != groups[row]))
    assert {*near} == {*far} == {*range(60)}
