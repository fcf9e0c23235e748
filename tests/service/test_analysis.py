from xml.etree import ElementTree

import numpy as np
import pytest
from scipy.stats import binom

from tests.samples import blobs, distances, slow_margins
from tests.server import assert_problem

X, y = blobs()


def scaled_and_embedded(server, model, rows=X):
    metric = server.get(model, "/metric")
    scaled = (rows - metric["offset"]) / metric["scale"]
    return scaled, scaled @ np.transpose(metric["L"])


def test_the_metric_reproduces_transform(server, model):
    metric = server.get(model, "/metric")
    scaled, points = scaled_and_embedded(server, model)
    served = server.post_rows(f"/models/{model['id']}/transform", X).json()["Z"]
    np.testing.assert_allclose(served, points, atol=1e-12)
    np.testing.assert_allclose(metric["M"], np.transpose(metric["L"]) @ metric["L"], atol=1e-12)
    assert np.trace(metric["M"]) == pytest.approx(1)
    spread = np.diag(metric["M"]) * scaled.var(axis=0)
    assert metric["importance"] == pytest.approx(
        dict(zip("abcd", spread / spread.sum(), strict=True))
    )


def test_m_is_null_above_1024_features(server):
    metric = server.get(server.train(*blobs(6, width=1025), "euclidean", pca=2), "/metric")
    assert (metric["M"], np.shape(metric["L"])) == (None, (2, 1025))


def test_margins_equal_a_brute_force(server, model):
    scaled, points = scaled_and_embedded(server, model)
    expected, report = (
        slow_margins(points, y),
        server.get(model, "/margins", include="values", limit=3),
    )
    np.testing.assert_allclose(report["values"], expected)
    assert report["rows"] == 90
    assert report["summary"]["variance"] == pytest.approx(expected.var())
    assert report["summary"]["quantiles"]["0.5"] == pytest.approx(np.median(expected))
    assert report["summary"]["negative_fraction"] == np.mean(expected < 0)
    assert report["cdf"]["margin"] == pytest.approx(np.sort(expected))
    assert report["cdf"]["fraction"] == pytest.approx(np.arange(1, 91) / 90)
    assert report["per_class"][1]["mean"] == pytest.approx(expected[y == 1].mean())
    assert report["baseline"]["summary"]["mean"] == pytest.approx(
        slow_margins(scaled / 2, y).mean()
    )
    assert len(report["suspects"]) == 3
    for suspect in report["suspects"]:
        row, apart = suspect["row"], distances(points, points)[suspect["row"]]
        assert suspect["margin"] == pytest.approx(expected[row])
        assert suspect["nearmiss"] == np.where(y == y[row], np.inf, apart).argmin()
        assert suspect["nearmiss_label"] == "xyz"[y[suspect["nearmiss"]]]
    assert "values" not in server.get(model, "/margins")


def test_without_refit_the_bound_is_guaranteed_and_held_out_rows_have_no_margin(server, model):
    exact = server.train(*blobs(spread=3), refit=False)
    holdout = server.get(exact, "/bound", delta=0.1)["holdout"]
    assert holdout["guaranteed"]
    assert holdout["errors"] / holdout["rows"] == exact["evaluation"]["error"] > 0
    assert binom.cdf(holdout["errors"], 18, holdout["upper"]) == pytest.approx(0.1)
    assert server.get(exact, "/margins", include="values")["values"].count(None) == 18
    assert not server.get(model, "/bound")["holdout"]["guaranteed"]


def test_the_theorem_is_computed_on_the_models_own_margins(server, model):
    scaled, points = scaled_and_embedded(server, model)
    bound = server.get(model, "/bound", gamma=0.1)
    radius, rank = np.linalg.norm(scaled, axis=1).max(), np.linalg.matrix_rank(points)
    assert bound["theorem"]["margin_error"] == np.mean(slow_margins(points, y) < 0.1)
    assert bound["theorem"]["log10_fat_dimension"] == pytest.approx(rank * np.log10(640 * radius))
    assert bound["theorem"]["vacuous"]
    assert any("vacuous" in note for note in bound["notes"])


def test_a_model_with_no_margins_still_answers(server):
    model = server.train([[0], [1]], ["a", "b"])
    assert server.get(model, "/margins")["summary"]["mean"] is None
    assert server.get(model, "/bound")["holdout"] is None
    assert server.http.get(f"/models/{model['id']}/margins/plot").is_success


def test_the_plot_is_svg_with_both_curves(server, model):
    response = server.http.get(f"/models/{model['id']}/margins/plot")
    assert response.headers["content-type"] == "image/svg+xml"
    text = " ".join(ElementTree.fromstring(response.content).itertext())
    assert "simba" in text
    assert "Euclidean" in text


@pytest.mark.parametrize("query", ["gamma=nan", "gamma=1", "delta=0", "delta=inf", "gama=0.1"])
def test_bad_bound_options_are_refused(server, model, query):
    response = server.http.get(f"/models/{model['id']}/bound?{query}")
    assert_problem(response, 422, "invalid_option", query.partition("=")[0])


@pytest.mark.parametrize("refit", [True, False])
def test_the_history_runs_from_the_baseline_to_the_scored_model(server, refit):
    model = server.train(*blobs(200, spread=2), refit=refit, params={"max_iter": 30})
    history = server.get(model, "/history")
    first, *_, last = history["steps"]
    assert [step["step"] for step in history["steps"]] == list(range(31))
    assert history["stopped"] == "max_iter"
    assert first["holdout_error"] == model["evaluation"]["baseline_error"]
    assert last["holdout_error"] == model["evaluation"]["error"]
    assert first["seconds"] < last["seconds"]
    if not refit:
        margins = server.get(model, "/margins")
        assert last["mean_margin"] == pytest.approx(margins["summary"]["mean"], rel=1e-5)
        assert last["train_error"] == margins["summary"]["negative_fraction"]
    plot = server.http.get(f"/models/{model['id']}/history/plot")
    assert "held out" in " ".join(ElementTree.fromstring(plot.content).itertext())


def test_the_held_out_rows_have_their_own_labels_and_the_models_error(server):
    rows, labels = blobs(200, spread=3)
    model = server.train(rows, labels, "rca", cv=3)
    said = server.get(model, "/holdout")["predictions"]
    assert [(each["row"], each["label"]) for each in said] == list(enumerate(labels.tolist()))
    wrong = sum(each["label"] != each["prediction"] for each in said)
    assert wrong / 200 == pytest.approx(model["evaluation"]["error"]) and wrong
    few = server.get(model, "/holdout", limit=5)
    assert few["rows"] == 200 and [each in said for each in few["predictions"]] == [True] * 5


def test_doubtful_rows_as_csv_are_safe_in_a_spreadsheet(server):
    rows, labels = blobs(90, spread=0.2)
    model = server.train(
        rows, ["=a", *(["=a", "b", "c"][n] for n in labels[1:-1]), "=a"], "euclidean"
    )
    table = server.http.get(f"/models/{model['id']}/margins", headers={"Accept": "text/csv"}).text
    header, line = table.splitlines()
    assert header == "row,line,id,label,nearmiss_label,doubt" and line.startswith("89,,,'=a,c,")
