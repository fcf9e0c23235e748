"""The one path from rows to an answer."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from engine.inference.evidence import EVIDENCE
from engine.inference.evidence.base import Query
from engine.inference.options import PredictOptions
from engine.inference.overrides import calibrated, policy_under, rule_under
from engine.model import Model
from engine.options import Limits
from engine.tables import Label, Notice, Rows


@dataclass(frozen=True)
class Answer:
    """Each list has one entry for each row, but for `classes` and `warnings`."""

    predictions: list[Label | None]  # None where the model declined
    evidence: dict[str, list[Any]] = field(default_factory=dict)  # by its name in `include`
    classes: list[Label] | None = None
    guaranteed: bool | None = None
    ids: list[Label | None] | None = None
    warnings: list[Notice] = field(default_factory=list)

    def as_dict(self) -> dict[str, Any]:
        optional = {"classes": self.classes, "guaranteed": self.guaranteed, "ids": self.ids}
        said = {key: value for key, value in optional.items() if value is not None}
        warnings = {"warnings": self.warnings} if self.warnings else {}
        return {"predictions": self.predictions} | self.evidence | said | warnings


def predict(model: Model, rows: Rows, options: PredictOptions, limits: Limits) -> Answer:
    rule, policy, classes = rule_under(model, options), policy_under(model, options), model.classes
    query = Query(model, rows.values, rule, policy, options, list(rows.warnings))
    # Evidence that is not to be shown may still be the ground for declining a row.
    asked = [
        name for name in EVIDENCE if name in options.include or EVIDENCE[name].screens(options)
    ]
    kinds = {name: EVIDENCE[name](query) for name in asked}
    evidence: dict[str, list[Any]] = {name: [] for name in options.include}
    size = 1 + sum(kinds[name].size for name in evidence)
    limits.enforce("max_answer_values", len(rows.values) * size)
    probabilities = any(kind.needs_probabilities for kind in kinds.values())
    if probabilities or policy.needs_probabilities:
        rule = calibrated(model, rule)

    predictions: list[Label | None] = []
    for decision in model.predictor.decide(rows.values, rule, policy, probabilities=probabilities):
        codes = decision.winners
        for kind in kinds.values():
            codes = np.where(kind.declines(decision), -1, codes)
        predictions += [None if code < 0 else classes[code] for code in codes.tolist()]
        for name, entries in evidence.items():
            entries += kinds[name].of(decision)
    promises = [kinds[name].guaranteed for name in evidence if kinds[name].guaranteed is not None]
    return Answer(
        predictions,
        evidence,
        classes=classes if "probabilities" in evidence else None,
        guaranteed=all(promises) if promises else None,
        ids=rows.listed_ids,
        warnings=query.warnings,
    )
