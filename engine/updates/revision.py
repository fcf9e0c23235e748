"""A model with edited rows, under the metric and the rule that it has."""

from dataclasses import replace
from typing import Any

import numpy as np

from engine._compute.arrays import Bools, Floats, Ints
from engine._compute.splice import spliced
from engine.model import Model, Predictor, TrainingOptions
from engine.model.outcome import DataSummary
from engine.model.predictor import Fit, Fold
from engine.neighbors import Layout
from engine.notices import Remedy
from engine.tables import Dataset, Notice
from engine.trends import Trend
from engine.updates.changes import check_voters


def revised(parent: Model, rows: Dataset, options: TrainingOptions) -> Model:
    """It answers at once, in little more time than its rows take to copy. Margins wait."""
    before, data = parent.predictor.data, rows
    for aside in parent.holdout.aside:
        data = data.among(aside.numbers, invert=True)
    check_voters(data)
    for rule in options.rules().values():
        rule.check_fits(len(data))
    places, unchanged = new_places(before, data)
    changed = np.delete(np.arange(len(data)), places[unchanged])

    def carried(fit: Fit) -> Fit:
        folds = [_fold_among(fold, rows) for fold in fit.folds]
        trend = fit.trend and _renumbered(fit.trend, before, data, changed)
        is_wild = np.isin(fit.wild, before.numbers[unchanged])
        tame = data.among(fit.wild[is_wild], invert=True)
        return replace(
            fit,
            class_weights=options.weights(data),
            folds=folds,
            trend=trend,
            domain=fit.domain and fit.domain.including(data.values[changed]),
            bounds=None if fit.bounds is None else data.task.bounds(tame),
            wild=fit.wild[is_wild],
            stand_ins=fit.stand_ins[is_wild],
        )

    trials = [
        replace(trial, held=held, wrong=trial.wrong[:0], fit=trial.fit and carried(trial.fit))
        for trial in parent.holdout.trials
        if len(held := rows.among(trial.held.numbers))
        and not np.isin(rows.numbers, trial.unseen).all()  # some are left to vote on them
    ]
    later = np.union1d(parent.holdout.later, data.numbers[changed])
    since: Any = {"later": later[np.isin(later, data.numbers)], "revised": True}
    since["removed"] = parent.holdout.removed + int(np.sum(places < 0))
    warnings = [*rows.warnings, *_new_categories(parent, rows)]
    original = parent.outcome.evaluation or parent.outcome.original_evaluation
    keeps_classes = {*parent.classes} <= {*rows.target.labels}  # the scores name each
    outcome = replace(
        parent.outcome,
        data=DataSummary.of(rows),
        evaluation=None,
        original_evaluation=original if keeps_classes else None,
        warnings=warnings,
    )
    return Model(
        Predictor(data, carried(parent.predictor.fit), *_laid_beside(parent, data, places)),
        replace(parent.holdout, trials=trials, **since),
        parent.measured and parent.measurements.carried(np.where(unchanged, places, -1), len(data)),
        outcome,
        options,
        changed,
    )


def rebuilt(model: Model) -> Model:
    """A revision that is measured and laid out afresh, with no trace of a removed row's place."""
    predictor = replace(model.predictor, layout=None).laid_out()
    model = replace(model, predictor=predictor)
    return replace(model, measured=model.measured and model.measurements, unmeasured=None)


def new_places(before: Dataset, after: Dataset) -> tuple[Ints, Bools]:
    """Where each row now is, or -1 if it has gone, and whether it is there with the same label."""
    places = np.searchsorted(after.numbers, before.numbers).clip(max=len(after) - 1)
    stays = after.numbers[places] == before.numbers
    return np.where(stays, places, -1), stays & before.target.agrees_with(after.target, places)


def _laid_beside(parent: Model, data: Dataset, places: Ints) -> tuple[Floats | None, Layout | None]:
    """The parent's points and layout, with those of the new rows, if these come last."""
    kept, index = np.flatnonzero(places >= 0), parent.predictor.reference.index
    if places.max() >= len(kept):
        return None, None
    added = parent.space.embed(data.values[len(kept) :])  # which refuses an overflow
    return spliced(index.points, kept, added), index.layout.edited(places, added, data.target.codes)


def _fold_among(fold: Fold, rows: Dataset) -> Fold:
    """Once a forward fold has lost its earlier rows, any other may vote on its own."""
    fold = replace(fold, numbers=fold.numbers[np.isin(fold.numbers, rows.numbers)])
    if fold.voters is None or not len(fold.voters):
        return fold
    groups = rows.groups[np.isin(rows.numbers, fold.voters)]
    return fold if len(groups) and np.ptp(groups) else replace(fold, voters=None)


def _renumbered(trend: Trend, before: Dataset, after: Dataset, changed: Ints) -> Trend:
    outputs = np.append(before.y.outputs_as_in(after.y), -1)[trend.outputs]
    return replace(trend, outputs=outputs, later=np.union1d(trend.later, after.numbers[changed]))


def _new_categories(parent: Model, rows: Dataset) -> list[Notice]:
    return [
        Notice.of(
            "unseen_category",
            f"Column {new.name!r} has a category that the metric never saw. It counts for nothing "
            "until the model learns again.",
            remedies=[Remedy("To learn it now", "relearn", value=True)],
        )
        for old, new in zip(parent.schema.features, rows.schema.features, strict=True)
        if not {*new.categories} <= {"", *old.categories}
    ]
