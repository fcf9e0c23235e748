"""Whether a column says which catalogue each row came from."""

import re

import numpy as np
import pyarrow as pa

from engine._compute.arrays import Ints, sample
from engine.linkage.cells import Cells
from engine.linkage.comparisons import EQUAL
from engine.linkage.fields import find_fields
from engine.linkage.index import RecordIndex
from engine.linkage.judge import similarity
from engine.linkage.records import Records

_HEADING = re.compile(
    r"(?i)(data|record)?[\W_]?(source|src|origin|dataset|catalog(ue)?|database)"
    r"[\W_]?(name|system|dataset|table|file|id)?"
)
_MOST_SOURCES = 20
_ASKED, _NEIGHBOURS = 2000, 6
_ALIKE = 0.6


def is_source_heading(name: str) -> bool:
    return _HEADING.fullmatch(name) is not None


def looks_like_source(codes: Ints, columns: list[pa.LargeStringArray]) -> bool:
    """Its few values do not hold duplicates of their own, as they would if it only said how a
    customer came."""
    if not (columns and 1 <= codes.max(initial=0) < _MOST_SOURCES):
        return False
    records = Records(columns, codes)
    cells = Cells.of(records, find_fields(records))
    index, asked = RecordIndex.of(cells), sample(len(codes), _ASKED)
    rows = index.search(cells.take(asked), asked, np.arange(len(codes)), _NEIGHBOURS)
    a, b = asked.repeat(_NEIGHBOURS)[rows.ravel() >= 0], rows[rows >= 0]
    measures, is_within = index.compare(cells, a, cells, b), codes[a] == codes[b]
    # A duplicate is alike as a whole, and equal in the field that best tells records apart.
    is_duplicate = (similarity(measures) > _ALIKE) & (
        measures[:, cells.variety.argmax(), EQUAL] > 0
    )
    within, across = np.sum(is_duplicate & is_within), np.sum(is_duplicate & ~is_within)
    shares = np.bincount(codes + 1) / len(codes)
    chance = shares @ shares  # that two rows are of one source
    if within + across >= 3 and within < chance * (within + across) / 4:
        return True
    # Catalogues that each have a style of their own share few values, even where they match.
    has_styles = len(a) > 0 and np.mean(~is_within) < 0.75 * (1 - chance)
    return bool(has_styles and within <= 0.05 * len(asked))
