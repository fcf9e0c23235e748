"""A linear model of a text's n-grams, under a ridge penalty."""

from dataclasses import dataclass
from functools import partial
from typing import Self

import numpy as np
from scipy.sparse import csr_array, hstack

from engine._compute.arrays import Floats, Singles
from engine._compute.threads import parallel_map
from engine.spaces.encoders.text import Lexicon, lexicon_of
from engine.splits import Split
from engine.text.grams import GramWeights
from engine.trends.component import Attribution, Inputs, Problem
from engine.trends.lbfgs import minimise

_STEPS, _MEMORY = 20, 4
_MAX_TUNED_WORK = 20_000_000  # n-grams × outputs, past which the least penalty is taken untried


@dataclass(frozen=True, eq=False)
class Ngrams:
    weights: list[GramWeights]  # for each column of text

    name = "words"

    def add_to(self, scores: Floats, inputs: Inputs) -> None:
        for weights, bag in zip(self.weights, inputs.bags, strict=True):
            weights.add_to(scores, bag)

    def attribute(self, parts: Floats, inputs: Inputs, attribution: Attribution) -> None:
        for weights, bag, at in zip(
            self.weights, inputs.bags, attribution.text_columns, strict=True
        ):
            weights.add_to(scores := np.zeros((len(parts), parts.shape[2])), bag)
            parts[:, at] += scores


@dataclass(frozen=True, eq=False)
class NgramFit:
    """One model of all the texts together. It has no parts where the table has no text."""

    lexicons: list[Lexicon]
    weights: list[list[Singles]]  # by split, and then by text
    text_scores: list[Floats]  # each text's own, out of fold

    @classmethod
    def of(cls, problem: Problem) -> Self:
        """Under the penalty that suits the held rows best."""
        data, splits, link = problem.data, problem.splits, problem.link
        lexicons = [lexicon_of(data, column) for column in data.schema.texts]
        best, least = cls(lexicons, [], []), np.inf
        if not lexicons:
            return best
        texts = [
            own.vocabulary.matrix(data.values.texts(own.column).normalized()) for own in lexicons
        ]
        grams, ends = hstack(texts, "csr"), np.cumsum([text.shape[1] for text in texts])[:-1]

        def fit(split: Split, penalty: float) -> list[Singles]:
            return np.split(_solve(problem, grams[split.kept], split, penalty), ends)

        is_large = grams.nnz * problem.outputs.shape[1] > _MAX_TUNED_WORK
        for penalty in link.ngram_penalties[-1:] if is_large else link.ngram_penalties:
            weights = parallel_map(partial(fit, penalty=penalty), splits)
            text_scores = [
                np.vstack([text[s.held] @ own[at] for own, s in zip(weights, splits, strict=True)])
                for at, text in enumerate(texts)
            ]
            tried = cls(lexicons, weights, text_scores)
            loss, _ = link.loss(tried.scores[0] + problem.intercept, problem.held_outputs)
            if loss > least:
                break
            best, least = tried, loss
        return best

    @property
    def scores(self) -> list[Floats]:
        return [np.sum(self.text_scores, axis=0, dtype=np.float64)] if self.text_scores else []

    def weighted(self, fold: int, weights: Floats) -> tuple[Ngrams, float]:
        (weight,) = weights
        return Ngrams([GramWeights.of(weight * each) for each in self.weights[fold]]), 0.0


def _solve(problem: Problem, grams: csr_array, split: Split, penalty: float) -> Singles:
    """(n-grams, outputs). Every text has common n-grams, which do the work of a bias."""
    link, outputs = problem.link, problem.outputs[split.kept]
    intercept, grams_t = link.intercept(outputs), grams.T.tocsr()
    # Steps in units of each n-gram's curvature, which L-BFGS would be slow to find.
    curvatures = link.ngram_curvature(outputs.shape[1]) * grams.power(2).sum(axis=0)[:, None]
    units = (1 / np.sqrt(curvatures + 4 * penalty)).astype(np.float32)

    def objective(scaled: Singles) -> tuple[float, Singles]:
        weights = scaled * units
        loss, slopes = link.loss(grams @ weights + intercept, outputs)
        gradient = grams_t @ slopes.astype(np.float32) + penalty * weights
        return loss + penalty * float(np.vdot(weights, weights)) / 2, gradient * units

    start = np.zeros((grams.shape[1], outputs.shape[1]), np.float32)
    return units * minimise(objective, start, steps=_STEPS, memory=_MEMORY, overdue=problem.overdue)
