"""FastAPI serves `/openapi.json` itself."""

from fastapi import APIRouter, Request, Response

from service.api.openapi.downgrade import as_3_0
from service.api.requests.access import PUBLIC
from service.api.responses.answers import answer

router = APIRouter(tags=["schema"])


@router.get(
    "/openapi-3.0.json", operation_id="getSchema30", dependencies=[PUBLIC], include_in_schema=False
)
def get_schema_3_0(request: Request) -> Response:
    return answer(as_3_0(request.app.openapi()))
