"""Durable background jobs. This is the only code that imports DBOS."""

from service.jobs.queue import JobQueue, migrate_queue
from service.jobs.supervisor import worker_processes

__all__ = ["JobQueue", "migrate_queue", "worker_processes"]
