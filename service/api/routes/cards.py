"""One page about a model."""

from dataclasses import dataclass
from datetime import datetime

from fastapi import APIRouter, Response

from engine.reports.card import Card, CardOptions
from service.api.core.admission import Demand
from service.api.openapi.operations import HTML, MODEL_ERRORS, answers_with
from service.api.requests.access import READ
from service.api.requests.dependencies import Accept, AppContext, Id
from service.api.requests.queries import InQuery
from service.api.responses.answers import answer, preferred
from service.api.responses.schemas import AnyEvaluation
from service.web import card as pages

router = APIRouter(prefix="/models/{id}", tags=["analysis"], responses=MODEL_ERRORS)

_HEADERS = {"Content-Security-Policy": pages.POLICY, "X-Content-Type-Options": "nosniff"}


@dataclass(frozen=True)
class ModelCard(Card):
    __doc__ = Card.__doc__

    evaluation: AnyEvaluation | None
    id: str
    name: str | None
    parent: str | None
    created_by: str
    created_at: datetime


@router.get(
    "/card",
    operation_id="getCard",
    dependencies=[READ],
    response_model=ModelCard,
    responses=answers_with(HTML),
)
async def get_card(
    context: AppContext, id: Id, asked: InQuery[CardOptions], accept: Accept = ""
) -> Response:
    """What it predicts, from which rows, who made it and how good it is: as JSON, or by `Accept`
    as a page of HTML that stands alone. It quotes no training row."""
    model_id, model = await context.model(id)
    record = await context.run_io(context.registry.get, "model", model_id)

    def respond() -> Response:
        card = Card.of(model, asked.by)
        if preferred(accept, [*HTML]):
            return Response(pages.page(card, record), 200, _HEADERS, "text/html")
        said = ("id", "name", "parent", "created_by", "created_at")
        return answer({key: getattr(record, key) for key in said} | vars(card))

    return await context.compute(respond, Demand(model, ("card", asked.by)))
