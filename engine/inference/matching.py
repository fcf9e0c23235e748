"""Whether two records are the same."""

from dataclasses import dataclass, field
from typing import Literal

from pydantic import Field

from engine.inference.evidence.reasons import Reason
from engine.model import Model
from engine.options import Options
from engine.tables import Notice, Rows


class MatchOptions(Options):
    include: list[Literal["reasons"]] = Field(default_factory=list)
    """`reasons` gives each column's effect on a matching model's probability."""


@dataclass(frozen=True)
class Matching:
    """One entry for each pair. Of classes, a probability is that the two are of one class."""

    distances: list[float]
    probabilities: list[float]
    warnings: list[Notice]
    reasons: list[Reason] = field(default_factory=list)


def match(model: Model, rows: Rows) -> Matching:
    """`rows` has each pair's two, one after the other."""
    model.task.require("match", "Being the same")
    distances = model.space.apart(rows.values[::2], rows.values[1::2])
    probabilities = model.task.match(model.predictor, rows.values, distances)
    return Matching(distances.tolist(), probabilities.tolist(), rows.warnings)
