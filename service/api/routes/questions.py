"""The questions that a model would like answered."""

from fastapi import APIRouter, Request, Response
from pydantic import BaseModel

from engine.inference.questions import Question, QuestionOptions
from engine.tables import Notice
from service.api.core import intake
from service.api.core.context import demand_of
from service.api.core.logged import read_log
from service.api.openapi.operations import MODEL_ERRORS, takes_rows
from service.api.requests.access import READ
from service.api.requests.bodies import receive
from service.api.requests.dependencies import AppContext, Id
from service.api.responses.answers import answer

router = APIRouter(prefix="/models/{id}", tags=["examples"], responses=MODEL_ERRORS)

_EXAMPLE = {"X": [[1.6, 0.3], [3.1, 0.9], [4.4, 1.2]], "limit": 1}


class Questions(BaseModel):
    """Those whose answers would teach most come first."""

    model_id: str
    questions: list[Question]
    warnings: list[Notice]


@router.post(
    "/questions",
    operation_id="getQuestions",
    dependencies=[READ],
    response_model=Questions,
    openapi_extra=takes_rows("GetQuestions", QuestionOptions, _EXAMPLE),
)
async def get_questions(request: Request, context: AppContext, id: Id) -> Response:
    """Of these unlabelled rows, those that it is most worth labelling. With no rows, an alias asks
    about those that it has logged, and a matching model about pairs of its own records. Send the
    answers to `/examples`."""
    model_id, model = await context.model(id)
    model.task.require("questions", "A question")
    async with receive(request, context) as body:
        options, rows = await intake.read_off_loop(
            context, intake.read_new_rows, body, QuestionOptions, model.schema, model=model
        )
    if from_log := "predictions" in model.task.offers and not len(rows.values):
        rows = await read_log(context, id, model, model.schema.read, with_outcomes=False)

    def respond() -> Response:
        asked = model.task.questions(model, rows, options, context.settings)
        listed = [{**each, "row": None} for each in asked] if from_log else asked
        return answer({"model_id": model_id, "questions": listed, "warnings": rows.warnings})

    return await context.compute(respond, demand_of(model, "questions", rows, options))
