"""Durable background jobs. This is the only code that imports DBOS."""

from service.jobs.memory import create_ledger
from service.jobs.queue import JobQueue, migrate_queue
from service.jobs.supervisor import worker_processes

__all__ = ["JobQueue", "create_ledger", "migrate_queue", "worker_processes"]
