"""The service's own refusals, beside the engine's."""

from typing import Self

from engine.errors import NearmarginError
from engine.notices import Remedy


class Unauthorized(NearmarginError):
    code = "unauthorized"


class Forbidden(NearmarginError):
    code = "forbidden"


class NotFound(NearmarginError):
    code = "not_found"


class RequestTimeout(NearmarginError):
    code = "request_timeout"


class NotReady(NearmarginError):
    code = "not_ready"

    @classmethod
    def for_job(cls, kind: str, path: str, status: str) -> Self:
        return cls(
            f"The {kind} is {status}, and only a ready one answers.",
            remedies=[Remedy("To wait for its job", step="wait", value=path)],
        )


class InUse(NearmarginError):
    code = "in_use"


class IdempotencyConflict(NearmarginError):
    code = "idempotency_conflict"


class PreconditionFailed(NearmarginError):
    code = "precondition_failed"


class QueueFull(NearmarginError):
    code = "queue_full"


class Overloaded(NearmarginError):
    code = "overloaded"

    def __init__(self, finding: str, *, retry_after: int) -> None:
        super().__init__(finding)
        self.retry_after = retry_after


class Abandoned(Exception):
    """The caller has hung up, so nobody is left to answer."""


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
