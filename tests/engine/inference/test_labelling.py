from itertools import islice

import numpy as np
import pytest

import engine
from engine.inference.labelling import covering
from engine.inference.questions import QuestionOptions
from engine.options import Limits
from engine.tables import from_python
from tests.samples import distances


def questions(model, X, **options):
    rows = model.schema.read(from_python(X))
    return model.task.questions(model, rows, QuestionOptions(**options), Limits())


@pytest.mark.parametrize("seed", range(3))
def test_each_choice_is_the_one_that_a_search_over_all_would_make(seed):
    rng = np.random.default_rng(seed)
    points, doubts, nearest = rng.normal(size=(25, 3)), rng.random(25), rng.uniform(1, 2, 25)
    squares, slack = distances(points, points) ** 2, 0.1 * np.mean(nearest**2)
    weights, gaps = (doubts + doubts.mean() / 1000) / (nearest**2 + slack), nearest**2 + slack / 10
    for chosen in islice(covering(points, doubts, nearest), 10):
        assert chosen == np.argmin(np.minimum(gaps, squares) @ weights)
        gaps = np.minimum(gaps, squares[chosen])


def test_questions_go_to_each_doubtful_crowd_once_before_a_lone_or_a_sure_row():
    rng = np.random.default_rng(0)
    known = np.repeat([[-3, 0], [3, 0]], 20, axis=0) + rng.normal(size=(40, 2))
    model = engine.train(known, np.repeat([*"ab"], 20), algorithm="euclidean", scaling="none")
    centres = np.repeat([[0, 2.5], [0, -2.5], [0, 9], [-3, 0]], [60, 60, 1, 60], axis=0)
    pool = centres + rng.normal(scale=0.05, size=centres.shape)
    asked = questions(model, pool, limit=2)
    assert sorted(each["row"] // 60 for each in asked) == [0, 1]
    assert [each["prediction"] for each in asked] == model.predict(
        pool[[q["row"] for q in asked]]
    ).tolist()
    assert asked[0]["fields"] == dict(zip(["x0", "x1"], pool[asked[0]["row"]], strict=True))


def test_a_number_is_asked_about_too_and_a_repeated_row_only_once():
    X = np.linspace(0, 1, 40)[:, None]
    model = engine.train(X, np.sin(3 * X[:, 0]), task="regression", algorithm="euclidean")
    asked = questions(model, [[0.5], [1.3], [1.3], [1.3]], fields=[])
    assert [(each["row"], each["probability"]) for each in asked] == [(1, None), (0, None)]
