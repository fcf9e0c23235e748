"""Which differences between methods are real."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import stats

from engine._compute.arrays import Floats, Ints


def corrected_t_test(differences: Floats, train_rows: int, test_rows: int) -> float:
    """Nadeau and Bengio's p-value for errors on random splits of one table. The splits overlap, so
    the variance of their mean does not fall to 0 as they are repeated."""
    count, mean = len(differences), differences.mean()
    # Errors move in whole rows, so splits that happen to agree do not prove a variance of 0.
    spread = max(differences.var(ddof=1), 1 / 12 / test_rows**2)
    variance = spread * (1 / count + test_rows / train_rows)
    return float(2 * stats.t.sf(abs(mean) / np.sqrt(variance), count - 1))


class Difference(NamedTuple):
    mean: float
    margin: float  # half of a 95% interval
    p_value: float


def paired_difference(differences: Floats, clusterings: Sequence[Ints] = ()) -> Difference:
    """Student's test of two models' losses on the same rows, under whichever of the clusterings
    is the least sure. No single row decides it: the largest difference is conceded. For errors of 0
    or 1 that is the continuity correction of McNemar's test, and it guards against heavy tails."""
    count, mean = len(differences), float(differences.mean())
    conceded = float(np.abs(differences).max()) / count
    tests = []
    for codes in (np.arange(count), *clusterings):
        totals = np.bincount(np.unique(codes, return_inverse=True)[1], differences - mean)
        error = np.sqrt(len(totals) * totals.var(ddof=1)) / count + 1e-300
        student = stats.t(len(totals) - 1)
        p_value = 2 * student.sf(max(abs(mean) - conceded, 0) / error)
        tests.append((conceded + error * student.ppf(0.975), p_value))
    margin, p_value = np.max(tests, axis=0).tolist()
    return Difference(mean, margin, p_value)


def holm(p_values: Sequence[float]) -> list[float]:
    """Adjust p-values so that each bounds the chance of any false finding among them all."""
    order = np.argsort(p_values, kind="stable")
    scaled = np.array(p_values)[order] * np.arange(len(order), 0, -1)
    return np.maximum.accumulate(scaled).clip(max=1)[np.argsort(order)].tolist()


def mean_ranks(errors: Floats) -> Floats:
    """Of (methods, trials) errors: 1 is best, and tied methods share their ranks."""
    return stats.rankdata(errors, axis=0).mean(axis=1)
