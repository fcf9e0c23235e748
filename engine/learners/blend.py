"""The mean of several learners' metrics. Only `auto` makes one."""

import itertools
from collections.abc import Sequence

import numpy as np

from engine._compute.arrays import Floats
from engine.learners.base import MetricLearner, Report, Step
from engine.learners.examples import Examples
from engine.spaces.metric import gram, project_psd, stretch

_STEPS_PER_REPORT = 10  # a mean costs more than most learners' steps


class Blend(MetricLearner):
    """Its learners run in turn. Each step's objective is that of the one at work."""

    learners: Sequence[MetricLearner] = ()

    def _learn(self, examples: Examples, rng: np.random.Generator, report: Report) -> str:
        factors: list[Floats] = []
        steps, reasons, objective = itertools.count(), [], 0.0

        def follow(step: Step) -> None:
            nonlocal objective
            objective = step.objective
            if next(steps) % _STEPS_PER_REPORT == 0:
                factor = mean_factor([*factors, step.factor], examples.rows)
                report(Step(factor, objective, (len(factors) + step.fraction) / len(self.learners)))

        for learner in self.learners:
            learner.fit_examples(examples, follow)
            factors.append(learner.metric_.factor)
            reasons.append(learner.stopped_)
        report(Step(mean_factor(factors, examples.rows), objective, 1.0))
        return next(
            (reason for reason in reasons if reason in ("diverged", "time_budget")), "max_iter"
        )


def mean_factor(factors: Sequence[Floats], rows: Floats) -> Floats:
    """A factor of the mean of some metrics, each scaled to give the rows the same variance."""
    if len(factors) == 1:
        return factors[0]
    sample = rows[:: len(rows) // 2000 + 1]
    sample = sample - sample.mean(axis=0)
    matrices = [gram(factor / (np.linalg.norm(stretch(sample, factor)) or 1)) for factor in factors]
    if any(matrix.ndim == 2 for matrix in matrices):
        matrices = [np.diag(matrix) if matrix.ndim == 1 else matrix for matrix in matrices]
    return project_psd(np.mean(matrices, axis=0))
