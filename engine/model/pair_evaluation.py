"""Scores on pairs of rows that a model has not seen."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.stats import mannwhitneyu
from sklearn.metrics import log_loss, roc_auc_score

from engine._compute.arrays import Bools, Floats
from engine.model.predictor import Fit
from engine.rules.match import Match
from engine.tables import Dataset, Pairs


class Matches(NamedTuple):
    """What a model said of marked pairs."""

    same: Bools
    distances: Floats
    baseline: Floats  # the Euclidean distances
    probabilities: Floats

    @classmethod
    def of(cls, fit: Fit, data: Dataset) -> "Matches":
        assert isinstance(data.target, Pairs) and isinstance(fit.rule.calibration, Match)
        first, second = (data.values[rows] for rows in data.target.ends.T)
        own, plain = (fit.space.apart(first, second, m) for m in (None, fit.space.baseline))
        return cls(data.target.same, own, plain, fit.rule.calibration.probabilities(own))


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

    @classmethod
    def of(cls, parts: list[Matches]) -> "PairEvaluation | None":
        """None unless there are pairs of both kinds."""
        same, distances, plain, chances = map(np.concatenate, zip(*parts, strict=True))
        if not 0 < same.sum() < len(same):
            return None
        auc, baseline = (float(roc_auc_score(same, -each)) for each in (distances, plain))
        beats = bool(
            mannwhitneyu(distances[same], distances[~same], alternative="less").pvalue < 0.01
        )
        verdict = (
            f"The model {'beats' if beats else 'is not clearly better than'} guessing. Its AUC on "
            f"{len(same):,} test pairs is {auc:.3f}. That of plain distance is {baseline:.3f}."
        )
        return cls(len(same), auc, baseline, float(log_loss(same, chances)), beats, verdict)
