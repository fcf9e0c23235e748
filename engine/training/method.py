"""What a method's options mean for given rows."""

import numpy as np

from engine._compute.arrays import Floats
from engine.errors import InvalidOption
from engine.learners import LEARNERS
from engine.model.options import MethodOptions
from engine.spaces.encoders import Encoder
from engine.tables import Dataset
from engine.tables.labels import find_labels
from engine.tables.table import listed


def validate_method(data: Dataset, options: MethodOptions, hint: str = "") -> None:
    """Refuse a method that these training rows cannot honour."""
    rows, width = len(data), len(Encoder.fit(data).sources)
    for rule in options.rules().values():
        rule.check_fits(rows, hint)
    if options.pca is not None and options.pca > min(width, rows):
        raise InvalidOption(
            f"`pca` is {options.pca}, but there are {width} features and {rows} training rows. "
            f"The largest `pca` is {min(width, rows)}."
        )
    if options.algorithm != "auto":
        learner = LEARNERS[options.algorithm](**options.learner_params())
        learner.check_fits(data.rows_sent, options.pca or width)
        learner.params_for(data.numbers)
    class_weights(data, options)


def time_budget(data: Dataset, options: MethodOptions, fits: int = 1) -> float | None:
    """By default far more than `auto` needs, so that the same request gives the same model."""
    if options.time_budget is not None or "auto" not in (options.algorithm, options.classifier):
        return options.time_budget
    return min(300, fits * (60 + data.values.size / 2000))


def class_weights(data: Dataset, options: MethodOptions) -> Floats | None:
    if options.class_weight is None:
        return None
    if options.class_weight == "balanced":
        sizes = data.target.sizes  # a class that a fold lacks cannot be predicted from it
        return np.divide(len(data) / len(sizes), sizes, out=np.zeros(len(sizes)), where=sizes > 0)
    weights = np.ones(len(data.target.labels))
    codes = find_labels(list(options.class_weight), data.target.labels)
    for (label, weight), code in zip(options.class_weight.items(), codes, strict=True):
        if code is None:
            known = listed([*map(repr, data.target.labels)])
            raise InvalidOption(
                f"`class_weight` names {label[:100]!r}, but the labels are {known}."
            )
        weights[code] = weight
    if not weights.any():
        raise InvalidOption("Every weight in `class_weight` is 0, so no class could be predicted.")
    return weights
