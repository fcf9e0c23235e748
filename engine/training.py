"""Rows and options to a model: choose, score on held-out rows, then train on all of them."""

from dataclasses import fields, replace
from typing import Any

import numpy as np

from engine import auto
from engine.analysis.evaluation import Evaluation
from engine.analysis.margins import leave_one_out
from engine.classifiers import NearestNeighborClassifier, NeighborClassifier
from engine.errors import InvalidOption
from engine.limits import Limits
from engine.model import Model, Trial
from engine.options import MethodOptions, TrainingOptions
from engine.outcome import DataSummary, Outcome
from engine.parameters import parse
from engine.predictor import Predictor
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
    kept, held = hold_out(data.labels, options.holdout, options.seed)
    hint = f" The other {len(held)} are held out: see `holdout`." if len(held) else ""
    check_method(data.take(kept), options, hint)


def check_method(data: Dataset, options: MethodOptions, hint: str = "") -> None:
    rows, width = data.values.shape
    for rule in options.rules().values():
        rule.check_fits(rows, hint)
    if options.pca is not None and options.pca > min(width, rows):
        raise InvalidOption(
            f"`pca` is {options.pca}, but there are {width} features and {rows} training rows. "
            f"The largest `pca` is {min(width, rows)}."
        )
    if options.algorithm != "auto":
        learner = Recipe(options.algorithm, options.learner_params()).learner()
        learner.check_fits(data.rows_sent, options.pca or width)
        learner.params_for(data.numbers)


def learn(data: Dataset, options: MethodOptions, progress: Progress) -> Predictor:
    """Choose and fit, on these rows alone."""
    recipe, classifier = auto.choose(data, options, progress.part(0, 0.4, "choosing"))
    space = Space.fit(recipe, data, progress.part(0.4, 1, "learning"))
    return Predictor(data, space, classifier, options.rule(classifier).settings())


def fit(data: Dataset, options: TrainingOptions, progress: Progress) -> Model:
    kept, held = map(data.take, hold_out(data.labels, options.holdout, options.seed))
    served = scored = learn(kept, options, progress.part(0, 0.55))
    evaluation = None
    if len(held):
        progress.part(0.55, 0.6, "scoring")
        evaluation = _evaluate(scored, held)
        if options.refit:
            space = Space.fit(scored.space.recipe, data, progress.part(0.6, 0.85, "refitting"))
            served = replace(scored, data=data, space=space.without_history())

    progress.part(0.85, 1, "measuring margins")
    recipe = served.space.recipe
    outcome = Outcome(
        algorithm=recipe.algorithm,
        params=recipe.params,
        scaling=recipe.scaling,
        classifier=served.classifier,
        classifier_params=served.classifier_params,
        data=DataSummary.of(data),
        evaluation=evaluation,
        warnings=[*data.warnings, *_warnings(data, served.rule, served.space)],
        fit_seconds=served.space.fit_seconds,
    )
    return _assemble(served, outcome, Trial(held, None if served is scored else scored.space))


def _evaluate(predictor: Predictor, held: Dataset) -> Evaluation:
    space = predictor.space
    baseline = NearestNeighborClassifier().classify(
        space.reference(predictor.data, space.baseline), space.embed(held.values, space.baseline)
    )
    return Evaluation.of(held.labels, predictor.classify(held.values), baseline, held.classes)


def _assemble(served: Predictor, outcome: Outcome, trial: Trial) -> Model:
    data, space = served.data, served.space
    rows = np.sort(np.random.default_rng(space.recipe.seed).permutation(len(data))[:MOST_MARGINS])
    margins = baseline = leave_one_out(space.reference(data).index, rows)
    if space.recipe.algorithm != "euclidean":
        baseline = leave_one_out(space.reference(data, space.baseline).index, rows)
    scaled = space.scaled(data.values)
    return Model(
        **{field.name: getattr(served, field.name) for field in fields(Predictor)},
        outcome=outcome,
        trial=trial,
        margins=margins,
        baseline_margins=baseline.values,
        radius=float(np.sqrt(np.einsum("ij,ij->i", scaled, scaled).max())),
        variances=np.array([column.var() for column in scaled.T]),
    )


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
