"""A fitted trend, which is the mean of one member for each inner fold."""

from dataclasses import dataclass, field, replace

import numpy as np

from engine._compute.arrays import Floats, Ints, frozen
from engine._compute.threads import in_parallel
from engine.spaces.encoders.text import Lexicon
from engine.spaces.terms import Terms
from engine.tables import Values
from engine.text.grams import Bag
from engine.trends.component import Attribution, Component, Inputs
from engine.trends.links import LINKS


@dataclass(frozen=True, eq=False)
class Member:
    """Its scores are the sum of its bias and its components."""

    bias: Floats
    components: list[Component]
    held: Ints  # the numbers of the rows that it did not learn from


@dataclass(frozen=True, eq=False)
class Trend:
    terms: Terms
    link: str  # a key of `LINKS`
    members: list[Member]
    offset: float  # a number is learned as (number − offset) / scale
    scale: float
    outputs: Ints  # each score's class as the model now numbers them, or -1 if it has gone
    later: Ints  # the numbers of rows that were added or relabelled since it was learned
    lexicons: list[Lexicon] = field(default_factory=list)
    judges: list[Member] = field(default_factory=list)
    """Members that were fitted to forward folds. They answer only for the rows that they held."""

    @property
    def name(self) -> str:
        names = (component.name for member in self.members for component in member.components)
        return "+".join(sorted({name for name in names if name})) or "constant"

    def predict_unseen(self, values: Values, numbers: Ints, width: int) -> Floats:
        """For the model's own rows, each by members that did not learn from it."""
        means, rest = np.empty((len(values), width)), np.ones(len(values), bool)
        for member in self.judges or self.members:
            own = np.isin(numbers, member.held)
            means[own] = replace(self, members=[member]).predict(values[own], width)
            rest &= ~own
        means[rest] = self.predict(values[rest], width)
        return means

    def predict(self, values: Values, width: int) -> Floats:
        """(rows, width): each class's probability, or the number. The same bits in any batch."""
        return self.expected(self.scores(values), width)

    def scores(self, values: Values) -> Floats:
        """(rows, outputs), before the link."""
        positions = frozen(self.terms.positions(values))
        starts = frozen(self.terms.starts, np.int64)
        scores = np.zeros((len(values), len(self.outputs)))

        def score(at: slice) -> None:
            inputs, own = Inputs(positions[at], starts, self._bags(values, at)), scores[at]
            for member in self.members:
                own += member.bias
                for component in member.components:
                    component.add_to(own, inputs)

        in_parallel(score, len(values), 128)
        return scores / len(self.members)

    def expected(self, scores: Floats, width: int) -> Floats:
        known, means = self.outputs >= 0, np.zeros((len(scores), width))
        if known.any():
            means[:, self.outputs[known]] = LINKS[self.link].expected(scores[:, known])
        return means * self.scale + self.offset

    def attribute(self, values: Values, background: Floats) -> Floats:
        """(rows, columns, outputs): each column's part of the `scores`, but for a constant. Where
        columns interact, it is a Shapley value against rows at the `background` positions."""
        terms, bags = self.terms, self._bags(values, slice(None))
        inputs = Inputs(frozen(terms.positions(values)), frozen(terms.starts, np.int64), bags)
        attribution = Attribution(
            background=frozen(background),
            term_columns=frozen(np.append(terms.quantities, terms.levels.columns), np.int64),
            text_columns=[each.column for each in self.lexicons],
        )
        parts = np.zeros((len(values), values.width, len(self.outputs)))
        for member in self.members:
            for component in member.components:
                component.attribute(parts, inputs, attribution)
        return parts / len(self.members)

    def _bags(self, values: Values, at: slice) -> list[Bag]:
        return [
            each.vocabulary.bag(values.texts(each.column).take(at).normalized())
            for each in self.lexicons
        ]
