"""A label that looks like a quantity, and is being taken for classes."""

from collections.abc import Iterator

import numpy as np

from engine.notices import Remedy
from engine.reports.checks.advice import if_label_was_guessed
from engine.tables import Dataset, Notice, TableOptions

_FEWEST = 15  # classes
_THIN = 10  # rows in the usual class


def check(data: Dataset, options: TableOptions) -> Iterator[Notice]:
    labels, sizes = data.target.labels, data.target.sizes
    if len(labels) < _FEWEST or not {*map(type, labels)} <= {int, float}:
        return
    values = np.array(labels, float)
    fractional, close = np.any(values % 1), np.ptp(values) < 1.25 * len(values)
    # Codes count up from 0 or 1, or are scattered and well filled. Ages and prices are neither.
    if fractional or (values.min() not in (0, 1) if close else np.median(sizes) < _THIN):
        finding = (
            f"The label {data.schema.label!r} looks like a quantity, but each of its "
            f"{len(labels):,} values is being taken for a class."
        )
        remedies = [
            Remedy("To predict a number", "task", "regression"),
            *if_label_was_guessed(data, options),
        ]
        yield Notice.of(
            "numeric_label", finding, [data.schema.label], remedies=remedies, count=len(labels)
        )
