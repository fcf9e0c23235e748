"""The margin of each row, as if its prediction were its label (Zou et al., Eq. 2)."""

from engine.inference.evidence.base import Evidence
from engine.model.predictor import Decision


class Margin(Evidence):
    entry, heading = float, "margin"

    def of(self, decision: Decision) -> list[float]:
        index = self.query.model.predictor.reference.index
        hits, misses = index.sides(decision.points, decision.winners)
        return ((misses.distances - hits.distances) / 2).tolist()
