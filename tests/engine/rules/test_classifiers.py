import numpy as np
import pytest
from sklearn.neighbors import KNeighborsClassifier
from sklearn.utils.estimator_checks import check_estimator

from engine import InvalidOption, KNNClassifier, LocalRidgeClassifier, RBWNNClassifier
from engine.rules import CLASSIFIERS, Reference
from engine.tasks.classification.calibration import SoftmaxCalibration
from tests.samples import blobs, distances


@pytest.mark.parametrize("kind", CLASSIFIERS.values())
def test_passes_scikit_learns_checks(kind):
    check_estimator(kind(), on_skip=None)


@pytest.mark.parametrize("weights", ["uniform", "distance"])
def test_knn_shares_equal_scikit_learns(weights):
    X, y = blobs(200, spread=3)
    ours = KNNClassifier(k=7, weights=weights).fit(X[:150], y[:150])
    theirs = KNeighborsClassifier(7, weights=weights).fit(X[:150], y[:150])
    np.testing.assert_allclose(ours.predict_proba(X[140:]), theirs.predict_proba(X[140:]))


@pytest.mark.parametrize("labels", [["a", "b"], ["b", "a"]])
def test_a_tied_vote_goes_to_the_class_with_the_nearer_row(labels):
    knn = KNNClassifier(k=2).fit([[0.0], [10.0]], labels)
    assert knn.predict([[4.0], [6.0], [5.0]]).tolist() == [labels[0], labels[1], labels[0]]
    assert knn.classes_[knn.predict_proba([[4.0], [6.0]]).argmax(axis=1)].tolist() == labels


def test_a_default_k_shrinks_but_the_callers_does_not():
    assert RBWNNClassifier().fit([[0.0], [1.0]], ["a", "b"]).predict([[0.9]]).tolist() == ["b"]
    with pytest.raises(InvalidOption, match="largest `k` is 2"):
        KNNClassifier(k=3).fit([[0.0], [1.0]], ["a", "b"])


def slow_risk(values, labels, k):
    wrong = []
    for i in range(len(values)):
        gaps, others = np.abs(np.delete(values, i) - values[i]), np.delete(labels, i)
        radius = np.sort(gaps)[k - 1]
        inside, tied = gaps < radius, gaps == radius
        votes = inside + tied * (k - inside.sum()) / tied.sum()
        wrong.append(votes[others != labels[i]].sum() / k)
    return np.mean(wrong)


@pytest.mark.parametrize("iterations", [1, 3])
@pytest.mark.parametrize("rounded", [False, True], ids=["continuous", "tied"])
def test_rbwnn_equals_a_slow_reading_of_its_definition(rounded, iterations):
    X, y = blobs(130, width=5, spread=2)
    X[:, 1:] = X[:, 1:].round() if rounded else X[:, 1:]
    points, labels, queries = X[:120], y[:120], X[120:]
    rule = RBWNNClassifier(region=20, risk_k=4, sharpness=6, iterations=iterations)
    vote = rule.vote(Reference(points, labels, 3), queries)
    for at, query in enumerate(queries):
        weights, risks = np.full(5, 0.2), []
        for _ in range(iterations):
            region = distances([query], points, weights[None])[0].argsort()[:20]
            risks.append([slow_risk(values, labels[region], 4) for values in points[region].T])
            weights = np.exp(-6 * np.mean(risks, axis=0))
            weights /= weights.sum()
        apart = distances([query], points, weights[None])[0]
        np.testing.assert_allclose(vote.axis_weights[at], weights)
        np.testing.assert_array_equal(vote.rows[at], apart.argsort()[:3])
        np.testing.assert_allclose(vote.distances[at], np.sort(apart)[:3])


def slow_kriging(points, query, kernel, ridge):
    gaps = distances([*points, query], points) ** 2
    if kernel == "manhattan":
        gaps = np.abs(np.array([*points, query])[:, None] - points).sum(axis=2)
    K = 1 / (1 + (gaps / gaps[-1].mean()) ** (0.5 if kernel == "rough" else 1) / 4)
    ones = np.ones((len(points), 1))
    system = np.block([[K[:-1] + ridge * np.eye(len(points)), ones], [ones.T, 0]])
    return np.linalg.solve(system, [*K[-1], 1])[:-1]


