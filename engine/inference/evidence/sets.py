"""Split conformal prediction: the labels that hold the true one with chance 1 − α."""

import numpy as np

from engine._compute.memo import remembered
from engine.inference.evidence.base import ConformalEvidence, Query, conformal, least_conformity
from engine.model import Model
from engine.model.holdout import clopper_pearson
from engine.model.predictor import Decision
from engine.tables import Label, Notice, listed


class Sets(ConformalEvidence):
    entry, heading, needs_calibration = list[Label], "set", True

    def __init__(self, query: Query) -> None:
        super().__init__(query, "sets")
        model, alpha, self.size = query.model, query.options.alpha, len(query.model.classes)
        said = conformal(model, query.rule)
        if query.options.per_class:  # Mondrian: each class is ranked among its own rows
            own = [said.conformity[said.truth == code] for code in range(self.size)]
            self._least = np.array([least_conformity(each, alpha) for each in own])
            if always := [repr(model.classes[code]) for code in np.flatnonzero(self._least < 0)]:
                self.rows = min(map(len, own))
                self.warn_of_few_rows("alpha", alpha, f"every set holds {listed(always)}")
        else:
            self._least = np.array([least_conformity(said.conformity, alpha)])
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
        trust = 1 if decision.doubt is None else 1 - decision.doubt.shares[:, None]
        members = decision.uncertainty >= self._least.clip(min=0) * trust
        members[np.arange(len(members)), decision.winners] = True
        return [self.query.model.all_rows.y.named(np.flatnonzero(row)) for row in members]


@remembered
def _unseen_share(model: Model) -> float:
    """A bound on Good and Turing's estimate, the share of groups with a class of their own."""
    rows, count = model.rows(features=False), len(model.classes)
    groups, codes = np.divmod(np.unique(rows.groups * count + rows.target.codes), count)
    lone = len(np.unique(groups[np.bincount(codes)[codes] == 1]))
    return clopper_pearson(lone, len(np.unique(groups)), 0.05) if lone else 0.0
