from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
import pytest

import engine
from tests.live import Live
from tests.samples import blobs
from tests.server import assert_problem, until

X, y = blobs(60)
IDS, LABELS = [f"row-{number}" for number in range(60)], ["xyz"[label] for label in y]
FAR = [30.0, 30.0, 0.0, 0.0]


@pytest.fixture
def live(server):
    def new(rows=X, labels=LABELS, settings=None, **options):
        options = {"algorithm": "rca", "ids": IDS} | options
        return Live(server, server.train(rows, labels, **options), **settings or {})

    return new


def test_a_correction_replaces_its_row_and_costs_a_delta_that_outlives_its_base(
    server, live, tmp_path
):
    alias = live()
    version = alias.learn(X=X[:1].tolist(), y=["new"], ids=IDS[:1])
    assert (alias.says(X[0].tolist()), alias.get()["model_id"]) == ("new", version)
    assert [(row["row"], row["label"]) for row in alias.rows() if row["id"] == IDS[0]] == [
        (60, "new")
    ]
    sizes = [
        len(server.artifact({"id": each}).read_bytes()) for each in (version, alias.first["id"])
    ]
    assert sizes[0] < sizes[1] / 4
    assert server.http.delete(f"/models/{alias.first['id']}").status_code == 204
    (tmp_path / "whole").write_bytes(server.http.get(f"/models/{version}/artifact").content)
    assert engine.load(tmp_path / "whole").predict(X[:2]).tolist() == ["new", "y"]
    assert server.get(version, "/margins")["suspects"]
    server.http.delete(alias.path)
    server.http.delete(f"/models/{version}")
    assert not any(alias.first["id"] in file.name for file in server.stored())


@pytest.mark.parametrize("algorithm", [pytest.param("auto", marks=pytest.mark.slow), "euclidean"])
def test_a_correction_wins_on_a_noisy_table_even_once_it_is_learned_again(
    server, live, tmp_path, algorithm
):
    rows, codes = blobs(300, spread=3)
    alias = live(rows, codes, ids=[*range(300)], algorithm=algorithm, classifier="local_ridge")
    said = server.predict(alias.first, rows[:40].tolist())["predictions"]
    right = [at for at in range(40) if said[at] == codes[at]][:6]
    asked, wanted = rows[right].tolist(), ((codes[right] + 1) % 3).tolist()
    alias.learn(relabel=[{"id": right[0], "label": wanted[0]}])
    for more in ({}, {"relearn": True}):  # the second time, the labels are the same
        alias.learn(X=asked[1:], y=wanted[1:], ids=right[1:], **more)
        (tmp_path / "file").write_bytes(server.http.get(f"/models/{alias.name}/artifact").content)
        stored = engine.load(tmp_path / "file")
        assert [*map(alias.says, asked)] == stored.predict(asked).tolist() == wanted
    alias.learn(X=rows[50:51].tolist(), y=codes[50:51].tolist(), ids=[50])  # no correction
    (near,) = server.predict({"id": alias.name}, rows[50:51].tolist(), include=["neighbors"])[
        "neighbors"
    ]
    assert near[0]["weight"] < 1


def test_the_etag_of_a_put_outlasts_feedback_but_not_another_put(server, live):
    alias = live()
    seen, change = alias.get(), {"relabel": [{"row": 0, "label": "new"}]}
    send = partial(server.http.post, f"{alias.path}/examples?wait=60", json=change)
    alias.learn(X=[FAR], y=["x"])
    assert send(headers={"If-Match": seen["etag"]}).status_code == 412
    assert send(headers={"If-Match": seen["put_etag"]}).status_code == 200
    alias.put(alias.first["id"])
    assert send(headers={"If-Match": seen["put_etag"]}).status_code == 412


def test_the_history_can_be_narrowed_to_the_models_that_still_exist(live):
    alias = live(settings={"keep": 1})
    versions = [alias.learn(X=[FAR], y=[label]) for label in "xyz"]

    def listed(query):
        return [move["model_id"] for move in alias.get(f"/history{query}")["moves"]]

    until(lambda: listed("?kept=true") == [versions[-1], alias.first["id"]])
    assert listed("") == [*versions[::-1], alias.first["id"]]


