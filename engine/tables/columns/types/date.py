"""A column of dates or times, which are read as days since 1970."""

import re
from dataclasses import replace
from itertools import chain

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from engine._compute.arrays import Floats
from engine.errors import InvalidData
from engine.tables.cells import dates, numbered_dates, numbers
from engine.tables.cells.conventions import Conventions
from engine.tables.cells.forms import as_typed, distinct, mask, mostly, placeholders
from engine.tables.cells.table import Column
from engine.tables.columns.feature import Feature
from engine.tables.zoned import ZonedTimes

_NUMBER = r"^-?[0-9]+([.,][0-9]+)?([eE][-+]?[0-9]+)?$"


def recognises(sample: pa.ChunkedArray, conventions: Conventions) -> bool:
    return mostly(sample, lambda cell: dates.is_date(cell, conventions.pattern))


def numbering_of(conventions: Conventions, position: int) -> str | None:
    """How a column of numbers writes dates, where its name and its range both say that it does."""
    if not (likely := numbered_dates.named_by(conventions.table.name(position))):
        return None
    if typed := as_typed(conventions.table.columns[position]):
        values = typed.values if typed.kind == "number" else None
    else:
        words = placeholders(conventions.sample(position), numbers.is_number)
        values = _numbers(conventions.text(position, words))
    if values is None:
        return None
    values = conventions.without_codes(values)
    return next((each for each in likely if numbered_dates.all_fit(values, each)), None)


def fit(conventions: Conventions, feature: Feature) -> Feature:
    feature = replace(feature, local_time=True)
    sample, pattern = conventions.sample(feature.position), conventions.pattern
    if numbering := numbering_of(conventions, feature.position):
        words = placeholders(sample, numbers.is_number)
        return replace(feature, numbering=numbering, placeholders=words)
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


def read(conventions: Conventions, position: int, feature: Feature) -> Floats | ZonedTimes:
    """A column in which no time has a zone needs no block."""
    column = conventions.table.columns[position]
    typed = as_typed(column)
    if typed and (typed.kind == "date" or np.isnan(typed.values).all()):
        times = ZonedTimes(instants=typed.values, local=_on_its_clock(column, typed.values))
    elif feature.numbering:
        times = _numbered(conventions, position, feature, feature.numbering)
    else:
        times = _written(conventions, conventions.text(position, feature.placeholders), feature)
    has_zones = feature.local_time and (np.abs(times.local - times.instants) > 0).any()
    return times if has_zones else times.instants


def period_end(cell: object, start: float, feature: Feature, pattern: str | None) -> float | None:
    """The first time after the period that a cell names, on the same clock as its `start`.
    None where the cell is an instant, which is the same on every clock."""
    text = str(cell).strip()
    if feature.numbering and re.fullmatch(_NUMBER, text):
        size = float(text.replace(",", "."))
        is_day = size % 1 == 0 and 0 < size < 1e8
        period = "month" if 1e5 < size < 1e6 else "day" if is_day else "time"
    else:
        period = dates.period_of(text, pattern)
    if months := {"month": 1, "quarter": 3}.get(period):
        following = np.datetime64(int(start), "D").astype("M8[M]") + months
        return float(following.astype("M8[D]").astype(np.int64))
    return {"day": start + 1, "time": float(np.nextafter(start, np.inf))}.get(period)


def _on_its_clock(column: Column, instants: Floats) -> Floats:
    if not (isinstance(column, pa.ChunkedArray) and getattr(column.type, "tz", None)):
        return instants
    try:
        local = as_typed(pc.local_timestamp(column))
    except pa.ArrowInvalid:
        zone = column.type.tz[:100]
        raise InvalidData(f"The time zone {zone!r} is not known. Send the times in UTC.") from None
    return instants if local is None else local.values


def _numbers(text: pa.ChunkedArray) -> Floats | None:
    """No numbering parts its thousands, so a comma is a decimal mark."""
    return numbers.cast_plain(pc.replace_substring(text, ",", "."))


def _numbered(
    conventions: Conventions, position: int, feature: Feature, numbering: str
) -> ZonedTimes:
    """Each cell may be a number or an ordinary date."""
    text = conventions.text(position, feature.placeholders)
    is_number = mask(pc.match_substring_regex(text, _NUMBER))
    values = conventions.without_codes(np.asarray(_numbers(pc.if_else(is_number, text, None))))
    days = numbered_dates.days_of(values, numbering)
    conventions.refuse_strays(text, np.isnan(days) & (np.abs(values) > 0), feature.name, "a date")
    rest = _written(conventions, pc.if_else(is_number, None, text), feature)
    instants = np.where(is_number, days, rest.instants)
    return ZonedTimes(instants=instants, local=np.where(is_number, days, rest.local))


def _written(conventions: Conventions, text: pa.ChunkedArray, feature: Feature) -> ZonedTimes:
    cells, places = distinct(text)
    pattern, blank = conventions.pattern, (np.nan, np.nan)

    def moments_in(order: str) -> Floats:
        """(rows, 2): the instant, and the local time."""
        found = [dates.moment_of(cell, order, pattern, feature.century) or blank for cell in cells]
        return np.fromiter(chain(*found, blank), np.float64).reshape(-1, 2)[places]

    def likely() -> str | None:
        trained = dates.order_of(conventions.trained.date_format)
        is_file = conventions.table.format.header is not None
        return (conventions.order or trained) if is_file else (trained or conventions.order)

    given = dates.order_of(conventions.options.date_format)
    orders = [given] if given else list(dates.ORDERS)
    if all(cell[:4].isdigit() for cell in cells):  # the year is first, so both read alike
        moments = dict.fromkeys(orders, moments_in(orders[0]))
    else:
        moments = {order: moments_in(order) for order in orders}
    days = {order: each[:, 0] for order, each in moments.items()}
    fits = {order: ~np.isnan(each) for order, each in days.items()}
    differ = (places >= 0) & (np.ptp(list(days.values()), axis=0) != 0)
    order = conventions.settle(
        text, feature.name, fits, differ=differ, option="date_format", likely=likely, noun="a date"
    )
    if given or differ.any():
        conventions.order_used = order
    return ZonedTimes(instants=days[order], local=moments[order][:, 1])
