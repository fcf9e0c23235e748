"""A client for the nearmargin service. Only the names here are public."""

from nearmargin_client._batch import AsyncBatch, Batch
from nearmargin_client._client import AsyncClient, Client
from nearmargin_client._comparison import AsyncComparison, Comparison
from nearmargin_client._errors import (
    AccessDenied,
    Conflict,
    InvalidRequest,
    JobFailed,
    NearmarginError,
    NotFound,
    Unavailable,
    WaitTimeout,
)
from nearmargin_client._model import AsyncModel, Model

__all__ = [
    "AccessDenied",
    "AsyncBatch",
    "AsyncClient",
    "AsyncComparison",
    "AsyncModel",
    "Batch",
    "Client",
    "Comparison",
    "Conflict",
    "InvalidRequest",
    "JobFailed",
    "Model",
    "NearmarginError",
    "NotFound",
    "Unavailable",
    "WaitTimeout",
]
