"""The one pipeline: embed, split, choose, fit, calibrate, score, refit and measure."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from engine._compute.arrays import Ints, release, release_freed
from engine.errors import InvalidOption
from engine.model import Model, Predictor, TrainingOptions
from engine.model.holdout import Holdout, Trial
from engine.model.measurements import Measurements
from engine.model.options import MethodOptions
from engine.model.outcome import DataSummary, Outcome
from engine.model.predictor import Fit, Trajectory
from engine.splits import Split, Splitter, splitter_for
from engine.tables import Dataset
from engine.task import Scoring
from engine.training.auto import Choice
from engine.training.auto.plan import time_budget
from engine.training.embedding import embed_texts
from engine.training.fitting import fit_choice
from engine.training.leaks import measure_leak, with_leak
from engine.training.method import validate_method
from engine.training.progress import Progress
from engine.training.safeguards import safeguarded, without_wild_labels

_MAX_ROWS_MEASURED_IN_TRAINING = 20_000  # the margins of more take longer than all the rest


def validate(data: Dataset, options: TrainingOptions) -> None:
    """Refuse options that these rows cannot honour, before any work is done."""
    data = data.task.with_copies_grouped(data)
    splitter = splitter_for(data)
    splits = _scoring_splits(data, options, splitter)
    if options.cv is not None and len(splits) < options.cv:
        unit = "times" if splitter.is_forward else "groups" if data.grouped else "rows"
        raise InvalidOption(
            f"`cv` is {options.cv}, but there are only {len(splits)} {unit}.", option="cv"
        )
    option = "holdout" if options.cv is None else "cv"
    for kept, held in splits:
        hint = f" The other {len(held)} are held out: see `{option}`."
        validate_method(data.take(kept), options, hint)
    validate_method(data, options)


def train(data: Dataset, options: TrainingOptions, progress: Progress) -> Model:
    sent, progress = embed_texts(data, options, progress.within(options.time_budget))
    if options.time_budget is None:  # the default one starts once the texts are embedded
        progress = progress.within(time_budget(sent, options, fits=1 + (options.cv or 0)))
    data = sent.task.with_copies_grouped(sent)
    summary, splitter = DataSummary.of(data), splitter_for(data)
    splits = _scoring_splits(data, options, splitter)

    job, leak = _Job(data, options, splitter), None
    if splits and (suspects := data.task.suspected_leaks(data)):
        checking = progress.part(0, 0.25, "scoring")
        leak = measure_leak(suspects, data, splits, options, job.train_other, checking)
        progress = progress.part(0.25, 1)
    run = _with_holdout if options.cv is None and splits else _with_folds_or_unscored
    served, choice, scored = run(job, splits, progress.part(0, 0.95))
    held = np.concatenate([data.numbers[:0], *(split.held for split in splits)])
    holdout = Holdout(
        trials=[each.trial(data, served) for each in scored],
        largest_group=int(np.bincount(data.groups).max()),
        random=splitter.is_exchangeable(data, held, options.holdout),
        copies=data is not sent,
        forward=splitter.is_forward,
    )
    release_freed()

    measurements = None
    is_quick = len(served.data) <= _MAX_ROWS_MEASURED_IN_TRAINING and options.time_budget is None
    if is_quick and "suspects" in data.task.offers:
        progress.part(0.95, 1, "measuring margins")
        measurements = Measurements.of(served, holdout.judge(served))
    fit, evaluation = served.fit, None
    if scored:
        split = splitter.summary(data.take(np.sort(held)))
        evaluation = data.task.summarise([each.scoring for each in scored], data, options, split)
    outcome = Outcome(
        algorithm=fit.space.recipe.algorithm,
        params=fit.space.recipe.params,
        scaling=fit.space.recipe.scaling,
        classifier=fit.rule.classifier,
        classifier_params=fit.rule.params,
        selection=choice.selection,
        data=summary,
        evaluation=with_leak(evaluation, leak, data) if leak else evaluation,
        leak=leak,
        warnings=[*data.warnings, *choice.warnings],
        fit_seconds=fit.space.fit_seconds,
        trend=fit.trend.name if fit.trend else "none",
        text_model=data.schema.text_model,
    )
    return Model(served.laid_out(), holdout, measurements, outcome, options)


def train_predictor(
    data: Dataset,
    options: MethodOptions,
    splitter: Splitter,
    progress: Progress,
    *,
    calibrate: bool = True,
) -> tuple[Predictor, Choice]:
    """From these rows alone. Class weights need probabilities, so they force `calibrate`."""
    tame = without_wild_labels(data)
    trajectory, steady = _steady(tame, options)
    choice = data.task.choose(steady, options, splitter, progress.part(0, 0.55, "choosing"))
    with_folds = calibrate or options.class_weight is not None
    learning = progress.part(0.55, 0.9, "learning")
    fit = fit_choice(choice, steady, options, splitter, learning, with_folds=with_folds)
    fit = replace(fit, trajectory=trajectory)
    release_freed()
    calibrating = progress.part(0.9, 1, "calibrating")
    rule = Predictor(tame, fit).calibrated(fit.rule, calibrating.batches)
    fit = safeguarded(data, Predictor(tame, replace(fit, rule=rule)), options)
    progress.advance(1)
    return Predictor(data, fit), replace(choice, trend=None)


def _steady(data: Dataset, options: MethodOptions) -> tuple[Trajectory | None, Dataset]:
    """The label's trajectory, and the rows without it. With no trend, the rows alone decide."""
    follows_time = data.schema.time_column is not None and options.trend == "auto"
    trajectory = data.task.trajectory(data) if follows_time else None
    return trajectory, trajectory.removed(data) if trajectory else data


