"""Telling a new outcome from one that a model already has, and scoring an answer by it."""

from collections.abc import Sequence

import numpy as np

from engine._compute.arrays import Bools, Floats, Ints
from engine.tables import Dataset, Label, Labels, Values
from engine.task import Task


def held_places(rows: Dataset, held: Dataset) -> Ints:
    """For each row, the place of a held one that has its id, or -1."""
    places = np.full(len(rows), -1)
    named = [(at, rows.id_of(number)) for at, number in enumerate(rows.numbers)]
    named = [(at, name) for at, name in named if name is not None]
    if held.ids is not None and named:
        found = held.ids.matching(name for _, name in named if name is not None)[held.numbers]
        own = np.array([at for at, _ in named])
        places[own[found[found >= 0]]] = np.flatnonzero(found >= 0)
    return places


def same_cells(rows: Dataset, held: Dataset, places: Ints) -> Bools:
    """Whether each row is the held one at its place, in every cell that it has. Both were read by
    one schema. A trip through float32 changes nothing."""
    paired = np.flatnonzero(places >= 0)
    both = Values.concatenate([rows.values[paired], held.values[places[paired]]])
    with np.errstate(over="ignore"):
        ours, theirs = np.split(both.comparable().astype(np.float32), 2)
    same = np.zeros(len(rows), bool)
    same[paired] = np.all((ours == theirs) | np.isnan(rows.values.dense[paired]), axis=1)
    return same


def labels_like(y: Labels, labels: Sequence[Label]) -> Labels:
    """With the classes of `y` first, and in its spelling."""
    blank = y.with_truth(np.zeros(len(labels), y.truth.dtype))
    return blank.relabelled(np.arange(len(labels)), labels)


def losses_of(task: Task, y: Labels, predictions: Sequence[Label]) -> Floats:
    return task.loss.errors(labels_like(y, predictions).truth, y.truth)
