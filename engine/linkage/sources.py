"""Whether a column says which catalogue each row came from."""

import re

import numpy as np
import pyarrow as pa

from engine._compute.arrays import Ints, sample
from engine.linkage.cells import Cells
from engine.linkage.fields import find_fields
from engine.linkage.index import RecordIndex
from engine.linkage.judge import similarity
from engine.linkage.records import Records

_HEADING = re.compile(
    r"(?i)(data|record)?[\W_]?(source|src|origin|dataset|catalog(ue)?|database)"
    r"[\W_]?(name|system|dataset|table|file|id)?"
)
_MOST_SOURCES = 20
_ASKED = 2000
_RIVALS = 4


def looks_like_source(name: str, codes: Ints, columns: list[pa.LargeStringArray]) -> bool:
    """Its heading says so, and the records that stand out as each other's nearest lie across its
    values. Where it only says how a customer came, as many of them lie within."""
    if not (_HEADING.fullmatch(name) and columns and 1 <= codes.max(initial=0) < _MOST_SOURCES):
        return False
    across, chance = _crossings(Records(columns, codes))
    return len(across) > 0 and bool(np.mean(~across) <= (1 - chance) / 3)


def _crossings(records: Records) -> tuple[np.ndarray, float]:
    """Of the pairs with the widest margins, whether each crosses; and the chance that one would."""
    codes = records.sources
    cells = Cells.of(records, find_fields(records))
    index, asked = RecordIndex.of(cells), sample(len(codes), _ASKED)
    rows = index.search(cells.take(asked), asked, np.arange(len(codes)), _RIVALS)
    at = np.nonzero(rows >= 0)
    alike = np.zeros(rows.shape)
    alike[at] = similarity(index.compare(cells, asked[at[0]], cells, rows[at]))
    nearest = rows[np.arange(len(rows)), alike.argmax(axis=1)]
    alike.sort(axis=1)
    margins = alike[:, -1] - alike[:, -2]
    clear = np.argsort(-margins)[: max(len(asked) // 10, 5)]
    clear = clear[nearest[clear] >= 0]
    shares = np.bincount(codes + 1) / len(codes)
    return codes[asked[clear]] != codes[nearest[clear]], float(1 - shares @ shares)
