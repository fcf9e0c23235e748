"""Whether a random split would flatter a model, measured with the simplest model there is.

A line in the other numbers explains what it can of the labels. What is left of each row's is then
guessed from a partner's. If the partners that a random split would offer guess clearly better than
those that a stricter split leaves, the stricter one is the one to state.
"""

from typing import NamedTuple

import numpy as np

from engine._compute.arrays import Floats, Ints, sample
from engine.tables.dataset import Dataset

_FLATTERING = 0.85  # the ratio of the two losses
_CLEARLY = 3  # standard errors
_MAX_ROWS, _MAX_CELLS, _MAX_COLUMNS = 10_000, 2_000_000, 30


class Partners(NamedTuple):
    """Each row has one partner that is close to it in some column, and one that is not."""

    rows: Ints
    close: Ints
    distant: Ints


def flatters(data: Dataset, partners: Partners, position: int) -> bool:
    """`position` is that column's."""
    chosen = sample(len(partners.rows), min(_MAX_ROWS, _MAX_CELLS // data.y.width))
    rows = np.concatenate([each[chosen] for each in partners])
    own, close, distant = np.split(_unexplained(data.take(rows), position), 3)
    near, far = (np.abs(own - other).sum(axis=1) for other in (close, distant))
    is_clear = (far - near).sum() > _CLEARLY * np.sqrt(len(own)) * (far - near).std()
    return bool(is_clear and near.sum() < _FLATTERING * far.sum())


def _unexplained(data: Dataset, position: int) -> Floats:
    features = enumerate(data.schema.features)
    others = [at for at, each in features if each.type == "number" and each.position != position]
    numbers = np.ma.masked_invalid(data.values.dense[:, others[:_MAX_COLUMNS]])
    standard = ((numbers - numbers.mean(axis=0)) / numbers.std(axis=0)).filled(0)
    outputs = data.y.outputs - data.y.outputs.mean(axis=0)
    return outputs - standard @ np.linalg.lstsq(standard, outputs)[0]
