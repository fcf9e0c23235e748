"""Answers as CSV tables, which are safe to open in a spreadsheet."""

import csv
import io
import json
import re
from collections.abc import Iterable
from dataclasses import asdict
from typing import Any

import numpy as np
import orjson
from fastapi import Response

from engine.inference import EVIDENCE, Answer
from engine.reports.suspects import Suspect
from engine.tables import Notice

_MOST_DETAILS = 20
_DETAIL_BYTES, _DATA_BYTES = 2000, 1400  # a proxy may allow only 4 kB for all the headers
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "\n", "＝", "＋", "－", "＠")
# Where semicolons or tabs part the cells, one can start inside ours, whatever our quotes.
_INNER_FORMULA = re.compile(r'(?<=[;\t\r\n])(?=[ "]*[-=+@＝＋－＠])')


def answer_columns(answer: Answer) -> list[tuple[str, list[Any]]]:
    """A list in a cell is JSON text."""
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
        names = (f"probability_{_text(label)}" for label in answer.classes)
        columns += zip(names, by_class, strict=True)
    elif "probabilities" in answer.evidence:  # with no classes, that of the answer alone
        columns += [("probability", [row and row[0] for row in probabilities])]
    if answer.lines is not None:
        columns += [("line", answer.lines)]
    if answer.row_errors is not None:
        details = {error.row: error.detail for error in answer.row_errors}
        columns += [("error", list(map(details.get, range(len(answer.predictions)))))]
    return columns


def warning_headers(warnings: list[Notice]) -> dict[str, str]:
    """A table has no place for warnings. `json` escapes all but printable ASCII, so a column's name
    cannot break out of its header."""
    if not warnings:
        return {}
    first = warnings[:_MOST_DETAILS]
    return {
        "Nearmargin-Warnings": ", ".join(dict.fromkeys(warning.code for warning in warnings)),
        "Nearmargin-Warning-Details": _within(_DETAIL_BYTES, [warning.detail for warning in first]),
        "Nearmargin-Warning-Data": _within(_DATA_BYTES, [_data(warning) for warning in first]),
    }


def _data(warning: Notice) -> dict[str, Any]:
    """What a program needs to word the warning itself."""
    keys = ("finding", "values", "remedies") if warning.finding else ("detail",)
    fields = asdict(warning)
    return {key: fields[key] for key in ("code", *keys)}


def _within(size: int, entries: list[Any]) -> str:
    while len(text := json.dumps(entries)) > size:
        entries.pop()
    return text


def csv_suspects(suspects: list[Suspect], fields: list[str]) -> Response:
    keys = "row", "line", "id", "label", "nearmiss_label", "doubt"
    columns = [(key, [getattr(each, key) for each in suspects]) for key in keys]
    columns += [(name, [(each.fields or {})[name] for each in suspects]) for name in fields]
    return Response(csv_text([name, *entries] for name, entries in columns), media_type="text/csv")


def csv_text(columns: Iterable[list[Any]]) -> str:
    cells = [list(map(safe_cell, column)) for column in columns]
    parted = any(";" in cell or "\t" in cell for column in cells for cell in column)
    table = io.StringIO()
    writer = csv.writer(table, quoting=csv.QUOTE_ALL if parted else csv.QUOTE_MINIMAL)
    writer.writerows(zip(*cells, strict=True))
    return table.getvalue()


def _text(value: Any) -> str:
    if value is None or isinstance(value, str):
        return value or ""
    return orjson.dumps(value, option=orjson.OPT_SERIALIZE_NUMPY).decode()


def safe_cell(value: Any) -> str:
    """A leading apostrophe makes a spreadsheet show text that it would otherwise run."""
    runs = isinstance(value, str) and value.lstrip(" ").startswith(_FORMULA_STARTS)
    return "'" * runs + _INNER_FORMULA.sub("'", _text(value))
