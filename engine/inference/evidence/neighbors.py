"""The training rows that decided, and each one's weight."""

from typing import Any, ClassVar, NotRequired

import numpy as np
from typing_extensions import TypedDict

from engine._compute.arrays import Bools, Floats, Ints
from engine.inference.evidence.base import Evidence, Query
from engine.inference.fields import Fields, entry_size, field_reader
from engine.model.predictor import Decision
from engine.tables import Label


class Neighbor(TypedDict):
    row: int
    id: Label | None
    label: Label
    distance: float
    weight: float
    line: NotRequired[int]
    entity: NotRequired[int]
    probability: NotRequired[float]
    fields: NotRequired[Fields]


class OtherNeighbors(TypedDict):
    """What the rows that `max_neighbors` left out add to each class's score, or to a number."""

    rows: int
    weight: float
    scores: list[float] | float


class DecidingRows(Evidence):
    """A class's score is the sum of its rows' weights, and a number that of weight × label. The
    `trend` and the `other_neighbors`, where there are any, add the rest."""

    entry, heading = list[Neighbor], "neighbors"
    discloses_rows = True
    companions: ClassVar = {"trend": list[float] | float, "other_neighbors": OtherNeighbors}

    def __init__(self, query: Query) -> None:
        self._predictor, self._most = query.model.predictor, query.options.max_neighbors
        fields = query.options.fields_of(query.model.schema)
        self._read = field_reader(self._predictor.data, fields)
        voters = query.rule.voter.size("k", len(self._predictor.data))
        self.size = entry_size(query.model.schema, fields) * min(voters, self._most or voters)
        self.size += 2 * len(query.model.classes)

    def of(self, decision: Decision) -> list[list[Neighbor]]:
        vote, shown = decision.vote, self._shown(decision)
        columns: list[Any] = [vote.rows, vote.distances, vote.weights]
        return list(map(self._listed, *(each[shown].reshape(len(shown), -1) for each in columns)))

    def _listed(self, places: Ints, distances: Floats, weights: Floats) -> list[Neighbor]:
        data, entries = self._predictor.data, []
        labels, figures = (
            data.target.labels_at(places),
            (distances.tolist(), weights.tolist()),
        )
        for at, row, label, far, say in zip(
            places, data.numbers[places].tolist(), labels, *figures, strict=True
        ):
            entries.append(
                Neighbor(row=row, id=data.id_of(row), label=label, distance=far, weight=say)
            )
            if line := data.line_of(row):
                entries[-1]["line"] = line
            if fields := self._read(at):
                entries[-1]["fields"] = fields
        return entries

    def beside(self, decision: Decision) -> dict[str, list[Any]]:
        vote, reference, parts = decision.vote, self._predictor.reference_as_sent, {}

        def listed(scores: Floats) -> list[Any]:
            return (scores if scores.shape[1] > 1 else scores[:, 0]).tolist()

        if (rest := self._predictor.rest(decision)) is not None:
            parts["trend"] = listed(rest)
        if self._most is not None:
            hidden = ~self._shown(decision)
            others = vote._replace(weights=vote.weights * hidden, trend=None)
            sums = (
                hidden.sum(1).tolist(),
                others.weights.sum(1).tolist(),
                listed(reference.scores(others)),
            )
            parts["other_neighbors"] = [
                OtherNeighbors(rows=rows, weight=weight, scores=scores)
                for rows, weight, scores in zip(*sums, strict=True)
            ]
        return parts

    def _shown(self, decision: Decision) -> Bools:
        ranks = np.argsort(-np.abs(decision.vote.weights), kind="stable").argsort()
        return ranks < (self._most or np.inf)
