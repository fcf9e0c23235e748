"""What LightGBM's trees are to learn: which outputs get trees, and under which loss."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy.special import logsumexp

from engine._compute.arrays import Floats, Ints
from engine.trends.component import Problem

_MAX_CLASSES = 24  # that get trees, since each has its own


def classes_without_trees(problem: Problem) -> Ints:
    """The rarest. Among equals, the order of the rows decides, since the names must not."""
    outputs = problem.outputs
    return np.lexsort([outputs.argmax(axis=0), -outputs.sum(axis=0)])[_MAX_CLASSES:]


@dataclass(frozen=True, eq=False)
class Objective:
    """LightGBM's own loss for the link, on some rows."""

    problem: Problem
    rows: Ints
    start: Floats  # (rows, outputs): the scores before any tree

    @staticmethod
    def of(problem: Problem, rows: Ints, start: Floats) -> "Objective":
        kind = PartialSoftmax if len(classes_without_trees(problem)) else Objective
        return kind(problem, rows, start[rows])

    @cached_property
    def grown(self) -> Ints:
        """The outputs that get trees. Of two classes, only the second needs any."""
        outputs = np.arange(self.start.shape[1])
        if len(outputs) == 2:
            return outputs[1:]
        return np.delete(outputs, classes_without_trees(self.problem))

    @property
    def settings(self) -> dict[str, Any]:
        name = "binary" if self.start.shape[1] == 2 else self.problem.link.objective
        return {"objective": name, "num_class": len(self.grown)}

    @property
    def fields(self) -> dict[str, Any]:
        """Of a `lightgbm.Dataset`."""
        outputs, start = self.problem.outputs[self.rows], self.start
        labels = outputs.argmax(axis=1) if outputs.shape[1] > 1 else outputs[:, 0]
        start = np.diff(start) if start.shape[1] == 2 else start[:, self.grown]
        return {"label": labels, "init_score": start.ravel("F")}

    def grow(self, booster: Any) -> bool:
        """One round. True if no split was left to make."""
        return bool(booster.update())

    def loss(self, booster: Any) -> float:
        """These rows must be its validation set."""
        return float(booster.eval_valid()[0][2])


class PartialSoftmax(Objective):
    """Some classes get no trees. They keep their starting scores, and count as one rival."""

    @property
    def settings(self) -> dict[str, Any]:
        return super().settings | {"objective": "none", "metric": "none"}

    def grow(self, booster: Any) -> bool:
        weights = self.problem.weights(self.rows)
        weights = np.ones((1, 1)) if weights is None else weights[:, None]

        def derivatives(scores: Floats, _: Any) -> tuple[Floats, Floats]:
            shares = self.problem.link.expected(self._with_rival(scores))[:, :-1]
            return weights * (shares - self._outputs[:, :-1]), weights * shares * (1 - shares)

        return bool(booster.update(fobj=derivatives))

    def loss(self, booster: Any) -> float:
        def metric(scores: Floats, _: Any) -> tuple[str, float, bool]:
            return "loss", self.problem.link.loss(self._with_rival(scores), self._outputs)[0], False

        return float(booster.eval_valid(metric)[0][2])

    def _with_rival(self, scores: Floats) -> Floats:
        return np.vstack([scores.T, self._rival]).T

    @cached_property
    def _rival(self) -> Floats:
        return logsumexp(np.delete(self.start, self.grown, axis=1), axis=1)

    @cached_property
    def _outputs(self) -> Floats:
        own = self.problem.outputs[np.ix_(self.rows, self.grown)]
        return np.column_stack([own, 1 - own.sum(axis=1)])
