"""Each learner against its definition: finite differences, and optima from another solver."""

import itertools

import numpy as np
import pytest
from scipy.linalg import sqrtm
from scipy.optimize import approx_fprime, check_grad, minimize
from scipy.special import logsumexp, softmax
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

from engine import ITML, LMNN, NCA, RCA, BoostMetric, FrobMetric
from engine.learners import agop, boostmetric, frobmetric, itml, ldml, lmnn, nca
from engine.learners.base import Examples
from engine.learners.cholesky import solve_in_place
from engine.learners.triplets import combine, gaps, nearest_triplets, random_triplets
from engine.spaces.metric import gram
from tests.samples import blobs, distances

X, y = blobs(24, width=3, spread=2.5)
X = (X - (X.max(0) + X.min(0)) / 2) / (np.ptp(X, axis=0).max() / 2)  # as a learner would scale it
EXAMPLES = Examples(X, y, np.arange(24))
APART = distances(X, X) + np.diag(np.full(24, np.inf))
HITS = np.where(y[:, None] == y, APART, np.inf).argmin(axis=1)
MISSES = np.where(y[:, None] != y, APART, np.inf).argmin(axis=1)
TRIPLETS = np.column_stack([np.arange(24), HITS, MISSES])
RNG = np.random.default_rng(0)
FACTOR, WEIGHTS = RNG.normal(size=(3, 3)) * 3, RNG.random(24)


def outer(i, j):
    return np.outer(X[i] - X[j], X[i] - X[j])


def matrices(triplets):
    return np.array([outer(i, far) - outer(i, near) for i, near, far in triplets])


def assert_gradient(function, at):
    numeric = approx_fprime(at.ravel(), lambda flat: function(flat.reshape(at.shape))[0], 1e-7)
    np.testing.assert_allclose(function(at)[1].ravel(), numeric, rtol=1e-3, atol=1e-5)
    assert np.abs(numeric).max() > 1e-3


def solve_with_hinges(smooth, A, price):
    """SLSQP on the primal: min smooth(M) + price · Σ ξ, with ⟨A, M⟩ ≥ 1 − ξ and M = LᵀL."""
    result = minimize(
        lambda v: smooth(gram(v[:9].reshape(3, 3))) + price * v[9:].sum(),
        np.concatenate([np.eye(3).ravel(), np.full(len(A), 3.0)]),
        method="SLSQP",
        bounds=[(None, None)] * 9 + [(0, None)] * len(A),
        constraints={
            "type": "ineq",
            "fun": lambda v: np.sum(A * gram(v[:9].reshape(3, 3)), axis=(1, 2)) - 1 + v[9:],
        },
        options={"maxiter": 500, "ftol": 1e-10},
    )
    M = gram(result.x[:9].reshape(3, 3))
    return M / np.trace(M)


def test_triplets_stand_for_their_matrices():
    A = matrices(TRIPLETS)
    np.testing.assert_array_equal(nearest_triplets(EXAMPLES, np.ones(3), 24), TRIPLETS)
    np.testing.assert_allclose(gaps(X @ FACTOR.T, TRIPLETS), np.sum(A * gram(FACTOR), axis=(1, 2)))
    np.testing.assert_allclose(combine(X, TRIPLETS, WEIGHTS), np.tensordot(WEIGHTS, A, 1))


@pytest.mark.parametrize("count", [5, 100])
def test_chosen_triplets_follow_the_labels(count):
    rng = np.random.default_rng(0)
    for triplets in (
        nearest_triplets(EXAMPLES, np.ones(3), count),
        random_triplets(EXAMPLES, rng, count),
    ):
        row, near, far = triplets.T
        assert len(row) == count
        assert np.all((row != near) & (y[row] == y[near]) & (y[row] != y[far]))


def test_lmnns_gradient():
    pull = sum(outer(i, j) for i, j in enumerate(HITS))
    assert_gradient(lambda flat: lmnn.loss(flat, X, TRIPLETS, pull, 0.3), FACTOR.ravel())


