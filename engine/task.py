"""What a task is, and the list of them.

Each task is a folder in `engine.tasks`. The rest of the engine reaches it through `Dataset.task`,
and never asks which one it has.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterator
from functools import cache
from importlib import import_module
from typing import TYPE_CHECKING, Any, ClassVar, Literal, NamedTuple, Protocol

from engine.errors import InvalidOption

if TYPE_CHECKING:
    from engine._compute.arrays import Bools, Floats, Ints
    from engine.learners.examples import Examples
    from engine.model import Model, Predictor, TrainingOptions
    from engine.model.assessment import Assessment
    from engine.model.loss import Loss
    from engine.model.options import MethodOptions
    from engine.model.predictor import Batches, Trajectory
    from engine.notices import Notice
    from engine.options import Limits
    from engine.reports.drift import PredictionDrift
    from engine.reports.scores import EvaluateOptions
    from engine.rules import Reference, Rule
    from engine.rules.calibration import Calibration
    from engine.splits import SplitSummary, Splitter
    from engine.tables import Dataset, Ids, Label, LabelColumn, TableOptions, Target, Values
    from engine.training.auto import Choice
    from engine.training.progress import Progress

TASKS = ("pairs", "regression", "classification")
"""The folders of `engine.tasks`. A table goes to the first that takes it."""

Supervision = Literal["classes", "numbers", "pairs"]
"""What a learner or a rule must be able to work from."""


@cache
def task_named(name: str) -> Task:
    return import_module(f"engine.tasks.{TASKS[TASKS.index(name)]}").TASK


def all_tasks() -> list[Task]:
    return [task_named(name) for name in TASKS]


class Suspect(NamedTuple):
    """A column that alone gives the label, or nearly."""

    name: str
    is_copy: bool  # it has a value for each of the label's, rather than being a strong measure


class Scoring(Protocol):
    """What a predictor made of one set of held-out rows."""

    @property
    def wrong(self) -> Bools:
        """For each row that was scored."""


class Evaluation(Protocol):
    """The scores that a model reports. Each task adds figures of its own."""

    @property
    def beats_guessing(self) -> bool | None: ...

    @property
    def verdict(self) -> str | None: ...


class Task(ABC):
    name: ClassVar[str]
    description: ClassVar[str]  # completes "This has no meaning for …"
    offers: ClassVar[frozenset[str]]  # names of evidence, reports and options; see `require`
    supervision: ClassVar[Supervision]
    reference: ClassVar[type[Reference]]  # how its rows vote
    evaluation: ClassVar[type]  # what training reports
    records: ClassVar[dict[str, tuple[type, str]]]  # its part of `engine.stored.schema.RECORDS`

    # Only a task that offers "predictions" has these.
    loss: ClassVar[Loss]
    calibration: ClassVar[type[Calibration]]
    assessment: ClassVar[type[Assessment]]
    scores: ClassVar[type]  # what `/evaluate` reports
    by_residual: ClassVar[bool] = False  # whether an added row corrects a trend, or outvotes it

    def require(self, offer: str, what: str | None = None) -> None:
        """Refuse what it does not offer. Unless `what` says otherwise, that is an option."""
        if offer not in self.offers:
            raise InvalidOption(
                f"{what or f'`{offer}`'} has no meaning for {self.description}.",
                option=None if what else offer,
            )

    # Reading.

    @abstractmethod
    def is_allowed_by(self, options: TableOptions) -> bool:
        """Whether the options allow this task. It is asked before any column is read."""

    def takes_label(self, label: LabelColumn, options: TableOptions) -> bool:
        """Whether it takes a table with this label."""
        return True

    @abstractmethod
    def read_target(
        self, label: LabelColumn, ids: Ids | None, options: TableOptions, limits: Limits
    ) -> Target:
        """For training."""

    @abstractmethod
    def read_later_target(self, label: LabelColumn, known: list[Label], limits: Limits) -> Target:
        """For a model that is already trained. New classes follow the `known` ones."""

    # Training.

    def with_copies_grouped(self, data: Dataset) -> Dataset:
        """The very same object, unless rows that repeat each other must be held out together."""
        return data

    def trajectory(self, data: Dataset) -> Trajectory | None:
        """For rows with a time column: how the label itself moves with time."""
        return None

    def wild_labels(self, data: Dataset) -> Ints:
        """The numbers of the rows whose labels would spoil whatever was learned from them."""
        return data.numbers[:0]

    def bounds(self, data: Dataset) -> Floats | None:
        """For labels that have an order: the least and the greatest that one can be."""
        return None

    def suspected_leaks(self, data: Dataset) -> list[Suspect]:
        return []

    @abstractmethod
    def choose(
        self, data: Dataset, options: MethodOptions, splitter: Splitter, progress: Progress
    ) -> Choice:
        """Settle whatever the options leave to `auto`."""

    @abstractmethod
    def examples(self, rows: Floats, data: Dataset) -> Examples:
        """What a metric learner is given, for these scaled rows of `data`."""

    @abstractmethod
    def calibrate(self, predictor: Predictor, rule: Rule, batches: Batches) -> Any:
        """The rule's calibration, from rows that each of the predictor's folds did not see."""

    @abstractmethod
    def score(self, predictor: Predictor, held: Dataset, progress: Progress) -> Scoring: ...

    @abstractmethod
    def summarise(
        self, scorings: list[Any], data: Dataset, options: TrainingOptions, split: SplitSummary
    ) -> Evaluation | None:
        """The scores and the verdict, from one scoring or from one for each fold of `cv`."""

    # Answers and reports.

    def match(self, predictor: Predictor, values: Values, distances: Floats) -> Floats:
        """For a task that offers "match": the chance that rows 2n and 2n + 1 are the same."""
        raise TypeError(self.name)

    def evaluate(self, model: Model, data: Dataset, options: EvaluateOptions) -> Evaluation:
        """For a task that offers "predictions": its scores on the caller's own rows."""
        raise TypeError(self.name)

    def prediction_drift(self, model: Model, then: Any, now: Any) -> PredictionDrift:
        """For a task that offers "predictions": how two sets of them differ."""
        raise TypeError(self.name)

    def check_table(self, data: Dataset, options: TableOptions) -> Iterator[Notice]:
        """Warnings of its own, beside those of `engine.reports.checks`."""
        yield from ()

    def check_model(self, model: Model) -> Iterator[Notice]:
        yield from ()
