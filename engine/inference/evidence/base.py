"""What every kind of evidence shares."""

import math
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

import numpy as np

from engine._compute.arrays import Bools, Floats
from engine._compute.memo import remembered
from engine.errors import InvalidOption
from engine.inference.overrides import calibrated
from engine.model import Model
from engine.model.assessment import Assessment
from engine.model.predictor import Decision
from engine.notices import Remedy
from engine.rules import Rule
from engine.rules.policy import Policy
from engine.tables import Notice, Values

if TYPE_CHECKING:
    from engine.inference.options import PredictOptions


class Query(NamedTuple):
    model: Model
    values: Values
    rule: Rule  # not yet calibrated
    policy: Policy
    options: "PredictOptions"
    warnings: list[Notice]  # the answer's, to which evidence may add


class Evidence:
    """One is made for each query. Its `__init__` refuses a query that it cannot answer."""

    entry: ClassVar[Any]  # the type of one row's entry
    companions: ClassVar[dict[str, Any]] = {}  # the same for other fields that it may add
    heading: ClassVar[str]  # of its column in a table
    needs_calibration = False  # probabilities, or a number's spread
    discloses_rows = False  # whether it names or quotes a training row
    size = 1  # the most numbers in one entry
    guaranteed: bool | None = None  # for evidence that makes a promise, whether it is exact

    def __init__(self, query: Query) -> None:
        self.query = query

    def of(self, decision: Decision) -> list[Any]:
        """An entry for each row of a batch."""
        raise NotImplementedError

    def beside(self, decision: Decision) -> dict[str, list[Any]]:
        """Entries under the names of its `companions`, where it has any to give."""
        return {}

    @staticmethod
    def screens(options: "PredictOptions") -> bool:
        """Whether these options let it decline rows."""
        return False

    def declines(self, decision: Decision) -> Bools | bool:
        return False


class ConformalEvidence(Evidence):
    """Ranks a new row's score among those of the held-out rows."""

    def __init__(self, query: Query, option: str) -> None:
        super().__init__(query)
        holdout = query.model.holdout
        if not holdout.trials:
            raise InvalidOption(
                f"`{option}` needs held-out rows, and this model has none.",
                option=option,
                remedies=[Remedy("When you train it again", name) for name in ("holdout", "cv")],
            )
        self.guaranteed, self.rows = holdout.guaranteed, sum(map(len, holdout.conformal))

    def warn_of_few_rows(self, option: str, level: float, effect: str) -> None:
        detail = (
            f"This `{option}` needs {np.ceil(round(1 / level - 1, 9)):,.0f} held-out rows, and the "
            f"model has {self.rows:,} that count. So {effect}."
        )
        self.query.warnings.append(Notice("too_few_holdout_rows", detail))


def least_conformity(scores: Floats, alpha: float) -> float:
    """The least that 1 − α of new rows reach: −∞ where there are too few rows to say."""
    rank = math.ceil(round((len(scores) + 1) * (1 - alpha), 9))  # or 20 × 0.95 would pass 19
    return -np.inf if rank > len(scores) else np.sort(scores)[-max(rank, 1)]


@remembered
def conformal(model: Model, rule: Rule) -> Assessment:
    trials = enumerate(zip(model.scored, model.holdout.conformal, strict=True))
    return model.task.assessment.join(
        [scored.assess(held, calibrated(model, rule, at)) for at, (scored, held) in trials]
    )
