import numpy as np
import pytest
from scipy.stats import binom

from tests.samples import blobs, csv_of
from tests.server import assert_problem

X, y = blobs()
LABELS = np.array(list("xyz"))[y]


def test_with_no_options_the_model_says_what_auto_tried(server):
    model = server.post_rows("/models", np.exp(3 * X), y, wait=100).json()
    (chosen,) = [candidate for candidate in model["selection"] if candidate["chosen"]]
    assert (chosen["algorithm"], chosen["scaling"]) == (model["algorithm"], model["scaling"])
    metric, row = server.get(model, "/metric"), np.exp(3 * X[:2]).mean(axis=0)
    warped = [
        np.interp(x, knots["from"], knots["to"])
        for x, knots in zip(row, metric["warp"], strict=True)
    ]
    (point,) = server.post_rows(f"/models/{model['id']}/transform", row[None]).json()["Z"]
    np.testing.assert_allclose(
        point, metric["L"] @ ((np.array(warped) - metric["offset"]) / metric["scale"])
    )


def test_with_no_errors_sets_hold_one_class_and_cover_a_class_never_held_out(server):
    rows, labels = blobs(200, spread=0.01)
    model = server.train([*rows.tolist(), [9, 9, 9, 9]], [*labels.tolist(), "lone"], "euclidean")
    answer = server.predict(
        model, [*rows[:3].tolist(), [9, 9, 9, 9]], include=["sets", "probabilities"]
    )
    assert answer["sets"] == [[0], [1], [2], ["lone"]]
    assert np.shape(answer["probabilities"]) == (4, 4)
    assert answer["guaranteed"] is False


def test_with_too_few_held_out_rows_a_set_holds_every_class(server, model):
    answer = server.predict(model, X[:1], include=["sets"], alpha=0.05)
    assert answer["sets"] == [["x", "y", "z"]]
    assert "needs 19 held-out rows" in answer["warnings"][0]["detail"]


@pytest.mark.parametrize("odd", [2, "typo"])
def test_the_odd_one_among_twenty_identical_rows_is_the_first_suspect(server, odd):
    rows, labels = blobs(spread=2)
    model = server.train([*rows.tolist(), *[[1, 1, 0, 0]] * 20], [*labels.tolist(), *[0] * 19, odd])
    assert server.get(model, "/margins")["suspects"][0]["row"] == 109
    assert server.predict(model, [[1, 1, 0, 0]], include=["novelty"])["novelty"] == [0]


def test_a_doubtful_or_novel_row_is_not_predicted(server, model):
    rows = [X[0].tolist(), ((X[0] + X[1]) / 2).tolist(), (30 * X[0]).tolist()]
    answer = server.predict(model, rows, include=["probabilities"])
    sure, unsure, _ = np.max(answer["probabilities"], axis=1)
    assert sure > unsure
    assert server.predict(model, rows[:2], min_probability=(sure + unsure) / 2)["predictions"] == [
        "x",
        None,
    ]
    assert server.predict(model, rows[::2], max_novelty=0.9)["predictions"] == ["x", None]


@pytest.mark.parametrize(("weight", "weights"), [("balanced", [1, 10]), ('{"1": 4}', [1, 4])])
def test_the_prediction_has_the_largest_weight_times_probability(server, weight, weights):
    rows, labels = blobs(400, classes=2, spread=3)
    kept = (labels == 0) | (np.arange(400) < 40)
    params = {
        "wait": 60,
        "algorithm": "euclidean",
        "classifier": "local_ridge",
        "class_weight": weight,
    }
    model = server.http.post(
        "/models", content=csv_of(rows[kept], labels[kept]), params=params
    ).json()
    probabilities = np.array(
        server.predict(model, rows, include=["probabilities"])["probabilities"]
    )
    predictions = server.predict(model, rows)["predictions"]
    assert predictions == (probabilities * weights).argmax(axis=1).tolist()
    assert sum(predictions) > probabilities.argmax(axis=1).sum()


def test_cv_scores_every_row_and_guarantees_nothing(server):
    patients = [f"p{row // 3}" for row in range(90)]
    rows = csv_of(np.column_stack([patients, X]), y, ["patient", *"abcd", "label"])
    params = {"wait": 60, "algorithm": "rca", "cv": 4, "group_column": "patient"}
    model = server.http.post("/models", content=rows, params=params).json()
    assert (model["evaluation"]["rows"], len(model["data"]["features"])) == (90, 4)
    assert server.get(model, "/bound")["holdout"] is None
    answer = server.predict(model, X[:1], include=["sets", "novelty"], classifier="knn")
    assert (answer["sets"], answer["guaranteed"]) == ([[0]], False)


def test_evaluate_scores_the_callers_rows(server, model):
    rows, labels = blobs(60, spread=2, seed=1)
    truth = np.array(list("xyz"))[labels]
    answer = server.predict(model, rows, include=["probabilities"])
    errors = int(np.sum(answer["predictions"] != truth))
    path = f"/models/{model['id']}/evaluate"
    scores = server.post_rows(path, rows, truth).json()
    assert scores["error"] == errors / 60 > 0
    assert binom.cdf(errors, 60, scores["upper"]) == pytest.approx(0.05)
    chances = np.array(answer["probabilities"])[np.arange(60), labels]
    assert scores["log_loss"] == pytest.approx(-np.log(chances).mean())
    assert server.http.post(path, content=csv_of(rows, truth, [*"abcd", "y"])).json() == scores

    mixed = server.post_rows(path, np.vstack([X, rows]), [*LABELS, *truth]).json()
    assert (mixed["rows"], mixed["seen_rows"], mixed["error"]) == (60, len(X), scores["error"])
    assert_problem(server.post_rows(path, X, LABELS), 422, "invalid_data", "`evaluation`")

    strange = server.post_rows(path, X[:2] + 0.01, ["x", "new"]).json()
    assert (strange["error"], strange["classes"][-1]) == (0.5, "new")
    assert strange["warnings"][0]["code"] == "unknown_label"
    assert_problem(server.post_rows(path, X), 422, "invalid_data", "label")


def test_evaluate_reads_a_files_labels_as_the_models_own(server):
    model = server.train([[0], [1], [2]], ["01", "1", "2"], "euclidean", feature_names=["a"])
    assert (
        server.http.post(f"/models/{model['id']}/evaluate", content=b"a,y\n1.1,1\n2.1,2\n").json()[
            "error"
        ]
        == 0
    )


@pytest.mark.parametrize(
    "options", [{"include": ["sets"]}, {"include": ["novelty"]}, {"max_novelty": 0.5}]
)
def test_sets_and_novelty_need_held_out_rows(server, options):
    model = server.train(X, y, "euclidean", holdout=0)
    response = server.post_rows(f"/models/{model['id']}/predict", X, **options)
    assert_problem(response, 422, "invalid_option", "`holdout`")


@pytest.mark.parametrize("query", ["alpha=nan", "alpha=0", "alpha=1", "min_probability=inf"])
def test_bad_trust_options_are_refused(server, model, query):
    response = server.post_rows(f"/models/{model['id']}/predict", X, **dict([query.split("=")]))
    assert_problem(response, 422, "invalid_option", query.partition("=")[0])
