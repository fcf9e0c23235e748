"""Relevant component analysis, with the classes as chunklets."""

from typing import Annotated

import numpy as np
from pydantic import Field

from engine._compute.arrays import Floats
from engine.learners.base import Components, MetricLearner, Report, Step
from engine.learners.examples import Examples


class RCA(MetricLearner):
    """Whitens the spread within classes: M is the inverse of their pooled covariance.

    A. Bar-Hillel, T. Hertz, N. Shental and D. Weinshall, "Learning a Mahalanobis metric from
    equivalence constraints", 2005.
    """

    n_components: Components = None
    shrinkage: Annotated[
        float, Field(ge=0, le=1, description="The share of the covariance that gives way to I.")
    ] = 0.8

    def _learn(self, examples: Examples, rng: np.random.Generator, report: Report) -> str:
        within, between = scatters(examples)
        learned = fisher_directions(examples, self.shrinkage)[: self.n_components]
        for fraction, factor in enumerate([np.eye(examples.width), learned]):
            inside, apart = (np.sum((factor @ scatter) * factor) for scatter in (within, between))
            report(Step(factor, inside / (inside + apart) if inside else 0.0, fraction))
        return "closed_form"


def scatters(examples: Examples) -> tuple[Floats, Floats]:
    """The covariance within classes, and that of their means."""
    sizes = np.bincount(examples.labels)
    means = np.column_stack([np.bincount(examples.labels, c) / sizes for c in examples.rows.T])
    residuals = examples.rows - means[examples.labels]
    means -= sizes @ means / examples.count
    return residuals.T @ residuals / examples.count, (means.T * sizes) @ means / examples.count


def fisher_directions(examples: Examples, shrinkage: float) -> Floats:
    """Rows that whiten the shrunk covariance within classes, the most discriminating first."""
    within, between = scatters(examples)
    variances, axes = np.linalg.eigh(within)
    # The floor keeps a direction in which no class varies finite.
    floor = 1e-12 * np.trace(within + between) or 1.0
    variances = np.maximum((1 - shrinkage) * variances + shrinkage * variances.mean(), floor)
    whitening = (axes / np.sqrt(variances)).T
    # Past the classes − 1 directions that part the means, those of larger spread come first.
    merit = whitening @ (between + 1e-6 * within) @ whitening.T
    return np.linalg.eigh(merit)[1].T[::-1] @ whitening
