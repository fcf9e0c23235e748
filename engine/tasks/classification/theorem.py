"""Zou et al.'s generalisation bound."""

import math
from dataclasses import dataclass

import numpy as np

from engine._compute.arrays import Floats

_LARGEST_GAMMA = 0.99


@dataclass(frozen=True)
class Theorem:
    """Zou et al., Theorem 1, in the form that Bartlett proved:

    error ≤ margin_error + √((2/m) · (d · ln(34em/d) · log₂(578m) + ln(8/(γδ)))), d = (64R/γ)^dim
    """

    gamma: float
    margin_error: float | None
    rows: int
    radius: float
    dimension: int
    log10_fat_dimension: float
    value: float | None
    upper: float
    vacuous: bool
    log10_rows_needed: float


def theorem(
    margins: Floats, radius: float, dimension: int, delta: float, gamma: float | None = None
) -> Theorem:
    """The bound at `gamma`, or at the one that makes it lowest."""
    ordered = np.sort(margins)
    if gamma is None:
        gamma = _best_gamma(ordered, radius, dimension, delta)
    value = float(_values(ordered, np.array([gamma]), radius, dimension, delta)[0])
    log_fat = float(_log_fat_dimension(np.array(gamma), radius, dimension))
    return Theorem(
        gamma=gamma,
        margin_error=float(np.mean(ordered < gamma)) if len(ordered) else None,
        rows=len(ordered),
        radius=radius,
        dimension=dimension,
        log10_fat_dimension=log_fat / math.log(10),
        value=value if value < math.inf else None,
        upper=min(1.0, value),
        vacuous=value >= 1,
        log10_rows_needed=_log_rows_needed(log_fat, gamma, delta) / math.log(10),
    )


def _log_fat_dimension(gammas: Floats, radius: float, dimension: int) -> Floats:
    # Rows that all lie at the origin have no radius; any ball holds them.
    return dimension * (math.log(64 * max(radius, 1e-300)) - np.log(gammas))


def _values(ordered: Floats, gammas: Floats, radius: float, dimension: int, delta: float) -> Floats:
    """The right-hand side for each γ. Infinite where d > 34m, past which the formula is void."""
    rows, values = len(ordered), np.full(len(gammas), np.inf)
    if rows:
        log_fat = _log_fat_dimension(gammas, radius, dimension)
        valid = log_fat <= math.log(34 * rows)
        log_fat, gammas = log_fat[valid], gammas[valid]
        capacity = (
            np.exp(log_fat) * (math.log(34 * math.e * rows) - log_fat) * math.log2(578 * rows)
        )
        confidence = math.log(8) - np.log(gammas) - math.log(delta)
        margin_error = np.searchsorted(ordered, gammas) / rows
        values[valid] = margin_error + np.sqrt(2 / rows * (capacity + confidence))
    return values


def _best_gamma(ordered: Floats, radius: float, dimension: int, delta: float) -> float:
    # The root falls as γ grows and margin_error rises only just past a margin, so the lowest
    # bound is at a margin, or at the end of γ's range.
    positive = ordered[ordered > 0]
    gammas = np.append(positive[positive < 1], np.nextafter(1, 0))
    values = _values(ordered, gammas, radius, dimension, delta)
    if values.min() < 1:
        return float(gammas[values.argmin()])
    return min(float(np.median(positive)), _LARGEST_GAMMA) if len(positive) else 0.5


def _log_rows_needed(log_fat: float, gamma: float, delta: float) -> float:
    """ln m where the root equals 1: the fixed point of m = 2 · (capacity(m) + confidence)."""
    log_confidence = math.log(math.log(8) - math.log(gamma) - math.log(delta))
    log_rows = max(log_fat, 0.0)
    for _ in range(50):
        growth = (math.log(34 * math.e) + log_rows - log_fat) * (math.log(578) + log_rows)
        log_capacity = log_fat + math.log(growth / math.log(2))
        log_rows = math.log(2) + float(np.logaddexp(log_capacity, log_confidence))
    return log_rows