@dataclass(frozen=True, eq=False)
class _Job:
    data: Dataset
    options: TrainingOptions
    splitter: Splitter

    def train_on(self, rows: Ints, progress: Progress) -> tuple[Predictor, Choice]:
        kept = self.data.take(rows)
        release(self.data.values.dense)
        return train_predictor(kept, self.options, self.splitter, progress)

    def train_other(self, data: Dataset, options: MethodOptions, progress: Progress) -> Predictor:
        return train_predictor(data, options, self.splitter, progress)[0]

    def score(self, predictor: Predictor, split: Split, progress: Progress) -> "_Scored":
        scoring = self.data.task.score(predictor, self.data.take(split.held), progress)
        return _Scored(predictor.fit, split, scoring)


class _Scored(NamedTuple):
    fit: Fit
    split: Split
    scoring: Scoring

    def trial(self, data: Dataset, served: Predictor) -> Trial:
        own_fit = None if self.fit is served.fit else self.fit
        future = np.delete(data.numbers, np.concatenate(self.split))
        return Trial(data.take(self.split.held), self.scoring.wrong, fit=own_fit, future=future)


def _scoring_splits(data: Dataset, options: TrainingOptions, splitter: Splitter) -> list[Split]:
    if options.cv is not None:
        return splitter.folds(data, options.cv, options.seed)
    split = splitter.hold_out(data, options.holdout, options.seed)
    return [split] if len(split.held) else []


def _with_holdout(
    job: _Job, splits: list[Split], progress: Progress
) -> tuple[Predictor, Choice, list[_Scored]]:
    (split,) = splits
    predictor, choice = job.train_on(split.kept, progress.part(0, 0.65))
    scored = job.score(predictor, split, progress.part(0.65, 0.75, "scoring"))
    if not job.options.refit:
        return predictor, choice, [scored]
    del predictor  # with its copy of the rows, and its index
    refitting = progress.part(0.75, 1, "refitting")
    tame = without_wild_labels(job.data)
    trajectory, steady = _steady(tame, job.options)
    fit = fit_choice(choice, steady, job.options, job.splitter, refitting, with_folds=False)
    fit = replace(fit, trajectory=trajectory)
    if fit.space.stopped == "time_budget":  # half a fit is not the one that was scored
        space = replace(scored.fit.space, stopped=fit.space.stopped)
        fit = replace(fit, space=space, trend=scored.fit.trend, trajectory=scored.fit.trajectory)
    # The history and the calibration stay those of the fit that was scored.
    fit = replace(fit, space=replace(fit.space, snapshots=[]), rule=scored.fit.rule)
    fit = safeguarded(job.data, Predictor(tame, fit), job.options, scored.fit)
    return Predictor(job.data, fit), choice, [scored]


def _with_folds_or_unscored(
    job: _Job, splits: list[Split], progress: Progress
) -> tuple[Predictor, Choice, list[_Scored]]:
    """Each fold makes its own choices, so that its rows play no part in them."""
    share, scored = len(splits) / (len(splits) + 1), []
    parts = progress.part(0, share, "scoring" if splits else None).parts(len(splits))
    for split, part in zip(splits, parts, strict=True):
        predictor, _ = job.train_on(split.kept, part.part(0, 0.9))
        scored.append(job.score(predictor, split, part.part(0.9, 1)))
        del predictor  # before the next is trained
    served, choice = train_predictor(job.data, job.options, job.splitter, progress.part(share, 1))
    return served, choice, scored
