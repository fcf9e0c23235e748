"""SimbaMetric: gradient ascent on the sum of the margins (Zou et al., Section 5)."""

from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from engine._compute.arrays import Floats, Ints
from engine.learners.base import MetricLearner, Report, Step
from engine.learners.examples import Examples
from engine.neighbors.margins import RowMargins, leave_one_out
from engine.spaces.metric import gram, project_psd

_BATCH = 256
_VALIDATION = 0.2  # the share of rows on which Algorithm 1 watches the mean margin


class SimbaMetric(MetricLearner):
    """Enlarges each row's margin between its nearhit and its nearmiss.

    P.-C. Zou, J. Wang, S. Chen and H. Chen, "Margin distribution explanation on metric learning
    for nearest neighbor classification", Neurocomputing, 2016.
    """

    mode: Annotated[
        Literal["batch", "paper"],
        Field(description="`batch` steps on 256 rows at once. `paper` is Algorithm 1 as printed."),
    ] = "batch"
    max_iter: Annotated[
        int | None,
        Field(ge=1, le=10**7, description="Steps: 50 by default, or one per row under `paper`."),
    ] = None
    learning_rate: Annotated[
        float | None,
        Field(gt=0, description="The first step: 0.2 of M's norm, or η = 0.5 under `paper`."),
    ] = None
    restarts: Annotated[
        int | None,
        Field(ge=1, le=1000, description="Runs, the best of which is kept: 1, or 5 under `paper`."),
    ] = None
    diagonal: Annotated[
        bool, Field(description="Only weight the features, as the original Simba does.")
    ] = False
    variance_weight: Annotated[
        float, Field(ge=0, description="Ascend mean margin − this × the margins' variance.")
    ] = 0.0

    def _learn(self, examples: Examples, rng: np.random.Generator, report: Report) -> str:
        run = self._run_paper if self.mode == "paper" else self._run_batch
        restarts = self.restarts or (5 if self.mode == "paper" else 1)
        width = examples.width
        identity = np.ones(width) if self.diagonal else np.eye(width)
        if len(examples.with_margins()) < 2:
            return "no_constraints"
        if restarts == 1:
            return run(examples, identity, rng, report)
        best, stopped = Step(identity, -np.inf, 0), "stalled"
        last, done = best, 0

        def follow(step: Step) -> None:
            nonlocal last
            last = step
            shown = best if done else step  # a later run shows only once it has won
            report(shown._replace(fraction=(done + step.fraction) / restarts))

        for done in range(restarts):
            reason = run(examples, identity, rng, follow)
            margins = leave_one_out(examples.index(last.factor), np.arange(examples.count))
            if (score := self._objective(margins)) > best.objective:
                best, stopped = Step(last.factor, score, (done + 1) / restarts), reason
                report(best)
        return stopped

    def _run_batch(
        self, examples: Examples, factor: Floats, rng: np.random.Generator, report: Report
    ) -> str:
        steps, rate = self.max_iter or 50, self.learning_rate or 0.2
        factor = factor / np.linalg.norm(factor)
        eligible = examples.with_margins()
        for step in range(steps + 1):
            batch = rng.choice(eligible, min(_BATCH, len(eligible)), replace=False)
            margins = leave_one_out(examples.index(factor), batch)
            report(Step(factor, self._objective(margins), step / steps))
            ascent = self._gradient(examples, margins, centre=margins.mean)
            if not ascent.any():
                return "stalled"
            length = rate * (1 - step / steps) * np.linalg.norm(gram(factor))
            factor = ascend(factor, ascent * (length / np.linalg.norm(ascent)))
        return "max_iter"

    def _run_paper(
        self, examples: Examples, factor: Floats, rng: np.random.Generator, report: Report
    ) -> str:
        """Algorithm 1, with the step rule from the text that follows it."""
        steps, rate = self.max_iter or examples.count, self.learning_rate or 0.5
        shuffled = rng.permutation(examples.with_margins())
        validation, pool = np.split(shuffled, [max(1, int(_VALIDATION * len(shuffled)))])
        index = examples.index(factor / np.linalg.norm(factor))
        before = leave_one_out(index, validation)
        report(Step(factor, self._objective(before), 0.0))
        for step in range(steps):
            margins = leave_one_out(index, rng.choice(pool, 1))
            ascent = self._gradient(examples, margins, centre=before.mean)
            # M starts as I, not I/d, and a gradient shrinks as the root of M's trace grows.
            factor = ascend(factor, ascent * (rate / np.linalg.norm(factor)))
            index = examples.index(factor)
            after = leave_one_out(index, validation)
            rate *= 1.01 if self._objective(after) > self._objective(before) else 0.5
            report(Step(factor, self._objective(after), (step + 1) / steps))
            before = after
            if rate < 1e-12:
                return "stalled"  # the remaining steps could no longer move M
        return "max_iter"

    def _objective(self, margins: RowMargins) -> float:
        return margins.mean - self.variance_weight * float(np.var(margins.known))

    def _gradient(self, examples: Examples, margins: RowMargins, centre: float) -> Floats:
        emphasis = 1 - 2 * self.variance_weight * (margins.values - centre)
        return margin_gradient(examples.rows, margins, emphasis, diagonal=self.diagonal)


def margin_gradient(
    rows: Floats, margins: RowMargins, emphasis: Floats, *, diagonal: bool
) -> Floats:
    """Zou et al., Eq. 4, summed over the rows of `margins`, each times its emphasis."""

    def outer_products(others: Ints, distances: Floats) -> Floats:
        gaps = rows[margins.rows] - rows[others]  # (batch, d)
        # A duplicate is at distance 0 under every metric, so it has nothing to teach.
        weights = np.divide(emphasis, distances, out=np.zeros(len(gaps)), where=distances > 1e-12)
        return weights @ gaps**2 if diagonal else (gaps.T * weights) @ gaps

    return (
        outer_products(margins.nearmisses, margins.miss_distances)
        - outer_products(margins.nearhits, margins.hit_distances)
    ) / 2


def ascend(factor: Floats, step: Floats) -> Floats:
    """Zou et al., Eqs. 5 and 6. A step that would leave no positive direction is not taken."""
    moved = project_psd(gram(factor) + step)
    kept = moved if moved.any() else factor
    return kept / np.linalg.norm(kept)
