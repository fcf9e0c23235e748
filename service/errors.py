"""The service's own refusals, beside the engine's."""

from engine.errors import NearmarginError


class NotFound(NearmarginError):
    code = "not_found"


class NotReady(NearmarginError):
    code = "not_ready"


class QueueFull(NearmarginError):
    code = "queue_full"


class Unavailable(NearmarginError):
    code = "unavailable"


class TimeLimit(NearmarginError):
    code = "time_limit"


class MemoryLimit(NearmarginError):
    code = "memory_limit"


class WorkerLost(NearmarginError):
    code = "worker_lost"


class TrainingFailed(NearmarginError):
    code = "training_failed"
