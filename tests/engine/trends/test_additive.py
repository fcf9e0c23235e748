import numpy as np
import pytest

from engine.model import TrainingOptions
from engine.options import Limits
from engine.spaces.terms import Terms
from engine.tables import from_python, interpret
from engine.trends import additive
from engine.trends.links import LINKS


@pytest.mark.parametrize(("most_rotated", "tolerance"), [(0, 0.02), (600, 1e-8)])
def test_a_number_is_fitted_as_by_ridge_regression(monkeypatch, most_rotated, tolerance):
    monkeypatch.setattr(additive, "_MAX_ROTATED_WEIGHTS", most_rotated)
    X = np.random.default_rng(0).normal(size=(200, 3)).cumsum(axis=1)
    y = np.sin(X[:, :1]) + X[:, 2:] / 3
    data = interpret(from_python(X, y[:, 0]), TrainingOptions(), Limits())
    terms = Terms.fit(data)
    design = terms.design(terms.positions(data.values))
    solver = additive.Solver(design, additive.Prior.of(terms, design), y, LINKS["identity"])

    features = (design @ additive._basis(terms, design)).toarray()
    features -= features.mean(axis=0)
    gram = features.T @ features + 3 * np.eye(features.shape[1])
    expected = y.mean() + features @ np.linalg.solve(gram, features.T @ y)
    np.testing.assert_allclose(solver.solve(3).scores(design), expected, atol=tolerance)
