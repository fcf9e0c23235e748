"""Training, finding and removing models."""

from collections.abc import Iterator
from typing import IO, Any

from fastapi import APIRouter, Request, Response
from fastapi.responses import StreamingResponse

from service.api import intake, jobs
from service.api.answers import answer
from service.api.context import context_of
from service.api.operations import BINARY, operation
from service.api.schemas import Listing, ModelPage, ModelView, NewModel, Waiting
from service.registry import Record

router = APIRouter(prefix="/models", tags=["models"])

EXAMPLE_ROWS: dict[str, Any] = {
    "X": [[1.4, 0.2], [1.3, 0.3], [1.5, 0.1], [4.7, 1.4], [4.5, 1.5], [4.9, 1.3]],
    "y": ["setosa", "setosa", "setosa", "versicolor", "versicolor", "versicolor"],
}


@router.post(
    "",
    status_code=202,
    response_model=ModelView,
    **operation(
        "createModel",
        options=NewModel,
        rows=EXAMPLE_ROWS | {"algorithm": "simba"},
        errors=(404, 409, 429),
        also={201: {"model": ModelView, "description": "Ready within `wait`."}},
    ),
)
async def create_model(request: Request) -> Response:
    """Check the rows and queue a training job."""
    return await jobs.start(request, "model", intake.read_training_rows, _view)


@router.get("", response_model=ModelPage, **operation("listModels", options=Listing))
def list_models(request: Request) -> Response:
    """Newest first."""
    return jobs.page(context_of(request), "model", intake.query(request, Listing), _view)


@router.get(
    "/{id}", response_model=ModelView, **operation("getModel", options=Waiting, errors=(404,))
)
async def get_model(id: str, request: Request) -> Response:
    wait = intake.query(request, Waiting).wait
    return answer(_view(await jobs.settled(context_of(request), "model", id, wait)))


@router.delete("/{id}", status_code=204, **operation("deleteModel", errors=(404,)))
def delete_model(id: str, request: Request) -> Response:
    """Stop the model's job, and remove its record, its artifact and its rows."""
    return jobs.delete(context_of(request), "model", id)


@router.post("/{id}/cancel", response_model=ModelView, **operation("cancelModel", errors=(404,)))
def cancel_model(id: str, request: Request) -> Response:
    """Stop a queued or running job. One that has ended stays as it is."""
    return answer(_view(jobs.cancel(context_of(request), "model", id)))


@router.get(
    "/{id}/artifact",
    response_class=Response,
    **operation("getArtifact", content=BINARY, errors=(404, 409, 500)),
)
def get_artifact(id: str, request: Request) -> Response:
    """The joblib file, for `engine.load`. It holds the training rows."""
    file = context_of(request).cache.open_artifact(id)
    headers = {"Content-Disposition": f'attachment; filename="{id}.joblib"'}
    return StreamingResponse(_chunks(file), 200, headers, "application/octet-stream")


def _chunks(file: IO[bytes]) -> Iterator[bytes]:
    with file:
        yield from iter(lambda: file.read(2**20), b"")


def _view(record: Record) -> dict[str, Any]:
    view: dict[str, Any] = dict.fromkeys(ModelView.model_fields) | {"warnings": []}
    for choice in ("algorithm", "classifier"):  # known from the start, unless left to `auto`
        view[choice] = None if record.options[choice] == "auto" else record.options[choice]
    if record.started_at is not None and record.finished_at is not None:
        view["train_seconds"] = (record.finished_at - record.started_at).total_seconds()
    return view | jobs.job_view(record) | record.outcome
