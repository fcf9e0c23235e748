"""From an inference request's body to typed rows, and what is asked about them."""

import io
from collections.abc import Iterable
from typing import IO, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from pydantic import ValidationError

from engine.errors import InvalidData, InvalidOption, Unreadable
from engine.inference import PredictOptions
from engine.options import Limits, parse
from engine.tables import FileOptions, Request, Rows, Schema, from_rows, parse_json
from service.api.core.body import Body
from service.api.core.intake import from_text
from service.api.v2 import tensors
from service.api.v2.schemas import (
    InferenceParameters,
    InferenceRequest,
    InputTensor,
    OutputName,
)

JSON_LENGTH = "Inference-Header-Content-Length"


class Question(NamedTuple):
    id: str | None
    rows: Rows
    options: PredictOptions
    outputs: dict[OutputName, bool]  # whether each is wanted in binary


def read_question(
    body: Body, limits: Limits, json_length: str | None, columns: Schema, offered: list[OutputName]
) -> Question:
    with body.open() as file:
        size = file.seek(0, io.SEEK_END)
        length = size if json_length is None else _length(json_length, size)
        limits.enforce("max_json_bytes", length)
        file.seek(0)
        asked = _checked(parse_json(file.read(length), limits))
        matrix = _matrix(asked.inputs[0], file, size - length, limits, columns)
    parameters = asked.parameters or InferenceParameters()
    outputs = _outputs(asked, offered, parameters.binary_data_output)
    options = _options(parameters, outputs, limits)
    rows = columns.read(from_rows(matrix), options)
    return Question(id=asked.id, rows=rows, options=options, outputs=outputs)


def _length(text: str, size: int) -> int:
    if not (text.isascii() and text.isdigit() and len(text) < 20 and 0 < int(text) <= size):
        raise Unreadable(
            f"`{JSON_LENGTH}` must be the length of the JSON with which the body starts. "
            f"The whole body has {size:,} bytes."
        )
    return int(text)


def _checked(document: Any) -> InferenceRequest:
    if not isinstance(document, dict):
        raise InvalidData("The body must be a JSON object with `inputs`.")
    try:
        return InferenceRequest.model_validate(document)
    except ValidationError as error:
        fault = error.errors()[0]
    if isinstance(refusal := fault.get("ctx", {}).get("error"), InvalidOption):
        raise refusal
    where, reason = ".".join(map(str, fault["loc"])), fault["msg"]
    advice = " A model takes one input, of shape [rows, features]." * (fault["loc"][0] == "inputs")
    raise InvalidData(f"`{where}`: {reason}.{advice}")


def _matrix(
    tensor: InputTensor, rest: IO[bytes], left: int, limits: Limits, columns: Schema
) -> NDArray[Any]:
    """The shape is only a claim: nothing is sized by it until the data bears it out."""
    (rows, width), features = tensor.shape, len(columns.features)
    if not features <= width <= columns.width:
        raise InvalidData(f"The rows have {width} columns, but the model has {features} features.")
    Request(FileOptions(), limits, columns).check_shape(rows, width)
    declared = tensor.parameters.binary_data_size if tensor.parameters else None
    if left != (declared or 0):
        raise Unreadable(
            f"`binary_data_size` is {declared or 0:,}, but {left:,} bytes follow the JSON, whose "
            f"length goes in `{JSON_LENGTH}`."
        )
    if declared is None:
        elements = tensors.from_json(tensor.data, tensor.datatype, rows, width)
    elif tensor.data:
        raise InvalidData("The input has both `data` and `binary_data_size`. Send one of them.")
    else:
        elements = tensors.from_bytes(rest.read(), tensor.datatype, rows, width)
    return np.reshape(elements, (rows, width))


def _outputs(
    asked: InferenceRequest, offered: list[OutputName], binary: bool
) -> dict[OutputName, bool]:
    outputs: dict[OutputName, bool] = {}
    for output in asked.outputs or ():
        own = output.parameters.binary_data if output.parameters else None
        outputs[output.name] = binary if own is None else own
    if absent := [name for name in outputs if name not in offered]:
        raise InvalidOption(f"This model has no output `{absent[0]}`, only {', '.join(offered)}.")
    return outputs or dict.fromkeys(offered, binary)


def _options(
    parameters: InferenceParameters, outputs: Iterable[OutputName], limits: Limits
) -> PredictOptions:
    given = parameters.model_dump(include=set(PredictOptions.model_fields), exclude_none=True)
    # The protocol's parameters are scalars, so an object or a list comes as it does in a query.
    texts = [(name, value) for name, value in given.items() if isinstance(value, str)]
    given |= from_text(PredictOptions, texts, limits)
    if evidence := [name for name in outputs if name != "predictions"]:
        given["include"] = evidence
    return parse(PredictOptions, given)
