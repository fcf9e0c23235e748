import numpy as np
import pytest
from scipy.special import expit, logit

import engine
from engine.tasks.classification.curve import Curve, CurveOptions, _break_even
from tests.samples import blobs


@pytest.mark.parametrize("spread", [0.5, 2, 5])
@pytest.mark.parametrize("seed", range(3))
def test_with_few_rows_the_threshold_falls_as_a_miss_gets_dearer(spread, seed):
    model = engine.train(*blobs(60, classes=2, spread=spread, seed=seed), algorithm="euclidean")
    asked = (CurveOptions(cost_fp=1, cost_fn=cost) for cost in (0, 0.01, 0.5, 1, 2, 100))
    thresholds = [Curve.of(model, options).best.threshold for options in asked]
    assert thresholds == sorted(thresholds, reverse=True)
    assert thresholds[0] == 1
    assert thresholds[1] > 0.9
    assert thresholds[2] >= 0.5 >= thresholds[4]
    assert thresholds[5] < 0.1


def test_many_rows_correct_probabilities_that_are_off():
    rng = np.random.default_rng(0)
    chances = rng.beta(1, 4, 20_000)
    found, stated = rng.random(20_000) < chances, expit(2 * logit(chances) + 1)
    assert _break_even(found, stated, 1, 9) == pytest.approx(expit(2 * logit(0.1) + 1), rel=0.15)
