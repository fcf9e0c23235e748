"""Scores on rows that a model has not seen."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from engine.arrays import Ints
from engine.tables import Label


@dataclass(frozen=True)
class ClassScore:
    """`precision` is null for a class never predicted, and `recall` for one with no rows here."""

    label: Label
    rows: int
    precision: float | None
    recall: float | None


@dataclass(frozen=True)
class Evaluation:
    """`baseline_error` is Euclidean 1-NN's. `confusion[i][j]` counts class i predicted as j."""

    rows: int
    error: float
    baseline_error: float
    balanced_error: float
    classes: list[Label]
    confusion: list[list[int]]
    per_class: list[ClassScore]

    @classmethod
    def of(cls, truth: Ints, predicted: Ints, baseline: Ints, classes: Sequence[Label]) -> Self:
        count = len(classes)
        confusion = np.bincount(truth * count + predicted, minlength=count**2).reshape(count, count)
        right, rows, claimed = confusion.diagonal(), confusion.sum(axis=1), confusion.sum(axis=0)
        return cls(
            rows=len(truth),
            error=float(np.mean(predicted != truth)),
            baseline_error=float(np.mean(baseline != truth)),
            balanced_error=float(1 - np.mean(right[rows > 0] / rows[rows > 0])),
            classes=list(classes),
            confusion=confusion.tolist(),
            per_class=[
                ClassScore(label, int(size), _share(hits, claims), _share(hits, size))
                for label, hits, size, claims in zip(classes, right, rows, claimed, strict=True)
            ],
        )


def _share(part: int, whole: int) -> float | None:
    return float(part / whole) if whole else None
