"""The queue. It only hands jobs to workers: their records say how they stand."""

from collections.abc import Callable, Sequence

from dbos import DBOS, DBOSClient, DBOSPortableJSONSerializer, EnqueueOptions
from sqlalchemy import Engine
from sqlalchemy.orm import Session

from service.errors import QueueFull
from service.registry import Record, Registry

APPLICATION = "nearmargin"
# DBOS gives a job only to a worker of the version that queued it. One fixed version means that an
# upgrade strands nothing.
VERSION = "1"
QUEUE = "jobs"
WORKFLOW = "run_job"


def migrate_queue(database_url: str) -> None:
    DBOS.migrate(database_url)


class JobQueue:
    def __init__(self, database: Engine, registry: Registry, capacity: int) -> None:
        self._registry, self._capacity = registry, capacity
        self._client = DBOSClient(
            system_database_engine=database,
            system_database_url=database.url.render_as_string(hide_password=False),
            application_name=APPLICATION,
            serializer=DBOSPortableJSONSerializer(),  # the default is pickle
            retry_connection_errors=False,  # an outage is a 503, not a request that hangs
        )

    def submit(
        self,
        record: Record,
        parts: Sequence[Record] = (),
        also: Callable[[Session], None] | None = None,
    ) -> None:
        """The record and its queue entries share a transaction: a crash leaves all or none."""
        with self._registry.adding(record, parts) as (session, queued):
            if queued > self._capacity:
                raise QueueFull(
                    f"{self._capacity:,} jobs are already queued. Try again when some have ended."
                )
            if also is not None:
                also(session)
            for task in parts or [record]:
                self._client.enqueue_in_transaction(session, _entry(task.id, task.turn), task.id)

    def holders(self) -> dict[str, str]:
        """The worker that has taken each job."""
        taken = self._client.list_workflows(status="PENDING", load_input=False, load_output=False)
        return {entry.workflow_id: str(entry.executor_id) for entry in taken}

    def drop(self, job_ids: list[str]) -> None:
        if job_ids:
            self._client.delete_workflows(job_ids)

    def reconcile(self) -> None:
        """Drop the entries that have ended, and queue again each active job that has none."""
        active = self._registry.active()  # first, so that a newer job is not taken for a lost one
        entries = self._client.list_workflows(load_input=False, load_output=False)
        live = {entry.workflow_id for entry in entries if entry.status in ("ENQUEUED", "PENDING")}
        self.drop([entry.workflow_id for entry in entries if entry.workflow_id not in live])
        for job_id, turn in active.items():
            if job_id not in live:
                self._client.enqueue(_entry(job_id, turn), job_id)


def _entry(job_id: str, turn: int) -> EnqueueOptions:
    return {
        "queue_name": QUEUE,
        "workflow_name": WORKFLOW,
        "workflow_id": job_id,
        "app_version": VERSION,
        "priority": max(turn, 1),  # the least goes first
    }
