"""Scores on marked pairs, each judged by a judge that did not learn from it."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.stats import mannwhitneyu
from sklearn.metrics import log_loss, roc_auc_score

from engine.linkage import HeldOut, Marks


@dataclass(frozen=True)
class MatchingEvaluation:
    """Over `pairs` pairs, at a probability of 0.5. A true pair that the search never raised counts
    against `recall`. With too few marks, the figures are null."""

    pairs: int
    precision: float | None
    recall: float | None
    f1: float | None
    auc: float | None
    log_loss: float | None
    beats_guessing: bool | None
    verdict: str

    @classmethod
    def of(cls, held_out: HeldOut | None, marks: Marks) -> Self:
        if held_out is None or not 0 < held_out.same.sum() < len(held_out.same):
            count = "1 pair is" if len(marks.same) == 1 else f"{len(marks.same):,} pairs are"
            verdict = (
                f"There are too few marks to score the model: {count} marked. Answer "
                "some of its questions, or send `pairs` or an `entity_column`. Some pairs must be "
                "the same, and some different."
            )
            return cls(0, None, None, None, None, None, None, verdict)
        same, probabilities = held_out.same, held_out.probabilities
        linked = probabilities >= 0.5
        found, true = int(np.sum(same & linked)), int(same.sum()) + held_out.missed
        precision, recall = found / max(int(linked.sum()), 1), found / true
        f1, pairs = 2 * found / (int(linked.sum()) + true), len(same) + held_out.missed
        higher = mannwhitneyu(probabilities[same], probabilities[~same], alternative="greater")
        verdict = (
            f"On {pairs:,} marked pairs that it did not learn from, the model's F1 is {f1:.3f}, "
            f"with a precision of {precision:.3f} and a recall of {recall:.3f}. Pairs that it "
            "asked about are the hardest, so scores on those understate the whole table's."
        )
        return cls(
            pairs=int(pairs),
            precision=precision,
            recall=float(recall),
            f1=float(f1),
            auc=float(roc_auc_score(same, probabilities)),
            log_loss=float(log_loss(same, probabilities)),
            beats_guessing=bool(higher.pvalue < 0.01),
            verdict=verdict,
        )