def test_changes_sent_at_once_and_repeated_are_each_applied_once_through_a_fold(server, live):
    alias = live(settings={"keep": 2})

    def send(number):
        rows = {"X": [[number // 2, 40 + at, 0, 0] for at in range(5)], "y": ["far"] * 5}
        return alias.learn(key=f"{alias.name} {number // 2}", **rows)

    with ThreadPoolExecutor(6) as pool:
        versions = set(pool.map(send, range(60)))
    until(lambda: "fold" in alias.causes())
    assert [row["row"] for row in alias.rows()] == list(range(60 + 150))
    assert_problem(alias.send(key=f"{alias.name} 0", remove_rows=[1]), 409, "idempotency_conflict")
    kept = {model["id"] for model in server.http.get("/models?limit=1000").json()["models"]}
    assert alias.first["id"] in kept
    assert len(kept & versions) <= 2


def test_a_change_that_cannot_be_applied_is_refused_or_reported_and_blocks_nothing(live):
    alias = live()
    assert_problem(alias.send(remove_ids=["nobody"]), 422, "invalid_option", "nobody")
    assert_problem(alias.send(X=[[1]], y=["x"]), 422, "invalid_data")
    assert_problem(alias.send(), 422, "invalid_option", "Nothing would change")
    accepted = alias.send(wait=0, remove_ids=IDS)
    assert accepted.status_code == 202
    alias.learn(X=[FAR], y=["far"])
    failed = alias.server.http.get(accepted.headers["location"]).json()
    assert "two classes" in failed["error"]["detail"]
    assert (alias.causes(), len(alias.rows())) == (["put", "failed", "feedback"], 61)


def test_a_rollback_undoes_applied_changes_and_later_ones_build_on_it(live):
    alias = live()
    alias.learn(X=[FAR], y=["first"])
    assert alias.put(alias.get()["previous"], keep=1).json()["keep"] == 1
    alias.learn(remove_rows=[0])
    assert alias.says(FAR) != "first"
    assert alias.put(alias.name, relearn_after=0.5).json()["keep"] == 1
    assert (alias.causes(), len(alias.rows())) == (["put", "feedback", "put", "feedback"], 59)


def test_new_examples_are_scored_before_they_are_learned(server, live):
    alias = live()
    for start in (0, 20):
        alias.learn(X=[FAR] * 20, y=["far"] * 20, ids=list(range(start, start + 20)))
    alias.learn(X=[FAR], y=["x"], ids=[0])  # a replacement
    alias.learn(X=[FAR], y=["far"])  # a row that it holds
    report = alias.get("/performance")
    assert (report["rows"], report["error"], report["rmse"]) == (40, 0.5, None)
    assert [period["error"] for period in report["periods"]] == [1, 0]
    assert "<svg" in server.http.get(f"{alias.path}/performance/plot").text
    server.predict({"id": alias.name}, [[*FAR[:3], None], X[0].tolist()], min_probability=1)
    metrics = server.http.get("/metrics").text
    for name, value in {
        "error": 0.5,
        "rows_predicted_total": 2.0,
        "rows_filled_total": 1.0,
    }.items():
        assert (
            f'nearmargin_alias_{name}{{alias="{alias.name}",project="default"}} {value}' in metrics
        )


def test_a_number_has_a_live_rmse(live):
    alias = live(labels=X[:, 0], algorithm="euclidean", task="regression")
    alias.learn(X=X[:1].tolist(), y=[X[0, 0] + 3])
    assert alias.get("/performance")["rmse"] == pytest.approx(3)


def test_an_alias_learns_again_once_enough_rows_have_changed(server, live):
    alias = live(*blobs(60, spread=0.3), settings={"relearn_after": 0.25})
    more, labels = blobs(30, spread=0.3, seed=1)
    alias.learn(X=more[:10].tolist(), y=labels[:10].tolist())
    assert alias.causes() == ["put", "feedback"]
    alias.learn(X=more[10:].tolist(), y=labels[10:].tolist())
    until(lambda: alias.causes()[-1] == "relearn")
    assert len(alias.rows()) == 90
    assert server.get(alias.name, "/metric")["M"] != server.get(alias.first, "/metric")["M"]


def test_drift_names_the_column(server, model):
    fresh, _ = blobs(seed=5)
    assert not server.post_rows(f"/models/{model['id']}/drift", fresh).json()["drifted"]
    report = server.post_rows(f"/models/{model['id']}/drift", fresh + np.array([0, 0, 3, 0])).json()
    assert (report["drifted"], report["columns"][0]["name"]) == (True, "c")
    assert report["novelty"]["novel"]["now"] > report["novelty"]["novel"]["then"]


def test_feedback_with_a_stale_etag_is_refused(server):
    first, second = (server.train(*blobs(), "euclidean") for _ in range(2))
    old, new = (
        server.http.put("/aliases/seen", json={"model_id": m["id"]}).json()["etag"]
        for m in (first, second)
    )
    send = partial(server.http.post, "/aliases/seen/examples?wait=30", json={"remove_rows": [0]})
    assert [send(headers={"If-Match": etag}).status_code for etag in (old, new)] == [412, 200]
    assert server.get("seen")["data"]["rows"] == second["data"]["rows"] - 1


def test_a_column_of_ids_that_training_lacked_is_warned_of_until_it_is_named(server, live):
    alias = live(feature_names=[*"abcd"])
    url, file = f"{alias.path}/examples?wait=60", "ticket,a,b,c,d,y\nrow-0,30,30,0,0,far\n"
    (warning,) = server.http.post(url, content=file).json()["warnings"]
    assert (warning["code"], warning["columns"]) == ("unknown_columns", ["ticket"])
    assert len(alias.rows()) == 61
    assert server.http.post(f"{url}&id_column=ticket", content=file).json()["warnings"] == []
    assert len(rows := alias.rows()) == 61
    assert [row["label"] for row in rows if row["id"] == "row-0"] == ["far"]


def test_a_column_of_ids_is_no_feature_of_a_model_whose_columns_have_no_names(server, live):
    alias, file = live(), "ticket,a,b,c,d,y\n7,30,30,0,0,far\n"
    server.http.post(f"{alias.path}/examples?wait=60&id_column=ticket", content=file)
    (nearest,) = server.predict({"id": alias.name}, [FAR], include=["neighbors"], k=1)["neighbors"]
    assert [(row["id"], row["distance"]) for row in nearest] == [(7, 0)]


def test_ids_come_beside_the_rows_or_in_a_column_but_never_both(server, live):
    for path in ("/models", f"{live().path}/examples"):
        refused = server.post_rows(path, [[7, *FAR]], ["far"], ids=[7], id_column=0)
        assert_problem(refused, 422, "invalid_option", "`ids` or `id_column`, not both")
