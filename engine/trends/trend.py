"""A learned trend, which is the mean of one member for each inner fold."""

from dataclasses import dataclass, replace

import numpy as np

from engine._compute.arrays import Floats, Ints, frozen
from engine._compute.kernels import kernel
from engine._compute.threads import in_parallel
from engine.spaces.terms import Terms
from engine.trends.forest import Forest
from engine.trends.links import Link, expected


@dataclass(frozen=True, eq=False)
class Member:
    """An additive model and trees, whose scores add up."""

    effects: Floats  # (slots, outputs)
    bias: Floats
    forest: Forest
    held: Ints  # the numbers of the rows that it did not learn from

    def add_to(self, scores: Floats, positions: Floats, starts: Ints) -> None:
        scores += self.bias
        _add_effects(positions, frozen(starts, np.int64), frozen(self.effects), scores)
        self.forest.add_to(scores, positions)


@dataclass(frozen=True, eq=False)
class Trend:
    terms: Terms
    link: Link
    members: list[Member]
    offset: float  # a number is learned as (number − offset) / scale
    scale: float
    outputs: Ints  # each score's class as the model now numbers them, or -1 if it has gone
    later: Ints  # the numbers of rows that were added or relabelled since it was learned

    @property
    def name(self) -> str:
        parts = {
            "additive": any(member.effects.any() for member in self.members),
            "trees": any(len(member.forest.trees) for member in self.members),
        }
        return "+".join(name for name, used in parts.items() if used) or "constant"

    def predict_unseen(self, values: Floats, numbers: Ints, width: int) -> Floats:
        """For the model's own rows, each by members that did not learn from it."""
        means, rest = np.empty((len(values), width)), np.ones(len(values), bool)
        for member in self.members:
            rest &= ~(own := np.isin(numbers, member.held))
            means[own] = replace(self, members=[member]).predict(values[own], width)
        means[rest] = self.predict(values[rest], width)
        return means

    def predict(self, values: Floats, width: int) -> Floats:
        """(rows, width): each class's probability, or the number. The same bits in any batch."""
        positions = frozen(self.terms.positions(values))
        scores = np.zeros((len(values), len(self.outputs)))

        def score(at: slice) -> None:
            for member in self.members:
                member.add_to(scores[at], positions[at], self.terms.starts)

        in_parallel(score, len(values), 128)
        known, means = self.outputs >= 0, np.zeros((len(values), width))
        if known.any():
            means[:, self.outputs[known]] = expected(
                self.link, scores[:, known] / len(self.members)
            )
        return means * self.scale + self.offset


@kernel
def _add_effects(positions: Floats, starts: Ints, effects: Floats, scores: Floats) -> None:
    for row in range(len(positions)):
        for term, position in enumerate(positions[row]):
            place = starts[term + 1] - 1 if np.isnan(position) else starts[term] + position
            below, above = int(place), int(np.ceil(place))
            for output in range(scores.shape[1]):
                step = effects[above, output] - effects[below, output]
                scores[row, output] += effects[below, output] + (place - below) * step
