"""Whether a stretch of time is further from the training rows than such stretches usually are.

Its rows can be compared with all the others, with all earlier ones, with the latest, or with the
same season of an earlier year. Each is tried on windows of the training rows, as long and as far
ahead. The one that fits a column most tightly there then judges the new rows.
"""

from collections.abc import Callable
from math import ceil
from typing import NamedTuple

import numpy as np
from scipy import stats

from engine._compute.arrays import Floats, Ints, sample
from engine.tables import Dataset

Distance = Callable[[Floats, Floats], float]  # from reference cells to a window's cells

_YEAR = 365.25
_WINDOWS, _MIN_WINDOWS, _MAX_PIECES = 24, 3, 4
_WINDOW_SHARE = 1 / 6  # of the training rows' span. A longer stretch is judged in pieces
_MIN_ROWS, _MAX_ROWS = 30, 2000
_CLOCK_CORRELATION = 0.5


def clocks(data: Dataset) -> list[int]:
    """The places of the time column, of the dates that move with it, and of whole numbers that
    only ever rise with it, such as a year."""
    if (time := data.schema.time_place) is None:
        return []
    dense = data.values.dense[sample(len(data), _MAX_ROWS)]

    def follows(at: int, kind: str) -> bool:
        pairs = dense[:, [time, at]]
        times, cells = pairs[~np.isnan(pairs).any(axis=1)].T
        if len(times) < _MIN_ROWS or not (np.ptp(times) and np.ptp(cells)):
            return False
        if kind == "date":
            return bool(stats.spearmanr(times, cells).statistic > _CLOCK_CORRELATION)
        steps = np.diff(cells[np.lexsort([cells, times])])
        return kind == "number" and bool(np.all((steps >= 0) & (steps % 1 == 0)))

    features = enumerate(data.schema.features)
    return [at for at, feature in features if at == time or follows(at, feature.type)]


class _Comparison(NamedTuple):
    """One way to choose reference rows, for the new rows and for windows of the training rows."""

    reference: Ints
    past: list[tuple[Ints, Ints]]  # each window's reference, and its own rows
    independent: float  # how many of those windows would fit side by side


class Seasons:
    """For one set of training times and one of new times."""

    def __init__(self, then: Floats, now: Floats, *, are_dates: bool) -> None:
        self._then, self._are_dates = then, are_dates
        self._pieces: list[tuple[Ints, list[_Comparison]]] = []
        moments = np.unique(then[~np.isnan(then)])
        if len(moments) < _MIN_WINDOWS or np.isnan(now).all():
            return
        self._step, self._end = float(np.median(np.diff(moments))), moments[-1]
        self._span = _extent(then)[1] + self._step
        start, length = _extent(now)
        count = min(ceil((length + self._step) / (_WINDOW_SHARE * self._span)), _MAX_PIECES)
        places = np.digitize(now, start + length * np.arange(1, count) / count)
        pieces = (np.flatnonzero((places == at) & ~np.isnan(now)) for at in range(count))
        self._pieces = [(rows, self._comparisons(now[rows])) for rows in pieces if len(rows)]

    def p_value(self, distance: Distance, then: Floats, now: Floats) -> float:
        """That the new cells are as usual. It is 0 where the training rows cannot tell."""
        found = [_judged(each, distance, then, now[rows]) for rows, each in self._pieces]
        known = [each for each in found if each is not None]
        return min(1.0, min(known) * len(known)) if known else 0.0

    def _comparisons(self, now: Floats) -> list[_Comparison]:
        then, (start, length) = self._then, _extent(now)
        length = max(length + self._step, self._span * min(len(now), _MIN_ROWS) / len(then))
        gap = max(0.0, start - self._end - self._step)
        ahead = {"others": None, "earlier": np.inf, "latest": gap + length}
        if self._are_dates:
            ahead["season"] = _YEAR * max(1, ceil((gap + length - self._step) / _YEAR))

        def during(first: float, length: float) -> Ints:
            since = then - first + self._step / 2
            return np.flatnonzero((since >= 0) & (since < length))

        def reference(first: float, lag: float | None) -> Ints:
            if lag is None:
                rows = np.delete(np.arange(len(then)), during(first, length))
            elif lag == np.inf:
                rows = np.flatnonzero(then < first - gap)
            else:
                rows = during(first - lag, length)
            return rows[sample(len(rows), _MAX_ROWS)]

        comparisons, earliest = [], _extent(then)[0]
        for lag in ahead.values():
            lead = 0 if lag is None else gap + length if lag == np.inf else lag
            fitting = then[(then >= earliest + lead) & (then <= self._end + self._step - length)]
            if not len(fitting):
                continue
            firsts = np.unique(np.quantile(fitting, np.linspace(0, 1, _WINDOWS), method="nearest"))
            windows = [(reference(first, lag), during(first, length)) for first in firsts]
            past = [(old, own[sample(len(own), min(len(now), _MAX_ROWS))]) for old, own in windows]
            independent = 1 + np.ptp(firsts) / length
            comparisons.append(_Comparison(reference(start, lag), past, independent))
        return comparisons


def _extent(times: Floats) -> tuple[float, float]:
    """The start and the length, which a few stray dates do not stretch."""
    first, last = np.nanquantile(times, [0.01, 0.99], method="nearest")
    return float(first), float(last - first)


def _judged(
    comparisons: list[_Comparison], distance: Distance, then: Floats, now: Floats
) -> float | None:
    """By Student's prediction interval. The power makes a distance nearly normal (Wilson and
    Hilferty)."""

    def measured(old: Floats, new: Floats) -> float:
        if old.ndim == 1:  # or else they are vectors, which have no blanks
            old, new = old[~np.isnan(old)], new[~np.isnan(new)]
        return distance(old, new) ** (2 / 3) if len(old) and len(new) else np.nan

    judgements = []
    for each in comparisons:
        usual = np.array([measured(then[old], then[own]) for old, own in each.past])
        usual, found = usual[~np.isnan(usual)], measured(then[each.reference], now)
        if (count := min(each.independent, len(usual))) < _MIN_WINDOWS or np.isnan(found):
            continue
        spread = usual.std(ddof=1) * np.sqrt((count + 1) / (count - 1)) + 1e-12
        limit = usual.mean() + spread * stats.t.isf(0.005, count - 1)
        judgements.append((limit, stats.t.sf((found - usual.mean()) / spread, count - 1)))
    return float(min(judgements)[1]) if judgements else None


def between_means(old: Floats, new: Floats) -> float:
    return float(np.linalg.norm(old.mean(axis=0) - new.mean(axis=0)))


def between_quantiles(old: Floats, new: Floats) -> float:
    """The earth mover's distance, which goes on growing once two samples no longer overlap. It
    leaves out the extremes, unless the column is all but constant."""
    low, high = np.quantile(np.concatenate([old, new]), [0.02, 0.98])
    old, new = (cells.clip(low, high) if low < high else cells for cells in (old, new))
    return float(stats.wasserstein_distance(old, new))


def between_codes(old: Floats, new: Floats) -> float:
    _, codes = np.unique(np.concatenate([old, new]), return_inverse=True)
    weights = np.repeat([1 / len(old), -1 / len(new)], [len(old), len(new)])
    return float(np.linalg.norm(np.bincount(codes, weights)))


def share_unseen(old: Floats, new: Floats) -> float:
    return float(np.mean(~np.isin(new, old)))
