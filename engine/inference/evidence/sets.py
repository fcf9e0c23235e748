"""Split conformal prediction: the labels that hold the true one with chance 1 − α."""

import math

import numpy as np

from engine._compute.arrays import Floats
from engine.inference.evidence.base import ConformalEvidence, Query
from engine.inference.overrides import calibrated
from engine.model import Model
from engine.model.holdout import clopper_pearson
from engine.model.memo import remembered
from engine.model.predictor import Decision
from engine.rules import Rule
from engine.tables import Label, Notice


class Sets(ConformalEvidence):
    entry, heading, needs_probabilities = list[Label], "set", True

    def __init__(self, query: Query) -> None:
        super().__init__(query, "sets")
        model, alpha, self.size = query.model, query.options.alpha, len(query.model.classes)
        rank = math.ceil(round((self.rows + 1) * (1 - alpha), 9))  # or 20 × 0.95 would exceed 19
        self._least = 0 if rank > self.rows else _held_chances(model, query.rule)[-max(rank, 1)]
        if rank > self.rows:
            self.warn_of_few_rows("alpha", alpha, "every set holds every class")
        if (unseen := _unseen_share(model)) > alpha:
            self.guaranteed = False
            detail = (
                f"Some classes are so rare that up to {unseen:.0%} of new rows may be of a class "
                "that the model has never seen, which no set can hold. Sets may miss more often "
                "than `alpha`."
            )
            query.warnings.append(Notice("unseen_class", detail))

    def of(self, decision: Decision) -> list[list[Label]]:
        assert decision.probabilities is not None
        members = decision.probabilities >= self._least
        members[np.arange(len(members)), decision.winners] = True
        return [self.query.model.predictor.data.target.array[row].tolist() for row in members]


@remembered
def _held_chances(model: Model, rule: Rule) -> Floats:
    """The probability that each held-out row's own label was given, sorted."""
    trials = enumerate(zip(model.scored, model.holdout.conformal, strict=True))
    chances = [scored.assess(held, calibrated(model, rule, at))[1] for at, (scored, held) in trials]
    return np.sort(np.concatenate(chances))


@remembered
def _unseen_share(model: Model) -> float:
    """A bound on Good and Turing's estimate, the share of groups with a class of their own."""
    rows, count = model.rows(features=False), len(model.classes)
    groups, codes = np.divmod(np.unique(rows.groups * count + rows.target.codes), count)
    lone = len(np.unique(groups[np.bincount(codes)[codes] == 1]))
    return clopper_pearson(lone, len(np.unique(groups)), 0.05) if lone else 0.0
