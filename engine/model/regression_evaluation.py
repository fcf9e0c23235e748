"""Scores of predicted numbers, on rows that a model has not seen."""

from dataclasses import dataclass

import numpy as np
from sklearn.metrics import r2_score

from engine.model.assessment import Assessment
from engine.model.evaluation import CLEARLY, lead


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

    @classmethod
    def of(cls, said: Assessment, mean: float) -> "RegressionEvaluation":
        errors, guesses = np.abs(said.truth - said.predicted), np.abs(said.truth - mean)
        rmse, baseline = (float(np.sqrt(np.mean(each**2))) for each in (errors, guesses))
        # A few huge errors make the squares noisy, so the plain sizes may show the lead instead.
        leads = (lead(guesses**power - errors**power, said.groups) for power in (1, 2))
        beats = max(leads) > CLEARLY and rmse < baseline
        verdict = (
            f"The model {'beats' if beats else 'is not clearly better than'} guessing. Its typical "
            f"error (RMSE) on {len(errors):,} test rows is {rmse:,.6g}. Always answering the mean "
            f"has one of {baseline:,.6g}."
        )
        r2 = float(r2_score(said.truth, said.predicted)) if len(errors) > 1 else None
        return cls(len(errors), rmse, float(errors.mean()), r2, baseline, beats, verdict)
