"""A table's columns as the terms of an additive model.

A quantity is placed between a few knots. A category has a level for each of its codes, and so has
each cycle of a date: its hour, its weekday and its month. Years of daily rows may also show
holidays, as days of the year. Of a text, only the length is a term.
"""

import calendar
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy.sparse import csr_array

from engine._compute.arrays import Floats, Ints
from engine.spaces.warp import Warp
from engine.tables import Dataset, Schema, Values

_KNOTS = 9  # at quantiles of the rows, and five more at those of the distinct values
_CATEGORY, _HOUR, _WEEKDAY, _MONTH, _DAY = range(5)
_CYCLES = {
    _HOUR: ("hour", [f"{hour:02}" for hour in range(24)]),
    _WEEKDAY: ("weekday", ["Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun"]),
    _MONTH: ("month", [f"{month:02}" for month in range(1, 13)]),
    _DAY: ("day", [f"{month:02}-{day:02}" for month in range(1, 13) for day in range(1, 32)]),
}
# Until a table has seen a cycle come round again, its phases are only stretches of the past.
_DAYS_TO_REPEAT = {_HOUR: 2, _WEEKDAY: 14, _MONTH: 440, _DAY: 1100}
_HOLIDAY_CORRELATION = 0.2  # about four standard errors, over the days of a year
_BLANK, _UNSEEN = -2, -1  # before the codes, in a table of levels


@dataclass(frozen=True, eq=False)
class Levels:
    """The terms that have levels, which are numbered from the commonest."""

    columns: Ints
    views: Ints  # a column's own category, or one of its cycles
    table: Floats  # for each term in turn, the level of a blank, an unseen code and each code
    starts: Ints

    @classmethod
    def fit(cls, data: Dataset) -> Self:
        terms, tables = [], []
        for at in range(len(data.schema.features)):
            for view in _views(data, at):
                cells = data.values.as_written(np.array([at]))
                counts = np.bincount(_codes(cells, np.array([view]))[:, 0] - _BLANK)
                if np.count_nonzero(counts if view == _CATEGORY else counts[-_BLANK:]) > 1:
                    levels = np.argsort(np.argsort(-counts, kind="stable"))
                    terms.append((at, view))
                    tables.append(np.where(counts > 0, levels, np.nan))
        columns, views = np.array(terms, np.int64).reshape(-1, 2).T.copy()
        return cls(columns, views, np.concatenate([[], *tables]), np.cumsum([0, *map(len, tables)]))

    @cached_property
    def sizes(self) -> Ints:
        return np.diff(np.append(0, np.cumsum(~np.isnan(self.table)))[self.starts])

    def of(self, values: Values) -> Floats:
        """(rows, terms), with NaN for a code that training never saw. If it saw no blank, a blank
        is the commonest level, as a quantity's is the median."""
        codes = _codes(values.as_written(self.columns), self.views)
        codes[codes >= np.diff(self.starts) + _BLANK] = _UNSEEN
        levels = self.table[self.starts[:-1] + codes - _BLANK]
        return np.where(np.isnan(levels) & (codes == _BLANK), 0, levels)

    def codes(self, term: int) -> Ints:
        """The code of each of a term's levels."""
        levels = self.table[self.starts[term] : self.starts[term + 1]]
        return np.argsort(levels)[: self.sizes[term]] + _BLANK

    def names(self, term: int, schema: Schema) -> list[str]:
        feature = schema.features[self.columns[term]]
        cycle, names = _CYCLES.get(self.views[term], ("", feature.categories))
        name = f"{feature.name}.{cycle}" if cycle else feature.name
        return [f"{name}={names[code] if code >= 0 else '(blank)'}" for code in self.codes(term)]


