"""Scoring a large table on the workers."""

from collections.abc import Iterable, Iterator
from datetime import datetime
from functools import partial
from typing import Annotated, Any

import pyarrow as pa
from fastapi import APIRouter, Path, Request, Response
from fastapi.responses import StreamingResponse
from pydantic import BaseModel

from engine._compute.arrays import slices
from engine.notices import Notice, notice_of
from engine.tables import runs_of
from service.api.core import batches, jobs, submission
from service.api.core.options import Listing, NewBatch, Waiting
from service.api.openapi.operations import (
    MODEL_ERRORS,
    answers_with,
    errors,
    job_responses,
    takes_rows,
)
from service.api.requests.access import READ, WRITE
from service.api.requests.bodies import receive
from service.api.requests.dependencies import Accept, AppContext, Id, RequestKey
from service.api.requests.queries import NO_OPTIONS, InQuery
from service.api.responses import downloads
from service.api.responses.answers import answer
from service.api.responses.jobs import accepted, job_view
from service.api.responses.schemas import Job
from service.api.responses.spreadsheets import warning_headers
from service.registry import Record

router = APIRouter(tags=["batches"])

BatchId = Annotated[str, Path(description="The batch's id.")]
_EXAMPLE = {"X": [[1.6, 0.3], [4.4, 1.2]], "include": ["probabilities"]}
_ROW_GROUP_BYTES = 2**24
_CSV_CELLS = 2000  # at once, since writing them holds the GIL


class BatchView(Job):
    """`model_id` answers every row, wherever its `alias` moves meanwhile. Under `errors=skip`,
    `skipped_rows` could not be read. At `expires_at` the batch is deleted, with its result."""

    model_id: str
    alias: str | None
    rows: int
    skipped_rows: int
    warnings: list[Notice]
    expires_at: datetime | None


class BatchPage(BaseModel):
    batches: list[BatchView]
    next: str | None


@router.post(
    "/models/{id}/batches",
    operation_id="createBatch",
    dependencies=[WRITE],
    status_code=202,
    responses=job_responses(BatchView) | MODEL_ERRORS,
    openapi_extra=takes_rows("CreateBatch", NewBatch, _EXAMPLE),
)
async def create_batch(request: Request, context: AppContext, id: Id, key: RequestKey) -> Response:
    """Check the rows as `/predict` would, and queue them in parts that all workers share."""
    prepare = partial(batches.prepare_batch, name=id)
    async with receive(request, context) as body:
        order = await submission.submit(context, body, key, prepare)
    return accepted(await jobs.settled(context, order.record, order.wait), _view)


@router.get("/batches", operation_id="listBatches", dependencies=[READ], response_model=BatchPage)
def list_batches(context: AppContext, asked: InQuery[Listing]) -> Response:
    """Newest first."""
    records, cursor = jobs.page(context, "batch", asked)
    return answer({"batches": list(map(_view, records)), "next": cursor})


@router.get("/batches/{id}", operation_id="getBatch", dependencies=[READ], response_model=BatchView)
async def get_batch(context: AppContext, id: BatchId, asked: InQuery[Waiting]) -> Response:
    """Its progress, and its warnings."""
    return answer(_view(await jobs.find(context, "batch", id, asked.wait)))


@router.delete(
    "/batches/{id}", operation_id="deleteBatch", dependencies=[WRITE, NO_OPTIONS], status_code=204
)
def delete_batch(context: AppContext, id: BatchId) -> Response:
    """Stop the job, and remove its record, its rows and its result."""
    jobs.delete(context, "batch", id)
    return Response(status_code=204)


@router.post(
    "/batches/{id}/cancel",
    operation_id="cancelBatch",
    dependencies=[WRITE, NO_OPTIONS],
    response_model=BatchView,
)
def cancel_batch(context: AppContext, id: BatchId) -> Response:
    """Stop a queued or running job. One that has ended stays as it is."""
    return answer(_view(jobs.cancel(context, "batch", id)))


@router.get(
    "/batches/{id}/result",
    operation_id="getBatchResult",
    dependencies=[READ, NO_OPTIONS],
    response_class=Response,
    responses=errors(409) | answers_with(downloads.CONTENT),
)
def get_batch_result(context: AppContext, id: BatchId, accept: Accept = "") -> Response:
    """The table that `/predict` would give, in the order sent: CSV, or by `Accept` Parquet."""
    schema, tables, warnings = batches.result(context, id)
    kind = downloads.wanted(accept) or "text/csv"
    if kind == downloads.PARQUET:
        chunks = downloads.parquet_bytes(schema, _row_groups(schema, tables))
    else:
        chunks = downloads.csv_bytes(schema.names, _cells(schema, tables))
    return StreamingResponse(chunks, 200, warning_headers([*map(notice_of, warnings)]), kind)


def _row_groups(schema: pa.Schema, tables: Iterable[pa.Table]) -> Iterator[pa.Table]:
    typed = (_with_every_column(schema, table).cast(schema) for table in tables)
    return map(pa.concat_tables, runs_of(typed, _ROW_GROUP_BYTES))


def _cells(schema: pa.Schema, tables: Iterable[pa.Table]) -> Iterator[list[list[Any]]]:
    for table in (_with_every_column(schema, each) for each in tables):
        for at in slices(len(table), _CSV_CELLS // len(schema) + 1):
            yield [column.to_pylist() for column in table[at].columns]


def _with_every_column(schema: pa.Schema, table: pa.Table) -> pa.Table:
    own, blank = dict(zip(table.schema.names, table.columns, strict=True)), pa.nulls(len(table))
    return pa.table({name: own.get(name, blank) for name in schema.names})


def _view(record: Record) -> dict[str, Any]:
    said = {key: record.outcome[key] for key in ("alias", "rows", "skipped_rows", "warnings")}
    return job_view(record) | {"model_id": record.parent, "expires_at": record.expires_at} | said
