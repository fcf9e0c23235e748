"""The rows that look mislabelled."""

from dataclasses import dataclass

import numpy as np

from engine._compute.arrays import Floats, Ints
from engine.inference.fields import Fields, field_reader
from engine.model import Model
from engine.tables import Label

_FEWEST = 10  # rows that show what is usual for a class
_ORDINARY = 0.5  # how far a class's usual doubt may pass the table's, and go uncorrected


@dataclass(frozen=True)
class Suspect:
    row: int
    line: int | None
    id: Label | None
    label: Label
    margin: float | None
    doubt: float
    nearhit: int | None
    nearmiss: int
    nearmiss_label: Label
    fields: Fields | None = None


def suspects_of(model: Model, page: slice, fields: list[str]) -> tuple[list[Suspect], int]:
    """Some, the worst first, and how many rows are doubtful. A first page is filled with others."""
    margins, data = model.measurements.margins, model.predictor.data
    doubts = _for_their_class(model.measurements.doubts, data.target.codes)[margins.rows]
    doubts = np.nan_to_num(doubts, nan=1)
    # A twin with another label is certain evidence against one of the two, even a row that is
    # alone in its class. Copies that agree vouch for each other, though they share a group.
    twinned = margins.miss_distances == 0
    copied = (np.bincount(data.groups)[data.groups[margins.rows]] > 1) & (not data.grouped)
    conflicts = twinned & (((margins.hit_distances > 0) & ~copied) | (doubts > 0))
    order = np.lexsort((margins.rows, margins.values, -(doubts + 2 * conflicts)))
    order = order[(twinned | ~np.isnan(model.measurements.doubts[margins.rows]))[order]]
    count = int(np.sum((doubts + 2 * conflicts)[order] > 0))

    read = field_reader(data, fields)

    def suspect(at: int) -> Suspect:
        row, hit, miss = margins.rows[at], margins.nearhits[at], margins.nearmisses[at]
        if miss < 0:  # numbers have no classes, so the nearest row stands for the contrary one
            hit, miss = miss, hit
        return Suspect(
            row=int(data.numbers[row]),
            line=data.line_of(data.numbers[row]),
            id=data.id_of(data.numbers[row]),
            label=data.label_of(row),
            margin=float(margins.values[at]) if hit >= 0 else None,
            doubt=float(doubts[at]),
            nearhit=int(data.numbers[hit]) if hit >= 0 else None,
            nearmiss=int(data.numbers[miss]),
            nearmiss_label=data.label_of(miss),
            fields=read(row),
        )

    return list(map(suspect, (order[:count] if page.start else order)[page])), count


def _for_their_class(doubts: Floats, codes: Ints) -> Floats:
    """Every row of a rare class that overlaps a common one is outscored, and that says nothing of
    its label. So a class whose usual row is doubted has its doubts lowered."""
    judged, lowered = ~np.isnan(doubts), doubts.copy()
    classes = np.flatnonzero(np.bincount(codes[judged]) >= _FEWEST)
    overall = np.median(doubts[judged]) if len(classes) else 0
    for code in classes:
        excess = np.median(doubts[own := judged & (codes == code)]) - overall - _ORDINARY
        lowered[own] -= max(excess, 0) * 2 / (2 - _ORDINARY)
    return lowered.clip(min=-1)
