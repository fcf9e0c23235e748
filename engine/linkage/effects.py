"""Each field's effect on a pair's probability: its Shapley value, where an absent field is blank in
both records. Fields are filled in one by one, in a few random orders and in their reverses."""

from collections.abc import Callable
from functools import cache

import numpy as np

from engine._compute.arrays import Bools, Floats, Ints

_STEPS = 128  # comparisons for one pair, unless two orders take more


def steps_for(fields: int) -> int:
    return len(_turns(fields)) * (fields + 1)


def shapley(fields: int, worth: Callable[[Bools], Floats]) -> Floats:
    """(pairs, fields). `worth` is given (steps, fields), which
    marks the blank ones, and gives (pairs, steps)."""
    turns = _turns(fields)
    is_blank = turns[:, None] >= np.arange(fields + 1)[:, None]
    values = worth(is_blank.reshape(-1, fields)).reshape(-1, len(turns), fields + 1)
    gains = np.take_along_axis(np.diff(values), turns[None], axis=2)
    return gains.mean(axis=1)


@cache
def _turns(fields: int) -> Ints:
    """(orders, fields): when each field is filled in."""
    random, orders = np.random.default_rng(0), max(_STEPS // (2 * fields + 2), 1)
    turns = np.array([random.permutation(fields) for _ in range(orders)])
    return np.vstack([turns, fields - 1 - turns])
