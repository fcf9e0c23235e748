"""A caller that remembers every promise made to it. It owns its models, so it knows their state."""

import hashlib
import random
import threading
import time
from collections import Counter
from dataclasses import dataclass
from typing import Any

import httpx

_CENTRES = [[0.0, 0.0], [10.0, 0.0], [0.0, 10.0]]
_PROBE = {"X": [*_CENTRES, [5.0, 5.0]], "include": ["neighbors", "margins"]}
_CSV = {"Accept": "text/csv"}
_MOST_ACTIVE, _MOST_KEPT = 2, 3


class Broken(Exception):
    """A promise was not kept."""


def expect(condition: object, complaint: str) -> None:
    if not condition:
        raise Broken(complaint)


@dataclass
class Job:
    rows: int
    view: dict[str, Any] | None = None  # as first seen, once it has ended
    answer: dict[str, Any] | None = None
    digest: str | None = None

    @property
    def is_ready(self) -> bool:
        return self.view is not None and self.view["status"] == "ready"


class Client:
    def __init__(self, name: str, urls: list[str], seed: int, http: httpx.Client) -> None:
        self.name, self._urls, self._http = name, urls, http
        self._random = random.Random(f"{name} {seed}")
        self.jobs: dict[str, Job] = {}
        self.batches: dict[str, str] = {}  # the result that each must give
        self.deleted: list[str] = []
        self.target: str | None = None  # of its alias
        self._live_rows = 0  # that its second alias, which takes feedback, must have
        self._served: dict[str, tuple[int, int]] = {}  # by id, that alias's answer and the truth
        self._scored = self._mistakes = 0  # that its performance must show
        self.counts: Counter[str] = Counter()
        self._answers: dict[str, Any] = {}  # of each model that the alias has named

    def work(self, stopping: threading.Event) -> None:
        while not stopping.wait(0.15):
            active = [job_id for job_id, job in self.jobs.items() if job.view is None]
            ready = [job_id for job_id, job in self.jobs.items() if job.is_ready]
            loose = [job_id for job_id in self.jobs if job_id != self.target]
            has_room = len(active) < _MOST_ACTIVE
            action, subjects = self._random.choice(
                [
                    (self._train, [self.name] * has_room),
                    (self._add_rows, ready * has_room),
                    (self.check, active),
                    (self.check, ready),
                    (self._move_alias, ready),
                    (self._ask_alias, [self.name] * bool(self.target)),
                    (self._delete, loose * (len(loose) > _MOST_KEPT)),
                    (self._send_feedback, ready),
                    (self._predict_with_ids, [self.name] * bool(self._live_rows)),
                    (self._send_outcomes, [self.name] * bool(self._served)),
                    (self._send_batch, ready * (not self.batches)),
                    (self._collect_batch, [*self.batches]),
                    (self._check_deleted, self.deleted),
                ]
            )
            if subjects:
                action(self._random.choice(subjects))

    def check(self, job_id: str) -> None:
        job, view = self.jobs[job_id], self._send("GET", f"/models/{job_id}", 200).json()
        if job.view is None:
            if view["status"] in ("queued", "running"):
                return
            job.view, ending = view, view["error"]["code"] if view["error"] else view["status"]
            expect(ending in ("ready", "worker_lost"), f"{job_id} ended in {view['error']}")
            self.counts[ending] += 1
        expect(view == job.view, f"{job_id} has changed")
        if job.is_ready:
            answer = self._send("POST", f"/models/{job_id}/predict", 200, json=_PROBE).json()
            content = self._send("GET", f"/models/{job_id}/artifact", 200).content
            digest = hashlib.sha256(content).hexdigest()
            job.answer, job.digest = job.answer or answer, job.digest or digest
            expect(view["data"]["rows"] == job.rows, f"{job_id} has other rows than it was sent")
            expect(answer["predictions"][:3] == [0, 1, 2], f"{job_id} predicts wrongly")
            expect((answer, digest) == (job.answer, job.digest), f"{job_id} answers differently")
            self.counts["predictions"] += 1

    def audit(self) -> None:
        """Once all is quiet, every replica must agree with this client's memory."""
        for url in self._urls.copy():
            self._urls = [url]
            for job_id in self.jobs:
                self.check(job_id)
                expect(self.jobs[job_id].view, f"{job_id} is stuck")
            for batch_id in [*self.batches]:
                self._collect_batch(batch_id)
            expect(not self.batches, f"a batch is stuck: {[*self.batches]}")
            for job_id in self.deleted:
                self._send("POST", f"/models/{job_id}/predict", 404, json=_PROBE)
            if self.target:
                expect(self._ask_alias(self.name) == self.target, "an alias names an old model")
            if self._live_rows:
                self._learn(1, wait=60)  # changes are applied in order, so it waits for them all
                rows = self._send("GET", f"/models/{self.name}-live", 200).json()["data"]["rows"]
                expect(rows == self._live_rows, f"feedback gave {rows} rows, not {self._live_rows}")
                self._check_scores()

    def _train(self, name: str) -> None:
        steps = self._random.choice([5, 5, 100, 400])  # some last long enough to be killed
        options = {"name": name, "algorithm": "simba", "params": {"max_iter": steps}}
        self._submit("/models", self._rows(30) | options, 30)

    def _add_rows(self, parent: str) -> None:
        body = self._rows(3) | {"relearn": self._random.random() < 0.3}
        self._submit(f"/models/{parent}/examples", body, self.jobs[parent].rows + 3)
        self.counts["revisions"] += 1

    def _send_feedback(self, first: str) -> None:
        """Once the alias has moved, its first model may be deleted from under it."""
        if not self._live_rows:
            settings = {"model_id": first, "log_days": 1}
            self._send("PUT", f"/aliases/{self.name}-live", 200, json=settings)
            self._live_rows = self.jobs[first].rows
            self._learn(1, wait=60)
        self._learn(self._random.choice([1, 3, 60]), wait=0)  # enough for some folds
        answer = self._send("POST", f"/models/{self.name}-live/predict", 200, json=_PROBE).json()
        expect(answer["predictions"][:3] == [0, 1, 2], "a live alias predicts wrongly")

    def _learn(self, count: int, wait: int) -> None:
        """The rows have no ids, so a change that was applied twice would show in their number."""
        self.counts["changes"] += 1
        path, body = f"/aliases/{self.name}-live/examples?wait={wait}", self._rows(count)
        key = {"Idempotency-Key": f"{self.name} change {self.counts['changes']}"}
        answer = self._send("POST", path, 200, 202, json=body, headers=key)
        if wait and answer.status_code == 202:
            self._send("POST", path, 200, json=body, headers=key)
        self._live_rows += count
        self.counts["rows of feedback"] += count

    def _predict_with_ids(self, name: str) -> None:
        """A third of the truths are at odds with their rows, which lie far from all the others."""
        self.counts["logged"] += 3
        ids = [f"{name} row {self.counts['logged'] - at}" for at in range(3)]
        X = [[self._random.gauss(at, 0.5) for at in (-6, -6)] for _ in ids]
        body = {"X": X, "ids": ids}
        said = self._send("POST", f"/models/{name}-live/predict", 200, json=body).json()
        self._served |= zip(ids, zip(said["predictions"], [0, 0, 1], strict=True), strict=True)

    def _send_outcomes(self, name: str) -> None:
        """A kill may have lost a logged row, but then its outcome must be listed as unknown. The
        second change repeats the first, which must add nothing."""
        served, self._served, known = self._served, {}, set[str]()
        body = {"ids": [*served], "y": [truth for _, truth in served.values()], "errors": "skip"}
        for _ in range(2):
            self.counts["changes"] += 1
            key = {"Idempotency-Key": f"{name} change {self.counts['changes']}"}
            change = {"status": "queued"}
            while change["status"] != "applied":
                path = f"/aliases/{name}-live/examples?wait=10"
                change = self._send("POST", path, 200, 202, json=body, headers=key).json()
            known |= served.keys() - change["unknown_ids"]
        self._live_rows += len(known)
        self._scored += len(known)
        self._mistakes += sum(served[each][0] != served[each][1] for each in known)
        self.counts["outcomes"] += len(known)
        self.counts["outcomes of lost rows"] += len(served) - len(known)

    def _check_scores(self) -> None:
        """Its other feedback is all predicted rightly."""
        path = f"/aliases/{self.name}-live/performance"
        report = self._send("GET", path, 200).json()
        sent = self._scored + self.counts["rows of feedback"]
        expect(report["rows"] == sent, f"{report['rows']} rows were scored, not {sent}")
        mistakes = round(report["rows"] * report["error"])
        expect(mistakes == self._mistakes, f"{mistakes} answers were wrong, not {self._mistakes}")

    def _send_batch(self, model_id: str) -> None:
        """Its model may be deleted from under it."""
        self.counts["batches"] += 1
        key = {"Idempotency-Key": f"{self.name} batch {self.counts['batches']}"}
        body = {"X": self._rows(50)["X"], "ids": [*range(50)], "include": ["probabilities"]}
        path = f"/models/{model_id}"
        expected = self._send("POST", f"{path}/predict", 200, json=body, headers=_CSV).text
        answer = self._send("POST", f"{path}/batches", 201, 202, 422, json=body, headers=key).json()
        self.batches[answer.get("id") or answer["batch_id"]] = expected

    def _collect_batch(self, batch_id: str) -> None:
        path = f"/batches/{batch_id}"
        if (view := self._send("GET", path, 200).json())["status"] in ("queued", "running"):
            return
        if view["error"]:
            expect(view["error"]["code"] == "worker_lost", f"{batch_id} ended in {view['error']}")
            self.counts["worker_lost"] += 1
        else:
            result = self._send("GET", f"{path}/result", 200).text
            expect(result == self.batches[batch_id], f"{batch_id} differs from `/predict`")
            self.counts["batches checked"] += 1
        self._send("DELETE", path, 204, 404)
        del self.batches[batch_id]

    def _submit(self, path: str, body: dict[str, Any], rows: int) -> None:
        self.counts["accepted"] += 1
        key = {"Idempotency-Key": f"{self.name} {self.counts['accepted']}"}
        answer = self._send("POST", path, 201, 202, 422, json=body, headers=key).json()
        # A repeated request answers 422 if its first job has failed meanwhile.
        expect(answer.get("code") in (None, "worker_lost"), f"{path} refused: {answer}")
        self.jobs[answer.get("id") or answer["model_id"]] = Job(rows)

    def _move_alias(self, job_id: str) -> None:
        self._send("PUT", f"/aliases/{self.name}", 200, json={"model_id": job_id})
        self.target, self._answers[job_id] = job_id, self.jobs[job_id].answer
        self.counts["alias moves"] += 1

    def _ask_alias(self, alias: str) -> str:
        named = self._send("GET", f"/aliases/{alias}", 200).json()["model_id"]
        expect(named == self.target, f"the last move of the alias {alias} was lost")
        answer = self._send("POST", f"/models/{alias}/predict", 200, json=_PROBE).json()
        # A replica may lag behind a move.
        expect(answer == self._answers.get(answer["model_id"]), f"{alias} answers differently")
        return answer["model_id"]

    def _delete(self, job_id: str) -> None:
        self._send("GET", f"/models/{job_id}", 200)  # since a repeated delete is a 404
        self._send("DELETE", f"/models/{job_id}", 204, 404)
        del self.jobs[job_id]
        self.deleted.append(job_id)
        self.counts["deleted"] += 1

    def _check_deleted(self, job_id: str) -> None:
        self._send("GET", f"/models/{job_id}", 404)

    def _rows(self, count: int) -> dict[str, Any]:
        y = [row % 3 for row in range(count)]
        return {"X": [[self._random.gauss(at, 0.5) for at in _CENTRES[c]] for c in y], "y": y}

    def _send(self, method: str, path: str, *statuses: int, **request: Any) -> httpx.Response:
        """Repeat, as a load balancer would, until some replica gives a definite answer."""
        deadline = time.monotonic() + 300
        while time.monotonic() < deadline:
            try:
                url = self._random.choice(self._urls) + path
                response = self._http.request(method, url, **request)
                if (status := response.status_code) != 503:
                    expect(status in statuses, f"{method} {path}: {status} {response.text[:300]}")
                    return response
            except httpx.TransportError:
                pass
            self.counts["retries"] += 1
            time.sleep(0.1)
        raise Broken(f"{method} {path} was never answered")
