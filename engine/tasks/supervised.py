"""What the tasks that predict a label for each row share."""

from abc import abstractmethod
from collections.abc import Iterator

import numpy as np

from engine._compute.arrays import Ints, shuffled
from engine.inference.labelling import worth_labelling
from engine.inference.questions import QuestionOptions, RowQuestion
from engine.model import Model, Predictor
from engine.model.assessment import Assessment
from engine.model.holdout import MOST_SCORED
from engine.model.options import MethodOptions
from engine.model.predictor import Batches
from engine.notices import Notice
from engine.options import Limits
from engine.reports.checks import duplicate_rows, leak
from engine.rules import Rule
from engine.rules.calibration import Calibration, Support
from engine.splits import Splitter
from engine.splits.copies import with_copies_grouped
from engine.tables import Conventions, Dataset, Labels, Rows, TableOptions
from engine.task import Suspect
from engine.tasks.metric import MetricTask
from engine.training import auto
from engine.training.progress import Progress

_CALIBRATION_CELLS = 2**21  # rows × classes

OFFERS = frozenset(
    {"predictions", "neighbors", "novelty", "reasons"}
    | {"suspects", "importance", "examples", "comparison", "questions"}
)


class Supervised(MetricTask):
    def takes_table(self, conventions: Conventions, options: TableOptions) -> bool:
        return options.task in ("auto", self.name)

    def with_copies_grouped(self, data: Dataset) -> Dataset:
        return with_copies_grouped(data)

    def questions(
        self, model: Model, rows: Rows, options: QuestionOptions, limits: Limits
    ) -> list[RowQuestion]:
        return worth_labelling(model, rows, options, limits)

    def choose(
        self, data: Dataset, options: MethodOptions, splitter: Splitter, progress: Progress
    ) -> auto.Choice:
        return auto.choose(data, options, splitter, progress)

    def calibrate(self, predictor: Predictor, rule: Rule, batches: Batches) -> Calibration:
        data, supports, truth = predictor.steady, list[Support](), []
        eligible = data.y.scorable(data.groups)
        most = min(self.calibration.enough_rows, _CALIBRATION_CELLS // data.y.width)
        for judge, rows in predictor.as_if_new(eligible[shuffled(len(eligible))[:most]]):
            for own in map(data.at, batches(rows)):
                supports += map(judge.support, judge.votes(own.values, rule, own))
                truth.append(own.y.truth)
            del judge  # before the next one builds its index
        if not supports:
            return self.calibration()
        return self.calibration.fit(Support.join(supports), np.concatenate(truth))

    def assess_in_time(
        self, predictor: Predictor, held: Dataset, progress: Progress
    ) -> tuple[Assessment, Ints]:
        """Of as large a random sample as there is time for, with its places in `held`."""
        batches = progress.batches(shuffled(len(held))[:MOST_SCORED])
        assessed = [(rows, predictor.assess(held.take(rows))) for rows in map(np.sort, batches)]
        places = np.concatenate([rows for rows, _ in assessed])
        assessment = self.assessment.join([part for _, part in assessed])
        return assessment.among(np.argsort(places)), np.sort(places)

    def check_table(self, data: Dataset, options: TableOptions) -> Iterator[Notice]:
        yield from leak.check(data, options)
        yield from duplicate_rows.check(data, options)

    def suspected_leaks(self, data: Dataset) -> list[Suspect]:
        return leak.find(data, self.gives_label)

    @abstractmethod
    def gives_label(self, y: Labels, column: leak.Column) -> bool:
        """Whether this column alone tells the label of nearly every row."""
