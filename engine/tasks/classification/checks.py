"""Warnings that concern classes."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from engine.model import Model
from engine.notices import Notice, Remedy
from engine.reports.checks.leak import ENOUGH_PAIRS, NEARLY, Neighbors
from engine.tables import Dataset, Labels, listed, loose_spelling
from engine.tasks.classification.evaluation import Evaluation

_ENOUGH_HELD_OUT = 5  # rows of a class


def labels_agree(y: Labels, neighbors: Neighbors) -> bool:
    by_chance = len(neighbors.label_gaps) * (1 - np.sum((y.sizes / len(y)) ** 2))
    if by_chance < ENOUGH_PAIRS:
        return False
    boundaries = np.count_nonzero(y.sizes) - 1 if neighbors.are_ordered else 0
    disagreements = np.count_nonzero(neighbors.label_gaps) - min(boundaries, NEARLY * by_chance)
    return bool(disagreements <= NEARLY * by_chance)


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
