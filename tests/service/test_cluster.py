"""Two API processes and two workers that share only PostgreSQL and S3."""

import json
import signal
import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from types import SimpleNamespace

import httpx
import pytest

from benchmarks.backends import sqlite_deployment
from benchmarks.inspection import query
from benchmarks.server import Worker
from tests.samples import blobs
from tests.server import ENDLESS, Server, assert_problem, until

pytestmark = pytest.mark.slow

X, y = blobs()


@contextmanager
def started_together(*nodes):
    with ExitStack() as stack:
        for node in nodes:
            stack.callback(node.launch().kill)
        yield [node.wait_until_ready() for node in nodes]


@pytest.fixture(scope="module")
def cluster(production, tmp_path_factory):
    shared, folder = production.new_deployment(), tmp_path_factory.mktemp
    apis = [Server(folder("api"), (), shared, workers=0, patience_seconds=2) for _ in range(2)]
    workers = [Worker(folder("worker"), shared, sweep_seconds=5) for _ in range(2)]
    with started_together(*apis, *workers):
        yield SimpleNamespace(shared=shared, apis=apis, workers=workers)
    assert not any("Exception in ASGI application" in api.log for api in apis)


@pytest.fixture
def endless(cluster):
    api = cluster.apis[0]
    yield (job := api.learning(api.submit(X, y, **ENDLESS)))
    api.http.delete(f"/models/{job}")
    until(lambda: not any(worker.fits() for worker in cluster.workers))


def busy(workers):
    return until(lambda: [worker for worker in workers if worker.fits()])[0]


def crashes(cluster, job):
    return dict(query(cluster.shared, "SELECT id, crashes FROM records"))[job]


def test_processes_that_start_together_migrate_postgresql_once(cluster):
    assert len(query(cluster.shared, "SELECT * FROM deployment")) == 1
    assert not any("Starting another" in worker.log for worker in cluster.workers)
    first, second = cluster.apis
    assert second.predict(first.train(X, y), X[:3])["predictions"] == [0, 1, 2]


def test_processes_that_start_together_migrate_sqlite_once(tmp_path):
    shared = sqlite_deployment(tmp_path)
    with started_together(*(Server(tmp_path / name, (), shared, workers=0) for name in "abc")):
        assert len(query(shared, "SELECT * FROM deployment")) == 1


def test_a_delete_and_an_alias_move_show_on_another_replica(cluster):
    first, second = cluster.apis
    old, new, alias = first.train(X, y), first.train(X, y + 10), {"id": "live"}
    first.http.put("/aliases/live", json={"model_id": old["id"]})
    assert second.predict(alias, X[:1])["predictions"] == [0]
    first.http.put("/aliases/live", json={"model_id": new["id"]})
    until(lambda: second.predict(alias, X[:1])["predictions"] == [10])
    assert second.predict(old, X[:1])["predictions"] == [0]
    assert first.http.delete(f"/models/{old['id']}").status_code == 204
    until(lambda: second.post_rows(f"/models/{old['id']}/predict", X[:1]).status_code == 404)


@pytest.mark.parametrize("key", ["first", "second", "third"])
def test_one_idempotency_key_sent_to_two_replicas_at_once_makes_one_model(cluster, key):
    body = {"X": X.tolist(), "y": y.tolist(), "algorithm": "euclidean", "name": key}

    def send(api):
        return api.http.post("/models?wait=100", json=body, headers={"Idempotency-Key": key})

    with ThreadPoolExecutor(8) as pool:
        answers = list(pool.map(send, cluster.apis * 4))
    (model,) = cluster.apis[0].http.get("/models", params={"name": key}).json()["models"]
    assert {(answer.status_code, answer.json()["id"]) for answer in answers} == {(201, model["id"])}
    until(lambda: all(path.suffix == ".joblib" for path in cluster.apis[0].stored()))


