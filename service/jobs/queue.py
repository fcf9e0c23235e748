"""Accepting jobs."""

from dbos import DBOS, DBOSClient, DBOSPortableJSONSerializer
from sqlalchemy import Engine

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

    def submit(self, record: Record) -> None:
        """The record and its queue entry share a transaction: a crash leaves both or neither."""
        with self._registry.adding(record) as (session, queued):
            if queued > self._capacity:
                raise QueueFull(
                    f"{self._capacity:,} jobs are already queued. Try again when some have ended."
                )
            self._client.enqueue_in_transaction(
                session,
                {
                    "queue_name": QUEUE,
                    "workflow_name": WORKFLOW,
                    "workflow_id": record.id,
                    "app_version": VERSION,
                },
                record.id,
            )
