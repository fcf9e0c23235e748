import json

import pytest

from tests.samples import blobs, csv_of
from tests.server import Server, assert_problem, until

pytestmark = pytest.mark.slow

X, y = blobs(30)


def uploads(server):
    return [path for path in server.files() if path.suffix != ".joblib"]


@pytest.fixture(scope="module")
def tight(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tight")
    (folder / "engine.py").write_text("raise SystemExit('a file of the user shadowed ours')")
    limits = {
        "max_file_bytes": 200_000,
        "max_json_bytes": 100_000,
        "max_training_rows": 50,
        "max_features": 6000,
        "max_classes": 5,
        "max_predict_rows": 40,
        "max_answer_values": 1000,
        "max_queued_jobs": 1,
        "max_job_seconds": 10,
        "max_job_bytes": 500 * 2**20,
        "max_cache_bytes": 0,
    }
    with Server(folder, artifact_url=(folder / "a store").as_uri(), **limits) as server:
        yield server


@pytest.mark.parametrize(
    ("request_", "words"),
    [
        ({"content": b"a,y\n" + b"1,2\n" * 60_000}, "bytes in a file"),
        ({"content": iter([b"a,y\n", b"1,2\n" * 60_000])}, "bytes in a file"),
        ({"files": {"file": b"a,y\n" + b"1,2\n" * 60_000}}, "bytes in a file"),
        ({"content": json.dumps({"X": [[1]] * 25_000})}, "bytes in a JSON body"),
        ({"content": csv_of(*blobs(51))}, "training rows"),
        ({"content": csv_of([[0] * 6001] * 2, [0, 1])}, "features"),
        ({"content": csv_of(*blobs(30, classes=6))}, "classes"),
    ],
)
def test_input_past_a_limit_is_refused(tight, request_, words):
    assert_problem(
        tight.http.post("/models", **request_), 413, "too_large", words, "NEARMARGIN_MAX_"
    )
    assert not uploads(tight)


def test_a_prediction_past_a_limit_is_refused(tight):
    first, second = tight.train(X, y), tight.train(X, y + 1)
    path = f"/models/{first['id']}/predict"
    assert_problem(tight.post_rows(path, blobs(41)[0]), 413, "too_large", "rows in one call")
    wordy = tight.post_rows(path, X, classifier="knn", k=20, include=["neighbors"])
    assert_problem(wordy, 413, "too_large", "values in one answer")
    # The cache holds one model, so each of these is loaded anew.
    assert [tight.predict(m, X[:1])["predictions"] for m in (first, second, first)] == [
        [0],
        [1],
        [0],
    ]


def test_a_job_past_its_time_fails_and_a_full_queue_says_when_to_retry(tight):
    endless = tight.submit(X, y, algorithm="simba", params={"max_iter": 10**7})
    until(lambda: tight.get(endless)["status"] == "running")
    queued = tight.submit(X, y, algorithm="simba")
    refused = tight.post_rows("/models", X, y)
    assert_problem(refused, 429, "queue_full")
    assert int(refused.headers["retry-after"]) > 0
    assert tight.get(endless, wait=60)["error"]["code"] == "time_limit"
    assert tight.get(queued, wait=60)["status"] == "ready"
    until(lambda: not uploads(tight))


def test_a_job_past_its_memory_fails(tight):
    rows = csv_of([[row] * 6000 for row in range(4)], [0, 0, 1, 1])
    response = tight.http.post("/models?wait=60&algorithm=simba&holdout=0", content=rows)
    assert_problem(response, 422, "memory_limit")
    assert tight.get(response.json()["model_id"])["status"] == "failed"
