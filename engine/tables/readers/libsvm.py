"""LIBSVM's sparse text: a label, then index:value pairs. An index that is left out means 0."""

import io
import re

import numpy as np

from engine.errors import InvalidData
from engine.tables.cells.table import Format, Table
from engine.tables.readers.request import Request

_LINE = re.compile(r"[-+]?[0-9.]+([ \t]+(qid|[0-9]+):[-+0-9.eE]+)*[ \t]*(#.*)?")


def recognises(head: str) -> bool:
    lines = [line.strip() for line in head.splitlines()[:20]]
    if len(head) >= 65_536 and len(lines) > 1:  # the last one may be cut short
        lines.pop()
    lines = [line for line in lines if line and not line.startswith("#")]
    return any(":" in line for line in lines) and all(map(_LINE.fullmatch, lines))


def read(text: str, request: Request) -> Table:
    from sklearn.datasets import load_svmlight_file  # slow to import, and seldom needed

    with request.decoding("LIBSVM file"):
        sparse, labels = load_svmlight_file(io.BytesIO(text.encode()), zero_based=True)
    trained = request.trained
    first = 0 if sparse.nnz and sparse.indices.min() == 0 else 1
    if trained is not None and trained.format.first_index is not None:
        if first < trained.format.first_index:
            raise InvalidData("These rows have an index 0, but the training rows began at 1.")
        first = trained.format.first_index
    width = max(sparse.shape[1] - first, len(trained.features) if trained else 0)
    request.check_shape(len(labels), 4 * width)
    sparse.resize(len(labels), width + first)
    whole = np.all(np.abs(labels) < 2**53) and np.all(labels == labels.round())
    beside = {"y": (labels.astype(int) if whole else labels).tolist()}
    matrix, format = sparse.toarray()[:, first:], Format("libsvm", first_index=first)
    filled = [line.strip()[:1] not in ("", "#") for line in text.split("\n")]
    lines = np.flatnonzero(filled) + 1
    return Table(
        matrix.T, len(labels), features_only=True, beside=beside, format=format, lines=lines
    )
