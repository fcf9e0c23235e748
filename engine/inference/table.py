"""An answer as the columns of a table."""

from contextlib import suppress
from typing import Any

import numpy as np
import orjson
import pyarrow as pa

from engine.inference.answer import Answer
from engine.inference.evidence import EVIDENCE

_TYPES = {bool: pa.bool_(), int: pa.int64(), float: pa.float64(), str: pa.string()}


def answer_columns(answer: Answer) -> list[tuple[str, list[Any]]]:
    columns: list[tuple[str, list[Any]]] = [] if answer.ids is None else [("id", answer.ids)]
    evidence = {name: answer.evidence[name] for name in EVIDENCE if name in answer.evidence}
    probabilities = evidence.pop("probabilities", [])
    columns += [("prediction", answer.predictions)]
    if "intervals" in evidence:
        ends = [interval or (None, None) for interval in evidence.pop("intervals")]
        columns += [("low", [low for low, _ in ends]), ("high", [high for _, high in ends])]
    columns += [(EVIDENCE[name].heading, entries) for name, entries in evidence.items()]
    columns += [item for item in answer.evidence.items() if item[0] not in EVIDENCE]
    if answer.classes is not None and "probabilities" in answer.evidence:
        blank = np.full(len(answer.classes), None)
        filled = [blank if row is None else row for row in probabilities]
        by_class = np.reshape(filled, (-1, len(blank))).T.tolist()
        names = (f"probability_{cell_text(label)}" for label in answer.classes)
        columns += zip(names, by_class, strict=True)
    elif "probabilities" in answer.evidence:  # with no classes, that of the answer alone
        columns += [("probability", [row and row[0] for row in probabilities])]
    if answer.lines is not None:
        columns += [("line", answer.lines)]
    if answer.row_errors is not None:
        details = {error.row: error.detail for error in answer.row_errors}
        columns += [("error", list(map(details.get, range(len(answer.predictions)))))]
    return columns


def typed_column(cells: list[Any]) -> pa.Array:
    """A column has one type, so mixed cells become text. It has none if all are blank."""
    kinds = set(map(type, cells)) - {type(None)}
    if not kinds:
        return pa.nulls(len(cells))
    if len(kinds) == 1 and (kind := _TYPES.get(*kinds)):
        with suppress(OverflowError):
            return pa.array(cells, kind)
    return pa.array([None if cell is None else cell_text(cell) for cell in cells], pa.string())


def cell_text(value: Any) -> str:
    """A list or an object in a cell is JSON text."""
    if value is None or isinstance(value, str):
        return value or ""
    return orjson.dumps(value, option=orjson.OPT_SERIALIZE_NUMPY).decode()
