"""Weka's ARFF."""

import re

import arff
import numpy as np
import pyarrow as pa

from engine.tables.cells.table import Column, Format, Table
from engine.tables.readers.request import Request

_START = re.compile(r"(\s*%.*\n)*+\s*@relation\s", re.IGNORECASE)
# liac-arff knows no date attributes. As strings, their values are still recognised as dates.
_DATE = re.compile(
    r"""^(\s*@attribute\s+('[^']*'|"[^"]*"|\S+)\s+)date\b.*$""", re.IGNORECASE | re.MULTILINE
)


def recognises(head: str) -> bool:
    return _START.match(head) is not None


def read(text: str, request: Request) -> Table:
    with request.decoding("ARFF file"):
        decoded = arff.loads(_DATE.sub(r"\1string", text), return_type=arff.DENSE_GEN)
        attributes, rows = decoded["attributes"], []
        for row in decoded["data"]:
            rows.append(row)
            request.check_shape(len(rows), 4 * len(row))
    columns: list[Column] = []
    for at, (_, kind) in enumerate(attributes):
        cells = [row[at] for row in rows]
        nominal = isinstance(kind, list)
        columns.append(
            pa.chunked_array([pa.array(cells, pa.string()).dictionary_encode()])
            if nominal
            else cells
        )
    filled = [
        at for at, line in enumerate(text.split("\n"), 1) if line.strip()[:1] not in ("", "%")
    ]
    names, lines = [name for name, _ in attributes], np.array(filled[len(filled) - len(rows) :])
    return Table(columns, len(rows), names, format=Format("arff"), lines=lines)
