import numpy as np
import pytest
from sklearn.preprocessing import MinMaxScaler, StandardScaler

from engine.spaces import Metric, Scaling
from tests.samples import blobs


def test_each_scaling_does_what_its_name_says():
    X = blobs()[0] * [1, 10, 100, 1000]
    scaled = {
        name: Scaling.fit(name, X).apply(X) for name in ("range", "standard", "uniform", "none")
    }
    np.testing.assert_allclose(scaled["range"], MinMaxScaler((-1, 1)).fit_transform(X))
    np.testing.assert_allclose(scaled["standard"], StandardScaler().fit_transform(X))
    np.testing.assert_allclose(scaled["uniform"], (X - X.mean(0)) / np.abs(X - X.mean(0)).max())
    np.testing.assert_array_equal(scaled["none"], X)


@pytest.mark.parametrize("name", ["range", "standard", "uniform", "rank"])
def test_the_rounding_noise_of_a_constant_column_is_not_scaled_up(name):
    X = np.column_stack([np.arange(77.0), np.full(77, 14.62), np.tile([0.3, 0.1 + 0.2], 39)[:77]])
    assert np.abs(Scaling.fit(name, X).apply(X)[:, 1:]).max() < 1e-15


def test_a_row_is_embedded_to_the_same_bits_in_any_batch():
    rng = np.random.default_rng(0)
    metric, X = Metric.from_factor(rng.normal(size=(37, 37))), rng.normal(size=(4000, 37))
    points = metric.embed(X)
    np.testing.assert_allclose(points, X @ metric.L.T, atol=1e-14)
    np.testing.assert_array_equal(points[:50], [metric.embed(row[None])[0] for row in X[:50]])


def test_rank_scaling_evens_out_skew_and_continues_past_the_ends():
    X = np.column_stack([2.0 ** np.arange(65), np.arange(65) > 60])
    scaling = Scaling.fit("rank", X)
    ranged = MinMaxScaler((-1, 1)).fit_transform(X)
    np.testing.assert_allclose(
        scaling.apply(X)[:, 0], 0.75 * np.linspace(-1, 1, 65) + 0.25 * ranged[:, 0]
    )
    np.testing.assert_allclose(
        scaling.apply(np.array([[0, 0.25], [0, -1], [0, 3]]))[:, 1], [-0.5, -3, 5]
    )
    between = np.column_stack([np.geomspace(1, 2.0**64, 500), np.zeros(500)])
    knots = scaling.warp.knots()[0]
    expected = np.interp(between[:, 0], knots["from"], knots["to"])
    np.testing.assert_allclose(scaling.apply(between)[:, 0], expected, atol=1e-12)
