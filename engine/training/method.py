"""What a method's options mean for given rows."""

from engine.errors import InvalidOption
from engine.learners import LEARNERS
from engine.model.options import MethodOptions
from engine.spaces.encoders import Encoder
from engine.tables import TEXT_WIDTH, Dataset


def validate_method(data: Dataset, options: MethodOptions, hint: str = "") -> None:
    """Refuse a method that these training rows cannot honour."""
    rows, width = len(data), Encoder.least_width(data)
    task = data.target.task
    if options.algorithm != "auto" and task not in LEARNERS[options.algorithm].tasks:
        able = ", ".join(name for name, kind in LEARNERS.items() if task in kind.tasks)
        raise InvalidOption(
            f"`{options.algorithm}` is no algorithm for {task}. Set `algorithm` to auto, {able}.",
            option="algorithm",
        )
    if options.classifier != "auto":
        options.rule(str(options.classifier)).check_target(data.target)
    for rule in options.rules().values():
        rule.check_fits(rows, hint)
    if options.pca is not None and options.pca > min(width, rows):
        raise InvalidOption(
            f"`pca` is {options.pca}, but there are {width} features and {rows} training rows. "
            f"The largest `pca` is {min(width, rows)}.",
            option="pca",
        )
    if options.algorithm != "auto":
        learner = LEARNERS[options.algorithm](**options.learner_params())
        learner.check_fits(data.rows_sent, options.pca or width)
        learner.params_for(data.numbers)
    options.weights(data.target)
    options.positive_code(data.target)


def time_budget(data: Dataset, options: MethodOptions, fits: int = 1) -> float | None:
    """By default far more than `auto` needs, so that the same request gives the same model."""
    if options.time_budget is not None or "auto" not in (options.algorithm, options.classifier):
        return options.time_budget
    cells = data.values.dense.size + len(data) * len(data.schema.texts) * TEXT_WIDTH
    return min(300, fits * (60 + cells / 2000))
