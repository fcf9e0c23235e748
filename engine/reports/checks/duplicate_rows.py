"""Rows or ids that are repeated."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from engine.tables import Dataset, Notice, TableOptions
from engine.training.copies import with_copies_grouped


def check(data: Dataset, options: TableOptions) -> Iterator[Notice]:
    names = data.group_names  # a model's own groups have the copies joined already
    sent = replace(data, groups=data.numbers if names is None else names.codes()[data.numbers])
    if (joined := with_copies_grouped(sent)) is sent:
        return
    _, firsts, places = np.unique(joined.groups, return_index=True, return_inverse=True)
    copies = np.flatnonzero(sent.groups[firsts[places]] != sent.groups)
    row, original = data.numbers[copies[0]], data.numbers[firsts[places[copies[0]]]]
    by_id = data.id_of(row) is not None and data.id_of(row) == data.id_of(original)
    detail = (
        f"{len(copies):,} rows repeat an earlier row or its id, as row {row} does row {original}. "
        "Copies are held out together, so that none is scored on its own twin, but nothing is "
        "`guaranteed`. Remove them, or name what they share in `group_column`."
    )
    column = data.schema.id_column
    yield Notice("duplicate_rows", detail, [column] if by_id and column else [])
