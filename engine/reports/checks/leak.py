"""One column that gives the label away."""

from collections.abc import Iterator

import numpy as np

from engine._compute.arrays import Floats, sample, shuffled
from engine.notices import Remedy
from engine.reports.checks.advice import if_label_was_guessed
from engine.tables import Dataset, Notice, Pairs, TableOptions, Target, listed

_SAMPLE = 3000
_NEARLY = 0.08  # of the disagreements that chance would give
_FEWEST = 15  # such disagreements, below which a clean column could be luck


def check(data: Dataset, options: TableOptions) -> Iterator[Notice]:
    if isinstance(data.target, Pairs):
        return
    data = data.take(sample(len(data), _SAMPLE))
    rows = shuffled(len(data))  # the file's order is no sign
    target, features = data.target.take(rows), data.schema.features
    leaks = [
        feature.name
        for feature, column in zip(features, data.values.dense[rows].T, strict=True)
        if feature.type != "text" and _gives(column, target, ordered=not feature.categories)
    ]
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


def _gives(column: Floats, target: Target, *, ordered: bool) -> bool:
    """Whether rows that are next to each other in the column's order agree."""
    order = np.argsort(column := np.nan_to_num(column, nan=np.inf))
    column, truth = column[order], target.truth[order]
    gaps = np.diff(truth) if ordered else np.diff(truth)[column[1:] == column[:-1]]
    if 2 * len(gaps) < len(truth):
        return False
    if target.is_number:
        return len(gaps) >= 2 * _FEWEST and np.mean(gaps**2) <= _NEARLY**2 * 2 * truth.var()
    if (by_chance := len(gaps) * (1 - np.sum((target.sizes / len(truth)) ** 2))) < _FEWEST:
        return False
    unavoidable = min(np.count_nonzero(target.sizes) - 1, _NEARLY * by_chance) if ordered else 0
    return bool(np.count_nonzero(gaps) - unavoidable <= _NEARLY * by_chance)
