import numpy as np
import pytest

import engine


@pytest.mark.parametrize("value", [1, "x", "yes", "2024-03-01"])
@pytest.mark.parametrize("algorithm", ["euclidean", pytest.param("auto", marks=pytest.mark.slow)])
def test_being_blank_is_information_in_every_type_of_column(value, algorithm):
    noise = np.random.default_rng(0).normal(size=120)
    rows = [{"box": value if at % 2 else None, "noise": noise[at]} for at in range(120)]
    model = engine.train(rows, np.arange(120) % 2, algorithm=algorithm)
    assert model.outcome.evaluation.error == 0
    assert model.predict([{"box": None, "noise": 0}, {"box": value, "noise": 0}]).tolist() == [0, 1]
