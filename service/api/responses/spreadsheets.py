"""Answers as CSV tables, which are safe to open in a spreadsheet."""

import csv
import io
import json
import re
from collections.abc import Iterable
from dataclasses import asdict
from typing import Any

from fastapi import Response

from engine.inference.table import cell_text
from engine.reports.suspects import Suspect
from engine.tables import Notice

_MOST_DETAILS = 20
_DETAIL_BYTES, _DATA_BYTES = 2000, 1400  # a proxy may allow only 4 kB for all the headers
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "\n", "＝", "＋", "－", "＠")
# Where semicolons or tabs part the cells, one can start inside ours, whatever our quotes.
_INNER_FORMULA = re.compile(r'(?<=[;\t\r\n])(?=[ "]*[-=+@＝＋－＠])')
_SUSPECT = re.compile(r"[;\t\r\n]|\0 *[-=+@＝＋－＠]")  # in cells that are joined by NULs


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
    cells = list(map(_safe_column, columns))
    parted = any(mark in text for text in map("".join, cells) for mark in ";\t")
    table = io.StringIO()
    writer = csv.writer(table, quoting=csv.QUOTE_ALL if parted else csv.QUOTE_MINIMAL)
    writer.writerows(zip(*cells, strict=True))
    return table.getvalue()


def _safe_column(values: list[Any]) -> list[str]:
    """`safe_cell` of each. Plain numbers and harmless texts go all at once."""
    kinds = set(map(type, values))
    if kinds and kinds <= {int, float}:
        return cell_text(values)[1:-1].split(",")
    if kinds == {str} and not _SUSPECT.search("\0" + "\0".join(values)):
        return values
    return list(map(safe_cell, values))


def safe_cell(value: Any) -> str:
    """A leading apostrophe makes a spreadsheet show text that it would otherwise run."""
    runs = isinstance(value, str) and value.lstrip(" ").startswith(_FORMULA_STARTS)
    return "'" * runs + _INNER_FORMULA.sub("'", cell_text(value))
