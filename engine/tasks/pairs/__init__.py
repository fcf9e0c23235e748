"""Learning a distance from pairs of rows that are marked as the same or different."""

from typing import ClassVar

import numpy as np

from engine._compute.arrays import Floats
from engine.errors import InvalidOption
from engine.learners.examples import Examples
from engine.model import Predictor, TrainingOptions
from engine.model.options import MethodOptions
from engine.model.predictor import Batches
from engine.options import Limits
from engine.rules import Reference, Rule
from engine.splits import SplitSummary, Splitter
from engine.tables import Conventions, Dataset, Ids, Label, LabelColumn, TableOptions, Values
from engine.tasks.metric import MetricTask
from engine.tasks.pairs.calibration import Match
from engine.tasks.pairs.evaluation import PairEvaluation, PairScoring
from engine.tasks.pairs.search import choose_metric
from engine.tasks.pairs.target import Pairs, pair_distances, pairs_of
from engine.training.auto import Choice
from engine.training.progress import Progress


class PairTask(MetricTask):
    name = "pairs"
    description = "a model of pairs, which has no labels. Ask it for `/match` or `/neighbors`"
    offers = frozenset({"match"})
    supervision = "pairs"
    reference = Reference
    evaluation = PairEvaluation
    records: ClassVar = {
        "pairs": (Pairs, "rows ends same"),
        "match": (Match, "intercept slope unit"),
        "pair_evaluation": (
            PairEvaluation,
            "pairs auc baseline_auc log_loss beats_guessing verdict split",
        ),
    }

    def takes_table(self, conventions: Conventions, options: TableOptions) -> bool:
        return options.pairs is not None or options.task == self.name

    def read_target(
        self, label: LabelColumn, ids: Ids | None, options: TableOptions, limits: Limits
    ) -> Pairs:
        if label.is_given:
            raise InvalidOption("Give `pairs` or a label, not both.", option="pairs")
        return Pairs.read(options.pairs or [], ids, label.rows)

    def read_later_target(self, label: LabelColumn, known: list[Label], limits: Limits) -> Pairs:
        raise InvalidOption("A model of pairs has no labels. To add rows to it, train it again.")

    def choose(
        self, data: Dataset, options: MethodOptions, splitter: Splitter, progress: Progress
    ) -> Choice:
        return choose_metric(data, options, progress)

    def examples(self, rows: Floats, data: Dataset) -> Examples:
        pairs = pairs_of(data)
        return Examples.of_pairs(rows, pairs.ends, pairs.same)

    def calibrate(self, predictor: Predictor, rule: Rule, batches: Batches) -> Match:
        """From the pairs that lie within a fold, each in that fold's space."""
        distances, same = [np.empty(0)], [np.empty(0, bool)]
        for fold in predictor.fit.folds:
            rows = predictor.data.among(fold.numbers)
            distances.append(pair_distances(fold.space, rows))
            same.append(pairs_of(rows).same)
        return Match.fit(np.concatenate(distances), np.concatenate(same))

    def score(self, predictor: Predictor, held: Dataset, progress: Progress) -> PairScoring:
        return PairScoring.of(predictor.fit, held)

    def summarise(
        self,
        scorings: list[PairScoring],
        data: Dataset,
        options: TrainingOptions,
        split: SplitSummary,
    ) -> PairEvaluation | None:
        return PairEvaluation.of(scorings, split)

    def match(self, predictor: Predictor, values: Values, distances: Floats) -> Floats:
        return predictor.fit.rule.calibration.probabilities(distances)


TASK = PairTask()
