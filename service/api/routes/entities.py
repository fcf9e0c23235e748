"""A matching model's entities."""

from fastapi import APIRouter, Response

from engine.tasks.matching.listing import EntityListing, EntityPage
from service.api.core.options import EntityQuery
from service.api.openapi.operations import MODEL_ERRORS, answers_with
from service.api.requests.access import READ
from service.api.requests.dependencies import Accept, ReadyModel
from service.api.requests.queries import InQuery
from service.api.requests.reports import computed
from service.api.responses import downloads
from service.api.responses.answers import answer

router = APIRouter(prefix="/models/{id}", tags=["matching"], responses=MODEL_ERRORS)

_PAGE = 1000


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
    first = int(asked.cursor)
    listing = EntityListing.of(model, first, asked.min_size, asked.fields, distinct=asked.distinct)
    if kind := downloads.wanted(accept):
        return downloads.streamed(kind, listing.columns, listing.places[: asked.limit])
    return answer(vars(listing.page(asked.limit or _PAGE)))
