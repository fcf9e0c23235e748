"""One column that gives the label away."""

from collections.abc import Iterator

import numpy as np

from engine._compute.arrays import Floats, Ints
from engine.reports.checks.advice import if_label_was_guessed
from engine.tables import Dataset, Notice, TableOptions
from engine.tables.table import listed

_SAMPLE = 3000
_NEARLY = 0.08  # of the disagreements that chance would give
_FEWEST = 15  # such disagreements, below which a clean column could be luck


def check(data: Dataset, options: TableOptions) -> Iterator[Notice]:
    rows = np.random.default_rng(0).permutation(len(data))[:_SAMPLE]  # the file's order is no sign
    labels, features = data.target.codes[rows], data.schema.features
    leaks = [
        feature.name
        for feature, column in zip(features, data.values[rows].T, strict=True)
        if _gives(column, labels, ordered=not feature.categories)
    ]
    if leaks:
        detail = (
            f"One column alone gives the label, or nearly: {listed([*map(repr, leaks)])}. If it is "
            "not known until the label is, the scores are false: name it in `ignore`."
        )
        yield Notice("leak", detail + if_label_was_guessed(data, options), leaks)


def _gives(column: Floats, labels: Ints, *, ordered: bool) -> bool:
    """Whether rows that are next to each other in the column's order agree."""
    order = np.argsort(column := np.nan_to_num(column, nan=np.inf), kind="stable")
    column, labels, sizes = column[order], labels[order], np.bincount(labels)
    differ = labels[1:] != labels[:-1]
    differ = differ if ordered else differ[column[1:] == column[:-1]]
    if (by_chance := len(differ) * (1 - np.sum((sizes / len(labels)) ** 2))) < _FEWEST:
        return False
    unavoidable = min(np.count_nonzero(sizes) - 1, _NEARLY * by_chance) if ordered else 0
    return 2 * len(differ) >= len(labels) and differ.sum() - unavoidable <= _NEARLY * by_chance
