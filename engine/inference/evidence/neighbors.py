"""The training rows that decided, and each one's weight."""

from typing_extensions import TypedDict

from engine.inference.evidence.base import Evidence, Query
from engine.model.predictor import Decision
from engine.tables import Label


class Neighbor(TypedDict):
    row: int
    id: Label | None
    label: Label
    distance: float
    weight: float


class DecidingRows(Evidence):
    entry, heading = list[Neighbor], "neighbors"

    def __init__(self, query: Query) -> None:
        self._data = query.model.predictor.data
        self.size = 25 * query.rule.voter.size("k", len(self._data))  # each takes that much memory

    def of(self, decision: Decision) -> list[list[Neighbor]]:
        data, vote, labels = self._data, decision.vote, self._data.target.labels
        columns = (
            data.numbers[vote.rows],
            data.target.codes[vote.rows],
            vote.distances,
            vote.weights,
        )
        return [
            [
                Neighbor(row=row, id=data.id_of(row), label=labels[code], distance=far, weight=say)
                for row, code, far, say in zip(*(column.tolist() for column in query), strict=True)
            ]
            for query in zip(*columns, strict=True)
        ]
