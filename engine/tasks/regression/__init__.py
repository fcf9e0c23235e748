"""Predicting a number."""

from collections.abc import Iterator
from typing import Any, ClassVar

import numpy as np

from engine._compute.arrays import Floats, Ints
from engine.errors import InvalidData
from engine.learners.examples import Examples
from engine.model import Model, Predictor, TrainingOptions
from engine.model.assessment import Assessment
from engine.notices import Notice
from engine.options import Limits
from engine.reports import two_samples
from engine.reports.checks.leak import Column
from engine.reports.drift import PredictionDrift, ThenAndNow
from engine.reports.scores import EvaluateOptions
from engine.reports.segments import Segment
from engine.splits import SplitSummary
from engine.tables import Dataset, Ids, Label, LabelColumn, Labels, TableOptions
from engine.task import Task, task_named
from engine.tasks.regression import checks
from engine.tasks.regression.calibration import NumberAssessment, Spread
from engine.tasks.regression.evaluation import RegressionEvaluation, RegressionScores
from engine.tasks.regression.extremes import bounds_of, wild_rows
from engine.tasks.regression.loss import SquaredLoss
from engine.tasks.regression.target import NumberReference, Numbers
from engine.tasks.regression.trajectory import LabelTrajectory
from engine.tasks.supervised import OFFERS, Supervised
from engine.training.progress import Progress


class Regression(Supervised):
    name = "regression"
    description = "a model that predicts a number"
    offers = OFFERS | {"intervals"}
    supervision = "numbers"
    reference = NumberReference
    loss = SquaredLoss()
    calibration = Spread
    assessment = NumberAssessment
    evaluation = RegressionEvaluation
    scores = RegressionScores
    by_residual = True
    records: ClassVar = {
        "numbers": (Numbers, "truth"),
        "trajectory": (LabelTrajectory, "column is_multiplicative end times levels deviations"),
        "spread": (Spread, "size powers"),
        "regression_evaluation": (
            RegressionEvaluation,
            "rows rmse mae r2 baseline_rmse beats_guessing verdict split",
        ),
    }

    def for_label(self, label: LabelColumn, options: TableOptions) -> Task:
        if options.task == self.name:
            return self
        is_number = label.name not in options.categorical and label.is_quantity
        return self if is_number else task_named("classification")

    def read_target(
        self, label: LabelColumn, ids: Ids | None, options: TableOptions, limits: Limits
    ) -> Numbers:
        numbers = label.numbers()
        if len(np.unique(numbers[~np.isnan(numbers)])) < 2:
            raise InvalidData(
                f"The label {label.name!r} never varies, so there is nothing to predict."
            )
        return Numbers(numbers)

    def read_later_target(self, label: LabelColumn, known: list[Label], limits: Limits) -> Numbers:
        return Numbers(label.numbers())

    def trajectory(self, data: Dataset) -> LabelTrajectory | None:
        return LabelTrajectory.fit(data)

    def wild_labels(self, data: Dataset) -> Ints:
        return data.numbers[wild_rows(data.y.truth, data.values.dense)]

    def bounds(self, data: Dataset) -> Floats:
        return bounds_of(data.y.truth, data.schema.label)

    def examples(self, rows: Floats, data: Dataset) -> Examples:
        return Examples.of_numbers(rows, data.y.truth, data.groups if data.grouped else None)

    def score(self, predictor: Predictor, held: Dataset, progress: Progress) -> Assessment:
        return self.assess_in_time(predictor, held, progress)[0]

    def summarise(
        self,
        scorings: list[Assessment],
        data: Dataset,
        options: TrainingOptions,
        split: SplitSummary,
    ) -> RegressionEvaluation:
        return RegressionEvaluation.of(NumberAssessment.join(scorings), data.y, split)

    def evaluate(
        self, model: Model, data: Dataset, said: Assessment, options: EvaluateOptions
    ) -> RegressionScores:
        scores = RegressionEvaluation.of(said, model.all_rows.y)
        return RegressionScores(**vars(scores), warnings=data.warnings)

    def segment_scores(self, y: Labels, predicted: Floats, positive: int | None) -> Segment:
        errors = predicted - y.truth
        rmse = self.loss.figure(errors**2)
        return Segment(rmse=rmse, mae=float(np.abs(errors).mean()), bias=float(errors.mean()))

    def prediction_drift(self, model: Model, then: Any, now: Any) -> PredictionDrift:
        mean = ThenAndNow(then=float(then.mean()), now=float(now.mean()))
        return PredictionDrift.of(two_samples.of_quantities(then, now), classes=[], mean=mean)

    def check_model(self, model: Model) -> Iterator[Notice]:
        if len(wild := model.predictor.fit.wild):
            finding = (
                "Some labels are so far beyond all the others that they were taken for mistakes, "
                f"and not learned from. They lead the suspects. Rows affected: {len(wild)}."
            )
            label = [model.schema.label]
            yield Notice.of("wild_labels", finding, label, count=len(wild), first_row=int(wild[0]))

    def gives_label(self, y: Labels, column: Column) -> bool:
        return checks.gives_label(y, column)


TASK = Regression()
