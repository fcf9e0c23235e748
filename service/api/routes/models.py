"""Training, finding and removing models."""

from collections.abc import Iterator
from typing import IO, Any

from fastapi import APIRouter, Request, Response
from fastapi.responses import StreamingResponse

from service.api.core import jobs, submission
from service.api.core.options import ModelListing, ModelQuery, NewModel
from service.api.openapi.operations import (
    BINARY,
    EXAMPLE_ROWS,
    MODEL_ERRORS,
    answers_with,
    errors,
    job_responses,
    takes_rows,
)
from service.api.requests.access import READ, WRITE
from service.api.requests.bodies import receive
from service.api.requests.dependencies import AppContext, Id, RequestKey
from service.api.requests.queries import NO_OPTIONS, InQuery
from service.api.responses.answers import answer
from service.api.responses.jobs import accepted, job_view
from service.api.responses.schemas import LONG_FIELDS, AnyModelView, ModelPage, ModelView
from service.registry import Record

router = APIRouter(prefix="/models", tags=["models"])


@router.post(
    "",
    operation_id="createModel",
    dependencies=[WRITE],
    status_code=202,
    responses=job_responses(ModelView),
    openapi_extra=takes_rows("CreateModel", NewModel, EXAMPLE_ROWS | {"algorithm": "simba"}),
)
async def create_model(request: Request, context: AppContext, key: RequestKey) -> Response:
    """Check the rows and queue a training job."""
    async with receive(request, context) as body:
        order = await submission.submit(context, body, key, submission.prepare_model)
    return accepted(await jobs.settled(context, order.record, order.wait), model_view)


@router.get("", operation_id="listModels", dependencies=[READ], response_model=ModelPage)
def list_models(context: AppContext, asked: InQuery[ModelListing]) -> Response:
    """Newest first."""
    records, cursor = jobs.page(context, "model", asked)
    return answer({"models": list(map(_VIEWS[asked.view], records)), "next": cursor})


@router.get("/{id}", operation_id="getModel", dependencies=[READ], response_model=AnyModelView)
async def get_model(context: AppContext, id: Id, asked: InQuery[ModelQuery]) -> Response:
    """By its id, or by an alias."""
    record = await jobs.find(context, "model", id, asked.wait)
    return answer(_VIEWS[asked.view](record))


@router.delete(
    "/{id}",
    operation_id="deleteModel",
    dependencies=[WRITE, NO_OPTIONS],
    status_code=204,
    responses=errors(409),
)
def delete_model(context: AppContext, id: Id) -> Response:
    """Stop the model's job, and remove its record, its artifact and its rows."""
    jobs.delete(context, "model", id)
    return Response(status_code=204)


@router.post(
    "/{id}/cancel",
    operation_id="cancelModel",
    dependencies=[WRITE, NO_OPTIONS],
    response_model=ModelView,
)
def cancel_model(context: AppContext, id: Id) -> Response:
    """Stop a queued or running job. One that has ended stays as it is."""
    return answer(model_view(jobs.cancel(context, "model", id)))


@router.get(
    "/{id}/artifact",
    operation_id="getArtifact",
    dependencies=[WRITE, NO_OPTIONS],
    response_class=Response,
    responses=MODEL_ERRORS | answers_with(BINARY, headers=["Content-Disposition"]),
)
def get_artifact(context: AppContext, id: Id) -> Response:
    """The joblib file, for `engine.load`. It holds the training rows."""
    model_id, file = context.artifacts.download(id)
    headers = {"Content-Disposition": f'attachment; filename="{model_id}.joblib"'}
    return StreamingResponse(_chunks(file), 200, headers, "application/octet-stream")


def _chunks(file: IO[bytes]) -> Iterator[bytes]:
    with file:
        yield from iter(lambda: file.read(2**20), b"")


def model_view(record: Record) -> dict[str, Any]:
    view: dict[str, Any] = dict.fromkeys(ModelView.model_fields) | {"warnings": []}
    view |= {"parent": record.parent, "made_by": record.made_by}
    view["task"] = record.outcome["data"].get("task", "classification")
    view["trend"] = "none" if record.status == "ready" else None  # older records have no word of it
    for choice in ("algorithm", "classifier"):  # known from the start, unless left to `auto`
        view[choice] = None if record.options[choice] == "auto" else record.options[choice]
    if record.started_at is not None and record.finished_at is not None:
        view["train_seconds"] = (record.finished_at - record.started_at).total_seconds()
    return view | job_view(record) | record.outcome


def _summary(record: Record) -> dict[str, Any]:
    view = model_view(record)
    for part in ("data", "evaluation", "original_evaluation"):
        view[part] = view[part] and {k: v for k, v in view[part].items() if k not in LONG_FIELDS}
    return view


_VIEWS = {"full": model_view, "summary": _summary}
