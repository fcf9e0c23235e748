"""A column of dates or times, which are read as days since 1970."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from engine._compute.arrays import Floats
from engine.errors import AmbiguousFile
from engine.tables import dates
from engine.tables.cells import as_typed, mostly
from engine.tables.conventions import Conventions
from engine.tables.feature import Feature


def recognises(sample: pa.ChunkedArray, conventions: Conventions) -> bool:
    return mostly(sample, lambda cell: dates.is_date(cell, conventions.pattern))


def read(conventions: Conventions, position: int, feature: Feature) -> Floats:
    typed = as_typed(conventions.table.columns[position])
    if typed and (typed.kind == "date" or np.isnan(typed.values).all()):
        return typed.values
    text = conventions.text(position)
    encoded = text.combine_chunks().dictionary_encode()
    cells, given = encoded.dictionary.to_pylist(), dates.order_of(conventions.options.date_format)
    orders = [given] if given else dates.ORDERS
    days = {order: [dates.parse(c, order, conventions.pattern) for c in cells] for order in orders}
    if not (whole := [order for order in orders if None not in days[order]]):
        stray = cells[min(days.values(), key=lambda each: each.count(None)).index(None)]
        raise conventions.stray(text, pc.index(text, stray).as_py(), position, "a date")
    order: str | None = whole[0]
    if len(whole) == 1:
        conventions.order_used = order
    elif differing := [c for c, a, b in zip(cells, *days.values(), strict=True) if a != b]:
        order = conventions.order or dates.order_of(conventions.trained.date_format)
        if order is None:
            raise AmbiguousFile(
                f"{conventions.where(text, pc.index(text, differing[0]).as_py(), position)} could "
                "have its day or its month first. Set `date_format` to `dmy` or `mdy`."
            )
        conventions.order_used = order
    return pa.array(days[str(order)], pa.float64()).take(encoded.indices).to_numpy(False)
