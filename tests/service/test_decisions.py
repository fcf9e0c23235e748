"""A rare class that can be ranked and is never the likeliest."""

import numpy as np
import pytest
from sklearn.metrics import average_precision_score, log_loss, roc_auc_score

from tests.samples import csv_of
from tests.server import assert_problem


def loans(rows, seed):
    rng = np.random.default_rng(seed)
    bad = rng.random(rows) < 0.05
    return (rng.normal(size=(rows, 3)) + 0.55 * bad[:, None]).round(4), np.where(bad, "bad", "good")


(X, y), (NEW, TRUTH) = loans(4000, 0), loans(3000, 1)


@pytest.fixture(scope="module")
def lender(server):
    options = {"algorithm": "rca", "classifier": "knn", "k": 150, "refit": False, "holdout": 0.4}
    body = b"Loans of last year\n" + csv_of(X, y)
    return server.http.post("/models", content=body, params=options | {"wait": 100}).json()


def risks(server, model, rows):
    return np.array(server.predict(model, rows, include=["probabilities"])["probabilities"])[:, 0]


def held(server, model):
    margins = server.get(model, "/margins", include="values")["values"]
    rows = np.equal(margins, None)
    return y[rows] == "bad", risks(server, model, X[rows])


def test_the_scores_say_that_it_ranks_but_never_flags(server, lender):
    (bad, risk), scores = held(server, lender), lender["evaluation"]
    assert scores["positive"] == "bad"
    assert scores["error"] == scores["majority_error"] == bad.mean()
    for name, oracle in {
        "auc": roc_auc_score,
        "average_precision": average_precision_score,
        "log_loss": log_loss,
    }.items():
        assert scores[name] == pytest.approx(oracle(bad, risk))
    assert "ranks" in scores["verdict"]
    assert "never_predicted" in [warning["code"] for warning in lender["warnings"]]


def test_the_best_threshold_costs_little_and_flags_what_the_curve_says(server, lender):
    (bad, risk), curve = held(server, lender), server.get(lender, "/curve", cost_fp=1, cost_fn=12)
    cuts = [curve["best"]["threshold"], *risk, 2]
    costs = [np.mean(np.where(bad, 12 * (risk < t), risk >= t)) for t in cuts]
    assert curve["best"]["cost"] == pytest.approx(costs[0]) == pytest.approx(min(costs), rel=0.1)
    for point in (curve["best"], *curve["points"][::20]):
        flagged = risk >= point["threshold"]
        shares = [bad[flagged].mean(), flagged[bad].mean(), flagged.mean()]
        assert [point["precision"], point["recall"], point["flagged"]] == pytest.approx(shares)
    for point in curve["coverage"][::20]:
        answered = 1 - risk >= point["min_probability"] - 1e-12
        assert (point["answered"], point["error"]) == pytest.approx(
            (answered.mean(), bad[answered].mean())
        )
    threshold = curve["best"]["threshold"]
    predicted = server.predict(lender, NEW, threshold=threshold)["predictions"]
    assert predicted == np.where(risks(server, lender, NEW) >= threshold, "bad", "good").tolist()
    assert (
        "least cost"
        in server.http.get(f"/models/{lender['id']}/curve/plot?cost_fp=1&cost_fn=9").text
    )


def test_evaluate_takes_the_same_decisions(server, lender):
    def scores(**options):
        return server.post_rows(f"/models/{lender['id']}/evaluate", NEW, TRUTH, **options).json()

    risk, bad = risks(server, lender, NEW), TRUTH == "bad"
    assert scores(threshold=0.1)["error"] == np.mean((risk >= 0.1) != bad)
    assert scores(class_weight={"bad": 9})["error"] == np.mean((risk >= 0.1) != bad)
    assert scores(at=100)["precision_at"] == pytest.approx(
        bad[np.argsort(-risk)[:100]].mean(), abs=0.01
    )
    assert scores(min_probability=0.95)["answered"] == pytest.approx(np.mean(risk <= 0.05))


def test_sets_by_class_cover_the_rare_one(server, lender):
    def covered(**options):
        sets = server.predict(lender, NEW[TRUTH == "bad"], include=["sets"], **options)["sets"]
        return np.mean(["bad" in each for each in sets])

    assert covered() < 0.1
    assert covered(per_class=True) > 0.8


def test_suspects_are_not_the_rare_class_and_can_be_paged_with_their_lines(server, lender):
    suspects = server.get(lender, "/margins")["suspects"]
    assert sum(each["label"] == "bad" for each in suspects) < 10
    assert [each["line"] - each["row"] for each in suspects] == [3] * 20
    noisy = server.train(X[:300], np.arange(300) % 2, algorithm="euclidean")
    pages = [server.get(noisy, "/margins", limit=50)]
    while pages[-1]["next"]:
        pages.append(server.get(noisy, "/margins", limit=50, cursor=pages[-1]["next"]))
    listed = [each for page in pages for each in page["suspects"]]
    assert len({each["row"] for each in listed}) == pages[0]["suspect_count"] > 100
    assert min(each["doubt"] for each in listed) > 0


def test_weights_that_min_probability_undoes_are_explained(server, lender):
    answer = server.predict(lender, NEW, class_weight="balanced", min_probability=0.5)
    assert answer["warnings"][0]["code"] == "weights_declined"


def test_a_bad_row_is_skipped_only_on_request(server, lender):
    path, body = f"/models/{lender['id']}/predict", b"f0,f1,f2\n1,2,3\n1,soon,3\n0,0,0\n"
    assert_problem(server.http.post(path, content=body), 422, "invalid_data", "soon")
    answer = server.http.post(f"{path}?errors=skip&include=probabilities", content=body).json()
    assert answer["predictions"] == ["good", None, "good"]
    assert answer["probabilities"][1:] == [
        None,
        pytest.approx([r := risks(server, lender, [[0] * 3])[0], 1 - r]),
    ]
    assert [(each["row"], each["column"]) for each in answer["row_errors"]] == [(1, "f1")]
    headers = {"Accept": "text/csv"}
    table = server.http.post(
        f"{path}?errors=skip&include=probabilities", content=body, headers=headers
    )
    assert "soon" in table.text.splitlines()[2]


def test_a_summary_does_not_grow_with_the_classes(server, lender):
    summary = server.get(lender, view="summary")
    assert "features" not in summary["data"] and "confusion_cells" not in summary["evaluation"]
    assert summary["evaluation"]["auc"] == lender["evaluation"]["auc"]
    assert summary in server.http.get("/models?view=summary&limit=1000").json()["models"]


@pytest.mark.parametrize(("query", "words"), [("positive=worse", "'worse'"), ("cost_fp=1", "both")])
def test_a_curve_refuses_what_it_cannot_draw(server, lender, query, words):
    assert_problem(
        server.http.get(f"/models/{lender['id']}/curve?{query}"), 422, "invalid_option", words
    )
