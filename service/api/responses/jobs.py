"""Answers about jobs of any kind."""

from collections.abc import Callable
from typing import Any

from fastapi import Response

from service.api.responses.answers import answer
from service.api.responses.problems import problem, refusal
from service.registry import Record
from service.registry.records import plural


def job_view(record: Record) -> dict[str, Any]:
    return {
        "id": record.id,
        "name": record.name,
        "status": record.status,
        "progress": {"fraction": record.fraction, "stage": record.stage},
        "options": record.options,
        "error": problem(**record.error) if record.error else None,
        "metadata": record.caller_metadata,
        "created_by": record.created_by,
        "created_at": record.created_at,
        "started_at": record.started_at,
        "finished_at": record.finished_at,
    }


def accepted(record: Record, view: Callable[[Record], dict[str, Any]]) -> Response:
    which = {f"{record.kind}_id": record.id}
    if record.error is not None:
        return refusal(problem(**record.error, **which))
    if record.status == "cancelled":
        return refusal(problem("not_ready", "The job was cancelled before it ended.", **which))
    location = {"Location": f"/{plural(record.kind)}/{record.id}"}
    return answer(view(record), 201 if record.status == "ready" else 202, location)
