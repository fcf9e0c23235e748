"""Advice that several checks give."""

import numpy as np

from engine._compute.arrays import sample
from engine.notices import Remedy
from engine.tables import LABEL_NAMES, Dataset, TableOptions, fold

_MOST_CLASSES = 20


def if_label_was_guessed(data: Dataset, options: TableOptions) -> list[Remedy]:
    """Offers the columns with the fewest values, which are the likeliest to be the label."""
    schema = data.schema
    if (
        options.label is not None
        or schema.label_position is None
        or fold(schema.label) in LABEL_NAMES
    ):
        return []
    columns = data.values.dense[sample(len(data), 1000)].T
    counts = np.array([len(np.unique(each[~np.isnan(each)])) for each in columns])
    few = [at for at in np.argsort(counts, kind="stable") if 1 < counts[at] <= _MOST_CLASSES]
    when = f"If {schema.label!r}, which was only guessed as the last column, is not the label"
    likelier = [Remedy(when, "label", schema.names[at]) for at in few[:3]]
    return likelier or [Remedy(when, "label")]