@dataclass(frozen=True, eq=False)
class Terms:
    """The quantities, and then the terms with levels. Each term has a slot for each of its knots or
    levels, and a last one for a blank quantity or an unseen code."""

    quantities: Ints  # their columns
    fills: Floats  # NaN where training saw blanks, and otherwise the median
    knots: Warp  # from each quantity to its place among its knots
    levels: Levels

    @classmethod
    def fit(cls, data: Dataset) -> Self:
        kinds = [feature.type for feature in data.schema.features]
        quantities, fills, knots = np.flatnonzero(np.not_equal(kinds, "category")), [], []
        for column in data.values.dense[:, quantities].T:
            known = column[~np.isnan(column)] if np.isfinite(column).any() else np.zeros(1)
            fills.append(np.median(known) if len(known) == len(column) else np.nan)
            own = np.union1d(_quantiles(known, _KNOTS), _quantiles(np.unique(known), 5))
            knots.append(own if len(own) > 1 else own + np.array([0, max(1, abs(own[0]))]))
        warp = Warp.through(knots, [np.arange(len(each), dtype=np.float64) for each in knots])
        return cls(quantities, np.array(fills), warp, Levels.fit(data))

    @cached_property
    def starts(self) -> Ints:
        """Each term's first slot, and then their number."""
        return np.cumsum([0, *np.diff(self.knots.starts) + 1, *self.levels.sizes + 1])

    def positions(self, values: Values) -> Floats:
        """(rows, terms): a place among the knots, or a level, or NaN for the last slot."""
        own = values.dense[:, self.quantities]
        if len(self.quantities):
            own = self.knots.apply(np.where(np.isnan(own), self.fills, own))
            own = own.clip(0, np.diff(self.knots.starts) - 1)
        return np.hstack([own, self.levels.of(values)])

    def without(self, positions: Floats, column: int | None) -> Floats:
        """With that column's own quantity held constant. Its cycles stay."""
        if column is None:
            return positions
        positions = positions.copy()
        positions[:, np.flatnonzero(self.quantities == column)] = 0
        return positions

    def without_seasons(self, positions: Floats, column: int) -> Floats:
        """With that column's month and day of the year held constant."""
        is_yearly = (self.levels.columns == column) & np.isin(self.levels.views, [_MONTH, _DAY])
        positions = positions.copy()
        positions[:, len(self.quantities) + np.flatnonzero(is_yearly)] = 0
        return positions

    def design(self, positions: Floats) -> csr_array:
        """(rows, slots): a row is shared between the two slots on either side of its position."""
        places = np.where(np.isnan(positions), np.diff(self.starts) - 1, positions)
        below = places.astype(np.int64)
        slots = np.dstack([below, np.ceil(places).astype(np.int64)]) + self.starts[:-1, None]
        shares = np.dstack([1 - (places - below), places - below])
        ends = np.arange(len(places) + 1) * 2 * places.shape[1]
        matrix = csr_array((shares.ravel(), slots.ravel(), ends), (len(places), self.starts[-1]))
        matrix.eliminate_zeros()
        return matrix


def _views(data: Dataset, column: int) -> list[int]:
    kind = data.schema.features[column].type
    if kind != "date" or column != data.schema.time_place:
        return {"category": [_CATEGORY], "date": [_HOUR, _WEEKDAY, _MONTH]}.get(kind, [])
    views = [view for view in _CYCLES if np.ptp(data.times) >= _DAYS_TO_REPEAT[view]]
    return [view for view in views if view != _DAY or _has_holidays(data)]


def _has_holidays(data: Dataset) -> bool:
    """Whether the days that stand out from their month in odd years do so in even ones too."""

    def means(codes: Ints, outputs: Floats, count: int) -> Floats:
        rows = csr_array((np.ones(len(codes)), (codes, np.arange(len(codes)))), (count, len(codes)))
        return rows @ outputs / rows.sum(axis=1).clip(min=1)[:, None]

    months = data.times.clip(-1e6, 1e6).astype(np.int64).astype("M8[D]").astype("M8[M]")
    months, outputs = (months - months.min()).astype(np.int64), data.y.outputs
    surprises = outputs - means(months, outputs, months.max() + 1)[months]
    days = _codes(data.times[:, None], np.array([_DAY]))[:, 0]
    odd, even = (
        means(2 * days + months // 12 % 2, surprises, 2 * 372).reshape(372, 2, -1).swapaxes(0, 1)
    )
    scale = np.linalg.norm(odd) * np.linalg.norm(even) + 1e-9 * outputs.var()
    return bool(np.vdot(odd, even) > _HOLIDAY_CORRELATION * scale)


def _quantiles(values: Floats, count: int) -> Floats:
    return np.quantile(values, np.linspace(0, 1, count), method="nearest")


def _codes(cells: Floats, views: Ints) -> Ints:
    if views.any():  # a date is in days since 1970, which began on a Thursday
        seconds = np.rint(np.nan_to_num(cells).clip(-1e9, 1e9) * 86_400).astype(np.int64)
        days = seconds // 86_400
        months = days.astype("M8[D]").astype("M8[M]")
        month = months.astype(np.int64) % 12
        day = 31 * month + days - months.astype("M8[D]").astype(np.int64)
        cycles = seconds // 3600 % 24, (days + calendar.THURSDAY) % 7, month, day
        cells = np.where(np.isnan(cells), np.nan, np.choose(views, [cells, *cycles]))
    return np.where(np.isnan(cells), _BLANK, cells).astype(np.int64)
