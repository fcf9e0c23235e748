"""Random splits that depend on the seed and the rows' order, never on the classes' names."""

import numpy as np

from engine.arrays import Ints


def hold_out(labels: Ints, share: float, seed: int) -> tuple[Ints, Ints]:
    """The rows to train on and the rows to score on, each in their own order.

    The draw is not stratified, because the binomial bound needs independent rows. One row of each
    class always stays for training.
    """
    shuffled = np.random.default_rng(seed).permutation(len(labels))
    _, firsts = np.unique(labels[shuffled], return_index=True)
    spare = np.delete(shuffled, firsts)[::-1]
    held = np.zeros(len(labels), bool)
    held[spare[: round(share * len(labels))]] = True
    return np.flatnonzero(~held), np.flatnonzero(held)
