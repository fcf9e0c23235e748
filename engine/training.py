"""Rows and options to a model: choose, score on held-out rows, then train on all of them."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from engine.analysis.evaluation import Evaluation
from engine.arrays import Ints, release, release_freed
from engine.auto import Choice
from engine.errors import InvalidOption
from engine.learning import check_method, class_weights, learn, time_budget
from engine.limits import Limits
from engine.measurements import MOST_MARGINS, Measurements
from engine.model import Model
from engine.options import TrainingOptions
from engine.outcome import DataSummary, Outcome, small_classes
from engine.parameters import parse
from engine.predictor import Fit, Fold, Predictor
from engine.progress import Progress
from engine.space import EUCLIDEAN, MOST_LEARNED, Space
from engine.splits import Split, folds, hold_out
from engine.tables import Dataset, Notice, interpret
from engine.tables.readers.python import from_python
from engine.trust import Trial, scored_rows


def train(X: Any, y: Any = None, *, groups: Any = None, **options: Any) -> Model:
    """Train as `POST /models` does, with the same options, and with no server."""
    checked = parse(TrainingOptions, options)
    data = interpret(from_python(X, y, groups), checked, Limits())
    check(data, checked)
    return fit(data, checked, Progress())


def check(data: Dataset, options: TrainingOptions) -> None:
    """Refuse options that these rows cannot honour, before any work is done."""
    splits, option = _splits(data, options), "holdout" if options.cv is None else "cv"
    if options.cv is not None and len(splits) < options.cv:
        unit = "groups" if data.grouped else "rows"
        raise InvalidOption(f"`cv` is {options.cv}, but there are only {len(splits)} {unit}.")
    for kept, held in splits:
        check_method(
            data.take(kept), options, f" The other {len(held)} are held out: see `{option}`."
        )
    check_method(data, options)


def fit(data: Dataset, options: TrainingOptions, progress: Progress) -> Model:
    progress = progress.within(time_budget(data, options, fits=1 + (options.cv or 0)))
    splits, summary = _splits(data, options), DataSummary.of(data)
    if options.cv is None and splits:
        served, choice, scorings = _by_holdout(data, splits[0], options, progress.part(0, 0.8))
    else:
        served, choice, scorings = _by_folds(data, splits, options, progress.part(0, 0.8))

    judge, unseen = served.fit.space, served.fit.folds
    if not unseen:  # refitted: its trial's folds cover the kept rows, and that metric the others
        (scoring,) = scorings
        judge = scoring.fit.space
        unseen = [*scoring.fit.folds, Fold(judge.metric, scoring.held.numbers)]
    release_freed()
    measured = Measurements.of(served, judge, unseen, progress.part(0.8, 1, "measuring margins"))
    release_freed()

    warnings = [*data.warnings, *choice.warnings, *_warnings(data, served, measured, options)]
    if (count := sum(len(each.truth) for each in scorings)) < sum(len(e.held) for e in scorings):
        detail = f"A sample of {count:,} held-out rows was scored, since the table is large."
        warnings.append(Notice("sampled_evaluation", detail))
    if options.holdout and data.grouped and not splits:
        detail = "No group could be held out without taking a class's last rows."
        warnings.append(Notice("no_holdout", detail))
    space, rule = served.fit.space, served.fit.rule
    outcome = Outcome(
        algorithm=space.recipe.algorithm,
        params=space.recipe.params,
        scaling=space.recipe.scaling,
        classifier=rule.classifier,
        classifier_params=rule.params,
        selection=choice.selection,
        data=summary,
        evaluation=_evaluation(scorings),
        warnings=warnings,
        fit_seconds=space.fit_seconds,
    )
    trials = [
        Trial(each.held, each.predicted != each.truth, None if each.fit is served.fit else each.fit)
        for each in scorings
    ]
    return Model.of(served, outcome, trials, measured)


class _Scoring(NamedTuple):
    fit: Fit
    held: Dataset
    truth: Ints  # of its `scored_rows`
    predicted: Ints
    baseline: Ints

    @classmethod
    def of(cls, predictor: Predictor, held: Dataset) -> "_Scoring":
        scored = held.take(scored_rows(held))
        # First, since its index does not stay.
        baseline = predictor.baseline(scored.values, predictor.baseline_index())
        return cls(predictor.fit, held, scored.labels, predictor.classify(scored.values), baseline)


def _splits(data: Dataset, options: TrainingOptions) -> list[Split]:
    if options.cv is not None:
        return folds(data, options.cv, options.seed)
    kept, held = hold_out(data, options.holdout, options.seed)
    return [(kept, held)] if len(held) else []


def _by_holdout(
    data: Dataset, split: Split, options: TrainingOptions, progress: Progress
) -> tuple[Predictor, Choice, list[_Scoring]]:
    kept, held = map(data.take, split)
    release(data.values)
    served, choice = learn(kept, options, progress.part(0, 0.75))
    scoring = _Scoring.of(served, held)
    if options.refit:
        del served, kept
        blank = Space.unlearned(choice.recipe, data)
        space = blank.learned(data, progress.part(0.8, 1, "refitting"))
        if space.stopped == "time_budget":  # half a fit is not the metric that was scored
            space = replace(scoring.fit.space, stopped=space.stopped)
        space = replace(space, snapshots=[])  # the history is the scored fit's
        served = Predictor(data, Fit(space, scoring.fit.rule, class_weights(data, options), []))
    return served, choice, [scoring]


def _by_folds(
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


def _evaluation(scorings: list[_Scoring]) -> Evaluation | None:
    if not scorings:
        return None
    columns = zip(*((each.truth, each.predicted, each.baseline) for each in scorings), strict=True)
    truth, predicted, baseline = map(np.concatenate, columns)
    return Evaluation.of(truth, predicted, baseline, scorings[0].held.classes)


def _warnings(
    data: Dataset, served: Predictor, measured: Measurements, options: TrainingOptions
) -> Iterator[Notice]:
    yield from small_classes(data, options)
    if (stopped := served.fit.space.stopped) in (
        "stalled",
        "diverged",
        "no_constraints",
        "time_budget",
    ):
        yield Notice(
            "stopped_early",
            f"Learning ended early ({stopped}). The model has the best metric found.",
        )
    recipe = served.fit.space.recipe
    if recipe.samples(len(served.data)) and recipe.ingredients != [EUCLIDEAN]:
        detail = f"The metric was learned from a sample of {MOST_LEARNED:,} rows. All rows vote."
        yield Notice("sampled_learning", detail)
    if (count := len(measured.margins.rows)) < len(served.data):
        cause = "to keep to `time_budget`" if count < MOST_MARGINS else "since the table is large"
        yield Notice(
            "sampled_margins", f"Margins were measured on a sample of {count:,} rows, {cause}."
        )
