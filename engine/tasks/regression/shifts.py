"""Shifts in the level of a series of errors, by Lepski's rule: a run is as long as its mean agrees
with that of each shorter one."""

import numpy as np

from engine._compute.arrays import Floats, Ints

MIN_RUN = 10
_CLEARLY = 3  # standard errors
_GROWTH = 1.3  # from one length that is tried to the next


def level_shifts(errors: Floats) -> tuple[Ints, Floats]:
    """Where each run starts, and its mean. A mean that luck could explain is shrunk to 0."""
    starts, shifts, end = [], [], len(errors)
    noise = float(np.sqrt(np.mean(np.diff(errors) ** 2) / 2))  # which a shift hardly raises
    while end >= MIN_RUN:
        run = _last_run(errors[:end], noise)
        mean, reach, end = run.mean(), _reach(run, noise), end - len(run)
        starts.append(end if end >= MIN_RUN else 0)
        shifts.append(mean - reach**2 / mean if abs(mean) > reach else 0.0)
    return np.array(starts[::-1]), np.array(shifts[::-1])


def _last_run(errors: Floats, noise: float) -> Floats:
    run, low, high = errors[-MIN_RUN:], -np.inf, np.inf
    while len(run) < len(errors):
        mean, reach = run.mean(), _reach(run, noise)
        low, high = max(low, mean - reach), min(high, mean + reach)
        longer = errors[-int(_GROWTH * len(run)) :]
        if not low <= longer.mean() <= high:
            break
        run = longer
    return run


def _reach(run: Floats, noise: float) -> float:
    """How far luck may move its mean. A short run of skewed errors can look calmer than it is."""
    return _CLEARLY * max(float(run.std(ddof=1)), noise) / np.sqrt(len(run))
