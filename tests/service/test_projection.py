import numpy as np
import pytest

from engine.reports.projection import principal_plane
from tests.samples import blobs
from tests.server import assert_problem


def test_the_projection_is_the_learned_space_on_its_two_principal_axes(server, model):
    X, y = blobs()
    Z = np.array(server.post_rows(f"/models/{model['id']}/transform", X).json()["Z"])
    variances, axes = np.linalg.eigh(np.cov(Z.T))
    expected = (Z - Z.mean(axis=0)) @ axes[:, [-1, -2]]
    answer = server.get(model, "/projection")
    plane = np.array([[point["x"], point["y"]] for point in answer["points"]])
    assert plane * np.sign(plane[0] * expected[0]) == pytest.approx(expected, abs=1e-9)
    assert answer["explained"] == pytest.approx(variances[[-1, -2]] / variances.sum())
    assert [point["label"] for point in answer["points"]] == ["xyz"[label] for label in y]


def test_the_sample_is_bounded_and_seeded(server, model):
    first, again, other = (server.get(model, "/projection", limit=10, seed=s) for s in (1, 1, 2))
    assert (first["rows"], len(first["points"])) == (90, 10)
    assert first == again != other
    refused = server.http.get(f"/models/{model['id']}/projection?limit=5001")
    assert_problem(refused, 422, "invalid_option", "limit")


def test_points_keep_the_numbers_and_ids_that_their_rows_were_sent_with(server):
    X, y = [[0], [1], [2], [10], [11]], ["a", None, "a", "b", "b"]
    model = server.train(X, y, "euclidean", ids=list("pqrst"), holdout=0)
    points = server.get(model, "/projection")["points"]
    assert [(p["row"], p["id"]) for p in points] == [(0, "p"), (2, "r"), (3, "s"), (4, "t")]


@pytest.mark.parametrize(
    ("points", "distances", "explained"),
    [
        ([[1], [3]], [1, 1], [1, 0]),
        ([[0, 0, 0], [0, 6, 8]], [5, 5], [1, 0]),
        ([[1, 2], [1, 2]], [0, 0], [0, 0]),
        ([[1, 2]], [0], [0, 0]),
    ],
)
def test_an_axis_that_the_points_lack_is_zero(points, distances, explained):
    plane, shares = principal_plane(np.array(points, float))
    assert np.abs(plane) == pytest.approx(np.column_stack([distances, np.zeros(len(points))]))
    assert shares == pytest.approx(explained)
