"""The one pipeline: embed, split, choose, learn, calibrate, score, refit and measure."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from engine._compute.arrays import Ints, release, release_freed, shuffled
from engine.errors import InvalidOption
from engine.model import Model, Predictor, TrainingOptions
from engine.model.assessment import Assessment
from engine.model.evaluation import Evaluation
from engine.model.holdout import MOST_SCORED, Holdout, Trial
from engine.model.measurements import Measurements
from engine.model.options import MethodOptions
from engine.model.outcome import DataSummary, Outcome
from engine.model.pair_evaluation import Matches, PairEvaluation
from engine.model.predictor import Fit
from engine.model.regression_evaluation import RegressionEvaluation
from engine.tables import Dataset, Numbers, Pairs
from engine.training.auto import Choice, choose
from engine.training.copies import with_copies_grouped
from engine.training.embedding import embedded
from engine.training.fitting import fitted
from engine.training.method import time_budget, validate_method
from engine.training.progress import Progress
from engine.training.splits import Split, folds, groups_to_hold, hold_out

_MOST_MEASURED_AT_ONCE = 20_000  # rows. The margins of more take longer than all the rest


def validate(data: Dataset, options: TrainingOptions) -> None:
    """Refuse options that these rows cannot honour, before any work is done."""
    data = with_copies_grouped(data)
    splits, option = _splits(data, options), "holdout" if options.cv is None else "cv"
    if options.cv is not None and len(splits) < options.cv:
        unit = "groups" if data.grouped else "rows"
        raise InvalidOption(
            f"`cv` is {options.cv}, but there are only {len(splits)} {unit}.", option="cv"
        )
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
    served, choice, scorings = train(data, splits, options, progress.part(0, 0.95))

    trials = [
        Trial(data.take(each.held), each.said.wrong, None if each.fit is served.fit else each.fit)
        for each in scorings
    ]
    held = sum(np.count_nonzero(np.bincount(trial.held.groups)) for trial in trials)
    random = bool(held == groups_to_hold(data, options.holdout))
    holdout = Holdout(trials, int(np.bincount(data.groups).max()), random, data is not sent)
    release_freed()
    measurements = None
    if len(served.data) <= _MOST_MEASURED_AT_ONCE and options.time_budget is None:
        progress.part(0.95, 1, "measuring margins")
        measurements = Measurements.of(served, holdout.judge(served))

    space, rule = served.fit.space, served.fit.rule
    outcome = Outcome(
        algorithm=space.recipe.algorithm,
        params=space.recipe.params,
        scaling=space.recipe.scaling,
        classifier=rule.classifier,
        classifier_params=rule.params,
        selection=choice.selection,
        data=summary,
        evaluation=_evaluation(scorings, data, options) if scorings else None,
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
    fit = fitted(choice, data, options, progress.part(0.55, 0.9, "learning"), with_folds=judged)
    release_freed()
    share = progress.part(0.9, 1, "calibrating")
    rule = Predictor(data, fit).calibrated(fit.rule, share.batches)
    progress.advance(1)
    return Predictor(data, replace(fit, rule=rule)), replace(choice, study=None)


class _Scoring(NamedTuple):
    fit: Fit
    held: Ints
    said: Assessment  # of a `sample` of them
    baseline: Ints

    @classmethod
    def of(cls, predictor: Predictor, data: Dataset, held: Ints, progress: Progress) -> "_Scoring":
        if isinstance(data.target, Pairs):  # which are scored together, from the fits
            return cls(predictor.fit, held, Assessment.empty(1), held[:0])
        done, parts = [], []
        for rows in progress.part(0, 0.8).batches(shuffled(len(held))[:MOST_SCORED]):
            done.append(rows := np.sort(rows))
            parts.append(predictor.assess(data.take(held[rows])))
        said = Assessment.join(parts).among(np.argsort(scored := np.concatenate(done)))
        predictor.forget_index()  # only one is held at a time
        baseline = predictor.baseline(
            data.take(held[np.sort(scored)]).values, predictor.baseline_index()
        )
        return cls(predictor.fit, held, said, baseline)


def _splits(data: Dataset, options: TrainingOptions) -> list[Split]:
    if options.cv is not None:
        return folds(data, options.cv, options.seed)
    kept, held = hold_out(data, options.holdout, options.seed)
    return [(kept, held)] if len(held) else []


def _with_holdout(
    data: Dataset, splits: list[Split], options: TrainingOptions, progress: Progress
) -> tuple[Predictor, Choice, list[_Scoring]]:
    kept, held = data.take(splits[0][0]), splits[0][1]
    release(data.values.dense)
    served, choice = learn(kept, options, progress.part(0, 0.65))
    scoring = _Scoring.of(served, data, held, progress.part(0.65, 0.75, "scoring"))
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
        _Scoring.of(
            learn(data.take(kept), options, part.part(0, 0.9))[0],
            data,
            held,
            part.part(0.9, 1),
        )
        for (kept, held), part in zip(splits, parts, strict=True)
    ]
    return *learn(data, options, progress.part(share, 1)), scorings


def _evaluation(
    scorings: list[_Scoring], data: Dataset, options: TrainingOptions
) -> Evaluation | RegressionEvaluation | PairEvaluation | None:
    if isinstance(target := data.target, Pairs):
        return PairEvaluation.of([Matches.of(each.fit, data.take(each.held)) for each in scorings])
    said = Assessment.join([each.said for each in scorings])
    if isinstance(target, Numbers):
        return RegressionEvaluation.of(said, float(target.truth.mean()))
    baseline = np.concatenate([each.baseline for each in scorings])
    named = len(target.labels) == 2 or options.positive is not None
    return Evaluation.of(said, baseline, target, options.positive_code(target) if named else None)
