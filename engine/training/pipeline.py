"""The one pipeline: embed, split, choose, learn, calibrate, score, refit and measure."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from engine._compute.arrays import Ints, release, release_freed
from engine.errors import InvalidOption
from engine.model import Model, Predictor, TrainingOptions
from engine.model.assessment import Assessment
from engine.model.evaluation import Evaluation
from engine.model.holdout import Holdout, Trial, scored_rows
from engine.model.measurements import Measurements
from engine.model.options import MethodOptions
from engine.model.outcome import DataSummary, Outcome
from engine.model.pair_evaluation import Matches, PairEvaluation
from engine.model.predictor import Fit
from engine.model.regression_evaluation import RegressionEvaluation
from engine.tables import Dataset, Pairs
from engine.tables.targets import Numbers, Target
from engine.training.auto import Choice, choose
from engine.training.copies import with_copies_grouped
from engine.training.embedding import embedded
from engine.training.fitting import fitted
from engine.training.method import time_budget, validate_method
from engine.training.progress import Progress
from engine.training.splits import Split, folds, groups_to_hold, hold_out

MOST_MARGINS = 200_000


def validate(data: Dataset, options: TrainingOptions) -> None:
    """Refuse options that these rows cannot honour, before any work is done."""
    data = with_copies_grouped(data)
    splits, option = _splits(data, options), "holdout" if options.cv is None else "cv"
    if options.cv is not None and len(splits) < options.cv:
        unit = "groups" if data.grouped else "rows"
        raise InvalidOption(f"`cv` is {options.cv}, but there are only {len(splits)} {unit}.")
    for kept, held in splits:
        hint = f" The other {len(held)} are held out: see `{option}`."
        validate_method(data.take(kept), options, hint)
    validate_method(data, options)


def fit(data: Dataset, options: TrainingOptions, progress: Progress) -> Model:
    data, progress = embedded(data, options, progress.within(options.time_budget))
    if options.time_budget is None:  # the default one starts once the texts are embedded
        progress = progress.within(time_budget(data, options, fits=1 + (options.cv or 0)))
    sent, data = data, with_copies_grouped(data)
    splits, summary = _splits(data, options), DataSummary.of(data)
    train = _with_holdout if options.cv is None and splits else _with_folds
    served, choice, scorings = train(data, splits, options, progress.part(0, 0.8))

    trials = [
        Trial(each.held, each.said.wrong, None if each.fit is served.fit else each.fit)
        for each in scorings
    ]
    held = sum(len(np.unique(trial.held.groups)) for trial in trials)
    random = held == groups_to_hold(data, options.holdout)
    holdout = Holdout(trials, int(np.bincount(data.groups).max()), random, data is not sent)
    release_freed()
    rows = _while_time_lasts(served, progress.part(0.8, 1, "measuring margins").part(0, 0.2))
    measurements = Measurements.of(served, holdout.judge(served), rows)
    release_freed()

    space, rule = served.fit.space, served.fit.rule
    outcome = Outcome(
        algorithm=space.recipe.algorithm,
        params=space.recipe.params,
        scaling=space.recipe.scaling,
        classifier=rule.classifier,
        classifier_params=rule.params,
        selection=choice.selection,
        data=summary,
        evaluation=_evaluation(scorings, data.target, options) if scorings else None,
        warnings=[*data.warnings, *choice.warnings],
        fit_seconds=space.fit_seconds,
        trend=served.fit.trend.name if served.fit.trend else "none",
        text_model=data.schema.text_model,
    )
    return Model(served.laid_out(), holdout, measurements, outcome, options)


def learn(
    data: Dataset, options: MethodOptions, progress: Progress, *, calibrate: bool = True
) -> tuple[Predictor, Choice]:
    """From these rows alone. Class weights need probabilities, so they force `calibrate`."""
    choice = choose(data, options, progress.part(0, 0.55, "choosing"))
    judged = calibrate or options.class_weight is not None
    fit = fitted(choice, data, options, progress.part(0.55, 0.95, "learning"), with_folds=judged)
    release_freed()
    progress.part(0.95, 1, "calibrating")
    rule = Predictor(data, fit).calibrated(fit.rule)
    progress.advance(1)
    return Predictor(data, replace(fit, rule=rule)), replace(choice, study=None)


class _Scoring(NamedTuple):
    fit: Fit
    held: Dataset
    said: Assessment  # of its `scored_rows`
    baseline: Ints

    @classmethod
    def of(cls, predictor: Predictor, held: Dataset) -> "_Scoring":
        if isinstance(held.target, Pairs):  # which are scored together, from the fits
            return cls(predictor.fit, held, Assessment.empty(1), held.numbers[:0])
        scored = scored_rows(held)
        baseline = predictor.baseline(scored.values, predictor.baseline_index())  # one at a time
        return cls(predictor.fit, held, predictor.assess(scored), baseline)


def _splits(data: Dataset, options: TrainingOptions) -> list[Split]:
    if options.cv is not None:
        return folds(data, options.cv, options.seed)
    kept, held = hold_out(data, options.holdout, options.seed)
    return [(kept, held)] if len(held) else []


def _with_holdout(
    data: Dataset, splits: list[Split], options: TrainingOptions, progress: Progress
) -> tuple[Predictor, Choice, list[_Scoring]]:
    kept, held = map(data.take, splits[0])
    release(data.values)
    served, choice = learn(kept, options, progress.part(0, 0.7))
    progress.part(0.7, 0.75, "scoring")
    scoring = _Scoring.of(served, held)
    if options.refit:
        del served, kept
        refit = fitted(choice, data, options, progress.part(0.75, 1, "refitting"), with_folds=False)
        if refit.space.stopped == "time_budget":  # half a fit is not the one that was scored
            space = replace(scoring.fit.space, stopped=refit.space.stopped)
            refit = replace(refit, space=space, trend=scoring.fit.trend)
        space = replace(refit.space, snapshots=[])  # the history is the scored fit's
        served = Predictor(data, replace(refit, space=space, rule=scoring.fit.rule))
    return served, choice, [scoring]


def _with_folds(
    data: Dataset, splits: list[Split], options: TrainingOptions, progress: Progress
) -> tuple[Predictor, Choice, list[_Scoring]]:
    """Each fold makes its own choices, so that its rows play no part in them."""
    share = len(splits) / (len(splits) + 1)
    parts = progress.part(0, share, "scoring" if splits else None).parts(len(splits))
    scorings = [
        _Scoring.of(learn(data.take(kept), options, part)[0], data.take(held))
        for (kept, held), part in zip(splits, parts, strict=True)
    ]
    return *learn(data, options, progress.part(share, 1)), scorings


def _evaluation(
    scorings: list[_Scoring], target: Target, options: TrainingOptions
) -> Evaluation | RegressionEvaluation | PairEvaluation | None:
    if isinstance(target, Pairs):
        return PairEvaluation.of([Matches.of(each.fit, each.held) for each in scorings])
    said = Assessment.join([each.said for each in scorings])
    if isinstance(target, Numbers):
        return RegressionEvaluation.of(said, float(target.truth.mean()))
    baseline = np.concatenate([each.baseline for each in scorings])
    named = len(target.labels) == 2 or options.positive is not None
    return Evaluation.of(said, baseline, target, options.positive_code(target) if named else None)


def _while_time_lasts(served: Predictor, progress: Progress) -> Iterator[Ints]:
    """Growing batches of the rows, in a random order."""
    rng, start = np.random.default_rng(served.fit.space.recipe.seed), 0
    rows = rng.permutation(len(served.data))[:MOST_MARGINS]
    while start < len(rows) and not (start and progress.overdue):
        yield rows[start : (start := 2 * start + 2000)]
        progress.advance(min(1, start / len(rows)))
