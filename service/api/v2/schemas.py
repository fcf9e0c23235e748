"""The protocol's objects. It lets a sender add keys of its own, so unknown ones are passed over.
An option of `/predict` never is: it is a field of `InferenceParameters`, or it is refused."""

from collections.abc import Iterable
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, SkipValidation, StrictInt, model_validator

from engine.errors import InvalidOption
from engine.inference import PredictOptions
from engine.model.options import Classifier
from engine.tables import Label

Datatype = Literal[
    "BOOL", "BYTES", "FP16", "BF16", "FP32", "FP64",
    "INT8", "INT16", "INT32", "INT64", "UINT8", "UINT16", "UINT32", "UINT64",
]  # fmt: skip
OutputName = Literal["predictions", "probabilities", "margins", "novelty", "intervals"]
Element = float | str | bool | None
Size = Annotated[StrictInt, Field(ge=0)]

# To pass over one of these would give an answer that looks right, and is not what was asked.
_REFUSED = dict.fromkeys(PredictOptions.model_fields, "use `/predict`") | {
    "include": "name what you want in `outputs`",
    "min_probability": "a tensor cannot hold null. Ask for the output `probabilities`",
    "max_novelty": "a tensor cannot hold null. Ask for the output `novelty`",
    "classification": "ask for the output `probabilities`",
    "shared_memory_region": "tensors travel in the body",
}


def refuse_unsupported(names: Iterable[str]) -> None:
    """Of the names that are about to be passed over."""
    for name in names:
        if name in _REFUSED:
            misplaced = name in InferenceParameters.model_fields
            advice = "put it in the request's own `parameters`" if misplaced else _REFUSED[name]
            raise InvalidOption(f"`{name}` is not supported here: {advice}.", option=name)


class _Message(BaseModel):
    model_config = ConfigDict(use_attribute_docstrings=True)

    @model_validator(mode="before")
    @classmethod
    def _supported(cls, given: Any) -> Any:
        if isinstance(given, dict):
            unknown = given.keys() - cls.model_fields.keys()
            refuse_unsupported(name for name in sorted(unknown) if given[name] is not None)
        return given


class _Parameters(_Message):
    model_config = ConfigDict(extra="allow")


class InputParameters(_Parameters):
    binary_data_size: Size | None = None
    """The length of the tensor's bytes, which follow the JSON in place of `data`."""


class OutputParameters(_Parameters):
    binary_data: bool | None = None
    """Whether this output comes in binary, whatever `binary_data_output` says."""


class InferenceParameters(_Parameters):
    binary_data_output: bool = False
    """Whether the outputs come in binary."""
    classifier: Classifier | None = None
    """The decision rule, in place of the model's own."""
    k: int | None = None
    """How many neighbours vote."""
    alpha: float | None = None
    """The chance that one of `intervals` misses the true number."""
    classifier_params: str | dict[str, Any] | None = None
    """The classifier's own parameters: an object, or its JSON text."""
    threshold: float | None = None
    """Predict `positive` exactly where its probability is at least this."""
    positive: Label | None = None
    """The class of interest."""
    class_weight: str | dict[str, float] | None = None
    """`balanced`, or each label's weight: an object, or its JSON text."""
    decimal: str | None = None
    """The decimal mark in a tensor of `BYTES`."""
    date_format: str | None = None
    """`dmy`, `mdy`, or a strptime pattern."""
    missing_values: str | list[str | float] | None = None
    """The words or numbers that mean a missing value: a list, or its JSON text."""


class InputTensor(_Message):
    name: str
    """Any name."""
    shape: list[Size] = Field(min_length=2, max_length=2)
    """[rows, features]"""
    datatype: Datatype
    parameters: InputParameters | None = None
    data: SkipValidation[list[Element] | list[list[Element]] | None] = None
    """Row by row, flat or nested. null is a missing value."""


class RequestedOutput(_Message):
    name: OutputName
    parameters: OutputParameters | None = None


class InferenceRequest(_Message):
    id: str | None = None
    """Returned as sent."""
    parameters: InferenceParameters | None = None
    inputs: list[InputTensor] = Field(min_length=1, max_length=1)
    outputs: Annotated[list[RequestedOutput], Field(max_length=4)] | None = None
    """By default, all that the model's metadata lists."""


class TensorMetadata(_Message):
    name: str
    datatype: Datatype
    shape: list[int]
    """-1 stands for any number of rows."""


class OutputTensor(_Message):
    name: OutputName
    datatype: Datatype
    shape: list[int]
    parameters: dict[str, str | int] = {}
    """`binary_data_size`, and with `probabilities` their `classes`, as JSON text."""
    data: list[float | str | bool] = []
    """Flat, row by row. A binary output has none."""


class InferenceResponse(_Message):
    model_name: str
    model_version: str
    """The id of the model that answered."""
    id: str = ""
    parameters: dict[str, str | bool] = {}
    """`guaranteed` with `novelty`, and any `warnings`, as JSON text."""
    outputs: list[OutputTensor]


class ModelMetadata(_Message):
    name: str
    versions: list[str]
    platform: str
    inputs: list[TensorMetadata]
    outputs: list[TensorMetadata]


class ServerMetadata(_Message):
    name: str
    version: str
    extensions: list[str]


class ServerLive(_Message):
    live: bool


class ServerReady(ServerLive):
    ready: bool


class ModelReady(_Message):
    name: str
    ready: bool
