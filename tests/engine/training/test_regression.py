import numpy as np
import pandas as pd
import pytest
from scipy.optimize import check_grad
from sklearn.utils.estimator_checks import check_estimator

import engine
from engine.learners import mlkr
from engine.learners.base import Examples
from engine.reports.margins import MarginReport
from tests.samples import ask, revise


def houses(rows, seed):
    """Prices are a product of their causes, and their noise grows with them."""
    rng = np.random.default_rng(seed)
    area, town = rng.uniform(30, 300, rows), rng.integers(5, size=rows)
    table = pd.DataFrame({"area": area, "town": [f"t{n}" for n in town], "noise": rng.random(rows)})
    worth = 1000 * area * (1 + town)
    return table, worth * rng.lognormal(0, 0.1, rows), worth


(TABLE, PRICE, _), (NEW, NEW_PRICE, WORTH) = houses(1500, 0), houses(3000, 1)


@pytest.fixture(scope="module")
def model():
    return engine.train(TABLE, PRICE, refit=False, holdout=0.4)


def test_prices_are_learned_nearly_to_their_noise(model):
    errors = [np.std(NEW_PRICE - guess) for guess in (model.predict(NEW), WORTH)]
    assert errors[0] < 1.08 * errors[1]
    held = np.setdiff1d(np.arange(1500), model.predictor.data.numbers)
    misses, scores = model.predict(TABLE.iloc[held]) - PRICE[held], model.outcome.evaluation
    assert (scores.rmse, scores.mae) == pytest.approx(
        (np.sqrt(np.mean(misses**2)), np.abs(misses).mean())
    )
    assert scores.r2 == pytest.approx(1 - np.mean(misses**2) / PRICE[held].var())


def test_intervals_cover_and_are_wider_where_prices_vary_more(model):
    answer = ask(model, NEW, "intervals")
    low, high = np.transpose(answer["intervals"])
    assert np.mean((low <= NEW_PRICE) & (high >= NEW_PRICE)) == pytest.approx(0.9, abs=0.03)
    assert np.corrcoef(high - low, WORTH)[0, 1] > 0.9
    assert np.mean(high - low) < 2 * np.quantile(np.abs(NEW_PRICE - answer["predictions"]), 0.9)
    assert answer["guaranteed"]


def test_a_number_is_the_sum_of_its_rows_and_of_its_reasons(model):
    answer = ask(model, NEW[:1], "neighbors", "reasons")
    (number,), (rows,), (reason,) = (answer[key] for key in ("predictions", "neighbors", "reasons"))
    assert sum(row["weight"] * row["label"] for row in rows) + answer["trend"][0] == pytest.approx(
        number
    )
    assert reason["base"] + sum(each["effect"] for each in reason["effects"]) == pytest.approx(
        number
    )


def test_a_wrong_number_is_the_first_suspect_and_can_be_corrected():
    prices = PRICE[:400].copy()
    prices[17] *= 10
    model = engine.train(TABLE[:400], prices, algorithm="agop", classifier="local_ridge")
    assert MarginReport.of(model).suspects[0].row == 17
    fixed = revise(
        model, NEW[:3].assign(y=NEW_PRICE[:3]), relabel=[{"row": 17, "label": PRICE[17]}]
    )
    assert fixed.predict(TABLE[17:18])[0] == pytest.approx(PRICE[17], rel=0.2)
    assert 17 not in [suspect.row for suspect in MarginReport.of(fixed, 3).suspects]


@pytest.mark.parametrize("algorithm", ["agop", "mlkr"])
def test_a_named_learner_sees_through_noise(algorithm):
    X = np.random.default_rng(0).normal(size=(600, 10))
    plain, learned = (
        engine.train(
            X, np.sin(X[:, 0] + X[:, 1]), algorithm=name, classifier="knn", cv=2
        ).outcome.evaluation
        for name in ("euclidean", algorithm)
    )
    assert learned.rmse < plain.rmse / 2


def test_mlkr_has_its_gradient():
    rng, rows = np.random.default_rng(0), np.arange(12)
    examples = Examples(rng.normal(size=(12, 3)), 0 * rows, rows, rng.normal(size=12))

    def loss(flat):
        return mlkr.loss(flat.reshape(3, 3), examples, rows[:5], rows)

    assert (
        check_grad(lambda x: loss(x)[0], lambda x: loss(x)[1].ravel(), rng.normal(size=9) / 2)
        < 1e-5
    )


def test_whole_numbers_stay_classes_unless_the_task_says_otherwise():
    tasks = [
        engine.train(
            TABLE[:200], np.arange(200) % 5, algorithm="euclidean", task=task
        ).outcome.data.task
        for task in ("auto", "regression")
    ]
    assert tasks == ["classification", "regression"]


@pytest.mark.parametrize(
    "option", [{"algorithm": "lmnn"}, {"classifier": "rbwnn"}, {"positive": 1}]
)
def test_what_needs_classes_is_refused(option):
    with pytest.raises(engine.InvalidOption):
        engine.train(TABLE, PRICE, **option)


@pytest.mark.slow
def test_the_regressor_passes_scikit_learns_checks():
    check_estimator(engine.NearMarginRegressor(time_budget=1e-6), on_skip=None)
