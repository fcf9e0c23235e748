"""The database: the record of each job and of what it made, the aliases, and the live workers."""

from service.registry.aliases import Aliases
from service.registry.batches import Batches
from service.registry.database import OUTAGES, connect, migrate
from service.registry.feedback import Feedback
from service.registry.history import History
from service.registry.log import Log
from service.registry.records import ACTIVE, Alias, Change, Kind, Record, Status, new_id
from service.registry.registry import Registry
from service.registry.workers import Workers

__all__ = [
    "ACTIVE",
    "OUTAGES",
    "Alias",
    "Aliases",
    "Batches",
    "Change",
    "Feedback",
    "History",
    "Kind",
    "Log",
    "Record",
    "Registry",
    "Status",
    "Workers",
    "connect",
    "migrate",
    "new_id",
]
