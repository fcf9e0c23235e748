"""Checking a method's options against the rows that it is to learn from."""

from engine.errors import InvalidOption
from engine.learners import LEARNERS
from engine.model.options import MethodOptions
from engine.spaces.encoders import Encoder
from engine.tables import Dataset


def validate_method(data: Dataset, options: MethodOptions, hint: str = "") -> None:
    """Refuse a method that these training rows cannot honour."""
    rows, width = len(data), Encoder.least_width(data)
    task = data.task
    able = [name for name, kind in LEARNERS.items() if task.supervision in kind.supervision]
    if options.algorithm not in ("auto", *able):
        raise InvalidOption(
            f"`{options.algorithm}` is no algorithm for {task.name}. Set `algorithm` to auto, "
            f"{', '.join(able)}.",
            option="algorithm",
        )
    if options.classifier != "auto":
        options.rule(str(options.classifier)).check_task(task)
    for rule in options.rules().values():
        rule.check_fits(rows, hint)
    if options.pca is not None and options.pca > min(width, rows):
        raise InvalidOption(
            f"`pca` is {options.pca}, but there are {width} features and {rows} training rows. "
            f"The largest `pca` is {min(width, rows)}.",
            option="pca",
        )
    if options.algorithm != "auto":
        learner = LEARNERS[options.algorithm](**options.learner().params)
        learner.check_fits(data.rows_sent, options.pca or width)
        learner.params_for(data.numbers)
    options.weights(data)
    options.positive_code(data)
