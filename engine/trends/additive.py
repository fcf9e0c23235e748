"""A generalised additive model: the sum of one smooth effect for each term.

A quantity's effect is a straight line plus a random walk over its knots, and a level's is a random
effect. One ridge penalty shrinks them all, so a rare code stays near the mean.
"""

from dataclasses import dataclass
from functools import partial
from typing import NamedTuple, Self

import numpy as np
from scipy.sparse import block_diag, csr_array, eye_array

from engine._compute.arrays import Floats, Ints, frozen
from engine._compute.kernels import inner, kernel
from engine._compute.threads import parallel_map
from engine.spaces.terms import Terms
from engine.trends.component import Attribution, Inputs, Problem
from engine.trends.lbfgs import minimise
from engine.trends.links import Link

_ROUGHNESS = 2.5  # the walk's spread over the whole range, against the line's
_PENALTIES = (200, 50, 12, 3, 0.6, 0.1)  # tried until one does worse
_WORK_FOR_TWO_FOLDS = 150_000  # entries × outputs, from which a fast fit chooses its penalty on two
_MAX_ROTATED_WEIGHTS = 600  # beyond which their principal axes cost more than they save


@dataclass(frozen=True, eq=False)
class Additive:
    effects: Floats  # (slots, outputs)

    @property
    def name(self) -> str | None:
        return "additive" if self.effects.any() else None

    def add_to(self, scores: Floats, inputs: Inputs) -> None:
        _add_effects(inputs.positions, inputs.starts, frozen(self.effects), scores)

    def attribute(self, parts: Floats, inputs: Inputs, attribution: Attribution) -> None:
        columns, effects = attribution.term_columns, frozen(self.effects)
        _part_effects(inputs.positions, inputs.starts, columns, effects, parts)


class _Model(NamedTuple):
    effects: Floats
    bias: Floats

    def scores(self, design: csr_array) -> Floats:
        return design @ self.effects + self.bias


@dataclass(frozen=True, eq=False)
class AdditiveFit:
    problem: Problem
    models: list[_Model]
    scores: list[Floats]

    @classmethod
    def of(cls, problem: Problem) -> Self:
        """Under the penalty that suits the held rows best."""
        design, outputs, splits = problem.design, problem.outputs, problem.splits
        prior, schema = Prior.of(problem.terms, design), problem.data.schema
        solvers = [
            Solver(design[kept], prior, outputs[kept], problem.link, problem.weights(kept))
            for kept, _ in splits
        ]

        def solve(penalty: float, folds: int) -> tuple[list[_Model], Floats]:
            """On the first folds: the models, and their scores of the held rows."""
            models = parallel_map(partial(Solver.solve, penalty=penalty), solvers[:folds])
            pairs = zip(models, splits, strict=False)
            return models, np.vstack([model.scores(design[split.held]) for model, split in pairs])

        is_large = design.nnz * outputs.shape[1] >= _WORK_FOR_TWO_FOLDS
        folds = 2 if problem.fast and is_large else len(splits)
        has_only_lengths = len(schema.texts) == len(schema.features)
        least = np.inf
        for penalty in _PENALTIES[:1] if has_only_lengths else _PENALTIES:
            models, scores = solve(penalty, folds)
            loss, _ = problem.link.loss(scores, problem.held_outputs[: len(scores)])
            if loss > least:
                break
            best, best_penalty, least = (models, scores), penalty, loss
            if problem.overdue():
                break
        models, scores = best if folds >= len(splits) else solve(best_penalty, len(splits))
        return cls(problem, models, [scores - problem.intercept])

    @property
    def squared_error(self) -> float:
        """Out of fold and in the label's own units, so that links can be compared."""
        problem = self.problem
        errors = problem.link.expected(self.scores[0] + problem.intercept) - problem.held_outputs
        return float(np.mean(errors**2) * problem.units[1] ** 2)

    def weighted(self, fold: int, weights: Floats) -> tuple[Additive, Floats]:
        (weight,), model = weights, self.models[fold]
        return Additive(weight * model.effects), weight * (model.bias - self.problem.intercept)


class Prior(NamedTuple):
    basis: Floats | csr_array  # the map from independent weights to the slots' effects
    variances: Floats  # of the scores, under each weight alone

    @classmethod
    def of(cls, terms: Terms, design: csr_array) -> Self:
        """A ridge penalty is the same on any axes. On the principal ones no weight makes up for
        another, so a fit takes a few steps instead of dozens."""
        basis, means = _basis(terms, design), design.mean(axis=0)
        if basis.shape[1] > _MAX_ROTATED_WEIGHTS:
            squares = (design @ basis).power(2).mean(axis=0)
            return cls(basis, (squares - (means @ basis) ** 2).clip(0))
        covariance = (design.T @ design).toarray() / design.shape[0] - np.outer(means, means)
        variances, axes = np.linalg.eigh(basis.T @ covariance @ basis)
        varies = variances > 1e-12  # the penalty holds any other at 0
        return cls(basis @ axes[:, varies], variances[varies])


