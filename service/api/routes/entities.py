"""A matching model's entities, and the questions that a model would like answered."""

from functools import partial

from fastapi import APIRouter, Request, Response
from pydantic import BaseModel

from engine.inference.questions import Question, QuestionOptions
from engine.tasks.matching.listing import EntityListing, EntityPage
from service.api.core.admission import Demand
from service.api.core.options import EntityQuery
from service.api.openapi.operations import MODEL_ERRORS, answers_with, takes_json
from service.api.requests.access import READ
from service.api.requests.bodies import receive_document
from service.api.requests.dependencies import Accept, AppContext, Id, ReadyModel
from service.api.requests.queries import InQuery
from service.api.requests.reports import computed
from service.api.responses import downloads
from service.api.responses.answers import answer

router = APIRouter(prefix="/models/{id}", tags=["matching"], responses=MODEL_ERRORS)

_PAGE = 1000


class Questions(BaseModel):
    """Those whose answers would teach most come first."""

    model_id: str
    questions: list[Question]


@router.get(
    "/entities",
    operation_id="listEntities",
    dependencies=[READ],
    response_model=EntityPage,
    responses=answers_with(downloads.CONTENT),
)
@computed
def list_entities(model: ReadyModel, asked: InQuery[EntityQuery], accept: Accept = "") -> Response:
    """Each row's entity: as pages of JSON, or by `Accept` whole, as CSV or Parquet."""
    listing = EntityListing.of(model, int(asked.cursor), asked.min_size, asked.fields)
    if kind := downloads.wanted(accept):
        return downloads.streamed(kind, listing.columns, listing.places[: asked.limit])
    return answer(vars(listing.page(asked.limit or _PAGE)))


@router.post(
    "/questions",
    operation_id="getQuestions",
    dependencies=[READ],
    response_model=Questions,
    openapi_extra=takes_json(QuestionOptions, {"limit": 10}, required=False),
)
async def get_questions(
    request: Request, context: AppContext, id: Id, asked: InQuery[QuestionOptions]
) -> Response:
    """The pairs of records that it is most worth marking. Send the answers to `/examples`."""
    model_id, model = await context.model(id)
    model.task.require("questions", "A question")
    options = await receive_document(request, context, QuestionOptions, asked)
    ask = partial(model.task.questions, model, options, context.settings)
    demand = Demand(model, ("questions", repr(options)))
    return await context.compute(lambda: answer({"model_id": model_id, "questions": ask()}), demand)
