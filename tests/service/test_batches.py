"""Batches, in parts of 40 rows."""

import io
import json

import numpy as np
import pandas as pd
import pytest

from benchmarks.inspection import query
from tests.live import Live
from tests.samples import blobs, customers
from tests.server import ENDLESS, Server, assert_problem, until

TABLE, _, LEFT = customers(400, seed=0)
NEW = customers(130, seed=1)[0].assign(id=[f"=c{number}" for number in range(130)])
FILE = NEW.to_csv(index=False).encode()
CSV, PARQUET = {"Accept": "text/csv"}, {"Accept": "application/vnd.apache.parquet"}


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("batches"), batch_part_rows=40) as server:
        yield server
    assert "traceback" not in server.log


def trained(server, table, **options):
    content, params = table.to_csv(index=False), {"wait": 100, "time_column": "none"} | options
    return server.http.post("/models", content=content, params=params).raise_for_status().json()


@pytest.fixture(scope="module")
def churn(server):
    return trained(server, TABLE.assign(left=LEFT))


def send(server, name, content=FILE, wait=60, **options):
    params = options | {"wait": wait}
    return server.http.post(f"/models/{name}/batches", content=content, params=params)


def result(server, batch, headers=None):
    return server.http.get(f"/batches/{batch['id']}/result", headers=headers)


def predicted(server, name, content=FILE, **options):
    return server.http.post(f"/models/{name}/predict", content=content, params=options, headers=CSV)


def files_of(server, batch):
    return [path for path in server.files() if batch["id"] in path.name]


@pytest.fixture
def busy(server):
    """Holds the worker until it is called."""
    job = server.learning(server.submit(*blobs(), **ENDLESS))
    yield (release := lambda: server.http.delete(f"/models/{job}"))
    release()


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"include": "probabilities,sets,novelty,neighbors", "max_neighbors": 2, "fields": "plan"},
        {"include": "reasons", "max_reasons": 2, "threshold": 0.3, "min_probability": 0.6},
    ],
)
def test_a_batch_answers_exactly_as_predict_does(server, churn, options):
    response = send(server, churn["id"], **options)
    batch = response.json()
    assert (response.status_code, response.headers["location"]) == (201, f"/batches/{batch['id']}")
    assert (batch["rows"], batch["model_id"], batch["alias"]) == (130, churn["id"], None)
    assert len(files_of(server, batch)) == 4
    assert result(server, batch).text == predicted(server, churn["id"], **options).text


def test_parquet_keeps_the_types_and_the_ids_as_they_were_sent(server):
    prices = trained(server, TABLE.assign(price=TABLE.age.round().astype(int) * 100))
    ids = [*range(100), *NEW.id[100:]]  # so that the parts disagree about their type
    content = NEW.assign(id=ids).to_csv(index=False)
    batch = send(server, prices["id"], content, include="intervals").json()
    frame = pd.read_parquet(io.BytesIO(result(server, batch, PARQUET).content))
    answer = server.http.post(f"/models/{prices['id']}/predict?include=intervals", content=content)
    assert frame.id.tolist() == [*map(str, ids)]
    assert frame.prediction.tolist() == answer.json()["predictions"]
    assert frame[["low", "high"]].to_numpy().tolist() == answer.json()["intervals"]


def test_a_bad_row_or_option_is_refused_at_once_and_may_be_skipped(server, churn):
    strange = NEW.astype({"age": object})
    strange.loc[[45, 101], "age"], strange.loc[[50, 90, 91], "plan"] = "old", "unheard"
    content, before = strange.to_csv(index=False), server.files()
    assert_problem(send(server, churn["id"], content), 422, "invalid_data", "Row 45")
    assert_problem(send(server, churn["id"], include="intervals"), 422, "invalid_option")
    assert server.files() == before

    batch = send(server, churn["id"], content, errors="skip").json()
    ours, theirs = result(server, batch), predicted(server, churn["id"], content, errors="skip")
    assert ours.text == theirs.text and "Row 101" in ours.text
    assert batch["skipped_rows"] == 2
    assert ours.headers["nearmargin-warnings"] == theirs.headers["nearmargin-warnings"]
    assert batch["warnings"][0]["values"] == {"count": 3, "first_row": 50, "first_line": 52}


