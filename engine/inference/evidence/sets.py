"""Split conformal prediction: the labels that hold the true one with chance 1 − α."""

import math

import numpy as np

from engine._compute.arrays import Floats
from engine.inference.evidence.base import ConformalEvidence, Query
from engine.inference.overrides import calibrated
from engine.model import Model
from engine.model.assessment import Assessment
from engine.model.holdout import clopper_pearson
from engine.model.memo import remembered
from engine.model.predictor import Decision
from engine.rules import Rule
from engine.tables import Label, Notice
from engine.tables.table import listed


class Sets(ConformalEvidence):
    entry, heading, needs_probabilities = list[Label], "set", True

    def __init__(self, query: Query) -> None:
        super().__init__(query, "sets")
        model, alpha, self.size = query.model, query.options.alpha, len(query.model.classes)
        said = _conformal(model, query.rule)
        if query.options.per_class:  # Mondrian: each class is ranked among its own rows
            own = [said.likelihood[said.truth == code] for code in range(self.size)]
            self._least = np.array([_least(each, alpha) for each in own])
            if always := [repr(model.classes[code]) for code in np.flatnonzero(self._least < 0)]:
                self.rows = min(map(len, own))
                self.warn_of_few_rows("alpha", alpha, f"every set holds {listed(always)}")
        else:
            self._least = np.array([_least(said.likelihood, alpha)])
            if self._least < 0:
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


def _least(likelihoods: Floats, alpha: float) -> float:
    """The probability that a class needs to be in a set: -1 where there are too few rows to say."""
    rank = math.ceil(round((len(likelihoods) + 1) * (1 - alpha), 9))  # or 20 × 0.95 would pass 19
    return -1 if rank > len(likelihoods) else np.sort(likelihoods)[-max(rank, 1)]


@remembered
def _conformal(model: Model, rule: Rule) -> Assessment:
    trials = enumerate(zip(model.scored, model.holdout.conformal, strict=True))
    return Assessment.join(
        [scored.assess(held, calibrated(model, rule, at)) for at, (scored, held) in trials]
    )


@remembered
def _unseen_share(model: Model) -> float:
    """A bound on Good and Turing's estimate, the share of groups with a class of their own."""
    rows, count = model.rows(features=False), len(model.classes)
    groups, codes = np.divmod(np.unique(rows.groups * count + rows.target.codes), count)
    lone = len(np.unique(groups[np.bincount(codes)[codes] == 1]))
    return clopper_pearson(lone, len(np.unique(groups)), 0.05) if lone else 0.0