def test_frobmetrics_dual_gradient():
    assert_gradient(lambda u: frobmetric.dual(u, X, TRIPLETS, C=24), WEIGHTS)  # shares equal u


def test_boostmetrics_gradient():
    def in_matrix(M):
        value, slopes = boostmetric.exponential_loss(np.sum(matrices(TRIPLETS) * M, axis=(1, 2)))
        return value, combine(X, TRIPLETS, slopes)

    assert_gradient(in_matrix, gram(FACTOR))


@pytest.mark.parametrize("factor", [FACTOR, FACTOR[:2]])
def test_ncas_loss_and_gradients(factor):
    def slow_loss(flat):
        Z = X @ flat.reshape(factor.shape).T
        chances = softmax(np.where(np.eye(10, 24), -np.inf, -(distances(Z[:10], Z) ** 2)), 1)
        return -np.log(np.sum(chances * (y[:10, None] == y), axis=1) + nca._FLOOR).mean()

    batch, others = (nca.Sample.of(X[:n], y[:n], np.arange(n)) for n in (10, 24))
    value, gradient = nca.loss(factor, batch, others)
    assert value == pytest.approx(slow_loss(factor), rel=1e-4)
    numeric = approx_fprime(factor.ravel(), slow_loss, 1e-7)
    np.testing.assert_allclose(gradient.ravel(), numeric, rtol=1e-3, atol=1e-5)


@pytest.mark.parametrize("push_weight", [0.5, 0.8])
def test_lmnn_reaches_the_optimum_over_all_impostors(push_weight):
    pull = sum(outer(i, j) for i, j in enumerate(HITS[:24]))
    everything = [
        (i, HITS[i], j) for i, j in itertools.product(range(24), repeat=2) if y[i] != y[j]
    ]
    A = matrices(everything)

    def exact_loss(flat):
        M = gram(flat.reshape(3, 3))
        hinges = np.maximum(0, 1 - np.sum(A * M, axis=(1, 2)))
        return (1 - push_weight) * np.sum(pull * M) + push_weight * hinges.sum()

    best = np.eye(3).ravel()
    for _ in range(4):  # Nelder–Mead needs no gradient, and restarts carry it over the corners
        best = minimize(exact_loss, best, method="Nelder-Mead", options={"adaptive": True}).x
    learner = LMNN(k=1, push_weight=push_weight, passes=1, max_iter=1000).fit(X, y)
    assert learner.stopped_ == "converged"
    ours = learner.components_ * np.linalg.norm(best)
    assert exact_loss(ours.ravel()) == pytest.approx(exact_loss(best), rel=1e-3)
    np.testing.assert_allclose(
        gram(learner.components_), gram(best.reshape(3, 3)) / (best @ best), atol=0.01
    )


@pytest.mark.parametrize("C", [1, 300])
def test_frobmetric_reaches_the_primal_optimum(C):
    expected = solve_with_hinges(lambda M: np.sum(M**2) / 2, matrices(TRIPLETS), C / 24)
    for learner in (
        FrobMetric(C=C, passes=1, n_triplets=24),
        FrobMetric(C=C, triplets=TRIPLETS.tolist()),
    ):
        np.testing.assert_allclose(gram(learner.fit(X, y).components_), expected, atol=2e-3)


def test_boostmetric_adds_rank_one_terms_that_lower_its_loss():
    steps = []
    BoostMetric(triplets=TRIPLETS.tolist(), max_iter=5).fit(X, y, on_step=steps.append)
    M = gram(steps[1].factor)
    assert np.linalg.matrix_rank(M, tol=1e-9) == 1
    losses = [logsumexp(-np.sum(matrices(TRIPLETS) * M * s, axis=(1, 2))) for s in (0.9, 1, 1.1)]
    assert losses[1] == min(losses) == pytest.approx(steps[1].objective, rel=1e-4)
    assert np.all(np.diff([step.objective for step in steps]) < 1e-9)


