import numpy as np
import pytest

from engine import SimbaMetric
from engine.learners.base import Examples
from engine.learners.simba import ascend
from engine.neighbors.margins import leave_one_out
from engine.spaces.metric import gram, project_psd
from tests.samples import blobs, slow_margins


@pytest.mark.parametrize("variance_weight", [0, 3])
def test_the_gradient_matches_finite_differences(variance_weight):
    X, y = blobs(40)
    rng = np.random.default_rng(1)
    M, direction = gram(rng.normal(size=(6, 4))), gram(rng.normal(size=(4, 4))) - np.eye(4)

    def objective(M):
        margins = slow_margins(X @ np.linalg.cholesky(M), y)
        return margins.mean() - variance_weight * margins.var()

    examples = Examples(X, y, np.arange(40))
    margins = leave_one_out(examples.index(project_psd(M)), np.arange(40))
    gradient = SimbaMetric(variance_weight=variance_weight)._gradient(
        examples, margins, margins.mean
    )
    slope = (objective(M + 1e-7 * direction) - objective(M - 1e-7 * direction)) / 2e-7
    # Eq. 4 as printed is twice the derivative of Eq. 3, which only rescales the step.
    assert np.sum(gradient * direction) / 40 / 2 == pytest.approx(slope, rel=1e-5)


def test_a_step_is_projected_onto_the_cone_and_to_trace_one():
    np.testing.assert_allclose(gram(ascend(np.eye(2), np.diag([3.0, -2.0]))), np.diag([1, 0]))
    np.testing.assert_allclose(gram(ascend(np.ones(2), np.array([2.0, 0.0]))), [0.75, 0.25])


@pytest.mark.parametrize("params", [{}, {"mode": "paper"}, {"diagonal": True}, {"restarts": 2}])
def test_every_form_enlarges_the_mean_margin(params):
    X, y = blobs(150, width=6)
    learned = SimbaMetric(**params).fit(X, y).transform(X)
    assert slow_margins(learned, y).mean() > 1.05 * slow_margins(X / np.sqrt(6), y).mean()


def test_the_diagonal_form_selects_features():
    M = gram(SimbaMetric(diagonal=True).fit(*blobs(300, width=6)).components_)
    assert np.count_nonzero(M - np.diag(M.diagonal())) == 0
    assert M[0, 0] + M[1, 1] > 0.9


def test_the_variance_term_narrows_the_margins():
    X, y = blobs(200, width=6)
    plain, narrow = (SimbaMetric(variance_weight=w).fit(X, y).transform(X) for w in (0, 50))
    assert slow_margins(narrow, y).var() < 0.7 * slow_margins(plain, y).var()


def test_the_papers_step_rule_stalls_and_says_so():
    assert SimbaMetric(mode="paper", restarts=1).fit(*blobs(600)).stopped_ == "stalled"
