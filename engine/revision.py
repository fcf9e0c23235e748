"""A model with edited rows, under the metric and the rule that it has."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from engine.arrays import Ints
from engine.edit import Edit, check_voters
from engine.learning import class_weights
from engine.measurements import Measurements
from engine.model import Model
from engine.outcome import Outcome, small_classes
from engine.predictor import Fit, Fold, Predictor
from engine.tables import Dataset, Notice
from engine.trust import Trial


@dataclass(frozen=True, eq=False)
class Revision(Predictor):
    """All of the new model but the margins that the changes have moved. It needs no parent."""

    outcome: Outcome
    trials: list[Trial]
    carried: Measurements
    changed: Ints  # the rows that are new, or newly labelled

    @classmethod
    def of(cls, parent: Model, edit: Edit) -> Self:
        rows, options = edit.rows, edit.options
        data = rows.take(np.flatnonzero(~np.isin(rows.numbers, parent.numbers_aside)))
        check_voters(data)
        for rule in options.rules().values():
            rule.check_fits(len(data))

        def carried(fit: Fit) -> Fit:
            space = replace(fit.space, encoder=edit.encoders[fit])
            folds = [Fold(f.metric, f.numbers[np.isin(f.numbers, rows.numbers)]) for f in fit.folds]
            return Fit(space, fit.rule, class_weights(data, options), folds)

        trials = []
        for trial in parent.trials:
            held = rows.take(np.flatnonzero(np.isin(rows.numbers, trial.held.numbers)))
            if 0 < len(held) < len(rows):  # it needs rows to score, and others to vote on them
                trials.append(Trial(held, trial.wrong[:0], trial.fit and carried(trial.fit)))
        places = np.where(edit.survivors < 0, -1, np.searchsorted(data.numbers, edit.survivors))
        fit, changed = carried(parent.fit), np.setdiff1d(np.arange(len(data)), places)
        fit.space.embed(data.values[data.numbers >= parent.data.rows_sent])  # refuses an overflow
        warnings = [*rows.warnings, *_new_categories(parent, rows), *small_classes(rows, options)]
        if len(parent.measured.margins.rows) < len(parent.data):
            detail = "Margins cover the parent's sample of rows, and the rows that have changed."
            warnings.append(Notice("sampled_margins", detail))
        outcome = replace(parent.outcome, data=edit.summary, evaluation=None, warnings=warnings)
        return cls(data, fit, outcome, trials, parent.measured.carried(places, len(data)), changed)

    def finished(self) -> Model:
        measured = self.carried.updated(self, self.changed)
        return Model.of(self, self.outcome, self.trials, measured, revised=True)


def _new_categories(parent: Model, rows: Dataset) -> list[Notice]:
    return [
        Notice(
            "unseen_category",
            f"Column {new.name!r} has a category that the metric never saw. It counts for nothing "
            "until the model learns again: set `relearn`.",
        )
        for old, new in zip(parent.data.schema.features, rows.schema.features, strict=True)
        if not {*new.categories} <= {*old.categories}
    ]
