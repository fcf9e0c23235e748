"""The routes under `/v2`. A model's name is its id or an alias, and its one version is its id."""

from collections.abc import Callable
from functools import partial
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Header, Path, Request, Response

from engine.model import Model
from service.api.core import intake
from service.api.core.context import Context
from service.api.openapi.operations import BINARY, MODEL_ERRORS, answers_with, errors, takes_json
from service.api.requests.access import PREDICT, PUBLIC, READ, authorize_evidence
from service.api.requests.dependencies import AppContext
from service.api.responses.answers import answer
from service.api.v2 import outputs, schemas
from service.api.v2.compression import receive_plain
from service.api.v2.inputs import JSON_LENGTH, read_question
from service.cache import Served
from service.errors import NotFound, NotReady

router = APIRouter(prefix="/v2", tags=["open inference protocol"])

_EXAMPLE = {
    "inputs": [{"name": "X", "shape": [2, 2], "datatype": "FP64", "data": [1.6, 0.3, 4.4, 1.2]}],
    "outputs": [{"name": "predictions"}],
}
_JSON_LENGTH = Header(
    alias=JSON_LENGTH, description="The length of the JSON, where a binary tensor follows it."
)
_ENCODING = Header(alias="Content-Encoding", description="`gzip` or `deflate`.")


async def _version(request: Request) -> str:
    return request.path_params.get("version", "1")


async def _describe_version(
    version: Annotated[str, Path(description="The model's id, or 1.")],
) -> None:
    """Only some of an endpoint's paths have this part, so the endpoint cannot declare it."""


Name = Annotated[str, Path(description="A model's id, or an alias.")]
Version = Annotated[str, Depends(_version)]


def _per_model(
    method: str, path: str, *, operation_id: str, dependencies: list[Any], **described: Any
) -> Callable[[Callable[..., Any]], None]:
    """Each of a model's routes is there twice: without a version, and with one."""

    def add(endpoint: Callable[..., Any]) -> None:
        add_route = partial(router.add_api_route, endpoint=endpoint, methods=[method], **described)
        add_route(
            path="/models/{name}" + path, operation_id=operation_id, dependencies=dependencies
        )
        add_route(
            path="/models/{name}/versions/{version}" + path,
            operation_id=f"{operation_id}AtVersion",
            dependencies=[*dependencies, Depends(_describe_version)],
        )

    return add


@router.get(
    "/health/live", operation_id="v2Live", dependencies=[PUBLIC], response_model=schemas.ServerLive
)
async def server_live() -> Response:
    """As `/healthz`."""
    return answer({"live": True})


@router.get(
    "/health/ready",
    operation_id="v2Ready",
    dependencies=[PUBLIC],
    response_model=schemas.ServerReady,
)
def server_ready(context: AppContext) -> Response:
    """As `/readyz`."""
    context.check_ready()
    return answer({"live": True, "ready": True})


@router.get("", operation_id="v2Server", dependencies=[READ], response_model=schemas.ServerMetadata)
# The specification's prose has no slash here, and its OpenAPI file has one.
@router.get("/", operation_id="v2Server", dependencies=[READ], include_in_schema=False)
async def server_metadata(request: Request) -> Response:
    """The service's name and version."""
    app = request.app
    return answer({"name": app.title, "version": app.version, "extensions": ["binary_tensor_data"]})


@_per_model(
    "GET",
    "/ready",
    operation_id="v2ModelReady",
    dependencies=[PREDICT],
    response_model=schemas.ModelReady,
    responses=errors(409),
)
def model_ready(context: AppContext, name: Name, version: Version) -> Response:
    """200 if the model can answer."""
    if served := context.cache.peek(name):
        _check_version(version, served.id)
    else:  # a probe must not fill the cache
        state = context.registry.ready("model", name)
        _check_version(version, state.id)
        if damage := context.artifacts.damage(state):
            raise NotReady(damage)
    return answer({"name": name, "ready": True})


@_per_model(
    "GET",
    "",
    operation_id="v2Model",
    dependencies=[READ],
    response_model=schemas.ModelMetadata,
    responses=MODEL_ERRORS,
)
async def model_metadata(context: AppContext, name: Name, version: Version) -> Response:
    """The model's input and outputs."""
    model_id, model = await _served(context, name, version)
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


@_per_model(
    "POST",
    "/infer",
    operation_id="v2Infer",
    dependencies=[PREDICT],
    response_model=schemas.InferenceResponse,
    responses=MODEL_ERRORS | answers_with(BINARY, headers=[JSON_LENGTH]),
    openapi_extra=takes_json(schemas.InferenceRequest, _EXAMPLE, also=BINARY),
)
async def infer(
    request: Request,
    context: AppContext,
    name: Name,
    version: Version,
    json_length: Annotated[str | None, _JSON_LENGTH] = None,
    encoding: Annotated[str | None, _ENCODING] = None,
) -> Response:
    """Labels and their evidence, as tensors in JSON or in binary."""
    model_id, model = await _served(context, name, version)
    schemas.refuse_unsupported(request.query_params)
    known = json_length, model.schema, outputs.offered(model)
    limit = "max_json_bytes" if json_length is None else "max_file_bytes"
    async with receive_plain(request, context, encoding, limit) as body:
        question = await intake.read_off_loop(context, read_question, body, *known, model=model)
    names = {"model_name": name, "model_version": model_id}
    options = question.options
    authorize_evidence(request, options)
    writer = outputs.TensorWriter(names, model, question)
    return await context.predict(name, Served(model_id, model), question.rows, options, writer)


async def _served(context: Context, name: str, version: str) -> tuple[str, Model]:
    served = await context.model(name)
    _check_version(version, served.id)
    return served.id, served.model.with_space("The Open Inference Protocol")


def _check_version(version: str, model_id: str) -> None:
    """Many tools take it that a version is a number, and ask for the first."""
    if version not in (model_id, "1"):
        raise NotFound(f"The model has no version {version[:100]!r}. Its only one is its id, or 1.")
