"""Rows or ids that are repeated."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from engine.notices import Remedy
from engine.splits.copies import with_copies_grouped
from engine.tables import Dataset, Notice, TableOptions


def check(data: Dataset, options: TableOptions) -> Iterator[Notice]:
    names = data.group_names  # a model's own groups have the copies joined already
    sent = replace(data, groups=data.numbers if names is None else names.codes()[data.numbers])
    if (joined := with_copies_grouped(sent)) is sent:
        return
    _, firsts, places = np.unique(joined.groups, return_index=True, return_inverse=True)
    copies = np.flatnonzero(sent.groups[firsts[places]] != sent.groups)
    row, original = data.numbers[copies[0]], data.numbers[firsts[places[copies[0]]]]
    by_id = data.id_of(row) is not None and data.id_of(row) == data.id_of(original)
    finding = (
        f"{len(copies):,} rows repeat an earlier row or its id. Copies are held out together, so "
        "that none is scored on its own twin, but nothing is guaranteed unless they are removed."
    )
    column = data.schema.id_column if by_id else None
    yield Notice.of(
        "duplicate_rows",
        finding,
        [column] if column else [],
        remedies=[Remedy("If they belong to one subject", "group_column", column)],
        count=len(copies),
        first_row=int(row),
        repeated_row=int(original),
    )
