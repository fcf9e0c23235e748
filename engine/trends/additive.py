"""A generalised additive model: the sum of one smooth effect for each term.

A quantity's effect is a straight line plus a random walk over its knots, and a level's is a random
effect. One ridge penalty shrinks them all, so a rare code stays near the mean.
"""

from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.sparse import block_diag, csr_array, eye_array

from engine._compute.arrays import Floats
from engine.spaces.terms import Terms
from engine.trends.links import Link, expected, flat_scores, loss

_ROUGHNESS = 2.5  # the walk's spread over the whole range, against the line's


class Additive(NamedTuple):
    effects: Floats  # (slots, outputs)
    bias: Floats

    def scores(self, design: csr_array) -> Floats:
        return design @ self.effects + self.bias


class AdditiveFitter:
    """For one set of rows. Each fit starts from the last, so a path of penalties is cheap."""

    def __init__(self, design: csr_array, prior: csr_array, outputs: Floats, link: Link) -> None:
        self._design, self._prior, self._outputs, self._link = design, prior, outputs, link
        self._flat, features = flat_scores(link, outputs), design @ prior
        self._centre = features.mean(axis=0)
        shares = expected(link, self._flat[None])
        self._curvature = 1.5 * np.mean(shares * (1 - shares)) + 1e-9 if link == "softmax" else 1
        self._squares = (features.power(2).sum(axis=0) - len(outputs) * self._centre**2).clip(0)
        self._weights = np.zeros((1 + prior.shape[1], outputs.shape[1]))  # the bias comes first

    def fit(self, penalty: float) -> Additive:
        design, prior, centre = self._design, self._prior, self._centre
        back, back_prior = design.T, prior.T
        # Steps in units of each weight's curvature, which L-BFGS would be slow to find.
        squares = np.append(len(self._outputs), self._squares)
        units = 1 / np.sqrt(self._curvature * squares + penalty)[:, None]

        def model(weights: Floats) -> Additive:
            return Additive(prior @ weights[1:], self._flat + weights[0] - centre @ weights[1:])

        def objective(flat: Floats) -> tuple[float, Floats]:
            weights = flat.reshape(self._weights.shape) * units
            value, slopes = loss(self._link, model(weights).scores(design), self._outputs)
            total, own = slopes.sum(axis=0), weights[1:]
            gradient = back_prior @ (back @ slopes) - np.outer(centre, total) + penalty * own
            return value + penalty * np.vdot(own, own) / 2, (
                np.vstack([total, gradient]) * units
            ).ravel()

        start, options = (self._weights / units).ravel(), {"maxiter": 40, "ftol": 5e-5}
        found = minimize(objective, start, jac=True, method="L-BFGS-B", options=options).x
        self._weights = found.reshape(self._weights.shape) * units
        return model(self._weights)


def prior_of(terms: Terms, design: csr_array) -> csr_array:
    """The map from independent weights to the slots' effects."""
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
