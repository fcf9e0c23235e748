"""For load balancers and orchestrators."""

from fastapi import APIRouter, Request, Response

from service.api.answers import answer
from service.api.context import context_of
from service.api.operations import operation
from service.api.schemas import Health
from service.errors import Unavailable

router = APIRouter(tags=["health"])


@router.get("/healthz", response_model=Health, operation_id="live")
async def live() -> Response:
    """The process is alive."""
    return answer({"status": "ok"})


@router.get("/readyz", response_model=Health, **operation("ready"))
def ready(request: Request) -> Response:
    """The kernels are compiled and the database answers."""
    context = context_of(request)
    if not context.warm.is_set():
        raise Unavailable("The search kernels are still compiling. Try again shortly.")
    context.registry.ping()
    return answer({"status": "ok"})
