"""The exceptions.

NearmarginError       also raised itself, for a 500 or an answer that is not nearmargin's
├── InvalidRequest    400, 405, 408, 413, 422, or refused before it was sent
├── AccessDenied      401, 403
├── NotFound          404
├── Conflict          409, 412
├── Unavailable       429, 502, 503, 504 or no connection, after the retries
├── JobFailed         the job failed, or was cancelled
└── WaitTimeout       the job is still going
"""

import time
from contextlib import suppress
from email.utils import parsedate_to_datetime
from typing import Any

import httpx

from nearmargin_client._terminal import printable


class NearmarginError(Exception):
    """`code` is stable, and `detail` names the cause and says what to do. The `option`, `row` or
    `column` at fault is None where the service names none. So is the `finding`, which comes with
    `values` and `remedies`."""

    option: str | None = None
    row: int | None = None
    column: str | None = None
    finding: str | None = None
    values: dict[str, Any] | None = None
    remedies: list[dict[str, Any]] | None = None

    def __init__(
        self, code: str, detail: str, *, status: int | None = None, job_id: str | None = None
    ) -> None:
        super().__init__(code, detail)
        self.code, self.detail, self.status, self.job_id = code, detail, status, job_id

    def _take(self, problem: dict[str, Any]) -> None:
        for key in ("option", "row", "column", "finding", "values", "remedies"):
            setattr(self, key, problem.get(key))

    def __str__(self) -> str:
        return printable(f"{self.code}: {self.detail}")


class InvalidRequest(NearmarginError):
    """The rows or the options were refused."""


class AccessDenied(NearmarginError):
    """There is no valid key, or its scope is too narrow."""


class NotFound(NearmarginError):
    """There is no such model, comparison or alias."""


class Conflict(NearmarginError):
    """The model is not ready or is in use, or the alias has moved."""


class Unavailable(NearmarginError):
    """The service is busy, down or out of reach. `retry_after` is the seconds that it asked for."""

    retry_after: float | None = None


class JobFailed(NearmarginError):
    """The job `job_id` failed, or was cancelled."""


class WaitTimeout(NearmarginError):
    """The job `job_id` did not end in time. It goes on."""


_KINDS: dict[int, type[NearmarginError]] = {
    **dict.fromkeys((400, 405, 408, 413, 422), InvalidRequest),
    **dict.fromkeys((401, 403), AccessDenied),
    404: NotFound,
    **dict.fromkeys((409, 412), Conflict),
    **dict.fromkeys((429, 502, 503, 504), Unavailable),
}


def refusal(response: httpx.Response, route: str) -> NearmarginError:
    """The exception for an answer that is no success, whether from the service or a gateway.
    `route` is the path below the service's URL, which may have a `/v2` of its own."""
    try:
        problem = response.json()
        if f"{route}/".startswith("/v2/") and "error" in problem:  # that protocol's have no code
            problem = {"code": "inference_protocol", "detail": problem["error"]}
        code, detail = str(problem["code"]), str(problem["detail"])
    except (ValueError, KeyError, TypeError):
        problem, code, detail = {}, "unexpected_answer", unexpected(response).detail
    job_id = problem.get("model_id") or problem.get("comparison_id")
    kind = JobFailed if job_id else _KINDS.get(response.status_code, NearmarginError)
    error = kind(code, detail, status=response.status_code, job_id=job_id)
    error._take(problem)
    if isinstance(error, Unavailable):
        error.retry_after = _seconds(response.headers.get("retry-after", ""))
    return error


def job_failure(problem: dict[str, Any], job_id: str | None = None) -> JobFailed:
    error = JobFailed(problem["code"], problem["detail"], status=problem["status"], job_id=job_id)
    error._take(problem)
    return error


def unexpected(response: httpx.Response) -> NearmarginError:
    detail = (
        f"The answer, {response.status_code} {response.reason_phrase}, is not nearmargin's. "
        "Check the URL, and any proxy on the way."
    )
    return NearmarginError("unexpected_answer", detail, status=response.status_code)


def _seconds(retry_after: str) -> float | None:
    """The header holds a whole number or a date."""
    if retry_after.isdecimal():
        return float(retry_after)
    with suppress(ValueError, OverflowError):
        return max(0.0, parsedate_to_datetime(retry_after).timestamp() - time.time())
    return None