@pytest.mark.parametrize(("k", "width"), [(96, 5), (33, 2), (2, 7), (130, 40)])
@pytest.mark.parametrize("kernels", [["rough"], ["smooth"], ["manhattan"], ["manhattan", "smooth"]])
def test_local_ridge_is_ordinary_kriging(k, width, kernels):
    X, y = blobs(220, width=width, spread=9)
    points, queries, ridges = X[:200], X[195:], [0.003, 0.5][: len(kernels)]
    vote = LocalRidgeClassifier(k=k, kernel=kernels, ridge=ridges).vote(
        Reference(points, y[:200], 3), queries
    )
    np.testing.assert_array_equal(vote.rows, distances(queries, points).argsort(axis=1)[:, :k])
    np.testing.assert_allclose(vote.weights.sum(axis=1), 1)
    mixed = np.flatnonzero(np.ptp(y[vote.rows], axis=1))
    assert len(mixed) > 5
    for at in mixed:
        each = [
            slow_kriging(points[vote.rows[at]], queries[at], *p)
            for p in zip(kernels, ridges, strict=True)
        ]
        np.testing.assert_allclose(vote.weights[at], np.mean(each, axis=0), atol=1e-3)


def test_a_consensus_of_near_rows_decides_alone_and_any_other_query_is_kriged():
    reference = Reference(np.arange(40.0)[:, None], np.arange(40) // 20, 2)
    queries = np.array([[0.2], [17.9]])
    hasty = LocalRidgeClassifier(k=30, consensus=8).vote(reference, queries)
    whole = LocalRidgeClassifier(k=30).vote(reference, queries)
    np.testing.assert_array_equal(hasty.rows, whole.rows)
    np.testing.assert_array_equal(hasty.weights, [[1 / 20] * 20 + [0] * 10, whole.weights[1]])


def test_a_consensus_does_not_silence_a_twin_of_the_query():
    reference = Reference(np.arange(40.0)[:, None] // 20, np.arange(40) // 10 % 2, 2)
    vote = LocalRidgeClassifier(k=30, consensus=8).vote(reference, np.zeros((1, 1)))
    np.testing.assert_allclose(reference.scores(vote), [[0.5, 0.5]], atol=0.01)


def test_closeness_is_a_sign_beside_a_trend_too():
    reference, query = Reference(np.array([[0.0], [4.0]]), np.arange(2), 2), np.ones((1, 1))
    vote = LocalRidgeClassifier().vote(reference, query).blended(np.full((1, 2), 0.5), 0.4)
    np.testing.assert_allclose(
        SoftmaxCalibration.support(vote, reference, query).signals[1], [[1, 1 / 3]]
    )


def test_a_trend_ranks_the_unlikely_where_the_vote_is_noise():
    rng = np.random.default_rng(0)
    points, chance = rng.normal(size=(2000, 2)), 1 / (1 + np.exp(rng.normal(5, 3, 2000)))
    truth, rows = (rng.random(2000) < chance).astype(int), np.arange(2000)
    reference = Reference(points, truth, 2, groups=rows)
    vote = LocalRidgeClassifier(k=20).vote(reference, points, rows)
    vote = vote.blended(np.column_stack([1 - chance, chance]), 0.1)
    support = SoftmaxCalibration.support(vote, reference, points, rows)
    said = SoftmaxCalibration.fit(support, truth).expected(support)[:, 1]
    assert np.corrcoef(np.log([said, chance])[:, chance < 0.01])[0, 1] > 0.95


def test_local_ridge_can_predict_a_lone_rows_class_however_much_it_smooths():
    X, y = blobs(200, spread=3)
    assert LocalRidgeClassifier(ridge=4).fit(X, [7, *y[1:]]).predict(X[:1]).tolist() == [7]


@pytest.mark.parametrize("kind", CLASSIFIERS.values())
def test_a_left_out_group_has_no_vote(kind):
    X, y = blobs(30)
    groups = np.arange(30) // 5
    vote = kind().vote(Reference(X, y, 3, groups), X, leave_out=groups)
    assert vote.rows.min() >= 0
    assert np.all(groups[vote.rows] != groups[:, None])
