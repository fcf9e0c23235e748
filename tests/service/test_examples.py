"""A model's rows over HTTP. What an edit does to a model is in tests/engine/test_revision.py."""

from contextlib import suppress

import numpy as np
import pytest

import engine
from tests.samples import blobs, csv_of
from tests.server import ENDLESS, assert_problem, until

X, y = blobs(40)
IDS = [f"row-{number}" for number in range(40)]
LABELS = ["xyz"[label] for label in y]
FAR = [[30.0, 30.0, 0.0, 0.0], [31.0, 30.0, 0.0, 0.0]]
FAR_CSV = csv_of([[*FAR[0], "n-0"], [*FAR[1], "n-1"]], ["new"] * 2, [*"abcd", "key", "label"])


@pytest.fixture(scope="module")
def parent(server):
    rows = [
        [*row, key, f"site-{at // 4}"] for at, (row, key) in enumerate(zip(X, IDS, strict=True))
    ]
    options = {"algorithm": "rca", "id_column": "key", "group_column": "site", "name": "parent"}
    table = csv_of(rows, LABELS, [*"abcd", "key", "site", "label"])
    return server.http.post("/models", content=table, params=options | {"wait": 60}).json()


def send(server, model, params=None, **request):
    params = {"wait": 60} | (params or {})
    return server.http.post(f"/models/{model['id']}/examples", params=params, **request)


def revise(server, model, params=None, **request):
    response = send(server, model, params, **request)
    assert response.status_code == 201, response.text
    assert response.headers["location"] == f"/models/{response.json()['id']}"
    return response.json()


def numbers(server, model, **params):
    return [row["row"] for row in server.get(model, "/rows", **params)["rows"]]


def test_pages_of_rows_give_each_number_id_label_and_group_once(server, parent):
    pages = [server.get(parent, "/rows", limit=20)]
    pages.append(server.get(parent, "/rows", limit=20, cursor=pages[0]["next"]))
    assert pages[1]["next"] is None
    assert [row for page in pages for row in page["rows"]] == [
        {
            "row": at,
            "line": at + 2,
            "id": IDS[at],
            "label": LABELS[at],
            "group": f"site-{at // 4}",
            "fields": None,
        }
        for at in range(40)
    ]


def test_rows_are_filtered_by_label_and_by_id(server, parent, model):
    page = server.get(parent, "/rows", label="y", limit=3)
    assert [row["row"] for row in page["rows"]] == [1, 4, 7]
    assert numbers(server, parent, label="y", limit=2, cursor=page["next"]) == [10, 13]
    assert numbers(server, parent, id="row-3") == [3]
    assert numbers(server, parent, id="row-3", label="y") == []
    assert numbers(server, parent, label="none") == numbers(server, model, id="row-3") == []
    assert numbers(server, parent, cursor="40") == []


@pytest.mark.parametrize("params", [{"limit": 0}, {"cursor": "x"}, {"lable": "x"}])
def test_a_bad_request_for_rows_is_refused(server, parent, params):
    response = server.http.get(f"/models/{parent['id']}/rows", params=params)
    assert_problem(response, 422, "invalid_option", *params)


