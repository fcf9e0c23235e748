"""Jobs against real processes: cancelled, killed and restarted."""

import signal
from concurrent.futures import ThreadPoolExecutor

import pytest

from benchmarks.server import is_alive
from tests.samples import blobs
from tests.server import ENDLESS, Server, assert_problem, until

X, y = blobs()
SLOW = {"algorithm": "simba", "params": {"max_iter": 400}, "holdout": 0}


def test_a_job_reports_progress_and_a_cancel_stops_it(server):
    running = server.learning(server.submit(X, y, **ENDLESS))
    before = server.get(running)["progress"]["fraction"]
    until(lambda: server.get(running)["progress"]["fraction"] > before)
    assert_problem(server.post_rows(f"/models/{running}/predict", X), 409, "not_ready", "running")

    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(server.post_rows, "/models", X, y, wait=60, name="waiting")
        (queued,) = until(lambda: server.http.get("/models?name=waiting").json()["models"])
        assert server.http.post(f"/models/{queued['id']}/cancel").json()["status"] == "cancelled"
        assert_problem(waiting.result(), 409, "not_ready", "cancelled")

    assert server.http.post(f"/models/{running}/cancel").json()["status"] == "cancelled"
    until(lambda: not server.fits())
    server.train(X, y)
    assert server.get(queued)["started_at"] is None
    assert not [
        path for path in server.files() if running in path.name or queued["id"] in path.name
    ]


def test_a_wait_that_runs_out_is_a_202_and_a_delete_stops_the_job(server):
    response = server.post_rows("/models", X, y, wait=0.1, **ENDLESS)
    assert response.status_code == 202
    model_id = server.learning(response.json()["id"])
    assert server.http.delete(f"/models/{model_id}").status_code == 204
    until(lambda: not server.fits())
    assert not [path for path in server.files() if model_id in path.name]


def test_a_job_whose_process_keeps_dying_fails_after_three_runs(server):
    model_id, killed = server.learning(server.submit(X, y, **ENDLESS)), set()
    for _ in range(3):
        (fit,) = until(lambda: set(server.fits()) - killed)
        fit.kill()
        killed.add(fit)
    assert server.get(model_id, wait=60)["error"]["code"] == "worker_lost"


@pytest.mark.slow
def test_after_kill_9_every_job_finishes_and_every_model_answers_as_before(tmp_path):
    with Server(tmp_path, variables={}, sweep_seconds=5) as server:
        ready = server.train(X, y, classifier="rbwnn")
        queries, evidence = (X[:-1] + X[1:]) / 2, ["probabilities", "neighbors", "margins"]
        before = server.predict(ready, queries, include=evidence)
        jobs = [server.learning(server.submit(X, y, **SLOW))]
        jobs += [server.submit(X, y, algorithm="simba") for _ in range(5)]
        assert server.get(jobs[0])["status"] == "running"
        server.stop(signal.SIGKILL, whole_group=True)

        server.start()
        assert [server.get(job, wait=100)["status"] for job in jobs] == ["ready"] * 6
        assert server.get(ready) == ready
        assert server.predict(ready, queries, include=evidence) == before
        until(
            lambda: (
                sorted(path.name.split(".")[0] for path in server.files()) == [ready["id"], *jobs]
            )
        )

        # With only the first process killed, the others notice, and hand their job back.
        job = server.learning(server.submit(X, y, **ENDLESS))
        family = server.family()
        server.stop(signal.SIGKILL)
        until(lambda: not any(map(is_alive, family)))
        server.settings["workers"] = 0
        assert server.start().get(job)["status"] == "queued"