def test_a_dead_workers_job_moves_to_a_live_one(cluster, endless):
    (dead := busy(cluster.workers)).stop(signal.SIGKILL, whole_group=True)
    try:
        busy([worker for worker in cluster.workers if worker is not dead])
        assert crashes(cluster, endless) == 1
    finally:
        dead.start()


def test_a_job_that_kills_its_worker_fails_after_three_runs(cluster, endless):
    def only_fit():  # a worker that is starting has a child too, for an instant
        fits = [fit for node in cluster.workers for fit in node.fits()]
        return len(fits) == 1 and fits[0]

    for run in range(3):
        until(lambda run=run: crashes(cluster, endless) == run)
        cluster.apis[0].learning(endless)
        until(only_fit).parent().parent().kill()  # the fork server lies between
    assert cluster.apis[0].get(endless, wait=100)["error"]["code"] == "worker_lost"
    cluster.apis[0].train(X, y)


def test_sigterm_hands_a_workers_job_on_and_counts_no_crash(cluster, endless):
    (stopped := busy(cluster.workers)).stop()
    try:
        assert stopped.process.returncode == 0
        busy([worker for worker in cluster.workers if worker is not stopped])
        assert crashes(cluster, endless) == 0
    finally:
        stopped.start()


def test_sigterm_lets_a_request_finish_and_its_job_is_kept(cluster):
    stopping, other = cluster.apis
    content = json.dumps({"X": X.tolist(), "y": y.tolist(), "algorithm": "simba"}).encode()

    def refuses_connections():
        with suppress(ConnectionError), socket.create_connection(("127.0.0.1", stopping.port)):
            return False
        return True

    def body():
        yield content[:100]
        stopping.http.get("/healthz")  # by its answer, the earlier request has been taken up too
        stopping.process.terminate()
        until(refuses_connections)
        yield content[100:]

    answer = httpx.post(f"{stopping.url}/models", content=body(), timeout=60, trust_env=False)
    assert stopping.process.wait(60) == 0
    stopping.stop()
    stopping.start()
    assert answer.status_code == 202
    assert other.get(answer.json()["id"], wait=100)["status"] == "ready"


@pytest.mark.parametrize("how", ["stopped", "frozen"])
@pytest.mark.parametrize("part", ["database", "store"])
def test_in_an_outage_cached_models_predict_and_the_rest_recovers(cluster, production, part, how):
    api = cluster.apis[0]
    cached, cold = api.train(X, y), api.train(X, y)
    api.http.put("/aliases/steady", json={"model_id": cached["id"]})
    before, logs = api.predict({"id": "steady"}, X), [len(node.log) for node in cluster.workers]
    with getattr(getattr(production, part), how)(), ThreadPoolExecutor() as pool:
        refused = [
            pool.submit(api.post_rows, f"/models/{cold['id']}/predict", X),
            pool.submit(api.post_rows, "/models", X, y),
            pool.submit(api.http.get, "/readyz"),
        ]
        for request in refused:
            assert_problem(answer := request.result(60), 503, "unavailable")
            assert answer.headers["retry-after"]
        assert api.predict(cached, X) == api.predict({"id": "steady"}, X) == before
        assert api.http.get("/healthz").is_success
    until(api.is_ready)
    assert api.predict(cold, X)["predictions"] == before["predictions"]
    api.train(X, y)
    for worker, earlier in zip(cluster.workers, logs, strict=True):
        assert "Starting another" not in worker.log[earlier:]


def test_orphans_are_swept_and_nothing_else(cluster):
    api = cluster.apis[0]
    kept = api.artifact(model := api.train(X, y))
    unknown = "m_" + "0" * 24
    names = f"{unknown}.rows", f"{model['id']}.rows", f"{model['id']}.late.joblib"
    for orphan in (orphans := {kept.with_name(name) for name in names}):
        orphan.write_bytes(b"left behind")
    until(lambda: not orphans & api.stored())
    assert api.http.get(f"/models/{model['id']}/artifact").content == kept.read_bytes()
