"""Rows and options to a model: choose, score on held-out rows, then train on all of them."""

from collections.abc import Callable
from typing import Any

import numpy as np

from engine import auto
from engine.analysis.evaluation import Evaluation
from engine.analysis.margins import leave_one_out
from engine.arrays import Ints
from engine.classifiers import NearestNeighborClassifier, NeighborClassifier, Reference
from engine.errors import InvalidOption
from engine.limits import Limits
from engine.metric import Metric
from engine.model import Model
from engine.neighbors import Index
from engine.options import TrainingOptions
from engine.outcome import DataSummary, Outcome
from engine.parameters import parse
from engine.progress import Progress
from engine.space import Recipe, Space
from engine.splits import hold_out
from engine.tables import Dataset, Notice, Table, interpret

MOST_MARGINS = 200_000


def train(X: Any, y: Any = None, **options: Any) -> Model:
    """Train as `POST /models` does, with the same options, and with no server."""
    checked = parse(TrainingOptions, options)
    data = interpret(Table.from_python(X, y), checked, Limits())
    check(data, checked)
    return fit(data, checked, Progress())


def check(data: Dataset, options: TrainingOptions) -> None:
    """Refuse options that these rows cannot honour, before any work is done."""
    rows = len(hold_out(data.labels, options.holdout, options.seed)[0])
    hint = f" The other {len(data) - rows} are held out: see `holdout`." if rows < len(data) else ""
    for rule in options.rules().values():
        rule.check_fits(rows, hint)
    width = data.values.shape[1]
    if options.pca is not None and options.pca > min(width, rows):
        raise InvalidOption(
            f"`pca` is {options.pca}, but there are {width} features and {rows} training rows. "
            f"The largest `pca` is {min(width, rows)}."
        )


def fit(data: Dataset, options: TrainingOptions, progress: Progress) -> Model:
    kept, held = hold_out(data.labels, options.holdout, options.seed)
    training = data.take(kept)
    recipe, classifier = auto.choose(training, options, progress.stage("choosing", 0, 0.3))
    rule = options.rule(classifier)

    space = _learn(recipe, training, progress.stage("learning", 0.3, 0.55))
    evaluation = None
    if len(held):
        progress.stage("scoring", 0.55, 0.6)
        evaluation = _evaluate(space, rule, training, data.take(held))
        if options.refit:
            training = data
            space = _learn(recipe, training, progress.stage("refitting", 0.6, 0.85))

    progress.stage("measuring margins", 0.85, 1)
    outcome = Outcome(
        algorithm=recipe.algorithm,
        params=recipe.params,
        scaling=recipe.scaling,
        classifier=classifier,
        classifier_params=rule.settings(),
        data=DataSummary.of(data),
        evaluation=evaluation,
        warnings=[*data.warnings, *_warnings(data, rule, space)],
        fit_seconds=space.fit_seconds,
    )
    return _assemble(training, space, outcome, guaranteed=len(training) < len(data))


def _learn(recipe: Recipe, data: Dataset, advance: Callable[[float], None]) -> Space:
    return Space.fit(recipe, data, lambda step: advance(step.fraction))


def _evaluate(
    space: Space, rule: NeighborClassifier, training: Dataset, held: Dataset
) -> Evaluation:
    def predict(rule: NeighborClassifier, metric: Metric) -> Ints:
        points = space.embed(training.values, metric)
        reference = Reference(points, training.labels, len(training.classes))
        return rule.classify(reference, space.embed(held.values, metric))

    baseline = predict(NearestNeighborClassifier(), space.baseline)
    return Evaluation.of(held.labels, predict(rule, space.metric), baseline, held.classes)


def _assemble(data: Dataset, space: Space, outcome: Outcome, *, guaranteed: bool) -> Model:
    rng = np.random.default_rng(space.recipe.seed)
    rows = np.sort(rng.permutation(len(data))[:MOST_MARGINS])
    margins = baseline = leave_one_out(Index(space.embed(data.values), data.labels), rows)
    if space.recipe.algorithm != "euclidean":
        baseline = leave_one_out(Index(space.embed(data.values, space.baseline), data.labels), rows)
    scaled = space.scaled(data.values)
    radius = float(np.sqrt(np.einsum("ij,ij->i", scaled, scaled).max()))
    variances = np.array([column.var() for column in scaled.T])
    return Model(data, space, outcome, guaranteed, margins, baseline.values, radius, variances)


def _warnings(data: Dataset, rule: NeighborClassifier, space: Space) -> list[Notice]:
    warnings = []
    few = max(3, rule.settings().get("k") or 0, space.recipe.params.get("k") or 0)
    sizes = zip(data.classes, data.class_sizes, strict=True)
    if small := [f"{label!r} ({rows})" for label, rows in sizes if rows <= few]:
        listed = ", ".join(small[:10]) + (f" and {len(small) - 10} more" if small[10:] else "")
        detail = f"These classes have few rows, so their scores say little: {listed}."
        warnings.append(Notice("small_class", detail))
    if space.stopped in ("stalled", "diverged", "no_constraints"):
        detail = f"Learning ended early ({space.stopped}). The model has the best metric found."
        warnings.append(Notice("stopped_early", detail))
    return warnings
