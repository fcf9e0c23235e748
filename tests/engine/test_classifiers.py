import numpy as np
import pytest
from sklearn.neighbors import KNeighborsClassifier
from sklearn.utils.estimator_checks import check_estimator

from engine import InvalidOption, KNNClassifier, RBWNNClassifier
from engine.classifiers import CLASSIFIERS, Reference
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
