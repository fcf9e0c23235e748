"""Each column's effect on an answer: an estimate of its Shapley value, against a few typical rows.

Each typical row is turned into the asked one a column at a time, in a random order and in its
reverse. A surrogate answers for those mixtures, and whatever it misses of the model's own answer
is shared out among the columns, so that the sum is exact.
"""

import numpy as np
from typing_extensions import TypedDict

from engine._compute.arrays import Floats, Ints, slices
from engine.inference.evidence.base import Evidence, Query
from engine.inference.evidence.surrogate import surrogate_of
from engine.model.predictor import Decision
from engine.tables import Label, Values, cell_of

_BATCH_ROWS, _BATCH_CELLS = 128, 2**14  # a cell is a row's feature, or its column for one class


class Effect(TypedDict):
    """`column` is null for the sum of those that `max_reasons` leaves out."""

    column: str | None
    value: Label | None
    effect: float


class Reason(TypedDict):
    """`base` and the effects sum to the probability of `label`, or to the predicted number."""

    label: Label | None
    base: float
    effects: list[Effect]


def shortened(reason: Reason, most: int) -> Reason:
    kept, rest = reason["effects"][:most], reason["effects"][most:]
    others = Effect(column=None, value=None, effect=sum(each["effect"] for each in rest))
    return {**reason, "effects": [*kept, others]} if rest else reason


class Reasons(Evidence):
    entry, heading, needs_calibration = Reason, "reasons", True

    def __init__(self, query: Query) -> None:
        super().__init__(query)
        self.size = 2 + 3 * query.values.width

    def of(self, decision: Decision) -> list[Reason]:
        model, rows = self.query.model, self.query.values[decision.at]
        surrogate, classes = surrogate_of(model, self.query.rule), len(model.classes)
        outputs, answers = np.zeros(len(rows), np.int64), decision.winners
        if classes:
            outputs = decision.winners if classes > 2 else outputs + self.query.policy.positive
            answers = decision.uncertainty[np.arange(len(rows)), outputs]
        cells = max(len(model.space.scaling.scale), rows.width * classes)
        reasons = []
        for at in slices(len(rows), min(_BATCH_ROWS, _BATCH_CELLS // cells + 1)):
            effects = surrogate.effects(rows[at], outputs[at], answers[at])
            reasons += self._listed(rows[at], outputs[at], surrogate.base, effects)
        return reasons

    def _listed(self, rows: Values, outputs: Ints, base: Floats, effects: Floats) -> list[Reason]:
        features, classes = self.query.model.schema.features, self.query.model.classes
        cells = rows.dense.tolist()
        for column in rows.blocks:
            for row, own in enumerate(cells):
                own[column] = rows.cell(row, column)
        orders = np.argsort(-np.abs(effects), kind="stable").tolist()
        return [
            Reason(
                label=classes[output] if classes else None,
                base=float(base[output]),
                effects=[
                    {
                        "column": features[at].name,
                        "value": cell_of(features[at], own[at]),
                        "effect": sizes[at],
                    }
                    for at in order
                ],
            )
            for own, output, sizes, order in zip(
                cells, outputs, effects.tolist(), orders, strict=True
            )
        ]
