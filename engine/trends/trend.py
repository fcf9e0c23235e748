"""A learned trend, which is the mean of one member for each inner fold."""

from dataclasses import dataclass, field, replace

import numpy as np

from engine._compute.arrays import Floats, Ints, frozen
from engine._compute.kernels import kernel
from engine._compute.threads import in_parallel
from engine.spaces.encoders.text import Lexicon
from engine.spaces.terms import Terms
from engine.tables.values import Values
from engine.text.grams import Bag, GramWeights
from engine.trends.forest import Forest
from engine.trends.links import Link, expected


@dataclass(frozen=True, eq=False)
class Member:
    """An additive model, trees and a model of each text's wording, whose scores add up."""

    effects: Floats  # (slots, outputs)
    bias: Floats
    forest: Forest
    held: Ints  # the numbers of the rows that it did not learn from
    wording: list[GramWeights] = field(default_factory=list)

    def add_to(self, scores: Floats, positions: Floats, starts: Ints, bags: list[Bag]) -> None:
        scores += self.bias
        _add_effects(positions, frozen(starts, np.int64), frozen(self.effects), scores)
        self.forest.add_to(scores, positions)
        for weights, bag in zip(self.wording, bags, strict=True):
            weights.add_to(scores, bag)


@dataclass(frozen=True, eq=False)
class Trend:
    terms: Terms
    link: Link
    members: list[Member]
    offset: float  # a number is learned as (number − offset) / scale
    scale: float
    outputs: Ints  # each score's class as the model now numbers them, or -1 if it has gone
    later: Ints  # the numbers of rows that were added or relabelled since it was learned
    lexicons: list[Lexicon] = field(default_factory=list)

    @property
    def name(self) -> str:
        parts = {
            "additive": any(member.effects.any() for member in self.members),
            "trees": any(len(member.forest.trees) for member in self.members),
            "words": bool(self.lexicons),
        }
        return "+".join(name for name, used in parts.items() if used) or "constant"

    def predict_unseen(self, values: Values, numbers: Ints, width: int) -> Floats:
        """For the model's own rows, each by members that did not learn from it."""
        means, rest = np.empty((len(values), width)), np.ones(len(values), bool)
        for member in self.members:
            rest &= ~(own := np.isin(numbers, member.held))
            means[own] = replace(self, members=[member]).predict(values[own], width)
        means[rest] = self.predict(values[rest], width)
        return means

    def predict(self, values: Values, width: int) -> Floats:
        """(rows, width): each class's probability, or the number. The same bits in any batch."""
        positions = frozen(self.terms.positions(values.dense))
        scores = np.zeros((len(values), len(self.outputs)))

        def score(at: slice) -> None:
            bags = [
                each.vocabulary.bag(values.texts(each.column).take(at).normalized())
                for each in self.lexicons
            ]
            for member in self.members:
                member.add_to(scores[at], positions[at], self.terms.starts, bags)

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
