"""Warnings that concern classes."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np
from sklearn.model_selection import KFold, cross_val_predict
from sklearn.tree import DecisionTreeClassifier

from engine.model import Model
from engine.notices import Notice, Remedy
from engine.reports.checks.leak import ENOUGH_PAIRS, Column
from engine.tables import Dataset, Labels, listed, loose_spelling
from engine.tasks.classification.evaluation import Evaluation

_ENOUGH_HELD_OUT = 5  # rows of a class
# The most that a leaking column alone gets wrong: of the rows, and over the error of guessing.
_MEASURE_LIMITS, _COPY_LIMITS = (0.03, 0.12), (0.035, 0.5)


def gives_label(y: Labels, column: Column) -> bool:
    """By a pruned tree on that column alone. Beside a rare class, a good measure is seldom wrong
    either, so it must save more of guessing's errors than a copy of the label must."""
    pairs, shares = len(column.label_gaps), y.sizes / len(y)
    of_rows, of_guessing = _COPY_LIMITS if column.mirrors_label else _MEASURE_LIMITS
    allowed = min(of_rows, of_guessing * (1 - shares.max()))
    boundaries = np.count_nonzero(shares) - 1 if column.are_ordered else 0
    # A wrong row disagrees with both of its neighbours, which rules out most columns at no cost.
    is_likely = np.count_nonzero(column.label_gaps) - boundaries <= 2.5 * allowed * pairs
    if pairs * (1 - np.sum(shares**2)) < ENOUGH_PAIRS or not is_likely:
        return False
    ranks = np.unique(column.cells, return_inverse=True)[1][:, None]
    tree = DecisionTreeClassifier(ccp_alpha=2 / len(y), random_state=0)
    return bool(np.mean(cross_val_predict(tree, ranks, y.truth, cv=KFold(5)) != y.truth) <= allowed)


def similar_labels(data: Dataset) -> Iterator[Notice]:
    spellings = defaultdict(list)
    for label in data.target.labels:
        if isinstance(label, str):
            spellings[loose_spelling(label)].append(repr(label))
    if alike := [" and ".join(each) for each in spellings.values() if len(each) > 1]:
        detail = (
            "These labels differ only in case, spacing or a final stop, and are separate classes: "
            f"{listed(alike)}. If they mean the same, write them alike."
        )
        yield Notice("similar_labels", detail, [data.schema.label])


def never_predicted(model: Model) -> Iterator[Notice]:
    scores = model.outcome.evaluation
    classes = scores.per_class if isinstance(scores, Evaluation) else []
    if never := [
        repr(c.label) for c in classes if c.rows >= _ENOUGH_HELD_OUT and c.precision is None
    ]:
        finding = (
            f"No held-out row was predicted to be {listed(never)}, since another class was always "
            "more probable."
        )
        remedy = Remedy("To flag such rows", step="choose_threshold")
        yield Notice.of("never_predicted", finding, remedies=[remedy])


def small_classes(model: Model) -> Iterator[Notice]:
    options, classes = model.options, model.outcome.data.classes
    asked = vars(options), options.classifier_params, options.params
    few = max(3, *(given.get("k") or 0 for given in asked))
    if small := [f"{each.label!r} ({each.rows})" for each in classes if each.rows <= few]:
        detail = f"These classes have few rows, so their scores say little: {listed(small)}."
        yield Notice("small_class", detail)
    voters = zip(model.classes, model.predictor.data.target.sizes, strict=True)
    if unseen := [repr(label) for label, rows in voters if not rows]:
        finding = (
            "All the rows of these classes are held out, so they are never predicted: "
            f"{listed(unseen)}."
        )
        remedy = Remedy("To let them vote", "refit", value=True)
        yield Notice.of("unseen_class", finding, remedies=[remedy])
