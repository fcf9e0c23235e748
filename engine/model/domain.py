"""The rows that a model knows (its applicability domain), and how far outside it others lie.

A row is doubted for its distance from the nearest training row, for a quantity far beyond its
range, for a date far ahead, and for the share of it that the model cannot use: blanks, unseen
categories and unknown words. Each column counts for as much as it does in the learned space. Every
doubt is exactly 0 for an ordinary row, and rises smoothly from there.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from engine._compute.arrays import Bools, Floats, Ints, sample
from engine.spaces import Space
from engine.spaces.encoders.text import Lexicon, TextEncoder
from engine.tables import Dataset, Values

_SAMPLE = 2000  # rows
_ORDINARY = 0.995  # the quantile of the table's own rows that sets each scale
_DISTANCE_MARGIN, _MIN_DISTANCE = 1.5, 0.75  # times that quantile; times the table's radius
_MAJOR = 0.03  # the weight from which one column alone can make a row unfamiliar
_RANGE_MARGIN, _TIME_MARGIN = 1.0, 5.0  # in spans of the column
_HARMLESS = 0.125  # spans, times the root of a weight, that move a row about half the radius
_UNUSABLE = 0.25, 0.9  # the shares of a row at which doubt begins, and is complete
_KNOWN_GRAMS = 0.55, 0.3  # the same, for a text's known share over that of a rare ordinary text


class Doubt(NamedTuple):
    """For each of some rows."""

    shares: Floats  # from 0, familiar, to 1, like nothing that was seen
    columns: Ints  # the column to blame, or -1 for the distance as a whole
    overshoots: Floats  # how far a label could move beyond the ranges, in its standard deviations


@dataclass(frozen=True, eq=False)
class Domain:
    """Each array has an entry for each column."""

    low: Floats
    high: Floats
    spans: Floats  # infinite where a column has no range
    is_time: Bools
    is_minor: Bools  # a quantity that was learned to matter little
    weights: Floats  # they sum to 1
    slopes: Floats  # the steepest that a label is likely to rise along each, per unit
    usual_gaps: float  # the weight of blank and unseen cells that an ordinary row may have
    lexicons: list[Lexicon]
    known_grams: Floats  # for each lexicon, the share of a rare ordinary text that it knows
    radius: float  # of the training rows, in the learned space
    near: float = np.inf  # over the radius: within it, a text's unknown words do not count
    far: float = np.inf  # likewise: beyond it, any row is doubted

    @classmethod
    def fit(cls, data: Dataset, space: Space) -> Self:
        rows = data.take(sample(len(data), _SAMPLE))
        types = np.array([feature.type for feature in data.schema.features])
        is_time = (types == "date") | (np.arange(len(types)) == data.schema.time_place)
        low, high = np.fmin.reduce(data.values.dense), np.fmax.reduce(data.values.dense)
        has_range = ~np.isin(types, ["category", "text"]) & ~np.isnan(low)
        spans = np.where(high > low, high - low, np.maximum(np.abs(high), 1))
        spans = np.where(has_range & ~(is_time & (high == low)), spans, np.inf)

        variances = by_column(space, space.scaled(rows.values).var(axis=0), len(types))
        weights = variances / (variances.sum() or 1)
        deviations = np.ma.masked_invalid((rows.values.dense - low) / spans).std(axis=0).filled(0)
        has_slope = has_range & ~is_time & (deviations > 0)
        slopes = np.zeros(len(types))
        slopes[has_slope] = np.sqrt(weights[has_slope] / (weights.max() or 1))
        slopes[has_slope] /= deviations[has_slope] * spans[has_slope]

        gaps = np.isnan(rows.values.dense)
        for at in np.flatnonzero(types == "category").tolist():
            gaps[:, at] |= _in_one_group(data.values.dense[:, at], data.groups, rows.values, at)
        texts = [part for part in space.encoder.parts if isinstance(part, TextEncoder)]
        lexicons = [lexicon for part in texts for lexicon in part.lexicons]
        known = [np.nan_to_num(_known_grams(each, rows.values), nan=1) for each in lexicons]
        return cls(
            low=np.where(has_range, low, 0),  # an unseen category's code is negative
            high=np.where(has_range, high, np.inf),
            spans=spans,
            is_time=is_time,
            is_minor=np.zeros(len(types), bool),
            weights=weights,
            slopes=slopes,
            usual_gaps=float(np.quantile(gaps @ weights, _ORDINARY, method="lower")),
            lexicons=lexicons,
            known_grams=np.array([np.quantile(each, 0.02) for each in known]),
            radius=radius_of(space.embed(rows.values)),
        )

    @property
    def is_quantity(self) -> Bools:
        return np.isfinite(self.spans) & ~self.is_time

    def with_distances(self, nearest: Floats, *, has_encoder: bool) -> Self:
        """From rows that did not shape the space to their nearest, over its radius."""
        far = max(_DISTANCE_MARGIN * float(np.quantile(nearest, _ORDINARY)), _MIN_DISTANCE)
        # An encoder may know a language that the table lacks, and then puts its texts near.
        near = float(np.median(nearest)) * (1 if has_encoder else 0.5)
        return replace(self, near=near, far=far)

    def with_minor(self, is_minor: Bools) -> Self:
        return replace(self, is_minor=is_minor, slopes=self.slopes * ~is_minor)

    def including(self, values: Values) -> Self:
        """With the ranges of some added rows."""
        cells = np.where(np.isfinite(self.spans), values.dense, np.nan)
        low, high = np.vstack([self.low, cells]), np.vstack([self.high, cells])
        return replace(self, low=np.fmin.reduce(low), high=np.fmax.reduce(high))

    def is_within_ranges(self, values: Values) -> bool:
        """Whether the cells alone raise no doubt. It is all that most rows pay for."""
        low, high = self._expected
        if np.count_nonzero((values.dense < low) | (values.dense > high)):
            return False
        blanks = np.isnan(values.dense)
        return not np.count_nonzero(blanks) or max(blanks @ self.weights) <= self.usual_gaps

    def tamed(self, values: Values) -> Values:
        """An odd cell in a minor column must not carry its row away from its neighbours."""
        within = values.dense.clip(self.low, self.high)
        harmless = np.minimum(_HARMLESS / np.sqrt(self.weights + 1e-9), 2) * self.spans
        is_odd = self.is_minor & (np.abs(values.dense - within) > harmless)
        return replace(values, dense=np.where(is_odd, within, values.dense))

    def in_the_past(self, values: Values, nearest: Floats) -> tuple[Ints, Values]:
        """The distant rows that have a date outside its range, and those with it moved inside."""
        dense = np.where(self.is_time, values.dense.clip(self.low, self.high), values.dense)
        has_moved = np.any(np.abs(dense - values.dense) > 0, axis=1)
        rows = np.flatnonzero(has_moved & (nearest > self.radius * self.far))
        return rows, replace(values, dense=dense)[rows]

    def is_near(self, nearest: Floats) -> bool:
        """Whether these distances raise no doubt, and spare any text a closer look."""
        limit = self.radius * (self.near if self.lexicons else self.far)
        return not np.count_nonzero(nearest > limit)

    def doubt(self, values: Values, nearest: Floats) -> Doubt:
        beyond = np.fmax(np.fmax(self.low - values.dense, values.dense - self.high), 0)
        excess = (beyond / self.spans).clip(max=1e9)
        gaps = np.isnan(values.dense) | (np.isinf(self.spans) & (beyond > 0) & ~self.is_time)
        foreign = _ramp(excess * ~self.is_time, _RANGE_MARGIN, 3 * _RANGE_MARGIN)
        is_apart = nearest > self.radius * self.near
        for lexicon, usual in zip(self.lexicons, self.known_grams, strict=True):
            if usual > 0 and is_apart.any():
                known = np.nan_to_num(_known_grams(lexicon, values[is_apart]), nan=1)
                foreign[is_apart, lexicon.column] = _ramp(known / usual, *_KNOWN_GRAMS)
        unusable = np.sum(foreign * self.weights, axis=1)
        if self.usual_gaps < 1 - 1e-9:
            unusable += _ramp(np.sum(gaps * self.weights, axis=1), self.usual_gaps, 1)

        # Time passing is expected, and a table may hold for long after, so it takes half at most.
        ahead = (1 - np.sqrt(_TIME_MARGIN / excess.clip(min=_TIME_MARGIN))) / 2
        is_major = (self.weights >= _MAJOR) & ~self.is_minor
        outside = (excess - _RANGE_MARGIN).clip(min=0) * self.weights * is_major
        of_cells = np.where(self.is_time, ahead, outside / (1 + outside))
        too_far = (nearest / (self.radius * self.far) - 1).clip(0, 10)
        shares = [of_cells.max(axis=1), _ramp(unusable, *_UNUSABLE), 1 - np.exp(-(too_far**2))]
        culprits = [of_cells.argmax(axis=1), np.argmax((foreign + gaps) * self.weights, axis=1)]
        return Doubt(
            shares=np.max(shares, axis=0),
            columns=np.select([shares[0] > 0, shares[1] > 0], culprits, -1),
            overshoots=np.sum(beyond * self.slopes, axis=1),
        )

    @cached_property
    def _expected(self) -> tuple[Floats, Floats]:
        reach = np.where(self.is_time, _TIME_MARGIN * self.spans, 0)
        return self.low - reach, self.high + reach


def by_column(space: Space, squares: Floats, columns: int) -> Floats:
    """From the squares of the scaled features, what each column adds to a squared distance."""
    totals = np.bincount(space.encoder.sources, squares * space.metric.diagonal, columns)
    return totals.astype(np.float64)


def radius_of(points: Floats) -> float:
    return float(np.sqrt(points.var(axis=0).sum())) or 1.0


def _ramp(values: Floats, zero_at: float, one_at: float) -> Floats:
    return ((values - zero_at) / (one_at - zero_at)).clip(0, 1)


def _known_grams(lexicon: Lexicon, values: Values) -> Floats:
    """The share of each text's weight that lies in the vocabulary. NaN for a blank."""
    texts, places = values.texts(lexicon.column).distinct()
    bag = lexicon.vocabulary.bag(texts.normalized())
    known = np.bincount(bag.rows, bag.weights**2 * (bag.places >= 0), len(texts))
    return np.where(texts.is_blank, np.nan, known)[places]


def _in_one_group(codes: Floats, groups: Ints, rows: Values, column: int) -> Bools:
    """Whether each row's category would have been unseen, had its own group been new."""
    known = ~np.isnan(codes)
    size = int(groups.max()) + 1
    pairs = np.unique(codes[known].astype(np.int64) * size + groups[known])
    categories, counts = np.unique(pairs // size, return_counts=True)
    return np.isin(rows.dense[:, column], categories[counts == 1])
