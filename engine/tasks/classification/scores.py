"""Scores of predicted classes, on rows that the caller labelled."""

from dataclasses import dataclass, field
from typing import Self

import numpy as np

from engine._compute.arrays import Ints
from engine._compute.memo import remembered
from engine.errors import InvalidOption
from engine.inference.overrides import named_positive, policy_under
from engine.model import Model, Predictor
from engine.model.holdout import clopper_pearson, independent_rows
from engine.notices import Notice
from engine.reports.scores import EvaluateOptions
from engine.reports.segments import Segment, SegmentClass
from engine.tables import Dataset, Labels
from engine.tasks.classification.assessment import ClassAssessment
from engine.tasks.classification.evaluation import ClassScoring, Evaluation

_baseline_index = remembered(Predictor.baseline_index)


@dataclass(frozen=True, kw_only=True)
class Scores(Evaluation):
    """`upper` is the exact binomial bound on the error. A label that the model has never seen
    counts as an error, and joins `classes`. Every figure is of the share of the rows that were
    `answered`. `precision_at` is the share of `positive` among the `at` rows likeliest to be so.
    `seen_rows` were not scored, since the model holds them."""

    upper: float
    log_loss: float = field()
    answered: float
    precision_at: float | None
    warnings: list[Notice]
    seen_rows: int = 0
    segments: list[Segment] | None = None

    @classmethod
    def on(
        cls, model: Model, data: Dataset, everything: ClassAssessment, options: EvaluateOptions
    ) -> Self:
        answered = everything.reaching(options.min_probability)
        if not answered.any():
            raise InvalidOption(
                "No row reaches `min_probability`, so there is nothing to score.",
                option="min_probability",
            )
        said, data = everything.among(answered), data.take(np.flatnonzero(answered))
        scoring = ClassScoring.of(said, model.predictor, data, _baseline_index(model.predictor))
        positive = policy_under(model, options).positive
        trained = data.y.with_truth(model.all_rows.y.truth)
        wrong = said.wrong[independent_rows(data.groups)]
        return cls(
            **vars(Evaluation.of(scoring, trained, named_positive(model, options))),
            upper=clopper_pearson(int(wrong.sum()), len(wrong), options.delta),
            answered=float(answered.mean()),
            precision_at=options.at and _precision_at(everything, positive, options.at),
            warnings=data.warnings,
        )


def _precision_at(said: ClassAssessment, positive: int, at: float) -> float:
    """Rows that tie for the last places share them."""
    found, probabilities = said.against_the_rest(positive)
    count = int(np.clip(round(at * (len(found) if at < 1 else said.sampled.mean())), 1, len(found)))
    last = np.sort(probabilities)[-count]
    above, tied = found[probabilities > last], found[probabilities == last]
    return float((above.sum() + (count - len(above)) * tied.mean()) / count)


def segment_scores(y: Labels, predicted: Ints, positive: int | None) -> Segment:
    hits, said = (
        np.bincount(codes, minlength=y.width)
        for codes in (y.truth[y.truth == predicted], predicted)
    )

    def scores_of(code: int) -> SegmentClass:
        return SegmentClass(
            label=y.labels[code],
            rows=int(y.sizes[code]),
            precision=float(hits[code] / said[code]) if said[code] else None,
            recall=float(hits[code] / y.sizes[code]) if y.sizes[code] else None,
        )

    scores = Segment(error=float(np.mean(y.truth != predicted)))
    if positive is not None:
        own = scores_of(positive)
        scores |= Segment(precision=own["precision"], recall=own["recall"])
    return scores | Segment(per_class=[*map(scores_of, np.flatnonzero(y.sizes + said).tolist())])
