"""Each column's effect on an answer: its Shapley value, against a few typical training rows.

The model is only asked to predict, so any model can answer. A column that is absent from a
coalition takes the typical row's value. With few columns every coalition is tried. With more, each
typical row is turned into the asked one a column at a time, in a random order and in its reverse.
"""

from functools import cache

import numpy as np
from scipy.sparse import csr_array, eye_array, hstack
from scipy.special import comb
from typing_extensions import TypedDict

from engine._compute.arrays import Bools, Ints, sample
from engine._compute.memo import remembered
from engine.inference.evidence.base import Evidence, Query
from engine.inference.overrides import calibrated
from engine.model import Model
from engine.model.predictor import Decision
from engine.tables import Label, Values, cell_of

_TYPICAL_ROWS, _CANDIDATES = 16, 1000
_MOST_EXACT = 6  # columns
_MOST_PREDICTIONS = 4000  # for one row; a wide table makes do with fewer typical rows


class Effect(TypedDict):
    column: str
    value: Label | None
    effect: float


class Reason(TypedDict):
    """`base` and the effects sum to the probability of `label`, or to the predicted number."""

    label: Label | None
    base: float
    effects: list[Effect]


class Reasons(Evidence):
    entry, heading = Reason, "reasons"

    def __init__(self, query: Query) -> None:
        super().__init__(query)
        self._rule, columns = calibrated(query.model, query.rule), query.values.width
        count = int(np.clip(_MOST_PREDICTIONS // (2 * columns), 1, _TYPICAL_ROWS))
        self._typical = _typical_rows(query.model)[:count]
        self.size = 50 * count * columns  # in time, a prediction costs about as much as 25 values

    def of(self, decision: Decision) -> list[Reason]:
        classes, rows = len(self.query.model.classes), self.query.values[decision.at]
        outputs = decision.winners if classes > 2 else [self.query.policy.positive] * len(rows)
        doubted = np.zeros(len(rows), bool) if decision.doubt is None else decision.doubt.shares > 0
        return [
            self._reason(rows[at : at + 1], outputs[at], doubted[at]) for at in range(len(rows))
        ]

    def _reason(self, row: Values, output: int, doubts: bool) -> Reason:
        """A familiar row gets no `doubts`, though its mixtures with others may be unfamiliar."""
        model, both = self.query.model, Values.concatenate([row, self._typical])
        asked, typical = np.vsplit(both.comparable(), [1])
        differs = (typical != asked) & ~(np.isnan(typical) & np.isnan(asked))
        games = [_coalitions(row.width, at) for at in range(len(typical))]
        sources, places = list[Ints](), []
        for other, (own, (members, _)) in enumerate(zip(differs, games, strict=True), 1):
            _, first, place = np.unique(np.packbits(members & own, 1), True, True, axis=0)
            places.append(place + sum(map(len, sources)))
            sources.append(np.where(members[first], 0, other))
        mixtures = both.take_cells(np.vstack(sources))
        worth = model.predictor.expected(mixtures, self._rule, doubts=doubts)[:, output]
        effects = np.mean([w @ worth[at] for at, (_, w) in zip(places, games, strict=True)], axis=0)
        effects, features = effects * differs.any(axis=0), model.schema.features
        return Reason(
            label=model.classes[output] if model.classes else None,
            base=float(np.mean([worth[at[0]] for at in places])),
            effects=[
                Effect(
                    column=features[at].name,
                    value=cell_of(features[at], row.cell(0, at)),
                    effect=float(effects[at]),
                )
                for at in np.argsort(-np.abs(effects), kind="stable")
            ],
        )


def _coalitions(columns: int, seed: int) -> tuple[Bools, csr_array]:
    """(coalitions, columns), the empty one first, and the map from their worth to the effects."""
    if columns <= _MOST_EXACT:
        return _every_coalition(columns)
    turns, steps = np.random.default_rng(seed).permutation(columns), np.arange(columns + 1)
    joined = turns < steps[:, None]
    gains = (eye_array(columns, columns + 1, k=1) - eye_array(columns, columns + 1)).tocsr()[turns]
    return np.vstack([joined, ~joined]), hstack([gains, -gains], "csr") / 2


@cache
def _every_coalition(columns: int) -> tuple[Bools, csr_array]:
    members = np.arange(2**columns)[:, None] >> np.arange(columns) & 1 > 0
    others = members.sum(axis=1, keepdims=True) - members
    weights = np.where(members, 1, -1) / (columns * comb(columns - 1, others))
    return members, csr_array(weights.T)


@remembered
def _typical_rows(model: Model) -> Values:
    """By herding: each keeps the mean of those so far nearest to the table's, in the learned space
    and in what the model predicts."""
    data = model.predictor.data
    values = data.values[sample(len(data), _CANDIDATES)]
    decisions = list(model.predictor.decide(values))
    parts = (
        [d.points for d in decisions],
        [model.predictor.reference_as_sent.scores(d.vote) for d in decisions],
    )
    centred = [(each := np.vstack(part)) - each.mean(axis=0) for part in parts]
    points = np.hstack([each / (np.linalg.norm(each) or 1) for each in centred])
    chosen, squares = list[int](), np.sum(points**2, axis=1)
    for _ in range(min(_TYPICAL_ROWS, len(points))):
        gaps = squares + 2 * points @ points[chosen].sum(axis=0)
        gaps[chosen] = np.inf
        chosen.append(int(gaps.argmin()))
    return values[np.array(chosen)]
