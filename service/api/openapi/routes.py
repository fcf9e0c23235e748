"""FastAPI serves `/openapi.json` itself."""

from fastapi import Request, Response

from service.api.openapi.downgrade import as_3_0
from service.api.openapi.operations import operation
from service.api.responses.answers import answer
from service.api.routing import new_router

router = new_router("schema")


@router.get("/openapi-3.0.json", include_in_schema=False, **operation("getSchema30", "public"))
def get_schema_3_0(request: Request) -> Response:
    return answer(as_3_0(request.app.openapi()))
