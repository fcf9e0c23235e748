"""Predicting one of some classes."""

from collections.abc import Iterator
from typing import Any, ClassVar

import numpy as np

from engine._compute.arrays import Floats, Ints, slices
from engine.learners.examples import Examples
from engine.model import Model, Predictor, TrainingOptions
from engine.notices import Notice
from engine.options import Limits
from engine.reports import two_samples
from engine.reports.checks.leak import Column
from engine.reports.drift import ClassShare, PredictionDrift
from engine.reports.scores import EvaluateOptions
from engine.reports.segments import Segment
from engine.rules import Reference
from engine.splits import SplitSummary
from engine.tables import Dataset, Ids, Label, LabelColumn, Labels, TableOptions, Values
from engine.tasks.classification import checks
from engine.tasks.classification.assessment import ClassAssessment
from engine.tasks.classification.calibration import SoftmaxCalibration
from engine.tasks.classification.evaluation import ClassScore, ClassScoring, Evaluation
from engine.tasks.classification.loss import ZeroOneLoss
from engine.tasks.classification.scores import Scores, segment_scores
from engine.tasks.classification.target import Classes
from engine.tasks.supervised import OFFERS, Supervised
from engine.training.progress import Progress

_MATCHED_AT_ONCE = 1000  # rows, in whole pairs


class Classification(Supervised):
    name = "classification"
    description = "a model that predicts a class"
    offers = (
        OFFERS
        | {"probabilities", "sets", "margins", "weights"}
        | {"threshold", "min_probability", "class_weight", "positive", "at"}
        | {"curve", "bound", "history", "match", "classes"}
    )
    supervision = "classes"
    reference = Reference
    loss = ZeroOneLoss()
    calibration = SoftmaxCalibration
    assessment = ClassAssessment
    evaluation = Evaluation
    scores = Scores
    records: ClassVar = {
        "classes": (Classes, "labels codes"),
        "calibration": (SoftmaxCalibration, "vote closeness power trend"),
        "evaluation": (
            Evaluation,
            "rows error baseline_error balanced_error classes confusion_cells per_class "
            "majority_error log_loss auc positive average_precision beats_guessing verdict split",
        ),
        "class_score": (ClassScore, "label rows precision recall"),
    }

    def read_target(
        self, label: LabelColumn, ids: Ids | None, options: TableOptions, limits: Limits
    ) -> Classes:
        return Classes(*label.checked_classes(limits, asked_for=options.task == self.name))

    def read_later_target(self, label: LabelColumn, known: list[Label], limits: Limits) -> Classes:
        return Classes(*label.classes_after(known, limits))

    def examples(self, rows: Floats, data: Dataset) -> Examples:
        return Examples.of_classes(rows, data.y.truth, data.groups if data.grouped else None)

    def score(self, predictor: Predictor, held: Dataset, progress: Progress) -> ClassScoring:
        assessment, places = self.assess_in_time(predictor, held, progress.part(0, 0.8))
        predictor.forget_index()  # only one is held at a time
        return ClassScoring.of(assessment, predictor, held.take(places), predictor.baseline_index())

    def summarise(
        self,
        scorings: list[ClassScoring],
        data: Dataset,
        options: TrainingOptions,
        split: SplitSummary,
    ) -> Evaluation:
        has_positive = data.y.width == 2 or options.positive is not None
        positive = options.positive_code(data) if has_positive else None
        return Evaluation.of(ClassScoring.join(scorings), data.y, positive, split)

    def evaluate(self, model: Model, data: Dataset, said: Any, options: EvaluateOptions) -> Scores:
        return Scores.on(model, data, said, options)

    def segment_scores(self, y: Labels, predicted: Ints, positive: int | None) -> Segment:
        return segment_scores(y, predicted, positive)

    def match(self, predictor: Predictor, values: Values, distances: Floats) -> Floats:
        """The chance that the two are of one class."""
        chances = [np.empty(0)]
        for at in slices(len(values), _MATCHED_AT_ONCE):
            probabilities = predictor.expected(values[at])
            chances.append(np.sum(probabilities[::2] * probabilities[1::2], axis=1))
        return np.concatenate(chances)

    def prediction_drift(self, model: Model, then: Any, now: Any) -> PredictionDrift:
        count = len(model.classes)
        before, after = (np.bincount(codes, minlength=count) / len(codes) for codes in (then, now))
        classes = [
            ClassShare(then=float(before[code]), now=float(after[code]), label=label)
            for code, label in enumerate(model.classes)
        ]
        return PredictionDrift.of(two_samples.of_codes(then, now), classes=classes, mean=None)

    def gives_label(self, y: Labels, column: Column) -> bool:
        return checks.gives_label(y, column)

    def check_table(self, data: Dataset, options: TableOptions) -> Iterator[Notice]:
        yield from super().check_table(data, options)
        yield from checks.similar_labels(data)

    def check_model(self, model: Model) -> Iterator[Notice]:
        yield from checks.never_predicted(model)
        yield from checks.small_classes(model)


TASK = Classification()
