"""Finding the records that are the same thing. `engine.linkage` has the algorithm."""

from collections.abc import Iterable
from typing import ClassVar

from engine import linkage
from engine.errors import InvalidData, InvalidOption
from engine.inference import Answer, PredictOptions
from engine.inference.matching import Matching, MatchOptions
from engine.inference.questions import PairQuestion, QuestionOptions
from engine.inference.similar import NeighborOptions, SimilarRow
from engine.model import TrainingOptions
from engine.notices import Remedy
from engine.options import Limits, Options
from engine.tables import (
    NO_COLUMN,
    Conventions,
    Dataset,
    FileOptions,
    Label,
    LabelColumn,
    Rows,
    Schema,
    Table,
    TableOptions,
)
from engine.task import Settled, Task
from engine.tasks.matching import answers, editing, reading, roles
from engine.tasks.matching.evaluation import MatchingEvaluation
from engine.tasks.matching.marks import with_first_marks
from engine.tasks.matching.model import MatchingModel
from engine.tasks.matching.target import Entities, Patch
from engine.training import Progress
from engine.updates import Edit, Examples, RevisionOptions

_OF_METRICS = TrainingOptions.model_fields.keys() - TableOptions.model_fields.keys() - {"seed"}
_OF_VOTES = (
    PredictOptions.model_fields.keys()
    - FileOptions.model_fields.keys()
    - {"include", "fields", "k", "max_neighbors", "min_probability", "errors"}
)
_TRAINING, _PREDICTING = TrainingOptions(), PredictOptions()


class MatchingTask(Task):
    name = "matching"
    description = "a matching model. Ask it for `/entities`, `/predict`, `/match` or `/neighbors`"
    offers = frozenset(
        {"entities", "questions", "probabilities", "neighbors", "reasons"}
        | {"examples", "pairs", "entity_column"}
    )
    evaluation = MatchingEvaluation
    records: ClassVar = linkage.RECORDS | {
        "matching_model": (
            MatchingModel,
            "data linker outcome options rows_learned rows_removed base",
        ),
        "entities": (Entities, "ids probabilities next_id ends same"),
        "entity_patch": (Patch, "rows ids probabilities next_id ends same"),
        "matching_evaluation": (
            MatchingEvaluation,
            "pairs precision recall f1 auc log_loss beats_guessing verdict",
        ),
    }

    def takes_table(self, conventions: Conventions, options: TableOptions) -> bool:
        """Pairs of numeric rows, or with a named algorithm, are for learning a metric."""
        if options.task == self.name or _own_columns(options):
            return True
        if options.pairs is None or options.task != "auto":
            return False
        has_algorithm = vars(options).get("algorithm", "auto") != "auto"
        return not (has_algorithm or roles.holds_only_numbers(conventions, options))

    def read(
        self, conventions: Conventions, options: TableOptions, limits: Limits, aside: dict[int, str]
    ) -> Dataset:
        if options.task not in ("auto", self.name):
            option = _own_columns(options)[0]
            raise InvalidOption(
                f"`{option}` is for matching, but `task` is {options.task!r}.", option=option
            )
        roles.refuse_labels(conventions.table, options.label, options.group_column)
        for option in ("time_column", "text_model"):
            if getattr(options, option) not in (None, NO_COLUMN):
                raise _meaningless(option, options)
        if conventions.table.rows < 2:
            raise InvalidData("Matching needs at least two records.")
        data = reading.read_records(conventions, options, limits, aside)
        return with_first_marks(data, options.pairs or [])

    def read_examples(
        self,
        table: Table,
        options: RevisionOptions,
        limits: Limits,
        schema: Schema,
        known: list[Label],
    ) -> Examples:
        return reading.read_examples(table, options, limits, schema)

    def read_later_target(self, label: LabelColumn, known: list[Label], limits: Limits) -> Entities:
        return Entities.unknown(label.rows)

    def validate(self, data: Dataset, options: TrainingOptions) -> None:
        for option in _changed(options, _TRAINING, _OF_METRICS):
            raise _meaningless(option, options)

    def train(self, data: Dataset, options: TrainingOptions, progress: Progress) -> MatchingModel:
        return MatchingModel.train(data, options, progress)

    def edited(self, before: Dataset, edit: Edit) -> Dataset:
        return editing.edited(before, edit)

    def settled(
        self, base: MatchingModel, parent: MatchingModel, rows: Dataset, options: TrainingOptions
    ) -> Settled:
        version = base.revised(rows, options).settled(parent)
        return Settled(version.data, lambda: version)

    def revised(
        self, base: MatchingModel, rows: Dataset, options: TrainingOptions
    ) -> MatchingModel:
        return base.revised(rows, options)

    def rebuilt(self, model: MatchingModel) -> MatchingModel:
        return model.rebuilt()

    def answer(
        self, model: MatchingModel, rows: Rows, options: PredictOptions, limits: Limits
    ) -> Answer:
        for name in (*options.include, *_changed(options, _PREDICTING, _OF_VOTES)):
            self.require(name)
        return answers.identify(model, rows, options, limits)

    def compare(self, model: MatchingModel, rows: Rows, options: MatchOptions) -> Matching:
        return answers.compare(model, rows, options)

    def neighbors(
        self, model: MatchingModel, rows: Rows, options: NeighborOptions, limits: Limits
    ) -> list[list[SimilarRow]]:
        if options.where:
            raise InvalidOption(
                "A matching model cannot filter by `where`, since it judges only the candidates "
                "that its search raises. Ask for `fields`, and filter those.",
                option="where",
            )
        return answers.neighbors(model, rows, options, limits)

    def questions(
        self, model: MatchingModel, rows: Rows, options: QuestionOptions, limits: Limits
    ) -> list[PairQuestion]:
        if len(rows.values):
            raise InvalidData("A matching model asks about its own records. Send it no rows here.")
        return answers.questions(model, options, limits)


def _own_columns(options: TableOptions) -> list[str]:
    return [name for name in ("entity_column", "source_column") if vars(options)[name] is not None]


def _changed(options: Options, defaults: Options, names: Iterable[str]) -> list[str]:
    """By value, since a stored model's options are all set. `algorithm` moves others' defaults, so
    the order of their names, which has it first, names the cause."""
    return sorted(name for name in names if vars(options)[name] != vars(defaults)[name])


def _meaningless(option: str, options: TableOptions) -> InvalidOption:
    remedy = Remedy("To learn a metric from the pairs instead", "task", "pairs")
    remedies = [remedy] if options.pairs else []
    return InvalidOption(
        f"`{option}` has no meaning for matching.", remedies=remedies, option=option
    )


TASK = MatchingTask()
