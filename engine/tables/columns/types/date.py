"""A column of dates or times, which are read as days since 1970."""

import re
from dataclasses import replace

import numpy as np
import pyarrow as pa

from engine._compute.arrays import Floats
from engine.tables.cells import dates
from engine.tables.cells.conventions import Conventions
from engine.tables.cells.forms import as_typed, distinct, mostly, placeholders
from engine.tables.columns.feature import Feature


def recognises(sample: pa.ChunkedArray, conventions: Conventions) -> bool:
    return mostly(sample, lambda cell: dates.is_date(cell, conventions.pattern))


def fit(conventions: Conventions, feature: Feature) -> Feature:
    sample, pattern = conventions.sample(feature.position), conventions.pattern
    cells = sample.to_pylist()
    months = [m for cell in cells if (m := re.fullmatch(dates.MONTH_AND_YEAR, cell.lower()))]
    if months and not pattern and all(1 <= int(month[2]) <= 31 for month in months):
        detail = "a date such as Sep-12 was read as a month and a year. If 12 is the day, add "
        conventions.warn("ambiguous_cells", feature.name, detail + "the year.")
    return replace(
        feature,
        century=dates.century_of(cells, pattern),
        placeholders=placeholders(sample, lambda cell: dates.is_date(cell, pattern)),
    )


def read(conventions: Conventions, position: int, feature: Feature) -> Floats:
    typed = as_typed(conventions.table.columns[position])
    if typed and (typed.kind == "date" or np.isnan(typed.values).all()):
        return typed.values
    text = conventions.text(position, feature.placeholders)
    cells, places = distinct(text)

    def days_in(order: str) -> Floats:
        parsed = [dates.parse(cell, order, conventions.pattern, feature.century) for cell in cells]
        return np.array([*parsed, None], np.float64)[places]

    def likely() -> str | None:
        trained = dates.order_of(conventions.trained.date_format)
        is_file = conventions.table.format.header is not None
        return (conventions.order or trained) if is_file else (trained or conventions.order)

    given = dates.order_of(conventions.options.date_format)
    days = {order: days_in(order) for order in ([given] if given else dates.ORDERS)}
    fits = {order: ~np.isnan(each) for order, each in days.items()}
    differ = (places >= 0) & (np.ptp(list(days.values()), axis=0) != 0)
    order = conventions.settle(
        text, feature.name, fits, differ=differ, option="date_format", likely=likely, noun="a date"
    )
    if given or differ.any():
        conventions.order_used = order
    return days[order]
