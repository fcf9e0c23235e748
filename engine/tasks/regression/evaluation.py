"""Scores of predicted numbers, on rows that a model has not seen."""

from dataclasses import dataclass

import numpy as np
from sklearn.metrics import r2_score

from engine.model.assessment import CLEAR_LEAD, Assessment, lead
from engine.notices import Notice
from engine.reports.segments import Segment
from engine.splits import SplitSummary
from engine.tables import Labels
from engine.tasks.regression.loss import SquaredLoss


@dataclass(frozen=True)
class RegressionEvaluation:
    """`baseline_rmse` is that of always answering the training rows' mean."""

    rows: int
    rmse: float
    mae: float
    r2: float | None
    baseline_rmse: float
    beats_guessing: bool
    verdict: str
    split: SplitSummary | None = None

    @staticmethod
    def of(
        said: Assessment, trained: Labels, split: SplitSummary | None = None
    ) -> "RegressionEvaluation":
        errors = np.abs(said.truth - said.predicted)
        guessing_errors = np.abs(said.truth - trained.truth.mean())
        rmse, baseline = (float(np.sqrt(np.mean(each**2))) for each in (errors, guessing_errors))
        # A few huge errors make the squares noisy, so the plain sizes may show the lead instead.
        leads = (lead(guessing_errors**power - errors**power, said.groups) for power in (1, 2))
        beats = max(leads) > CLEAR_LEAD and rmse < baseline
        rows = split.rows if split else "test rows"
        worded = SquaredLoss().worded
        verdict = (
            f"The model {'beats' if beats else 'is not clearly better than'} guessing. Its typical "
            f"error (RMSE) on {len(errors):,} {rows} is {worded(rmse)}. Always answering the "
            f"mean has one of {worded(baseline)}."
        )
        return RegressionEvaluation(
            rows=len(errors),
            rmse=rmse,
            mae=float(errors.mean()),
            r2=float(r2_score(said.truth, said.predicted)) if len(errors) > 1 else None,
            baseline_rmse=baseline,
            beats_guessing=beats,
            verdict=verdict,
            split=split,
        )


@dataclass(frozen=True, kw_only=True)
class RegressionScores(RegressionEvaluation):
    """`seen_rows` were not scored, since the model holds them."""

    warnings: list[Notice]
    seen_rows: int = 0
    segments: list[Segment] | None = None
