"""From a trend's scores to what it expects. Each link is the canonical one of its loss, so the
loss's gradient in the scores is the expected value less the observed one."""

from abc import ABC, abstractmethod
from typing import ClassVar

import numpy as np

from engine._compute.arrays import Floats


class Link(ABC):
    name: ClassVar[str]
    # For each kind of trees: the share of the additive model's scores that they start from.
    head_starts: ClassVar[tuple[float, ...]] = (1, 0)
    ngram_penalties: ClassVar[tuple[float, ...]] = (10.0, 3.0, 1.0)
    redundant_outputs: ClassVar[int] = 0  # that follow from the others

    @abstractmethod
    def expected(self, scores: Floats) -> Floats: ...

    @abstractmethod
    def variance(self, expected: Floats) -> Floats:
        """Of each output, which is also the loss's second derivative in its score."""

    @abstractmethod
    def _loss(self, scores: Floats, expected: Floats, outputs: Floats) -> Floats:
        """Of each row."""

    def loss(
        self, scores: Floats, outputs: Floats, weights: Floats | None = None
    ) -> tuple[float, Floats]:
        """The negative log-likelihood of (rows, outputs), and its gradient."""
        scores = np.asfortranarray(scores)  # numpy is slow to reduce short contiguous rows
        expected = self.expected(scores)
        losses, gradient = self._loss(scores, expected, outputs), expected - outputs
        if weights is None:
            return float(losses.sum()), gradient
        return float(weights @ losses), weights[:, None] * gradient

    def units(self, outputs: Floats) -> tuple[float, float]:
        """Outputs are learned as (outputs − the first) / the second."""
        return 0.0, 1.0

    def intercept(self, outputs: Floats) -> Floats:
        """The scores of a model with no terms."""
        return np.log(outputs.mean(axis=0) + 0.1 / len(outputs))

    def curvature(self, intercept: Floats) -> float:
        """Of one row's loss in its score, roughly. It sizes the additive model's steps."""
        return 1.0

    def ngram_curvature(self, width: int) -> float:
        """The same, for a text's n-grams."""
        return 1.0

    def dispersion(self, mean_loss: float) -> float:
        """By which the loss is divided to be a log-likelihood. A number's depends on its noise."""
        return 2 * mean_loss + 1e-9


class Identity(Link):
    name = "identity"

    def expected(self, scores: Floats) -> Floats:
        return scores

    def variance(self, expected: Floats) -> Floats:
        return np.ones_like(expected)

    def _loss(self, scores: Floats, expected: Floats, outputs: Floats) -> Floats:
        return np.sum((expected - outputs) ** 2, axis=1) / 2

    def units(self, outputs: Floats) -> tuple[float, float]:
        return float(outputs.mean()), float(outputs.std()) or 1.0

    def intercept(self, outputs: Floats) -> Floats:
        return outputs.mean(axis=0)


class Log(Link):
    """With Poisson's loss, which keeps the mean right whatever the spread."""

    name = "log"

    def expected(self, scores: Floats) -> Floats:
        return np.exp(scores.clip(max=30))

    def variance(self, expected: Floats) -> Floats:
        return expected

    def _loss(self, scores: Floats, expected: Floats, outputs: Floats) -> Floats:
        return np.sum(expected - outputs * (scores + 1 - np.log(outputs + 1e-300)), axis=1)

    def units(self, outputs: Floats) -> tuple[float, float]:
        return 0.0, float(outputs.mean()) or 1.0


class Softmax(Link):
    name = "softmax"
    ngram_penalties = (1.0, 0.3, 0.1, 0.03)
    redundant_outputs = 1
    head_starts = (0, 0)  # a smooth guess at a sharp boundary is sure of itself, and hard to undo

    def expected(self, scores: Floats) -> Floats:
        odds = np.exp(scores - scores.max(axis=1, keepdims=True))
        return odds / odds.sum(axis=1, keepdims=True)

    def variance(self, expected: Floats) -> Floats:
        return expected * (1 - expected)

    def _loss(self, scores: Floats, expected: Floats, outputs: Floats) -> Floats:
        return -np.log(np.einsum("ij,ij->i", expected, outputs) + 1e-300)

    def curvature(self, intercept: Floats) -> float:
        shares = self.expected(intercept[None])
        return float(1.5 * np.mean(shares * (1 - shares)) + 1e-9)

    def ngram_curvature(self, width: int) -> float:
        return 0.5 / width

    def dispersion(self, mean_loss: float) -> float:
        return 1.0


LINKS: dict[str, Link] = {link.name: link for link in (Identity(), Log(), Softmax())}
