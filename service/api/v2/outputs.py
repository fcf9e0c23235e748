"""What a model gives as tensors, and the answer that carries them."""

from collections import defaultdict
from functools import partial
from typing import Any

import numpy as np
import orjson
from fastapi import Response

from engine.inference import Answer
from engine.model import Model
from engine.tables import Label, spell
from service.api.responses.answers import in_parts
from service.api.v2 import tensors
from service.api.v2.inputs import JSON_LENGTH, Question
from service.api.v2.schemas import Datatype, OutputName


def offered(model: Model) -> list[OutputName]:
    unavailable = () if model.holdout.trials else ("intervals", "novelty")
    names: tuple[OutputName, ...] = (
        "predictions",
        "probabilities",
        "margins",
        "intervals",
        "novelty",
    )
    return [name for name in names if name in model.task.offers and name not in unavailable]


def describe(model: Model, name: OutputName, rows: int = -1) -> dict[str, Any]:
    classes = model.classes
    widths = {"probabilities": len(classes), "intervals": 2}
    return {
        "name": name,
        "datatype": _label_type(classes) if name == "predictions" else "FP64",
        "shape": [rows, widths[name]] if name in widths else [rows],
    }


class TensorWriter:
    """`names` says which model answered."""

    def __init__(self, names: dict[str, str], model: Model, question: Question) -> None:
        self._respond = partial(_respond, names, model, question)
        self._evidence = defaultdict[str, list[Any]](list)

    def take(self, part: Answer) -> None:
        for name, entries in part.evidence.items():
            self._evidence[name] += entries

    def respond(self, whole: Answer) -> Response:
        return self._respond(whole.as_dict() | self._evidence)


def _respond(
    names: dict[str, str], model: Model, question: Question, predicted: dict[str, Any]
) -> Response:
    outputs, blocks = [], []
    for name, binary in question.outputs.items():
        output, values = describe(model, name, len(question.rows.values)), predicted[name]
        if output["datatype"] == "BYTES":
            values = list(map(spell, values))
        elements = np.array(values, tensors.DTYPES[output["datatype"]]).ravel()
        if name == "probabilities":
            output["parameters"] = {"classes": _text(model.classes)}
        if binary:
            blocks.append(tensors.to_bytes(elements))
            output.setdefault("parameters", {})["binary_data_size"] = len(blocks[-1])
        else:
            output["data"] = in_parts(values if output["datatype"] == "BYTES" else elements)
        outputs.append(output)
    optional = {"id": question.id, "parameters": _remarks(predicted) or None}
    said = {key: value for key, value in optional.items() if value is not None}
    head = orjson.dumps(names | said | {"outputs": outputs}, option=orjson.OPT_SERIALIZE_NUMPY)
    if not blocks:
        return Response(head, media_type="application/json")
    headers = {JSON_LENGTH: str(len(head))}
    return Response(b"".join([head, *blocks]), 200, headers, "application/octet-stream")


def _label_type(classes: list[Label]) -> Datatype:
    """A tensor has one type, so labels that share none go as text."""
    kinds = set(map(type, classes))
    if kinds == {bool}:
        return "BOOL"
    if kinds == {int} and all(-(2**63) <= int(label) < 2**63 for label in classes):
        return "INT64"
    if kinds <= {int, float} and all(float(label) == label for label in classes):
        return "FP64"
    return "BYTES"


def _remarks(predicted: dict[str, Any]) -> dict[str, Any]:
    remarks = {"warnings": _text(predicted["warnings"])} if "warnings" in predicted else {}
    return remarks | {key: predicted[key] for key in predicted.keys() & {"guaranteed"}}


def _text(value: Any) -> str:
    """A parameter of the protocol is a scalar."""
    return orjson.dumps(value).decode()
