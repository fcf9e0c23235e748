"""Finding the column that says when each row happened."""

import re
from dataclasses import replace

import numpy as np

from engine._compute.arrays import Floats, sample
from engine.errors import InvalidOption
from engine.tables.cells.table import Table
from engine.tables.dataset import Dataset
from engine.tables.options import NO_COLUMN, TableOptions
from engine.tables.structure.dependence import Partners, flatters

_EVENT = re.compile(
    r"\b(timestamp|datetime|ds|dt|period|created|order(ed)?|sale|sold|transaction|invoice|event|"
    r"visit|posted|booked|observed|recorded|reported|sent|received|arrival|purchase)\b"
    r"|^(date|time|day|week|month|quarter|when|datum|fecha|data|date time|日期|时间)$"
)
_ATTRIBUTE = re.compile(r"birth|\b(dob|born|geburt\w*|naissance|nacimiento|expir\w*|due|built)\b")
_MIN_ROWS, _MIN_TIMES, _MAX_BLANK_SHARE = 50, 6, 0.05
_SAMPLE = 20_000


def with_time_column(data: Dataset, table: Table, options: TableOptions) -> Dataset:
    schema = data.schema
    if options.time_column == NO_COLUMN:
        return data
    if options.time_column is None:
        name = _find_time_column(data)
        found = [] if name is None else ["time_column"]
        return replace(data, schema=replace(schema, time_column=name, found=found))
    name = table.name(table.position(options.time_column, "time_column"))
    at = schema.names.index(name) if name in schema.names else None
    is_ordered = at is not None and schema.features[at].type in ("date", "number")
    if not is_ordered or len(np.unique(data.values.dense[:, at])) < 3:
        raise InvalidOption(
            f"`time_column` names {name!r}, which is no feature of three or more dates or numbers. "
            "If it holds numbers that look like ids, name it in `numeric` too.",
            option="time_column",
        )
    return replace(data, schema=replace(schema, time_column=name))


def _find_time_column(data: Dataset) -> str | None:
    """A date whose name says so, or by which the file is sorted. Any other, such as the day of a
    signing, counts only if rows that are close in it have like labels."""
    data, candidates = data.take(sample(len(data), _SAMPLE)), []
    for feature, times in zip(data.schema.features, data.values.dense.T, strict=True):
        name = plain_name(feature.name)
        if feature.type != "date" or _ATTRIBUTE.search(name) or not _can_order(times):
            continue
        is_named, is_sorted = bool(_EVENT.search(name)), _is_sorted(times)
        if is_named or is_sorted or _random_split_flatters(data, times, feature.position):
            candidates.append((is_sorted, is_named, np.nanmedian(times), feature.name))
    return max(candidates)[-1] if candidates else None


def plain_name(name: str) -> str:
    """`orderDate` and `ORDER_DATE` both become `order date`."""
    return " ".join(re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower()))


def _can_order(times: Floats) -> bool:
    known = times[~np.isnan(times)]
    if len(known) < max(_MIN_ROWS, (1 - _MAX_BLANK_SHARE) * len(times)):
        return False
    is_time_of_day = np.ptp(known) < 1 and known.max() < 1  # which is read as a time in 1970
    return len(np.unique(known)) >= _MIN_TIMES and not is_time_of_day


def _is_sorted(times: Floats) -> bool:
    steps = np.diff(times)
    rising, falling = np.sum(steps > 0), np.sum(steps < 0)
    return bool(min(rising, falling) <= 0.05 * (rising + falling))


def _random_split_flatters(data: Dataset, times: Floats, position: int) -> bool:
    order = np.argsort(times, kind="stable")
    gap = len(order) // 5
    partners = Partners(order[gap:], close=order[gap - 1 : -1], distant=order[:-gap])
    return flatters(data, partners, position)
