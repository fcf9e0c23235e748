"""Whether new rows are still like the training rows, and which columns are not."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from engine._compute.arrays import Floats, Ints, sample
from engine.errors import InvalidData
from engine.model import Model
from engine.reports import two_samples
from engine.reports.own_rows import are_own, restored, row_keys
from engine.reports.two_samples import Difference
from engine.tables import Label, Notice, Rows, Schema, Values
from engine.text import Texts
from engine.text.grams import Vocabulary
from engine.training.significance import holm

_LEVEL = 0.04  # of the whole report, with room for the tests that are approximate
_MOST_ROWS, _MOST_PREDICTED, _MOST_TEXTS = 100_000, 5000, 2000
_TELLING_ROWS = 30
_FEW_ROWS = Notice("few_rows", "So few rows can show only a very large drift. Send 100 or more.")
_OWN_ROWS = Notice("own_rows", "The model holds all of these rows, so they cannot have drifted.")
_LEAST_NEW = 0.1  # of the held-out rows. With fewer, a row that the model holds is the usual kind


@dataclass(frozen=True)
class ThenAndNow:
    then: float
    now: float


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
        known = data.values.dense
        columns = [_column(data.schema, at, then, now, known[:, at]) for at in range(now.width)]
        predictions, novelty = _answers(model, now[sample(len(now), _MOST_PREDICTED)])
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


def _column(
    schema: Schema, at: int, old_rows: Values, new_rows: Values, known: Floats
) -> ColumnDrift:
    then, now = old_rows.dense[:, at], new_rows.dense[:, at]
    blank = [np.isnan(cells) for cells in (then, now)]
    blanks, kind = ThenAndNow(*(float(b.mean()) for b in blank)), schema.features[at].type
    tests = [two_samples.of_shares(blank[0].sum(), len(then), blank[1].sum(), len(now))]
    tests, unseen = tests if blanks.then or blanks.now else [], ThenAndNow(0.0, 0.0)
    then, now, known = then[~blank[0]], now[~blank[1]], known[~np.isnan(known)]
    if len(then) and len(now):
        before, after = then + 0.0, now + 0.0  # so that −0 is 0
        if kind == "category":
            codes, counts = np.unique(known, return_counts=True)
            rarity, new = counts[np.searchsorted(codes, before)], ~np.isin(after, codes)
            unseen = ThenAndNow(float(np.mean(rarity == 1)), float(new.mean()))
            # Rows that are alone of their category estimate the share of new ones (Good and
            # Turing). Those that come in twos allow for that estimate's error.
            usual = int(np.sum(rarity <= 2))
            if new.mean() > usual / len(then):
                tests.append(two_samples.of_shares(usual, len(then), new.sum(), len(now)))
            else:
                tests.append(Difference())
            if not new.all():
                tests.append(two_samples.of_codes(before, after[~new]))
        else:
            outside = (after < known.min()) | (after > known.max())
            unseen = ThenAndNow(2 / (len(known) + 1), float(outside.mean()))
            tests.append(two_samples.of_quantities(before, after))
        if kind == "text":
            first, second = (_vectors(schema, rows.texts(at)) for rows in (old_rows, new_rows))
            tests.append(two_samples.of_vectors(first, second))
    return ColumnDrift(False, *Difference.of_any(tests), schema.names[at], blanks, unseen)


def _vectors(schema: Schema, texts: Texts) -> Floats:
    """In a space that the training rows did not shape."""
    written = np.flatnonzero(~texts.is_blank)
    texts = texts.take(written[sample(len(written), _MOST_TEXTS)])
    if schema.text_model is None:
        return Vocabulary.fit([]).bag(texts.normalized()).sketch(256)
    return texts.vectors(schema.text_model).astype(np.float64)


def _answers(model: Model, now: Values) -> tuple[PredictionDrift | None, NoveltyDrift | None]:
    """The model that was scored answers both, since it saw neither them nor the held-out rows."""
    if not model.holdout.trials or "predictions" not in model.task.offers:
        return None, None
    judge, held = model.scored[0], model.holdout.trials[0].held
    then = _one_of_each(held.values, held.groups if held.grouped else None, _MOST_PREDICTED)
    said, far = [], []
    for values in _new_to(judge.data.values, then, now):
        decisions = list(judge.decide(values))
        said.append(np.concatenate([each.winners for each in decisions]))
        far.append(np.concatenate([each.vote.distances[:, 0] for each in decisions]))
    predictions = model.task.prediction_drift(model, *said)
    novel = ThenAndNow(*(float(np.mean(each > np.quantile(far[0], 0.95))) for each in far))
    further = two_samples.of_quantities(*far) if far[1].mean() > far[0].mean() else Difference()
    return predictions, NoveltyDrift(False, *further, novel)


def _new_to(known: Values, then: Values, now: Values) -> tuple[Values, Values]:
    """Both without the rows that are known, since such a row is its own nearest neighbour."""
    known_keys, *keys = row_keys(known, then, now)
    new_then, new_now = (~np.isin(each, known_keys) for each in keys)
    if new_then.mean() < _LEAST_NEW:
        return then, now
    return then[new_then], (now[new_now] if new_now.any() else then[new_then])
