"""The columns that a model stores, with the values that a form or a filter may offer."""

from collections import Counter
from dataclasses import dataclass
from typing import Self

import numpy as np

from engine._compute.memo import remembered
from engine.inference.fields import field_reader
from engine.model import Trained
from engine.tables import Dataset, Label, cell_of

_MOST_VALUES = 1000


@dataclass(frozen=True)
class StoredColumn:
    """`values` are the commonest among all the rows, up to 1,000. A number, a date or a text has
    none."""

    name: str
    type: str
    values: list[Label]


@dataclass(frozen=True)
class StoredColumns:
    """The features, and then the columns of the type `carried`."""

    columns: list[StoredColumn]

    @classmethod
    def of(cls, model: Trained) -> Self:
        return cls(_columns(model))


@remembered
def _columns(model: Trained) -> list[StoredColumn]:
    rows = model.rows()
    features = enumerate(rows.schema.features)
    return [
        *(StoredColumn(each.name, each.type, _levels(rows, at)) for at, each in features),
        *(StoredColumn(name, "carried", _cells(rows, name)) for name in rows.schema.carried),
    ]


def _levels(rows: Dataset, at: int) -> list[Label]:
    if (feature := rows.schema.features[at]).type not in ("category", "boolean"):
        return []
    codes, counts = np.unique(rows.values.dense[:, at], return_counts=True)
    commonest = codes[np.argsort(-counts, kind="stable")[:_MOST_VALUES]].tolist()
    return [cell for code in commonest if (cell := cell_of(feature, code)) is not None]


def _cells(rows: Dataset, name: str) -> list[Label]:
    read = field_reader(rows, [name])
    counts = Counter((read(row) or {})[name] for row in range(len(rows)))
    return [cell for cell, _ in counts.most_common(_MOST_VALUES) if cell is not None]
