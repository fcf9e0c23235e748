"""What the tasks that learn a metric share: one way to read, train, revise and answer."""

from collections.abc import Iterable

from engine import training
from engine.inference import Answer, PredictOptions
from engine.inference.answer import voted
from engine.inference.matching import Matching, MatchOptions, match
from engine.inference.similar import NeighborOptions, SimilarRow, similar
from engine.model import Model, TrainingOptions
from engine.options import Limits
from engine.reports.checks import with_warnings
from engine.tables import (
    Conventions,
    Dataset,
    Label,
    Rows,
    Schema,
    Table,
    TableOptions,
    read_features,
)
from engine.task import Task
from engine.training import Progress
from engine.updates import Edit, Examples, RevisionOptions, rebuilt, revised
from engine.updates.challenge import challenger
from engine.updates.changes import check_voters


class MetricTask(Task):
    def read(
        self, conventions: Conventions, options: TableOptions, limits: Limits, aside: dict[int, str]
    ) -> Dataset:
        return read_features(self, conventions, options, limits, aside)

    def read_examples(
        self,
        table: Table,
        options: RevisionOptions,
        limits: Limits,
        schema: Schema,
        known: list[Label],
    ) -> Examples:
        return Examples.read(table, options, limits, schema, known)

    def validate(self, data: Dataset, options: TrainingOptions) -> None:
        training.validate(data, options)

    def train(self, data: Dataset, options: TrainingOptions, progress: Progress) -> Model:
        return training.train(data, options, progress)

    def with_warnings(self, model: Model) -> Model:
        return with_warnings(model)

    def edited(self, before: Dataset, edit: Edit) -> Dataset:
        rows = edit.applied_to(before)
        check_voters(rows)
        return rows

    def revised(self, base: Model, rows: Dataset, options: TrainingOptions) -> Model:
        return revised(base, rows, options)

    def rebuilt(self, model: Model) -> Model:
        return rebuilt(model)

    def challenger(self, model: Model, progress: Progress) -> Model:
        return challenger(model, progress)

    def answer(self, model: Model, rows: Rows, options: PredictOptions, limits: Limits) -> Answer:
        return voted(model, rows, options, limits)

    def compare(self, model: Model, rows: Rows, options: MatchOptions) -> Matching:
        if options.include:
            self.require("pair_reasons", "A reason for being the same")
        return match(model, rows)

    def neighbors(
        self, model: Model, rows: Rows, options: NeighborOptions, limits: Limits
    ) -> Iterable[list[SimilarRow]]:
        return similar(model, rows, options, limits)
