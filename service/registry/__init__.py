"""The records of models: what was asked, how far each job has come, and how it ended."""

from service.registry.database import connect, migrate
from service.registry.records import ACTIVE, Record, Status, new_id
from service.registry.registry import Registry

__all__ = ["ACTIVE", "Record", "Registry", "Status", "connect", "migrate", "new_id"]
