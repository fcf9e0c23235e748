"""Scores of predicted classes, on rows that a model has not seen."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from sklearn.metrics import (
    average_precision_score,
    precision_recall_fscore_support,
    roc_auc_score,
)

from engine._compute.arrays import Bools, Ints
from engine.model import Predictor
from engine.model.assessment import CLEAR_LEAD, lead
from engine.neighbors import Index
from engine.splits import SplitSummary
from engine.tables import Dataset, Label, Labels
from engine.tasks.classification.assessment import ClassAssessment

_MOST_RANKED = 200  # of the commonest classes, in the mean AUC


@dataclass(frozen=True, eq=False)
class ClassScoring:
    assessment: ClassAssessment
    baseline: Ints  # what Euclidean 1-NN predicts, under the same scaling and PCA

    @classmethod
    def of(cls, assessment: Any, predictor: Predictor, rows: Dataset, baseline: Index) -> Self:
        space = predictor.fit.space
        nearest = baseline.nearest(space.embed(rows.values, space.baseline)).rows[:, 0]
        return cls(assessment, predictor.data.y.truth[nearest])

    @classmethod
    def join(cls, parts: list[Self]) -> Self:
        assessment = ClassAssessment.join([part.assessment for part in parts])
        return cls(assessment, np.concatenate([part.baseline for part in parts]))

    @property
    def wrong(self) -> Bools:
        return self.assessment.wrong


@dataclass(frozen=True)
class ClassScore:
    """`precision` is null for a class never predicted, and `recall` for one with no rows here."""

    label: Label
    rows: int
    precision: float | None
    recall: float | None


@dataclass(frozen=True)
class Evaluation:
    """`baseline_error` is Euclidean 1-NN's, and `majority_error` that of always answering the
    commonest training class. `confusion_cells` has [i, j, count] for each class i that was
    predicted as j. `auc` is the mean of each class's against the rest. A model from the first
    release has null from `majority_error` on.
    """

    rows: int
    error: float
    baseline_error: float
    balanced_error: float
    classes: list[Label]
    confusion_cells: list[list[int]]
    per_class: list[ClassScore]
    majority_error: float | None = None
    log_loss: float | None = None
    auc: float | None = None
    positive: Label | None = None
    average_precision: float | None = None
    beats_guessing: bool | None = None
    verdict: str | None = None
    split: SplitSummary | None = None

    @staticmethod
    def of(
        scoring: ClassScoring,
        trained: Labels,
        positive: int | None,
        split: SplitSummary | None = None,
    ) -> "Evaluation":
        """`trained` has the labels of the training rows."""
        said, classes = scoring.assessment, trained.labels
        precisions, recalls, _, sizes = precision_recall_fscore_support(
            said.truth, said.predicted, labels=np.arange(len(classes)), zero_division=np.nan
        )
        per_class = [
            ClassScore(label, int(sizes[at]), _known(precisions[at]), _known(recalls[at]))
            for at, label in enumerate(classes)
        ]
        auc, auc_lead = _auc(said)
        guessing_losses = np.log((trained.sizes + 1).sum() / (trained.sizes + 1))[said.truth]
        loss_lead = lead(guessing_losses - said.losses, said.groups)
        majority_error = float(np.mean(said.truth != trained.sizes.argmax()))
        cells, counts = np.unique(np.c_[said.truth, said.predicted], axis=0, return_counts=True)
        scores = Evaluation(
            rows=len(said.truth),
            error=float(said.wrong.mean()),
            baseline_error=float(np.mean(scoring.baseline != said.truth)),
            balanced_error=float(1 - np.nanmean(recalls)),
            classes=list(classes),
            confusion_cells=np.column_stack([cells, counts]).tolist(),
            per_class=per_class,
            majority_error=majority_error,
            log_loss=float(said.losses.mean()),
            auc=auc,
            positive=None if positive is None else classes[positive],
            average_precision=None if positive is None else _average_precision(said, positive),
            beats_guessing=majority_error > 0 and max(auc_lead, loss_lead) > CLEAR_LEAD,
            split=split,
        )
        return replace(scores, verdict=scores._verdict())

    def _verdict(self) -> str:
        rows = self.split.rows if self.split else "test rows"
        errors = (
            f"It is wrong on {self.error:.1%} of {self.rows:,} {rows}. Always answering the "
            f"commonest class is wrong on {self.majority_error:.1%}."
        )
        if not self.beats_guessing:
            return f"The model is not clearly better than guessing. {errors}"
        if self.auc is None or self.error < 0.9 * (self.majority_error or 0):
            return f"The model beats guessing. {errors}"
        return (
            f"The model ranks rows better than guessing (AUC {self.auc:.2f}), but saves few errors "
            f"or none, so judge it by its costs at a `threshold`. {errors}"
        )


def _known(share: float) -> float | None:
    return None if np.isnan(share) else float(share)


def _auc(said: ClassAssessment) -> tuple[float | None, float]:
    """Also its lead over a half, in the standard errors of Mann and Whitney's test."""
    truth = said.truth[said.sampled]
    sizes, rows = np.bincount(truth), len(truth)
    codes = np.argsort(-sizes, kind="stable")[: min(np.count_nonzero(sizes), _MOST_RANKED)]
    if len(codes) < 2:
        return None, 0.0
    codes = codes[1:] if len(sizes) == 2 else codes
    auc = float(np.mean([roc_auc_score(*said.against_the_rest(code)) for code in codes]))
    variance = np.sum((rows + 1) / (12 * sizes[codes] * (rows - sizes[codes]))) / len(codes)
    variance *= len(said.groups) / len(np.unique(said.groups)) / max(1, len(codes) - 1)
    return auc, float((auc - 0.5) / np.sqrt(variance))


def _average_precision(said: ClassAssessment, positive: int) -> float | None:
    found, probabilities = said.against_the_rest(positive)
    return float(average_precision_score(found, probabilities)) if found.any() else None
