import json

import numpy as np
import pytest

import engine
from tests.samples import blobs, csv_of
from tests.server import assert_problem

X, y = blobs()


def test_a_job_is_accepted_then_becomes_a_ready_model(server):
    metadata = {"team": ["a", 1.5, None], "<b>": {}}
    response = server.post_rows("/models", X, y, algorithm="simba", name="n", metadata=metadata)
    assert response.status_code == 202
    assert response.json()["status"] == "queued"
    model = server.http.get(response.headers["location"], params={"wait": 60}).json()
    assert (model["status"], model["name"], model["metadata"]) == ("ready", "n", metadata)
    assert (model["algorithm"], model["classifier"], model["error"]) == ("simba", "1nn", None)
    assert model["progress"] == {"fraction": 1, "stage": "done"}
    assert model["options"].items() >= {"holdout": 0.2, "refit": True, "scaling": "auto"}.items()
    assert model["data"]["classes"] == [{"label": label, "rows": 30} for label in range(3)]
    assert model["evaluation"]["rows"] == 18
    assert model["created_at"] <= model["started_at"] <= model["finished_at"]
    assert model["finished_at"].endswith("Z")
    assert 0 < model["fit_seconds"] < model["train_seconds"]


def test_every_form_of_the_same_rows_gives_the_same_model(server):
    names = ["f0", "f1", "f2", "f3"]
    records = [dict(zip(names, row, strict=True), kind=int(c)) for row, c in zip(X, y, strict=True)]
    options = {"algorithm": "simba", "seed": 4, "params": {"max_iter": 5}}
    as_text = options | {"params": '{"max_iter": 5}'}
    forms = [
        {"json": {"X": X.tolist(), "y": y.tolist(), "feature_names": names} | options},
        {"json": {"records": records, "label": "kind"}, "params": as_text},
        {
            "content": csv_of(X, y),
            "params": as_text,
            "headers": {"content-type": "application/json"},
        },
        {"files": {"file": ("rows.csv", csv_of(X, y))}, "data": as_text},
    ]
    metrics = []
    for form in forms:
        model_id = server.http.post("/models", **form).json()["id"]
        assert server.get(model_id, wait=60)["params"]["max_iter"] == 5
        metrics.append(server.get(model_id, "/metric"))
    assert all(metric == metrics[0] for metric in metrics)


@pytest.mark.parametrize(
    ("names", "label", "chosen"),
    [
        (["p", "Class", "q"], None, "Class"),
        (["p", "q", "r"], None, "r"),
        (["p", "q", "r"], "0", "p"),
        (["p", "q", "0"], "0", "0"),
    ],
)
def test_the_label_column_is_found_by_name_then_by_position(server, names, label, chosen):
    params = {"algorithm": "euclidean"} | ({"label": label} if label else {})
    rows = csv_of([[0, 1, 1], [1, 0, 0], [1, 1, 0]], names=names)
    assert (
        server.http.post("/models", content=rows, params=params).json()["data"]["label"] == chosen
    )


def test_missing_values_are_counted_and_filled_from_the_training_rows(server):
    rows = b"a,b,label\n0,5,low\n,5,low\n1,5,low\n2,5,mid\n8,,high\n9,5,high\n4,4,\n"
    model = server.http.post("/models?wait=60&algorithm=euclidean&holdout=0", content=rows).json()
    assert [feature["missing"] for feature in model["data"]["features"]] == [1, 1]
    assert (model["data"]["rows"], model["warnings"][0]["code"]) == (6, "missing_label")
    points = server.post_rows(f"/models/{model['id']}/transform", [[None, None], [2, 5]]).json()[
        "Z"
    ]
    assert points[0][::2] == points[1][::2]  # the medians
    assert points[0][1::2] == [0.5, 0.5] == [-each for each in points[1][1::2]]  # being blank


def test_models_are_listed_newest_first_in_pages(server):
    ids = [server.train(X, y, "euclidean", name="paged")["id"] for _ in range(3)]
    first = server.http.get("/models", params={"name": "paged", "limit": 2}).json()
    second = server.http.get("/models", params={"name": "paged", "cursor": first["next"]}).json()
    assert [model["id"] for model in first["models"] + second["models"]] == ids[::-1]
    assert second["next"] is None
    assert server.http.get("/models?name=paged&status=failed").json()["models"] == []


def test_deleting_a_model_leaves_nothing(server):
    model = server.train(X, y)
    server.predict(model, X[:1])
    assert [path for path in server.files() if model["id"] in path.name]
    assert server.http.delete(f"/models/{model['id']}").status_code == 204
    assert not [path for path in server.files() if model["id"] in path.name]
    assert_problem(server.post_rows(f"/models/{model['id']}/predict", X), 404, "not_found")
    assert_problem(server.http.delete(f"/models/{model['id']}"), 404, "not_found", model["id"])


def test_cancelling_a_ready_model_changes_nothing(server, model):
    assert server.http.post(f"/models/{model['id']}/cancel").json() == model


def test_a_downloaded_artifact_gives_the_services_labels(server, model, tmp_path):
    (path := tmp_path / "m").write_bytes(server.http.get(f"/models/{model['id']}/artifact").content)
    queries = np.random.default_rng(0).normal(size=(200, 4))
    assert (
        engine.load(path).predict(queries).tolist() == server.predict(model, queries)["predictions"]
    )


@pytest.mark.parametrize("damage", ["missing", "altered", "another model's"])
def test_a_damaged_artifact_fails_only_its_own_model(server, model, damage):
    victim = server.train(X, y)
    path, other = map(server.artifact, (victim, model))
    if damage == "missing":
        path.unlink()
    else:
        path.write_bytes(path.read_bytes()[:-99] if damage == "altered" else other.read_bytes())
    assert_problem(server.post_rows(f"/models/{victim['id']}/predict", X), 500, "artifact_damaged")
    assert_problem(server.http.get(f"/models/{victim['id']}/artifact"), 500, "artifact_damaged")
    assert server.predict(model, X[:1])["predictions"] == ["x"]
    assert server.http.delete(f"/models/{victim['id']}").status_code == 204


def test_unknown_routes_and_methods_are_problems_too(server):
    assert_problem(server.http.get("/nowhere"), 404, "not_found")
    response = server.http.put("/models")
    assert_problem(response, 405, "method_not_allowed", "PUT")
    assert set(response.headers["allow"].split(", ")) == {"GET", "POST"}


def test_the_api_browser_loads_nothing_from_another_host(server):
    page = server.http.get("/docs").text
    assert "swagger-ui" in page
    assert "//" not in page


def test_a_long_name_of_wide_characters_is_kept_and_found(server):
    name = "".join(map(chr, np.random.default_rng(0).integers(0x4E00, 0x9FFF, 1000)))
    model = server.train(X, y, name=name)
    assert server.http.get("/models", params={"name": name}).json()["models"] == [model]


def test_a_confusion_matrix_of_many_classes_lists_only_the_cells_that_count(server):
    labels = np.arange(1600) % 400
    model = server.train(
        labels[:, None] + 0.01 * np.arange(1600)[:, None] % 0.03,
        labels,
        "euclidean",
        task="classification",
    )
    counts = [count for _, _, count in model["evaluation"]["confusion_cells"]]
    assert min(counts) > 0 and sum(counts) == model["evaluation"]["rows"]
    assert len(json.dumps(model)) < 400**2 / 2
