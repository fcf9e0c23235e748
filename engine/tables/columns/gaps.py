"""Warnings about new rows: cells that were filled in, and categories that training never saw."""

from collections.abc import Iterator, Sequence

import numpy as np

from engine._compute.arrays import Bools, Floats
from engine.notices import Notice
from engine.tables.cells.table import listed
from engine.tables.columns.feature import UNSEEN, Feature


def filled_missing(features: Sequence[Feature], blank: Bools) -> Iterator[Notice]:
    """`blank` marks the cells, by row and feature, that the sender may not expect filled."""
    rows = np.flatnonzero(blank.any(axis=1))
    if len(rows):
        names = [features[at].name for at in np.flatnonzero(blank.any(axis=0)).tolist()]
        finding = (
            f"Values that are blank or absent were filled in, for {listed([*map(repr, names)])}. "
            "Check the columns' names, and send the values if they are known. "
            f"Rows with such: {len(rows):,}."
        )
        yield Notice.of("filled_missing", finding, names, count=len(rows), first_row=int(rows[0]))


def unseen_categories(features: Sequence[Feature], values: Floats) -> Iterator[Notice]:
    for at, feature in enumerate(features):
        if feature.type == "category" and UNSEEN in values[:, at]:
            rows = np.flatnonzero(values[:, at] == UNSEEN)
            finding = (
                f"Column {feature.name!r} has a category that training never saw, and which "
                f"matches no known one. Rows with such: {len(rows):,}."
            )
            yield Notice.of(
                "unseen_category", finding, [feature.name], count=len(rows), first_row=int(rows[0])
            )
