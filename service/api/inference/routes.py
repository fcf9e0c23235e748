"""The routes under `/v2`. A model's name is its id or an alias, and its one version is its id."""

from collections.abc import Callable
from functools import partial
from typing import Any

from fastapi import Request, Response
from pydantic import BaseModel

from service.api.core import intake
from service.api.core.context import context_of
from service.api.inference import outputs, schemas
from service.api.inference.compression import receive_plain
from service.api.inference.inputs import JSON_LENGTH, read_question
from service.api.openapi.operations import BINARY, OF_A_MODEL, header, json_body, operation
from service.api.responses.answers import answer
from service.api.routes import health
from service.api.routes.predictions import authorize_evidence
from service.api.routing import new_router
from service.cache import Served
from service.errors import NotFound, NotReady
from service.keys import Scope

router = new_router("open inference protocol", "/v2")

_EXAMPLE = {
    "inputs": [{"name": "X", "shape": [2, 2], "datatype": "FP64", "data": [1.6, 0.3, 4.4, 1.2]}],
    "outputs": [{"name": "predictions"}],
}
_INFERENCE: dict[str, Any] = {
    "body": json_body(schemas.InferenceRequest, _EXAMPLE) | BINARY,
    "headers": [
        header(JSON_LENGTH, "The length of the JSON, where a binary tensor follows it."),
        header("Content-Encoding", "`gzip` or `deflate`."),
    ],
    "content": BINARY,
    "answer_headers": [JSON_LENGTH],
    "errors": OF_A_MODEL,
}


def _per_model(
    method: str, path: str, name: str, view: type[BaseModel], scope: Scope, **described: Any
) -> Callable[[Callable[..., Any]], None]:
    """Each of a model's routes is there twice: without a version, and with one."""

    def add(endpoint: Callable[..., Any]) -> None:
        for version, suffix in (("", ""), ("/versions/{version}", "AtVersion")):
            about = operation(f"v2{name}{suffix}", scope, **described)
            route = f"/models/{{name}}{version}{path}"
            router.add_api_route(route, endpoint, methods=[method], response_model=view, **about)

    return add


@router.get("/health/live", response_model=schemas.ServerLive, **operation("v2Live", "public"))
async def server_live(request: Request) -> Response:
    """As `/healthz`."""
    return answer({"live": True})


@router.get("/health/ready", response_model=schemas.ServerReady, **operation("v2Ready", "public"))
def server_ready(request: Request) -> Response:
    """As `/readyz`."""
    health.ready(request)
    return answer({"live": True, "ready": True})


@router.get("", response_model=schemas.ServerMetadata, **operation("v2Server", "read"))
# The specification's prose has no slash here, and its OpenAPI file has one.
@router.get("/", include_in_schema=False, **operation("v2Server", "read"))
async def server_metadata(request: Request) -> Response:
    """The service's name and version."""
    app = request.app
    return answer({"name": app.title, "version": app.version, "extensions": ["binary_tensor_data"]})


@_per_model("GET", "/ready", "ModelReady", schemas.ModelReady, "predict", errors=(404, 409))
def model_ready(request: Request, name: str, version: str = "1") -> Response:
    """200 if the model can answer."""
    context = context_of(request)
    if served := context.cache.peek(name):
        _check_version(version, served.id)
    else:  # a probe must not fill the cache
        _check_version(version, (state := context.registry.ready("model", name)).id)
        if damage := context.artifacts.damage(state):
            raise NotReady(damage)
    return answer({"name": name, "ready": True})


@_per_model("GET", "", "Model", schemas.ModelMetadata, "read", errors=OF_A_MODEL)
async def model_metadata(request: Request, name: str, version: str = "1") -> Response:
    """The model's input and outputs."""
    model_id, model = await _served(request, name, version)
    columns = model.schema
    datatype = "FP64" if columns.all_numbers else "BYTES"
    return answer(
        {
            "name": name,
            "versions": [model_id],
            "platform": "nearmargin",
            "inputs": [{"name": "X", "datatype": datatype, "shape": [-1, len(columns.features)]}],
            "outputs": [outputs.describe(model, each) for each in outputs.offered(model)],
        }
    )


@_per_model("POST", "/infer", "Infer", schemas.InferenceResponse, "predict", **_INFERENCE)
async def infer(request: Request, name: str, version: str = "1") -> Response:
    """Labels and their evidence, as tensors in JSON or in binary."""
    context, json_length = context_of(request), request.headers.get(JSON_LENGTH)
    model_id, model = await _served(request, name, version)
    schemas.refuse_unsupported(request.query_params)
    known = json_length, model.schema, outputs.offered(model)
    limit = "max_json_bytes" if json_length is None else "max_file_bytes"
    async with receive_plain(request, limit) as body:
        question = await intake.digest(context, read_question, body, *known)
    names = {"model_name": name, "model_version": model_id}
    options = question.options
    authorize_evidence(request, options)
    respond = partial(outputs.respond, names, model, question)
    return await context.predict(name, model, question.rows, options, respond, small=body.is_tiny)


async def _served(request: Request, name: str, version: str) -> Served:
    served = await context_of(request).model(name)
    _check_version(version, served.id)
    return served


def _check_version(version: str, model_id: str) -> None:
    """Many tools take it that a version is a number, and ask for the first."""
    if version not in (model_id, "1"):
        raise NotFound(f"The model has no version {version[:100]!r}. Its only one is its id, or 1.")
