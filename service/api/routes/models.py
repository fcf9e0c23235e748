"""Training, finding and removing models."""

from collections.abc import Iterator
from functools import partial
from typing import IO, Any

from fastapi import Request, Response
from fastapi.responses import StreamingResponse

from service.api.core import intake, jobs, submission
from service.api.core.context import context_of
from service.api.openapi.operations import BINARY, OF_A_MODEL, job_operation, operation
from service.api.responses.answers import answer
from service.api.responses.schemas import (
    ModelListing,
    ModelPage,
    ModelQuery,
    ModelView,
    NewModel,
)
from service.api.routing import new_router
from service.registry import Record

router = new_router("models", "/models")

_LONG_FIELDS = {
    "data": ("features", "classes", "ignored"),
    "evaluation": ("classes", "confusion_cells", "per_class"),
}
EXAMPLE_ROWS: dict[str, Any] = {
    "X": [[1.4, 0.2], [1.3, 0.3], [1.5, 0.1], [4.7, 1.4], [4.5, 1.5], [4.9, 1.3]],
    "y": ["setosa", "setosa", "setosa", "versicolor", "versicolor", "versicolor"],
}


@router.post(
    "", **job_operation("createModel", ModelView, NewModel, EXAMPLE_ROWS | {"algorithm": "simba"})
)
async def create_model(request: Request) -> Response:
    """Check the rows and queue a training job."""
    prepare = partial(intake.digest, context_of(request), intake.read_training_rows)
    return await submission.start(request, "model", prepare, model_view)


@router.get("", response_model=ModelPage, **operation("listModels", "read", options=ModelListing))
def list_models(request: Request) -> Response:
    """Newest first."""
    asked = intake.query(request, ModelListing)
    return jobs.page(context_of(request), "model", asked, _VIEWS[asked.view])


@router.get(
    "/{id}",
    response_model=ModelView,
    **operation("getModel", "read", options=ModelQuery, errors=(404,)),
)
async def get_model(id: str, request: Request) -> Response:
    """By its id, or by an alias."""
    asked = intake.query(request, ModelQuery)
    return await jobs.show(request, "model", id, asked.wait, _VIEWS[asked.view])


@router.delete("/{id}", status_code=204, **operation("deleteModel", "write", errors=(404, 409)))
def delete_model(id: str, request: Request) -> Response:
    """Stop the model's job, and remove its record, its artifact and its rows."""
    return jobs.delete(context_of(request), "model", id)


@router.post(
    "/{id}/cancel", response_model=ModelView, **operation("cancelModel", "write", errors=(404,))
)
def cancel_model(id: str, request: Request) -> Response:
    """Stop a queued or running job. One that has ended stays as it is."""
    return answer(model_view(jobs.cancel(context_of(request), "model", id)))


@router.get(
    "/{id}/artifact",
    response_class=Response,
    **operation(
        "getArtifact",
        "write",
        content=BINARY,
        answer_headers=["Content-Disposition"],
        errors=OF_A_MODEL,
    ),
)
def get_artifact(id: str, request: Request) -> Response:
    """The joblib file, for `engine.load`. It holds the training rows."""
    model_id, file = context_of(request).artifacts.download(id)
    headers = {"Content-Disposition": f'attachment; filename="{model_id}.joblib"'}
    return StreamingResponse(_chunks(file), 200, headers, "application/octet-stream")


def _chunks(file: IO[bytes]) -> Iterator[bytes]:
    with file:
        yield from iter(lambda: file.read(2**20), b"")


def model_view(record: Record) -> dict[str, Any]:
    view: dict[str, Any] = dict.fromkeys(ModelView.model_fields) | {"warnings": []}
    view["parent"] = record.parent
    view["task"] = record.outcome["data"].get("task", "classification")
    view["trend"] = "none" if record.status == "ready" else None  # older records have no word of it
    for choice in ("algorithm", "classifier"):  # known from the start, unless left to `auto`
        view[choice] = None if record.options[choice] == "auto" else record.options[choice]
    if record.started_at is not None and record.finished_at is not None:
        view["train_seconds"] = (record.finished_at - record.started_at).total_seconds()
    return view | jobs.job_view(record) | record.outcome


def _summary(record: Record) -> dict[str, Any]:
    view = model_view(record)
    for part, long in _LONG_FIELDS.items():
        view[part] = view[part] and {k: v for k, v in view[part].items() if k not in long}
    return view


_VIEWS = {"full": model_view, "summary": _summary}
