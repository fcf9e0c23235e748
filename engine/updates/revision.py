"""A model with edited rows, under the metric and the rule that it has."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from engine._compute.arrays import Ints
from engine.model import Model, Predictor, TrainingOptions
from engine.model.holdout import Trial
from engine.model.outcome import DataSummary
from engine.model.predictor import Fit, Fold
from engine.tables import Dataset, Notice
from engine.tables.labels import find_labels
from engine.trends import Trend
from engine.updates.changes import check_voters


class Revision(NamedTuple):
    """The quick part is done when it is asked for. It needs no parent to be `finished`."""

    model: Model  # whose measurements do not yet know of the changed rows
    changed: Ints  # the rows that are new, or newly labelled

    @classmethod
    def of(cls, parent: Model, rows: Dataset, options: TrainingOptions) -> "Revision":
        before, data = parent.predictor.data, rows
        for aside in parent.holdout.aside:
            data = data.among(aside.numbers, invert=True)
        check_voters(data)
        for rule in options.rules().values():
            rule.check_fits(len(data))
        parent.space.embed(data.values[data.numbers >= before.rows_sent])  # refuses an overflow

        places = _places(before, data)
        changed = np.setdiff1d(np.arange(len(data)), places)

        def carried(fit: Fit) -> Fit:
            folds = [Fold(f.space, f.numbers[np.isin(f.numbers, rows.numbers)]) for f in fit.folds]
            trend = fit.trend and _renumbered(fit.trend, before, data, changed)
            return Fit(fit.space, fit.rule, options.weights(data.target), folds, trend)

        trials = [
            Trial(held, trial.wrong[:0], trial.fit and carried(trial.fit))
            for trial in parent.holdout.trials
            if 0 < len(held := rows.among(trial.held.numbers)) < len(rows)  # some score, some vote
        ]
        warnings = [*rows.warnings, *_new_categories(parent, rows)]
        model = Model(
            Predictor(data, carried(parent.predictor.fit)),
            replace(parent.holdout, trials=trials, revised=True),
            parent.measurements.carried(places, len(data)),
            replace(parent.outcome, data=DataSummary.of(rows), evaluation=None, warnings=warnings),
            options,
        )
        return cls(model, changed)

    def finished(self) -> Model:
        model, served = self.model, self.model.predictor
        measurements = model.measurements.updated(served, model.holdout.judge(served), self.changed)
        return replace(model, predictor=served.laid_out(), measurements=measurements)


def _renumbered(trend: Trend, before: Dataset, after: Dataset, changed: Ints) -> Trend:
    codes = find_labels(before.target.labels, after.target.labels) or [0]
    outputs = np.array([*(-1 if code is None else code for code in codes), -1])[trend.outputs]
    return replace(trend, outputs=outputs, later=np.union1d(trend.later, after.numbers[changed]))


def _places(before: Dataset, after: Dataset) -> Ints:
    """Where each row now is, or -1 if it has gone or has another label."""
    places = np.searchsorted(after.numbers, before.numbers).clip(max=len(after) - 1)
    codes, now = find_labels(before.target.labels, after.target.labels), before.target.truth
    now = np.array(codes)[before.target.codes] if codes else now
    same = (after.numbers[places] == before.numbers) & (after.target.truth[places] == now)
    return np.where(same, places, -1)


def _new_categories(parent: Model, rows: Dataset) -> list[Notice]:
    return [
        Notice(
            "unseen_category",
            f"Column {new.name!r} has a category that the metric never saw. It counts for nothing "
            "until the model learns again: set `relearn`.",
        )
        for old, new in zip(parent.schema.features, rows.schema.features, strict=True)
        if not {*new.categories} <= {"", *old.categories}
    ]
