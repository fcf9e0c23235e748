"""Classes that are never the answer."""

from collections.abc import Iterator

from engine.model import Model
from engine.model.evaluation import Evaluation
from engine.notices import Remedy
from engine.tables import Notice, listed

_ENOUGH = 5  # held-out rows


def check(model: Model) -> Iterator[Notice]:
    scores = model.outcome.evaluation
    classes = scores.per_class if isinstance(scores, Evaluation) else []
    if never := [repr(c.label) for c in classes if c.rows >= _ENOUGH and c.precision is None]:
        finding = (
            f"No held-out row was predicted to be {listed(never)}, since another class was always "
            "more probable."
        )
        remedy = Remedy("To flag such rows", step="choose_threshold")
        yield Notice.of("never_predicted", finding, remedies=[remedy])
