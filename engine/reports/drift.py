"""Whether new rows are still like the training rows, and which columns are not."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from engine._compute.arrays import Floats, Ints, sample, shuffled
from engine.errors import InvalidData
from engine.model import Model
from engine.reports import seasons, two_samples
from engine.reports.own_rows import are_own, restored, row_keys
from engine.reports.seasons import Distance, Seasons
from engine.reports.two_samples import Difference
from engine.tables import Dataset, FileOptions, Ids, Label, Notice, Rows, Schema, Table, Values
from engine.text import Texts
from engine.text.grams import Vocabulary
from engine.training.significance import holm

_LEVEL = 0.04  # of the whole report, with room for the tests that are approximate
_MOST_ROWS, _MOST_PREDICTED, _MOST_TEXTS = 100_000, 5000, 2000
_TELLING_ROWS = 30
_FAR = 0.2  # as a `score`
_ALIKE = 0.2  # the p-value above which no column tells two sets of rows apart
_FEW_ROWS = Notice("few_rows", "So few rows can show only a very large drift. Send 100 or more.")
_OWN_ROWS = Notice("own_rows", "The model holds all of these rows, so they cannot have drifted.")
_LEAST_NEW = 0.1  # of the held-out rows. With fewer, a row that the model holds is the usual kind


class DriftOptions(FileOptions):
    rows_optional = True


def grouped_rows(table: Table, options: FileOptions, schema: Schema) -> tuple[Rows, Ints | None]:
    """With their groups, where they have the training table's column of those."""
    groups = table.beside.get("groups")
    if schema.group_column and (at := table.find([schema.group_column])[0]) is not None:
        groups = table.columns[at]
    codes = None if groups is None else Ids.of(groups, "groups", table.format).codes()
    return schema.read(table, options), codes


@dataclass(frozen=True)
class ThenAndNow:
    then: float
    now: float


_Findings = tuple[ThenAndNow, list[Difference]]  # the unseen values, and each test


@dataclass(frozen=True)
class Shift:
    """`score` is the most that the share of any range or set of values has moved, from 0 to 1.
    `p_value` has Holm's adjustment over the whole report."""

    drifted: bool
    score: float
    p_value: float


@dataclass(frozen=True)
class ColumnDrift(Shift):
    """`blanks` and `unseen` are shares of the rows. An unseen value is a category that no other
    training row has, or a quantity outside their range."""

    name: str
    blanks: ThenAndNow
    unseen: ThenAndNow


@dataclass(frozen=True)
class ClassShare(ThenAndNow):
    label: Label


@dataclass(frozen=True)
class PredictionDrift(Shift):
    """The share of each of the `classes`, or the `mean` of a number."""

    classes: list[ClassShare]
    mean: ThenAndNow | None

    @classmethod
    def of(cls, found: Difference, *, classes: list[ClassShare], mean: ThenAndNow | None) -> Self:
        return cls(drifted=False, **found._asdict(), classes=classes, mean=mean)


@dataclass(frozen=True)
class NoveltyDrift(Shift):
    """The share of rows that are further from the model's than 95% of the held-out ones."""

    novel: ThenAndNow


@dataclass(frozen=True)
class Drift:
    """`columns` come worst first. `predictions` and `novelty` need held-out rows."""

    rows: int
    drifted: bool
    columns: list[ColumnDrift]
    predictions: PredictionDrift | None
    novelty: NoveltyDrift | None
    warnings: list[Notice]

    @classmethod
    def of(cls, model: Model, rows: Rows, groups: Ints | None = None) -> Self:
        if not len(rows.values):
            raise InvalidData("There are no rows to compare with the model's.")
        data = model.rows()
        then = _one_of_each(data.values, data.groups if data.grouped else None, _MOST_ROWS)
        now = restored(_one_of_each(rows.values, groups, _MOST_ROWS), data.values)
        samples = _Samples.of(data, then, now)
        columns = [samples.column(at) for at in range(now.width)]
        predictions, novelty = _answers(model, samples, columns)
        shifts = [*columns, *filter(None, [predictions, novelty])]
        is_own = are_own(now, data)
        p_values = holm([1.0 if is_own else shift.p_value for shift in shifts])
        adjusted = {
            id(shift): replace(shift, p_value=p_value, drifted=p_value < _LEVEL)
            for shift, p_value in zip(shifts, p_values, strict=True)
        }
        found: Any = [adjusted.get(id(shift)) for shift in (*columns, predictions, novelty)]
        worst_first = sorted(found[:-2], key=lambda column: (not column.drifted, -column.score))
        drifted = any(shift.drifted for shift in adjusted.values())
        warnings = list(rows.warnings)
        if is_own:
            warnings.append(_OWN_ROWS)
        elif not drifted and len(now) < _TELLING_ROWS:
            warnings.append(_FEW_ROWS)
        return cls(len(rows.values), drifted, worst_first, found[-2], found[-1], warnings)


