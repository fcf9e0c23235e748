"""A model's rows: listing them, and making a new model with some changed."""

from functools import partial
from pathlib import Path

from fastapi import Request, Response

from engine import artifact, training
from engine.edit import Edit
from engine.limits import Limits
from engine.model import Model
from engine.options import TrainingOptions
from engine.parameters import parse
from engine.reports import RowPage
from engine.revision import Revision
from engine.tables import Dataset
from service.api import intake, submission
from service.api.answers import answer
from service.api.bodies import Body
from service.api.context import Context, context_of
from service.api.models import EXAMPLE_ROWS, model_view
from service.api.operations import OF_A_MODEL, job_operation, operation
from service.api.routing import new_router
from service.api.schemas import ModelView, NewExamples, NewJob, RowListing
from service.registry import Record

router = new_router("examples", "/models/{id}")


@router.get(
    "/rows",
    response_model=RowPage,
    **operation("listRows", "read", options=RowListing, errors=OF_A_MODEL),
)
def list_rows(id: str, request: Request) -> Response:
    """Each row's number, id, label and group."""
    model, asked = context_of(request).cache.get(id).model, intake.query(request, RowListing)
    return answer(vars(RowPage.of(model, int(asked.cursor), asked.limit, asked.label, asked.id)))


@router.post("/examples", **job_operation("addExamples", ModelView, NewExamples, EXAMPLE_ROWS))
async def add_examples(id: str, request: Request) -> Response:
    """Queue a new model with rows added, removed or relabelled. This one stays as it is."""
    prepare = partial(_prepare, context_of(request), id)
    return await submission.start(request, "model", prepare, model_view)


async def _prepare(context: Context, name: str, body: Body, upload: Path) -> intake.Order:
    parent_id, model = await context.model(name)
    parent = await context.wait_for(context.registry.get, "model", parent_id)
    known = model.data.schema, model.data.classes
    asked, added = await intake.digest(context, intake.read_examples, body, *known)
    change = parent, model, added, asked, context.settings, upload
    return await context.compute(_order, *change, heavy=True)


def _order(
    parent: Record,
    model: Model,
    added: Dataset | None,
    asked: NewExamples,
    limits: Limits,
    upload: Path,
) -> intake.Order:
    """Check the changes and store all that the job needs, so that it can outlive the parent."""
    edit = Edit.of(model, parse(TrainingOptions, parent.options), added, asked, limits)
    if asked.relearn:
        training.check(edit.rows, edit.options)
    artifact.write(edit.rows if asked.relearn else Revision.of(model, edit), upload)
    given = asked.model_dump(include=asked.model_fields_set & NewJob.model_fields.keys())
    job = NewJob(**{"name": parent.name, "metadata": parent.caller_metadata} | given)
    task = "model" if asked.relearn else "revision"
    return intake.Order(job, task, edit.options.model_dump(), edit.summary, parent.id)
