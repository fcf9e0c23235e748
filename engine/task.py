"""What a task is, and the list of them.

Each task is a folder in `engine.tasks`. The rest of the engine reaches it through `Dataset.task`,
and never asks which one it has.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache, partial
from importlib import import_module
from typing import TYPE_CHECKING, Any, ClassVar, Literal, NamedTuple, Protocol

from engine.errors import InvalidOption

if TYPE_CHECKING:
    from engine._compute.arrays import Bools, Floats, Ints
    from engine.inference import Answer, PredictOptions
    from engine.inference.matching import Matching, MatchOptions
    from engine.inference.questions import Question, QuestionOptions
    from engine.inference.similar import NeighborOptions, SimilarRow
    from engine.learners.examples import Examples
    from engine.model import Model, Predictor, Trained, TrainingOptions
    from engine.model.assessment import Assessment
    from engine.model.loss import Loss
    from engine.model.options import MethodOptions
    from engine.model.predictor import Batches, Trajectory
    from engine.notices import Notice
    from engine.options import Limits
    from engine.reports.drift import PredictionDrift
    from engine.reports.scores import EvaluateOptions
    from engine.reports.segments import Segment
    from engine.rules import Reference, Rule
    from engine.rules.calibration import Calibration
    from engine.splits import SplitSummary, Splitter
    from engine.tables import (
        Conventions,
        Dataset,
        Ids,
        Label,
        LabelColumn,
        Labels,
        Rows,
        Schema,
        Table,
        TableOptions,
        Target,
        Values,
    )
    from engine.training.auto import Choice
    from engine.training.progress import Progress
    from engine.updates import Edit, RevisionOptions
    from engine.updates import Examples as AddedRows

TASKS = ("matching", "pairs", "regression", "classification")
"""The folders of `engine.tasks`. A table goes to the first that takes it."""

Supervision = Literal["classes", "numbers", "pairs"]
"""What a learner or a rule must be able to work from."""


@cache
def task_named(name: str) -> Task:
    return import_module(f"engine.tasks.{TASKS[TASKS.index(name)]}").TASK


def all_tasks() -> list[Task]:
    return [task_named(name) for name in TASKS]


class Settled(NamedTuple):
    rows: Dataset
    version: Callable[[], Trained]  # makes what `revised` would of them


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
    evaluation: ClassVar[type]  # what training reports
    records: ClassVar[dict[str, tuple[type, str]]]  # its part of `engine.stored.schema.RECORDS`

    # Only a task that learns a metric has these.
    supervision: ClassVar[Supervision]
    reference: ClassVar[type[Reference]]  # how its rows vote

    # Only a task that offers "predictions", of a label, has these.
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
    def takes_table(self, conventions: Conventions, options: TableOptions) -> bool:
        """Whether it may take this table. It is asked before any label is read."""

    @abstractmethod
    def read(
        self, conventions: Conventions, options: TableOptions, limits: Limits, aside: dict[int, str]
    ) -> Dataset:
        """For training. `aside` gives the reason for each column that is already left out."""

    @abstractmethod
    def read_examples(
        self,
        table: Table,
        options: RevisionOptions,
        limits: Limits,
        schema: Schema,
        known: list[Label],
    ) -> AddedRows:
        """Rows for a trained model to keep."""

    @abstractmethod
    def read_later_target(self, label: LabelColumn, known: list[Label], limits: Limits) -> Target:
        """For a model that is already trained. New classes follow the `known` ones."""

    # A model's life. Each `model` is of the class that `train` gives.

    @abstractmethod
    def validate(self, data: Dataset, options: TrainingOptions) -> None:
        """Refuse options that these rows cannot honour, before any work is done."""

    @abstractmethod
    def train(self, data: Dataset, options: TrainingOptions, progress: Progress) -> Trained: ...

    def with_warnings(self, model: Any) -> Trained:
        """With those of the checks that run last, just before it is stored or served."""
        return model

    @abstractmethod
    def edited(self, before: Dataset, edit: Edit) -> Dataset:
        """The rows after an edit, which is refused if they would be unfit to answer from."""

    def settled(self, base: Any, parent: Any, rows: Dataset, options: TrainingOptions) -> Settled:
        """Edited rows, with whatever their target must first learn from the parent model."""
        return Settled(rows, partial(self.revised, base, rows, options))

    @abstractmethod
    def revised(self, base: Any, rows: Dataset, options: TrainingOptions) -> Trained:
        """A version with these settled rows, which is quick to make since it learns nothing."""

    @abstractmethod
    def rebuilt(self, model: Any) -> Trained:
        """A version as a whole model, with no trace of a removed row."""

    def challenger(self, model: Any, progress: Progress) -> Trained:
        """A version learned again unasked. It warns if it is known to be the worse."""
        return self.train(model.rows(), model.options, progress)

    # Answers.

    @abstractmethod
    def answer(self, model: Any, rows: Rows, options: PredictOptions, limits: Limits) -> Answer:
        """For `inference.predict`, of rows that could all be read."""

    @abstractmethod
    def compare(self, model: Any, rows: Rows, options: MatchOptions) -> Matching:
        """Whether rows 2n and 2n + 1 are the same."""

    @abstractmethod
    def neighbors(
        self, model: Any, rows: Rows, options: NeighborOptions, limits: Limits
    ) -> Iterable[list[SimilarRow]]:
        """The model's rows that are most like each of these, nearest first."""

    def questions(
        self, model: Any, rows: Rows, options: QuestionOptions, limits: Limits
    ) -> Sequence[Question]:
        """For a task that offers "questions": those whose answers would teach most."""
        raise TypeError(self.name)

    # The steps of `training.train`, which only a `MetricTask` goes through.

    def for_label(self, label: LabelColumn, options: TableOptions) -> Task:
        """Itself, or the task that it leaves a table with this label to."""
        return self

    def read_target(
        self, label: LabelColumn, ids: Ids | None, options: TableOptions, limits: Limits
    ) -> Target:
        raise TypeError(self.name)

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

    def choose(
        self, data: Dataset, options: MethodOptions, splitter: Splitter, progress: Progress
    ) -> Choice:
        """Settle whatever the options leave to `auto`."""
        raise TypeError(self.name)

    def examples(self, rows: Floats, data: Dataset) -> Examples:
        """What a metric learner is given, for these scaled rows of `data`."""
        raise TypeError(self.name)

    def calibrate(self, predictor: Predictor, rule: Rule, batches: Batches) -> Any:
        """The rule's calibration, from rows that each of the predictor's folds did not see."""
        raise TypeError(self.name)

    def score(self, predictor: Predictor, held: Dataset, progress: Progress) -> Scoring:
        raise TypeError(self.name)

    def summarise(
        self, scorings: list[Any], data: Dataset, options: TrainingOptions, split: SplitSummary
    ) -> Evaluation | None:
        """The scores and the verdict, from one scoring or from one for each fold of `cv`."""
        raise TypeError(self.name)

    # What a `MetricTask` reports.

    def match(self, predictor: Predictor, values: Values, distances: Floats) -> Floats:
        """For a task that offers "match": the chance that rows 2n and 2n + 1 are the same."""
        raise TypeError(self.name)

    def evaluate(
        self, model: Model, data: Dataset, said: Any, options: EvaluateOptions
    ) -> Evaluation:
        """For a task that offers "predictions": its scores on the caller's own rows."""
        raise TypeError(self.name)

    def segment_scores(self, y: Labels, predicted: Any, positive: int | None) -> Segment:
        """The few of those that need only the predictions, for a part of the rows."""
        raise TypeError(self.name)

    def prediction_drift(self, model: Model, then: Any, now: Any) -> PredictionDrift:
        """For a task that offers "predictions": how two sets of them differ."""
        raise TypeError(self.name)

    def check_table(self, data: Dataset, options: TableOptions) -> Iterator[Notice]:
        """Warnings of its own, beside those of `engine.reports.checks`."""
        yield from ()

    def check_model(self, model: Model) -> Iterator[Notice]:
        yield from ()