class Solver:
    """For one set of rows. Each fit starts from the last, so a path of penalties is cheap."""

    def __init__(
        self,
        design: csr_array,
        prior: Prior,
        outputs: Floats,
        link: Link,
        row_weights: Floats | None = None,
    ) -> None:
        self._row_weights = row_weights
        self._design, self._basis, self._outputs, self._link = design, prior.basis, outputs, link
        self._intercept, self._centre = link.intercept(outputs), design.mean(axis=0) @ prior.basis
        variances = np.append(1, prior.variances)  # the bias comes first
        self._curvatures = link.curvature(self._intercept) * len(outputs) * variances
        self._weights = np.zeros((len(variances), outputs.shape[1]))

    def solve(self, penalty: float) -> _Model:
        design, basis, centre = self._design, self._basis, self._centre
        design_t, basis_t = design.T, basis.T
        # Steps in units of each weight's curvature, which L-BFGS would be slow to find.
        units = 1 / np.sqrt(self._curvatures + penalty)[:, None]

        def model(weights: Floats) -> _Model:
            return _Model(basis @ weights[1:], self._intercept + weights[0] - centre @ weights[1:])

        def objective(scaled: Floats) -> tuple[float, Floats]:
            weights = scaled * units
            scores = model(weights).scores(design)
            loss, slopes = self._link.loss(scores, self._outputs, self._row_weights)
            total, penalised = slopes.sum(axis=0), weights[1:]
            gradient = basis_t @ (design_t @ slopes) - np.outer(centre, total) + penalty * penalised
            loss += penalty * np.vdot(penalised, penalised) / 2
            return loss, np.vstack([total, gradient]) * units

        start = self._weights / units
        self._weights = units * minimise(objective, start, steps=40, memory=8, tolerance=5e-5)
        return model(self._weights)


def _basis(terms: Terms, design: csr_array) -> csr_array:
    masses, blocks = np.split(design.mean(axis=0), terms.starts[1:-1]), []
    for mass, order in zip(masses, orders(terms, design), strict=False):
        knots, shares = len(order), mass[:-1] / (mass[:-1].sum() or 1)
        walk = np.tri(knots, knots - 1, -1) * np.sqrt(np.diff(order)) * _ROUGHNESS * (knots > 2)
        line = order - shares @ order
        line *= (1 if knots > 2 else 0.7) / max(np.sqrt(shares @ line**2), 0.1)
        blocks += [csr_array(np.column_stack([line, walk - shares @ walk])), eye_array(1)]
    return block_diag([*blocks, *map(eye_array, terms.levels.sizes + 1)], "csr")


def orders(terms: Terms, design: csr_array) -> list[Floats]:
    """Each quantity's knots from 0 to 1: half by their values, and half by their ranks."""
    masses = np.split(design.mean(axis=0), terms.starts[1:-1])
    knots = np.split(terms.knots.sources, terms.knots.starts[1:])[:-1]

    def spanning(values: Floats) -> Floats:
        return (values - values[0]) / (values[-1] - values[0] or 1)

    return [
        (spanning(own) + spanning(np.cumsum(mass[:-1]) - mass[:-1] / 2)) / 2
        for own, mass in zip(knots, masses, strict=False)
    ]


@kernel
def _add_effects(positions: Floats, starts: Ints, effects: Floats, scores: Floats) -> None:
    for row in range(len(positions)):
        for term, position in enumerate(positions[row]):
            _add_effect(position, term, starts, effects, scores[row])


@kernel
def _part_effects(
    positions: Floats, starts: Ints, columns: Ints, effects: Floats, parts: Floats
) -> None:
    for row in range(len(positions)):
        for term, position in enumerate(positions[row]):
            _add_effect(position, term, starts, effects, parts[row, columns[term]])


@inner
def _add_effect(position: float, term: int, starts: Ints, effects: Floats, scores: Floats) -> None:
    place = starts[term + 1] - 1 if np.isnan(position) else starts[term] + position
    below, above = int(place), int(np.ceil(place))
    for output in range(len(scores)):
        step = effects[above, output] - effects[below, output]
        scores[output] += effects[below, output] + (place - below) * step