def test_itmls_projections_reach_the_optimum_of_its_objective():
    differences = np.vstack([X - X[HITS], X - X[MISSES]])
    signs, bounds = np.repeat([1.0, -1.0], 24), np.repeat([0.1, 1.0], 24)
    steps = []
    ITML(slack=0.5, max_iter=1000)._solve(differences, signs, bounds, steps.append)
    best = minimize(
        lambda flat: itml.objective(gram(flat.reshape(3, 3)), differences, signs, bounds, 0.5),
        np.eye(3).ravel(),
    )
    np.testing.assert_allclose(gram(steps[-1].factor), gram(best.x.reshape(3, 3)), atol=0.01)
    assert steps[-1].objective < steps[0].objective


def test_rca_inverts_the_shrunk_covariance_within_classes():
    within = sum(np.cov(X[y == label].T, bias=True) for label in range(3)) / 3
    M = np.linalg.inv(0.9 * within + 0.1 * np.trace(within) / 3 * np.eye(3))
    np.testing.assert_allclose(
        RCA(shrinkage=0.1).fit(X, y).components_, sqrtm(M / np.trace(M)), atol=1e-6
    )


def test_rcas_components_are_fishers_directions():
    ours = RCA(n_components=1, shrinkage=0).fit(X, y).components_[0]
    theirs = LinearDiscriminantAnalysis().fit(X, y).scalings_[:, 0]
    assert abs(ours @ theirs) / np.linalg.norm(theirs) == pytest.approx(1)


def test_strong_regularisation_leaves_nca_with_its_columns_half_evened_out():
    M = gram(NCA(regularization=1e6).fit(X, y).components_)
    weights = 1 / X.std(axis=0)
    np.testing.assert_allclose(M, np.diag(weights / weights.sum()), atol=0.02)


def test_nca_keeps_the_rank_asked_for_even_with_nothing_to_learn():
    assert NCA(n_components=2).fit(X, y).components_.shape == (2, 3)
    assert NCA(n_components=2).fit(X[:3], y[:3]).components_.shape == (2, 3)


@pytest.mark.parametrize("diagonal", [False, True])
def test_agop_is_the_outer_product_of_a_kernel_machines_gradients(diagonal):
    factor, targets = (
        np.abs(FACTOR[0]) if diagonal else FACTOR,
        np.eye(3, dtype=np.float32)[y] - 1 / 3,
    )
    L = np.diag(factor) if diagonal else factor
    apart = distances(X @ L.T, X @ L.T)
    bandwidth = 3 * np.median(apart[:20][apart[:20] > 0])  # judged from the first rows
    coefficients = np.linalg.solve(np.exp(-apart / bandwidth) + 0.01 * np.eye(24), targets)

    def without_own_term(x, row):
        kernel = np.exp(-distances([L @ x], X @ L.T)[0] / bandwidth)
        return np.delete(kernel, row) @ np.delete(coefficients, row, axis=0)

    expected = sum(gram(approx_fprime(X[row], without_own_term, 1e-7, row)) for row in range(24))
    machine = agop.KernelMachine(X @ L.T, targets)
    product = machine.gradient_products(factor, RNG, diagonal=diagonal) / bandwidth**2
    np.testing.assert_allclose(product, expected.diagonal() if diagonal else expected, rtol=5e-3)


def test_the_logistic_learner_has_its_gradient():
    rng = np.random.default_rng(0)
    problem = rng.normal(size=(20, 3)), rng.random(20) < 0.5, 2.0
    value, gradient = (lambda x, at=at: ldml.loss(x, *problem)[at] for at in (0, 1))
    assert check_grad(value, gradient, rng.normal(size=10)) < 1e-4


def test_a_solve_in_place_skips_the_padding_and_refuses_an_indefinite_matrix():
    matrix = np.exp(-distances(X, X)) + np.eye(24)
    padded = np.pad(matrix, [(0, 0), (0, 8)], constant_values=9).astype(np.float32)
    assert np.allclose(solve_in_place(padded, X), np.linalg.solve(matrix, X), atol=1e-5)
    with pytest.raises(np.linalg.LinAlgError):
        solve_in_place(-matrix, X)
