"""Scores on pairs of rows that a model has not seen."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from scipy.stats import mannwhitneyu
from sklearn.metrics import log_loss, roc_auc_score

from engine._compute.arrays import Bools, Floats
from engine.model.predictor import Fit
from engine.splits import SplitSummary
from engine.tables import Dataset
from engine.tasks.pairs.target import pair_distances, pairs_of


class PairScoring(NamedTuple):
    """What a model said of marked pairs."""

    same: Bools
    distances: Floats
    baseline: Floats  # the Euclidean distances
    probabilities: Floats

    @classmethod
    def of(cls, fit: Fit, data: Dataset) -> Self:
        distances = pair_distances(fit.space, data)
        return cls(
            same=pairs_of(data).same,
            distances=distances,
            baseline=pair_distances(fit.space, data, fit.space.baseline),
            probabilities=fit.rule.calibration.probabilities(distances),
        )

    @property
    def wrong(self) -> Bools:
        """No row is scored alone."""
        return np.empty(0, bool)


@dataclass(frozen=True)
class PairEvaluation:
    """`auc` is the chance that a pair that is the same is nearer than one that is not, and
    `baseline_auc` is the Euclidean metric's."""

    pairs: int
    auc: float
    baseline_auc: float
    log_loss: float
    beats_guessing: bool
    verdict: str
    split: SplitSummary | None = None

    @classmethod
    def of(cls, parts: list[PairScoring], split: SplitSummary) -> Self | None:
        """None unless there are pairs of both kinds."""
        same, distances, euclidean, probabilities = map(np.concatenate, zip(*parts, strict=True))
        if not 0 < same.sum() < len(same):
            return None
        auc, baseline = (float(roc_auc_score(same, -each)) for each in (distances, euclidean))
        nearer = mannwhitneyu(distances[same], distances[~same], alternative="less")
        beats = bool(nearer.pvalue < 0.01)
        verdict = (
            f"The model {'beats' if beats else 'is not clearly better than'} guessing. Its AUC on "
            f"{len(same):,} test pairs is {auc:.3f}. That of plain distance is {baseline:.3f}."
        )
        return cls(
            pairs=len(same),
            auc=auc,
            baseline_auc=baseline,
            log_loss=float(log_loss(same, probabilities)),
            beats_guessing=beats,
            verdict=verdict,
            split=split,
        )
