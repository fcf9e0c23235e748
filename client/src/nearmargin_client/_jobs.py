"""What models, comparisons and batches share: each is made by a job."""

import math
import os
import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any, ClassVar, Self
from uuid import uuid4

from nearmargin_client._errors import Unavailable, WaitTimeout, job_failure
from nearmargin_client._flows import Compute, Flow, Pause, operation
from nearmargin_client._rows import Body
from nearmargin_client._session import Session, read, segment
from nearmargin_client._terminal import log_warnings, reporting
from nearmargin_client._values import Document

PARQUET = "application/vnd.apache.parquet"
_LONGEST_OUTAGE = 120.0  # seconds that a wait outlasts; a job survives its service's restart
_POLL_ALLOWANCE = 30.0  # seconds for an answer, beyond those that the service was asked to hold it
_CANCELLED: Document = {"code": "not_ready", "detail": "The job was cancelled.", "status": 409}


def table_type(path: str | os.PathLike[str]) -> str:
    return "text/csv" if Path(path).suffix.lower() == ".csv" else PARQUET


class Job:
    """A handle. It holds only `id`, which may be an alias, so nothing in it goes stale."""

    _collection: ClassVar[str]

    def __init__(self, session: Session, id: str) -> None:
        self.id = id
        self._session, self._path = session, f"{self._collection}/{segment(id)}"

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.id!r})"

    @operation
    def info(self, /, **options: Any) -> Flow[Document]:
        """The service's record: its status, its options and what it found. A model takes `view`."""
        return self._session.get(self._path, **options)

    @operation
    def wait(self, *, timeout: float | None = None) -> Flow[Document]:
        """The record, once it is ready. Raises `JobFailed`, or `WaitTimeout` after `timeout` s."""
        return self._wait(timeout)

    @operation
    def cancel(self) -> Flow[Document]:
        """Stop the job. One that has ended stays as it is."""
        return read((yield from self._session.send("POST", f"{self._path}/cancel")))

    @operation
    def delete(self) -> Flow[None]:
        """Stop the job, and remove all that the service holds of it."""
        yield from self._session.send("DELETE", self._path, if_repeated=404)

    @classmethod
    def _start(
        cls,
        session: Session,
        path: str,
        encode: Callable[[], Body],
        wait: bool,
        timeout: float | None,
        idempotency_key: str | None,
    ) -> Flow[Self]:
        body = yield Compute(encode)  # once, since a repeat must have the same bytes
        once = {"Idempotency-Key": str(uuid4()) if idempotency_key is None else idempotency_key}
        job = cls(session, read((yield from session.send("POST", path, body, headers=once)))["id"])
        if wait:
            yield from job._wait(timeout)
        return job

    def _save(
        self, route: str, target: Path, accept: str | None = None, query: Document | None = None
    ) -> Flow[Path]:
        part = target.parent / f".{uuid4().hex}.part"
        try:
            part.touch(0o600)  # it holds users' rows
            yield from self._session.send(
                "GET", f"{self._path}/{route}", query=query, headers={"Accept": accept}, sink=part
            )
            return part.replace(target)
        finally:
            part.unlink(missing_ok=True)

    def _wait(self, timeout: float | None) -> Flow[Document]:
        deadline = time.monotonic() + (math.inf if timeout is None else timeout)
        with reporting(self._session.progress, self.id) as report:
            while True:
                record = yield from self._poll(deadline)
                report(record["progress"]["fraction"], record["progress"]["stage"])
                if record["status"] in ("ready", "failed", "cancelled"):
                    break
                if time.monotonic() >= deadline:
                    detail = f"{self.id} is still {record['status']} after {timeout} s. It goes on."
                    raise WaitTimeout("wait_timeout", detail, job_id=self.id)
                yield Pause(0.1)  # a service that is stopping answers at once
        if record["status"] != "ready":
            raise job_failure(record["error"] or _CANCELLED, self.id)
        log_warnings(record)
        return record

    def _poll(self, deadline: float) -> Flow[Document]:
        """The record, when the job ends or it is time to show progress."""
        interval = 0.5 if self._session.progress else 20.0
        give_up = min(deadline, time.monotonic() + _LONGEST_OUTAGE)
        while True:
            hold = round(max(0, min(interval, deadline - time.monotonic())), 3)
            session = replace(self._session, retries=0, timeout=hold + _POLL_ALLOWANCE)
            try:
                return (yield from session.get(self._path, wait=hold))
            except Unavailable as error:
                pause = max(error.retry_after or 0, 0.5)
                if time.monotonic() + pause > give_up or not self._session.retries:
                    error.job_id = self.id
                    raise
            yield Pause(pause)
