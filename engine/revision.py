"""A model with rows added, removed or relabelled, under the metric and the rule that it has."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from engine.arrays import Ints
from engine.errors import InvalidData, InvalidOption
from engine.learning import class_weights
from engine.limits import Limits
from engine.measurements import Measurements
from engine.model import Model
from engine.options import RevisionOptions, TrainingOptions
from engine.outcome import DataSummary, Outcome, small_classes
from engine.predictor import Fit, Fold, Predictor
from engine.tables import Dataset, Notice, editing
from engine.tables.encoder import encoded_width
from engine.tables.labels import find_labels
from engine.trust import Trial


def edited(model: Model, added: Dataset | None, asked: RevisionOptions) -> Dataset:
    """All the model's rows as they are to be. Numbers and ids are the parent's."""
    data = replace(model.rows, warnings=[])
    numbered = [each for each in asked.relabel if each.row is not None]
    named = [each for each in asked.relabel if each.id is not None][::-1]  # the last one stands
    by_number = editing.rows_numbered(data, [each.row or 0 for each in numbered], "relabel")
    by_id, places = editing.rows_named(data, [e.id for e in named if e.id is not None], "relabel")
    removed = np.union1d(
        editing.rows_numbered(data, asked.remove_rows, "remove_rows"),
        editing.rows_named(data, asked.remove_ids, "remove_ids")[0],
    )
    if added is None and not (asked.relabel or len(removed) or asked.relearn):
        raise InvalidOption(
            "Nothing would change. Send rows to add, or set `remove_rows`, `remove_ids`, "
            "`relabel` or `relearn`."
        )
    if added is not None:
        data = editing.extended(data, added)
        if data.grouped and not added.grouped:
            detail = "The added rows have no group, so each is a group of its own."
            data.warnings.append(Notice("ungrouped_rows", detail))
    labels = [each.label for each in (*numbered, *(named[place] for place in places))]
    data = editing.relabelled(data, np.concatenate([by_number, by_id]), labels)
    return data.take(np.delete(np.arange(len(data)), removed))


def check(data: Dataset, limits: Limits) -> None:
    _check_voters(data)
    limits.enforce("max_training_rows", len(data))
    limits.enforce("max_classes", len(data.classes))
    limits.enforce("max_features", encoded_width(data.schema.features))


def _check_voters(data: Dataset) -> None:
    if np.count_nonzero(data.class_sizes) < 2:
        raise InvalidData("These changes would leave fewer than two classes among the voting rows.")
    if np.ptp(data.groups) == 0:
        raise InvalidData("These changes would leave all the voting rows in one group.")


def inherited(options: TrainingOptions, data: Dataset) -> TrainingOptions:
    """The parent's options, less the weights of classes that have gone."""
    if not isinstance(weights := options.class_weight, dict):
        return options
    codes = dict(zip(weights, find_labels(list(weights), data.classes), strict=True))
    kept = {label: weight for label, weight in weights.items() if codes[label] is not None}
    return options.model_copy(update={"class_weight": kept})


@dataclass(frozen=True, eq=False)
class Revision(Predictor):
    """All of the new model but the margins that the changes have moved. It needs no parent."""

    outcome: Outcome
    trials: list[Trial]
    carried: Measurements
    changed: Ints  # the rows that are new, or newly labelled

    @classmethod
    def of(cls, parent: Model, rows: Dataset, options: TrainingOptions) -> Self:
        """`rows` are the `edited` ones."""
        places = _places(parent.data, rows)
        fits = [parent.fit, *(trial.fit for trial in parent.trials if trial.fit)]
        rows, encoders = editing.tidied(rows, [fit.space.encoder for fit in fits])
        options = inherited(options, rows)
        data = rows.take(np.flatnonzero(~np.isin(rows.numbers, parent.numbers_aside)))
        _check_voters(data)
        for rule in options.rules().values():
            rule.check_fits(len(data))

        def carried(fit: Fit) -> Fit:
            space = replace(fit.space, encoder=encoders[fits.index(fit)])
            folds = [Fold(f.metric, f.numbers[np.isin(f.numbers, rows.numbers)]) for f in fit.folds]
            return Fit(space, fit.rule, class_weights(data, options), folds)

        trials = []
        for trial in parent.trials:
            held = rows.take(np.flatnonzero(np.isin(rows.numbers, trial.held.numbers)))
            if 0 < len(held) < len(rows):  # it needs rows to score, and others to vote on them
                trials.append(Trial(held, trial.wrong[:0], trial.fit and carried(trial.fit)))
        places = np.where(places < 0, -1, np.searchsorted(data.numbers, places))
        fit, changed = carried(parent.fit), np.setdiff1d(np.arange(len(data)), places)
        fit.space.embed(data.values[data.numbers >= parent.data.rows_sent])  # refuses an overflow
        warnings = [*rows.warnings, *_new_categories(parent, rows), *small_classes(rows, options)]
        if len(parent.measured.margins.rows) < len(parent.data):
            detail = "Margins cover the parent's sample of rows, and the rows that have changed."
            warnings.append(Notice("sampled_margins", detail))
        outcome = replace(
            parent.outcome, data=DataSummary.of(rows), evaluation=None, warnings=warnings
        )
        return cls(data, fit, outcome, trials, parent.measured.carried(places, len(data)), changed)

    def finished(self) -> Model:
        measured = self.carried.updated(self, self.changed)
        return Model.of(self, self.outcome, self.trials, measured, revised=True)


def _places(before: Dataset, after: Dataset) -> Ints:
    """Each earlier row's number, or -1 where it has gone or has another label."""
    rows = np.searchsorted(after.numbers, before.numbers).clip(max=len(after) - 1)
    same = (after.numbers[rows] == before.numbers) & (after.labels[rows] == before.labels)
    return np.where(same, before.numbers, -1)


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