def test_a_batch_of_no_rows_or_of_json_is_answered(server, churn):
    assert result(server, send(server, churn["id"], FILE.splitlines()[0]).json()).text.split() == [
        "prediction"
    ]
    records = json.loads(NEW[:3].to_json(orient="records", date_format="iso"))
    body = json.dumps({"records": records, "include": ["probabilities"], "name": "three"})
    batch = send(server, churn["id"], body).json()
    assert server.http.get("/batches?name=three").json()["batches"] == [batch]
    assert len(result(server, batch).text.splitlines()) == 4


def test_an_alias_is_resolved_once_and_its_model_may_go(server):
    first = trained(server, TABLE.assign(left=LEFT), algorithm="euclidean")
    other = trained(server, TABLE.assign(left=~LEFT), algorithm="euclidean")
    alias = Live(server, first)
    records = json.loads(NEW[:20].assign(left=True).to_json(orient="records", date_format="iso"))
    version, expected = alias.learn(records=records), predicted(server, alias.name).text
    blocker = server.learning(server.submit(*blobs(), **ENDLESS))
    batch = send(server, alias.name, wait=0).json()
    assert_problem(result(server, batch), 409, "not_ready", f"/batches/{batch['id']}")
    alias.put(other["id"])
    for model_id in (version, first["id"], blocker):
        server.http.delete(f"/models/{model_id}").raise_for_status()
    assert server.http.get(f"/batches/{batch['id']}?wait=60").json()["model_id"] == version
    assert result(server, batch).text == expected
    until(lambda: not files_of(server, first))


@pytest.mark.parametrize("ending", ["cancel", "delete"])
def test_an_ended_batch_leaves_no_file_and_no_part(server, churn, busy, ending):
    batch = send(server, churn["id"], wait=0).json()
    path = f"/batches/{batch['id']}"
    assert len(files_of(server, batch)) == 4
    if ending == "cancel":
        assert server.http.post(f"{path}/cancel").json()["status"] == "cancelled"
    else:
        server.http.delete(path).raise_for_status()
    assert not files_of(server, batch)
    assert result(server, batch).status_code == (409 if ending == "cancel" else 404)
    default = {"NEARMARGIN_DATABASE_URL": f"sqlite:///{server.data_dir}/nearmargin.db"}
    parts = f"SELECT id FROM records WHERE parent = '{batch['id']}'"
    assert not query(default | server.environment, parts)


def test_a_later_job_does_not_wait_for_a_whole_batch(server, churn, busy):
    batch, job = send(server, churn["id"], wait=0).json(), server.submit(*blobs(), algorithm="rca")
    busy()
    ended = server.http.get(f"/batches/{batch['id']}?wait=60").json()["finished_at"]
    assert server.get(job)["finished_at"] < ended


def test_an_alias_logs_a_batch_and_an_erasure_withdraws_it(server):
    alias = Live(server, trained(server, TABLE.assign(left=LEFT), algorithm="rca"), log_days=1)
    batch = send(server, alias.name).json()
    innocent = send(server, alias.name, NEW[:100].to_csv(index=False)).json()
    answers = pd.read_csv(io.BytesIO(result(server, batch).content)).prediction
    alias.learn(ids=NEW.id.tolist(), y=[True] * 130)
    scores = alias.get("/performance")
    assert (scores["rows"], scores["error"]) == (130, pytest.approx(np.mean(~answers)))

    alias.learn(remove_ids=[NEW.id[120]], erase=True)
    assert "erased" in server.http.get(f"/batches/{batch['id']}").json()["error"]["detail"]
    assert not files_of(server, batch)
    assert result(server, innocent).status_code == 200


@pytest.mark.slow
def test_a_result_expires(tmp_path):
    with Server(tmp_path, batch_days=2 / 86_400) as server:
        X, y = blobs()
        model = server.train(X, y, "euclidean")
        batch = server.post_rows(f"/models/{model['id']}/batches", X, wait=60).json()
        assert batch["expires_at"] > batch["finished_at"] and result(server, batch).is_success
        until(lambda: server.http.get(f"/batches/{batch['id']}").status_code == 404)
        until(lambda: not files_of(server, batch))
