"""The probabilities that a model gave to labelled rows."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

import numpy as np

from engine._compute.arrays import Bools, Floats, Ints, sample
from engine.model.assessment import Assessment
from engine.model.predictor import Decision
from engine.tables import Dataset

_MOST_KEPT_CELLS = 2**23  # rows × classes


@dataclass(frozen=True, eq=False)
class ClassAssessment(Assessment):
    likelihood: Floats  # the probability that was given to each row's own label
    confidence: Floats  # and to its prediction
    sampled: Bools  # every row, unless there are too many classes to keep all their probabilities
    probabilities: Floats  # (sampled rows, classes)

    @classmethod
    def of(cls, data: Dataset, decisions: Iterable[Decision]) -> Self:
        """The rows may have classes that come after the model's own."""
        count, width, truth = len(data), data.y.width, data.y.truth
        sampled = np.isin(np.arange(count), sample(count, _MOST_KEPT_CELLS // width))
        predicted, kept = np.empty(count, np.int64), [np.empty((0, width))]
        likelihood, confidence = np.empty(count), np.empty(count)
        for decision in decisions:
            at, given = decision.at, decision.uncertainty
            given, rows = np.pad(given, [(0, 0), (0, width - given.shape[1])]), range(len(given))
            predicted[at] = decision.winners
            likelihood[at], confidence[at] = given[rows, truth[at]], given[rows, predicted[at]]
            kept.append(given[sampled[at]])
        return cls(
            truth=truth,
            groups=data.groups,
            predicted=predicted,
            likelihood=likelihood,
            confidence=confidence,
            sampled=sampled,
            probabilities=np.concatenate(kept),
        )

    def among(self, rows: Bools | Ints) -> Self:
        places = (self.sampled.cumsum() - 1)[rows][self.sampled[rows]]
        by_row = {name: each[rows] for name, each in vars(self).items() if name != "probabilities"}
        return type(self)(**by_row, probabilities=self.probabilities[places])

    def reaching(self, min_probability: float | None) -> Bools:
        return self.confidence >= (min_probability or 0)

    @property
    def losses(self) -> Floats:
        return -np.log(self.likelihood.clip(min=1e-15))

    @property
    def conformity(self) -> Floats:
        return self.likelihood

    def against_the_rest(self, code: int) -> tuple[Bools, Floats]:
        """Whether each sampled row is of one class, and its probability of being so."""
        return self.truth[self.sampled] == code, self.probabilities[:, code]
