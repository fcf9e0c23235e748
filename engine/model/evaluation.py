"""Scores on rows that a model has not seen."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from sklearn.metrics import confusion_matrix, precision_recall_fscore_support

from engine._compute.arrays import Ints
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
        codes = np.arange(len(classes))
        *shares, _, sizes = precision_recall_fscore_support(
            truth, predicted, labels=codes, zero_division=np.nan
        )
        precisions, recalls = ([v if v == v else None for v in each.tolist()] for each in shares)
        return cls(
            rows=len(truth),
            error=float(np.mean(predicted != truth)),
            baseline_error=float(np.mean(baseline != truth)),
            balanced_error=float(1 - np.nanmean(shares[1])),
            classes=list(classes),
            confusion=confusion_matrix(truth, predicted, labels=codes).tolist(),
            per_class=list(map(ClassScore, classes, map(int, sizes), precisions, recalls)),
        )
