"""Kingma and Ba's Adam, for the learners that take stochastic steps."""

from typing import Any

import numpy as np

from engine._compute.arrays import Floats


class Adam:
    """Steps of about unit size in each entry or, with `together`, in the norm of them all. That
    suits L, whose d² entries would otherwise each take a full step of noise."""

    def __init__(self, *, together: bool) -> None:
        self._together, self._steps = together, 0
        self._mean: Any = 0.0
        self._square: Any = 0.0

    def direction(self, gradient: Floats) -> Floats:
        self._steps += 1
        self._mean += 0.1 * (gradient - self._mean)
        square = np.sum(gradient**2) if self._together else gradient**2
        self._square += 0.01 * (square - self._square)
        size = np.sqrt(self._square / (1 - 0.99**self._steps))
        return self._mean / (1 - 0.9**self._steps) / (size + 1e-12)
