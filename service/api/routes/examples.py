"""A model's rows: listing them, and making a new model with some changed."""

from dataclasses import replace
from functools import partial
from pathlib import Path

from fastapi import Request, Response

from engine import training
from engine.model.outcome import DataSummary
from engine.options import Limits
from engine.reports.checks import with_warnings
from engine.reports.rows import RowPage
from engine.stored import artifact
from engine.updates import Edit, Examples, revised
from engine.updates.changes import encoders_of
from engine.updates.deltas import delta_between, largest_delta
from service.api.core import intake, submission
from service.api.core.context import Context, context_of
from service.api.openapi.operations import OF_A_MODEL, job_operation, operation
from service.api.requests.bodies import Body
from service.api.responses.answers import answer
from service.api.responses.schemas import ModelView, NewExamples, NewJob, RowListing
from service.api.routes.models import EXAMPLE_ROWS, model_view
from service.api.routing import new_router
from service.live.versions import Parent

router = new_router("examples", "/models/{id}")


@router.get(
    "/rows",
    response_model=RowPage,
    **operation("listRows", "read", options=RowListing, errors=OF_A_MODEL),
)
def list_rows(id: str, request: Request) -> Response:
    """Each row's number, id, label and group."""
    model, asked = context_of(request).cache.get(id).model, intake.query(request, RowListing)
    return answer(
        vars(
            RowPage.of(
                model,
                int(asked.cursor),
                asked.limit,
                asked.label,
                asked.id,
                asked.fields_of(model.schema),
            )
        )
    )


@router.post("/examples", **job_operation("addExamples", ModelView, NewExamples, EXAMPLE_ROWS))
async def add_examples(id: str, request: Request) -> Response:
    """Queue a new model with rows added, removed or relabelled. This one stays as it is."""
    prepare = partial(_prepare, context_of(request), id)
    return await submission.start(request, "model", prepare, model_view)


async def _prepare(context: Context, name: str, body: Body, upload: Path) -> intake.Order:
    state, model, base = await context.wait_for(context.cache.with_base, name)
    record = await context.wait_for(context.registry.get, "model", state.id)
    known = NewExamples, model.schema, model.classes
    asked, added = await intake.digest(context, intake.read_examples, body, *known)
    change = Parent(record, state, model, base), added, asked, context.settings, upload
    return await context.compute(_order, *change, heavy=True)


def _order(
    parent: Parent, added: Examples | None, asked: NewExamples, limits: Limits, upload: Path
) -> intake.Order:
    """Check the changes and store all that the job needs, so that it can outlive the parent."""
    encoders = [] if asked.relearn else encoders_of(parent.base)
    before = parent.rows
    edit = Edit.of(before.rows, added, asked)
    rows, options = changed = before.after(edit, encoders, limits)
    task, base = "model" if asked.relearn else "revision", {}
    if asked.relearn:
        training.validate(rows, options)
        artifact.write(upload, data=rows)
    else:
        model, delta = revised(parent.base, rows, options), delta_between(parent.base, changed)
        # A removed row would live on in a shared base, after its own model was deleted.
        if len(edit.gone) or len(delta.removed) or len(delta) > largest_delta(parent.base):
            artifact.write(
                upload, model=replace(model, predictor=replace(model.predictor, layout=None))
            )
        else:
            task, base = (
                "delta",
                dict(zip(("base", "base_checksum"), parent.state.full_file, strict=True)),
            )
            artifact.write(upload, delta=delta, outcome=with_warnings(model).outcome)
    given = asked.model_dump(include=asked.model_fields_set & NewJob.model_fields.keys())
    job = NewJob(**{"name": parent.record.name, "metadata": parent.record.caller_metadata} | given)
    known = DataSummary.of(rows), rows.schema.text_model, parent.record.id, base
    return intake.Order(job, task, options.model_dump(), *known)
