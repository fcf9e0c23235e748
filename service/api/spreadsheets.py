"""Predictions as a CSV table, which is safe to open in a spreadsheet."""

import csv
import io
from typing import Any

import numpy as np
import orjson
from fastapi import Response

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "\n", "＝", "＋", "－", "＠")
_COLUMNS = {
    "ids": "id",
    "predictions": "prediction",
    "margins": "margin",
    "novelty": "novelty",
    "sets": "set",
    "neighbors": "neighbors",
    "weights": "weights",
}


def wants_csv(accept: str) -> bool:
    kinds = [kind.partition(";")[0].strip().lower() for kind in accept.split(",")]
    return (
        next((kind for kind in kinds if kind in ("text/csv", "application/json")), "") == "text/csv"
    )


def csv_answer(answer: dict[str, Any]) -> Response:
    """A list in a cell is JSON text. A table has no place for warnings, so a header names them."""
    columns = [(name, answer[key]) for key, name in _COLUMNS.items() if key in answer]
    if "probabilities" in answer:
        by_class = np.reshape(answer["probabilities"], (-1, len(answer["classes"]))).T.tolist()
        names = (f"probability_{_text(label)}" for label in answer["classes"])
        columns += zip(names, by_class, strict=True)
    table = io.StringIO()
    writer = csv.writer(table)
    writer.writerow(name for name, _ in columns)
    writer.writerows(zip(*(map(_cell, cells) for _, cells in columns), strict=True))
    codes = ", ".join(warning.code for warning in answer.get("warnings", ()))
    headers = {"Nearmargin-Warnings": codes} if codes else None
    return Response(table.getvalue(), headers=headers, media_type="text/csv")


def _text(value: Any) -> str:
    if value is None or isinstance(value, str):
        return value or ""
    return orjson.dumps(value, option=orjson.OPT_SERIALIZE_NUMPY).decode()


def _cell(value: Any) -> str:
    """A leading apostrophe makes a spreadsheet show text that it would otherwise run."""
    runs = isinstance(value, str) and value.lstrip(" ").startswith(_FORMULA_STARTS)
    return "'" * runs + _text(value)