FORMS = {
    "arrays": {"json": {"X": FAR, "y": ["new"] * 2, "ids": ["n-0", "n-1"], "remove_rows": [0, 5]}},
    "records": {
        "json": {
            "records": [
                {"label": "new", "key": f"n-{at}"} | dict(zip("abcd", row, strict=True))
                for at, row in enumerate(FAR)
            ],
            "remove_ids": ["row-0", "row-5"],
        }
    },
    "file": {"content": FAR_CSV, "params": {"remove_rows": "0,5"}},
    "multipart": {"files": {"file": FAR_CSV}, "data": {"remove_ids": "row-0,row-5"}},
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_adds_a_class_and_removes_rows_under_the_same_metric(server, parent, form):
    child = revise(server, parent, **FORMS[form])
    assert (child["parent"], child["name"], child["evaluation"]) == (parent["id"], "parent", None)
    assert child["data"]["classes"][0] == {"label": "new", "rows": 2}
    assert numbers(server, child) == [1, 2, 3, 4, *range(6, 42)]
    answer = server.predict(child, FAR[1:], include=["neighbors", "sets"])
    assert (answer["predictions"], answer["guaranteed"]) == (["new"], False)
    assert (answer["neighbors"][0][0]["row"], answer["neighbors"][0][0]["id"]) == (41, "n-1")
    for part in ("L", "offset", "scale"):
        assert server.get(child, "/metric")[part] == server.get(parent, "/metric")[part]
    assert server.get(parent) == parent
    assert numbers(server, parent) == list(range(40))


def test_a_request_with_no_body_removes_and_relabels(server, parent):
    relabel = '[{"row": 1, "label": "x"}, {"id": "row-2", "label": 7}]'
    child = revise(server, parent, {"relabel": relabel, "remove_rows": 0, "name": "child"})
    assert child["name"] == "child"
    assert [row["label"] for row in server.get(child, "/rows", limit=3)["rows"]] == ["x", 7, "x"]
    assert numbers(server, child, label=7) == [2]


def test_relearning_gives_the_model_that_the_new_rows_would_have_trained(server):
    first = server.train(X[:30], y[:30], "rca")
    added = {"X": X[30:].tolist(), "y": y[30:].tolist()}
    child = revise(server, first, json=added | {"relearn": True})
    assert (child["parent"], child["evaluation"]["rows"]) == (first["id"], 8)
    fresh = engine.train(X, y, algorithm="rca")
    np.testing.assert_allclose(server.get(child, "/metric")["M"], fresh.space.metric.M)


@pytest.mark.parametrize(
    ("body", "code", "word"),
    [
        ({}, "invalid_option", "Nothing would change"),
        ({"remove_rows": [40]}, "invalid_option", "40"),
        ({"remove_rows": [-1]}, "invalid_option", "remove_rows"),
        ({"remove_ids": ["nobody"]}, "invalid_option", "nobody"),
        ({"remove_row": [1]}, "invalid_option", "remove_rows"),
        ({"relabel": [{"row": 99, "label": "x"}]}, "invalid_option", "99"),
        ({"relabel": [{"label": "x"}]}, "invalid_option", "relabel"),
        ({"relabel": [{"row": 1, "id": "row-1", "label": "x"}]}, "invalid_option", "relabel"),
        ({"remove_rows": [at for at in range(40) if at % 3]}, "invalid_data", "two classes"),
        ({"remove_ids": IDS}, "invalid_data", "two classes"),
        ({"X": FAR}, "invalid_data", "label"),
        ({"X": [[1, 2]], "y": ["x"]}, "invalid_data", "2 columns"),
    ],
)
def test_a_bad_change_is_refused_and_queues_nothing(server, parent, body, code, word):
    newest = server.http.get("/models", params={"limit": 1}).json()["models"][0]["id"]
    assert_problem(send(server, parent, json=body), 422, code, word)
    assert server.http.get("/models", params={"limit": 1}).json()["models"][0]["id"] == newest


def test_an_unknown_model_has_no_rows_and_takes_none(server):
    assert_problem(server.http.get("/models/nothing/rows"), 404, "not_found")
    assert_problem(send(server, {"id": "nothing"}, json={"relearn": True}), 404, "not_found")


@pytest.mark.parametrize("relearn", [False, True])
def test_a_child_outlives_its_parent_and_nothing_stored_holds_the_removed_row(server, relearn):
    rows = np.vstack([X, np.random.default_rng(77 + relearn).normal(size=4)])
    secret = f"forget-me-{relearn}"
    marks = secret.encode(), rows[-1].tobytes()
    first = server.train(rows, [*LABELS, "x"], "rca", ids=[*IDS, secret])
    assert all(mark in server.http.get(f"/models/{first['id']}/artifact").content for mark in marks)

    queued = send(server, first, {"wait": 0}, json={"remove_ids": [secret], "relearn": relearn})
    assert server.http.delete(f"/models/{first['id']}").status_code == 204
    child = server.get(queued.json(), wait=60)
    assert (child["status"], child["parent"]) == ("ready", first["id"])
    assert server.predict(child, X[:3])["predictions"] == LABELS[:3]
    until(lambda: not any(first["id"] in path.name for path in server.files()))  # the job's base
    kept = [server.http.get(f"/models/{child['id']}{part}").content for part in ("", "/artifact")]
    for path in (*server.files(), *server.data_dir.glob("*.db*"), server.folder / "log"):
        with suppress(FileNotFoundError):  # a job's draft
            kept.append(path.read_bytes())
    assert not any(mark in content for mark in marks for content in kept)


def test_cancelling_a_child_removes_the_file_of_its_deleted_parent(server):
    first = server.train(X, LABELS, "rca")
    blocker = server.learning(server.submit(X, LABELS, **ENDLESS))
    queued = send(server, first, {"wait": 0}, json={"remove_rows": [0]}).json()
    server.http.delete(f"/models/{first['id']}")
    assert server.artifact(first)
    server.http.post(f"/models/{queued['id']}/cancel")
    server.http.delete(f"/models/{blocker}")
    assert not any(first["id"] in path.name for path in server.stored())


@pytest.mark.slow
def test_a_model_that_has_lost_its_held_out_rows_still_draws_its_plots(server):
    first = server.train(X[:6], y[:6], "rca")
    child = revise(server, first, json={"X": FAR, "y": [0, 1], "remove_rows": list(range(6))})
    for plot in ("history", "margins"):
        assert server.http.get(f"/models/{child['id']}/{plot}/plot").status_code == 200


def test_evaluation_counts_one_row_of_each_group_of_the_training_column(server, parent):
    rows = [[*row, f"clinic-{at % 5}"] for at, row in enumerate(X + 0.001)]
    table = csv_of(rows, LABELS, [*"abcd", "site", "label"])
    scores = server.http.post(f"/models/{parent['id']}/evaluate", content=table).json()
    assert (scores["rows"], scores["error"]) == (40, 0)
    assert scores["upper"] == pytest.approx(1 - 0.05 ** (1 / 5))  # no error in 5 trials