def _one_of_each(values: Values, groups: Ints | None, most: int) -> Values:
    """The rows of a group are not independent, so one stands for it."""
    rows = np.random.default_rng(0).permutation(len(values))
    if groups is not None:
        rows = rows[np.sort(np.unique(groups[rows], return_index=True)[1])]
    return values[np.sort(rows[:most])]


@dataclass(frozen=True, eq=False)
class _Samples:
    """The rows to compare. A dated table's `clocks` are expected to move, and its other columns to
    vary with the `seasons` as much as they did in training."""

    data: Dataset
    then: Values
    now: Values
    clocks: list[int]
    seasons: Seasons | None

    @classmethod
    def of(cls, data: Dataset, then: Values, now: Values) -> Self:
        if (at := data.schema.time_place) is None:
            return cls(data, then, now, clocks=[], seasons=None)
        are_dates = data.schema.features[at].type == "date"
        usual = Seasons(then.dense[:, at], now.dense[:, at], are_dates=are_dates)
        return cls(data, then, now, clocks=seasons.clocks(data), seasons=usual)

    def column(self, at: int) -> ColumnDrift:
        cells = [rows.dense[:, at] + 0.0 for rows in (self.then, self.now)]  # so that −0 is 0
        was_blank, is_blank = (np.isnan(each).astype(float) for each in cells)
        blanks = ThenAndNow(float(was_blank.mean()), float(is_blank.mean()))
        feature = self.data.schema.features[at]
        tests, unseen = [], ThenAndNow(0.0, 0.0)
        if blanks.then or blanks.now:
            found = two_samples.of_shares(
                was_blank.sum(), len(was_blank), is_blank.sum(), len(is_blank)
            )
            tests.append(self._beyond_usual(found, seasons.between_means, was_blank, is_blank))
        if at not in self.clocks and blanks.then < 1 and blanks.now < 1:
            known = self.data.values.dense[:, at]
            compare = self._categories if feature.type == "category" else self._quantities
            unseen, of_values = compare(cells, known[~np.isnan(known)])
            tests += of_values + ([self._texts(at)] if feature.type == "text" else [])
        return ColumnDrift(False, *Difference.of_any(tests), feature.name, blanks, unseen)

    def _categories(self, cells: list[Floats], known: Floats) -> _Findings:
        before, after = (each[~np.isnan(each)] for each in cells)
        codes, counts = np.unique(known, return_counts=True)
        rarity, new = counts[np.searchsorted(codes, before)], ~np.isin(after, codes)
        # Rows that are alone of their category estimate the share of new ones (Good and Turing).
        # Those that come in twos allow for that estimate's error.
        usual, found = int(np.sum(rarity <= 2)), Difference()
        if new.mean() > usual / len(before):
            found = two_samples.of_shares(usual, len(before), new.sum(), len(after))
        tests = [self._beyond_usual(found, seasons.share_unseen, *cells)]
        if not new.all():
            found = two_samples.of_codes(before, after[~new])
            tests.append(self._beyond_usual(found, seasons.between_codes, *cells))
        return ThenAndNow(float(np.mean(rarity == 1)), float(new.mean())), tests

    def _quantities(self, cells: list[Floats], known: Floats) -> _Findings:
        before, after = (each[~np.isnan(each)] for each in cells)
        outside = (after < known.min()) | (after > known.max())
        found = two_samples.of_quantities(before, after)
        tests = [self._beyond_usual(found, seasons.between_quantiles, *cells)]
        return ThenAndNow(2 / (len(known) + 1), float(outside.mean())), tests

    def _texts(self, at: int) -> Difference:
        then, now = (_with_text(rows, at) for rows in (self.then, self.now))
        old, new = (_vectors(self.data.schema, rows.texts(at)) for rows in (then, now))
        found = two_samples.of_vectors(old, new)
        written = self.of(self.data, then, now) if self.seasons else self  # with these rows' times
        return written._beyond_usual(found, seasons.between_means, old, new)

    def _beyond_usual(
        self, found: Difference, distance: Distance, then: Floats, now: Floats
    ) -> Difference:
        if self.seasons is None or found.p_value > _LEVEL:
            return found
        return found._replace(p_value=max(found.p_value, self.seasons.p_value(distance, then, now)))


