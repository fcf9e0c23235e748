import numpy as np

from engine.spaces import Metric


def test_a_factor_that_lapacks_quick_svd_fails_on_still_gives_its_metric(monkeypatch):
    def diverge(*_, **__):
        raise np.linalg.LinAlgError

    monkeypatch.setattr(np.linalg, "svd", diverge)
    root = Metric.from_factor(np.array([[0.0, 4.0], [3.0, 0.0]])).factor
    np.testing.assert_allclose(root, [[0.6, 0], [0, 0.8]], atol=1e-12)
