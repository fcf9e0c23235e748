"""One column that gives the label away."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from engine._compute.arrays import Floats, sample, shuffled
from engine.notices import Remedy
from engine.reports.checks.advice import if_label_was_guessed
from engine.tables import Dataset, Notice, TableOptions, listed

_SAMPLE = 3000
NEARLY = 0.08  # of the disagreement that chance would give
ENOUGH_PAIRS = 15  # that disagree by chance. With fewer, a clean column could be luck


class Neighbors(NamedTuple):
    """The pairs of rows that are adjacent when a table is sorted by one column."""

    label_gaps: Floats
    are_ordered: bool  # or else the column has categories, and each pair shares one


def check(
    data: Dataset, options: TableOptions, agree: Callable[[Dataset, Neighbors], bool]
) -> Iterator[Notice]:
    data = data.take(sample(len(data), _SAMPLE))
    rows, leaks = shuffled(len(data)), []  # the file's order says nothing
    for feature, column in zip(data.schema.features, data.values.dense[rows].T, strict=True):
        neighbors = _neighbors(column, data.y.truth[rows], ordered=not feature.categories)
        has_enough = 2 * len(neighbors.label_gaps) >= len(data)
        if feature.type != "text" and has_enough and agree(data, neighbors):
            leaks.append(feature.name)
    if leaks:
        finding = (
            f"One column alone gives the label, or nearly: {listed([*map(repr, leaks)])}. If it is "
            "not known until the label is, the scores are false."
        )
        remedies = [
            Remedy("To leave it out", "ignore", leaks),
            *if_label_was_guessed(data, options),
        ]
        yield Notice.of("leak", finding, leaks, remedies=remedies)


def _neighbors(column: Floats, truth: Floats, *, ordered: bool) -> Neighbors:
    column = np.nan_to_num(column, nan=np.inf)
    order = np.argsort(column)
    gaps = np.diff(truth[order])
    return Neighbors(gaps if ordered else gaps[column[order][1:] == column[order][:-1]], ordered)