def _with_text(rows: Values, at: int) -> Values:
    written = np.flatnonzero(~rows.texts(at).is_blank)
    return rows[written[sample(len(written), _MOST_TEXTS)]]


def _vectors(schema: Schema, texts: Texts) -> Floats:
    """In a space that the training rows did not shape."""
    if schema.text_model is None:
        return Vocabulary.fit([]).bag(texts.normalized()).sketch(256)
    return texts.vectors(schema.text_model).astype(np.float64)


def _answers(
    model: Model, samples: _Samples, columns: list[ColumnDrift]
) -> tuple[PredictionDrift | None, NoveltyDrift | None]:
    """The model that was scored answers both, since it saw neither them nor the held-out rows."""
    if not model.holdout.trials or "predictions" not in model.task.offers:
        return None, None
    judge, held = model.scored[0], model.holdout.trials[0].held
    then = _one_of_each(held.values, held.groups if held.grouped else None, _MOST_PREDICTED)
    now = samples.now[sample(len(samples.now), _MOST_PREDICTED)]
    then, now = _new_to(judge.data.values, then, now)
    said, far = [], []
    for values in then, now:
        decisions = list(judge.decide(_at_times_of(then, values, samples.clocks)))
        said.append(np.concatenate([each.winners for each in decisions]))
        far.append(np.concatenate([each.vote.distances[:, 0] for each in decisions]))
    predictions = model.task.prediction_drift(model, *said)
    novel = ThenAndNow(*(float(np.mean(each > np.quantile(far[0], 0.95))) for each in far))
    further = two_samples.of_quantities(*far) if far[1].mean() > far[0].mean() else Difference()
    novelty = NoveltyDrift(False, *further, novel)
    if samples.seasons is None:
        return predictions, novelty

    # Held-out rows have a season of their own, and later rows slowly move away from a model's. So
    # the answers count by themselves only if they moved far, and no column shows another season.
    plain = replace(samples, then=then, now=now, seasons=None)
    is_alike = min(holm([plain.column(at).p_value for at in range(now.width)])) > _ALIKE
    least = min(column.p_value for column in columns)

    def judged(shift: Any) -> Any:
        stands_alone = is_alike and shift.score > _FAR
        return shift if stands_alone else replace(shift, p_value=max(shift.p_value, least))

    return judged(predictions), judged(novelty)


def _at_times_of(donors: Values, values: Values, clocks: list[int]) -> Values:
    """With times that are drawn at random from other rows."""
    donors = donors[np.resize(shuffled(len(donors)), len(values))]
    for at in clocks:
        values = values.with_column(at, donors)
    return values


def _new_to(known: Values, then: Values, now: Values) -> tuple[Values, Values]:
    """Both without the rows that are known, since such a row is its own nearest neighbour."""
    known_keys, *keys = row_keys(known, then, now)
    new_then, new_now = (~np.isin(each, known_keys) for each in keys)
    if new_then.mean() < _LEAST_NEW:
        return then, now
    return then[new_then], (now[new_now] if new_now.any() else then[new_then])
