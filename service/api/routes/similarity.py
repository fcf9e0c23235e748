"""Rows that are alike: the nearest ones, two that may be the same, and every row's point."""

from typing import Any

from fastapi import APIRouter, Request, Response
from pydantic import BaseModel

from engine.errors import InvalidData, InvalidOption
from engine.inference.matching import Matching, MatchOptions
from engine.inference.similar import NeighborOptions, SimilarRow
from engine.options import Limits, Options, parse
from engine.tables import Label, Notice, Rows, Schema, from_python, parse_json
from service.api.core import intake
from service.api.core.body import Body
from service.api.core.context import demand_of
from service.api.openapi.operations import MODEL_ERRORS, answers_with, takes_json, takes_rows
from service.api.requests.access import PREDICT, READ
from service.api.requests.bodies import receive
from service.api.requests.dependencies import Accept, AppContext, Id, MetricModel, ReadyModel
from service.api.requests.queries import NO_OPTIONS, InQuery
from service.api.requests.reports import computed
from service.api.responses import downloads, vectors
from service.api.responses.answers import answer, long_answer

router = APIRouter(prefix="/models/{id}", tags=["similar rows"], responses=MODEL_ERRORS)

_PAIRS = {"pairs": [{"a": {"length": 1.4, "width": 0.2}, "b": {"length": 1.5, "width": 0.2}}]}


class SimilarRows(BaseModel):
    """One list for each query, nearest first."""

    model_id: str
    neighbors: list[list[SimilarRow]]
    ids: list[Label | None] = []
    lines: list[int] = []
    warnings: list[Notice] = []


class RecordPair(Options):
    a: dict[str, Any] | list[Any]
    b: dict[str, Any] | list[Any]


class MatchRequest(MatchOptions):
    pairs: list[RecordPair]
    """Each row is a record, or a list of its features."""


@router.post(
    "/neighbors",
    operation_id="findNeighbors",
    dependencies=[READ],
    response_model=SimilarRows,
    openapi_extra=takes_rows("FindNeighbors", NeighborOptions, {"X": [[1.6, 0.3]]}),
)
async def find_neighbors(request: Request, context: AppContext, id: Id) -> Response:
    """The training rows that are nearest to new rows, or to some of the model's own."""
    model_id, model = await context.model(id)
    async with receive(request, context) as body:
        options, rows = await intake.read_off_loop(
            context, intake.read_new_rows, body, NeighborOptions, model.schema, model=model
        )
    if bool(options.ids) == bool(len(rows.values)):
        raise InvalidOption(
            "Send either rows, or the `ids` of some of the model's own.", option="ids"
        )

    def respond() -> Response:
        neighbors = model.task.neighbors(model, rows, options, context.settings)
        found = {"model_id": model_id, "neighbors": iter(neighbors)}
        said = {
            "ids": options.ids or rows.listed_ids,
            "lines": rows.listed_lines,
            "warnings": rows.warnings,
        }
        content = found | {key: value for key, value in said.items() if value}
        return long_answer(content, context.scratch)

    demand = demand_of(model, "neighbors", rows, options.model_dump(exclude={"ids"}))
    return await context.compute(respond, demand._replace(rows=demand.rows + len(options.ids)))


@router.post(
    "/match",
    operation_id="match",
    dependencies=[PREDICT],
    response_model=Matching,
    openapi_extra=takes_json(MatchRequest, _PAIRS),
)
async def match_pairs(
    request: Request, context: AppContext, model: ReadyModel, asked: InQuery[MatchOptions]
) -> Response:
    """The distance within each pair of records, and the probability that they are the same."""
    async with receive(request, context, "max_json_bytes") as body:
        include, rows = await intake.read_off_loop(
            context, _read_pairs, body, model.schema, model=model
        )
    options = MatchOptions(include=include or asked.include)

    def respond() -> Response:
        said = vars(model.task.compare(model, rows, options))
        return answer({key: said[key] for key in said if key != "reasons" or options.include})

    return await context.compute(respond, demand_of(model, "match", rows, options))


@router.get(
    "/vectors",
    operation_id="getVectors",
    dependencies=[READ, NO_OPTIONS],
    response_class=Response,
    responses=answers_with(vectors.CONTENT),
)
@computed
def get_vectors(model: MetricModel, accept: Accept = "") -> Response:
    """Every row's number, id and point: as Parquet, or by `Accept` as CSV or npy."""
    everyone = model.everyone
    kind = vectors.wanted(accept) or downloads.PARQUET
    return vectors.streamed(
        kind, everyone.reference.points, everyone.data.numbers, everyone.data.ids
    )


def _read_pairs(body: Body, limits: Limits, columns: Schema) -> tuple[list[Any], Rows]:
    with body.open() as file:
        document = parse_json(file.read(), limits)
    if not isinstance(document, dict):
        raise InvalidOption('The body must be {"pairs": [{"a": …, "b": …}]}.')
    asked = parse(MatchRequest, document)
    rows = [row for pair in asked.pairs for row in (pair.a, pair.b)]
    limits.enforce("max_predict_rows", len(rows))
    try:
        return asked.include, columns.read(from_python(rows))
    except InvalidData as error:
        raise InvalidData(f"{error} Rows 2n and 2n + 1 are those of pair n.") from None
