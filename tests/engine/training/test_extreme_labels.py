import numpy as np
import pandas as pd
import pytest

import engine
from engine.reports.suspects import suspects_of
from engine.tasks.regression.extremes import bounds_of, wild_rows
from tests.samples import ask, revise


def flats(rows, seed):
    rng = np.random.default_rng(seed)
    area, town = rng.uniform(30, 300, rows), rng.integers(5, size=rows)
    table = pd.DataFrame({"area": area, "town": [f"t{n}" for n in town]})
    return table, 1000 * area * (1 + town) * rng.lognormal(0, 0.05, rows)


(TABLE, PRICE), (NEW, NEW_PRICE) = flats(300, 0), flats(500, 1)
WILD = PRICE * np.where(np.arange(300) == 7, 1000, 1)


@pytest.fixture(scope="module")
def clean():
    return engine.train(TABLE, PRICE)


@pytest.fixture(scope="module")
def spoiled():
    return engine.train(TABLE, WILD)


def test_one_wild_label_spoils_no_answer_and_leads_the_suspects(clean, spoiled):
    errors = [np.median(abs(model.predict(NEW) / NEW_PRICE - 1)) for model in (clean, spoiled)]
    assert errors[1] < 1.1 * errors[0]
    assert spoiled.predict(TABLE[7:8])[0] == pytest.approx(PRICE[7], rel=0.2)
    (first,), _ = suspects_of(spoiled, slice(0, 1), [])
    assert (first.row, first.label) == (7, WILD[7])
    assert "wild_labels" in [each.code for each in spoiled.outcome.warnings]


def test_neighbors_still_sum_to_the_answer_beside_a_wild_label(spoiled):
    answer = ask(spoiled, TABLE[7:8], "neighbors")
    votes = sum(each["weight"] * each["label"] for each in answer["neighbors"][0])
    assert votes + answer["trend"][0] == pytest.approx(answer["predictions"][0])


def test_a_wild_label_that_is_corrected_votes_as_sent(spoiled):
    mended = revise(spoiled, relabel=[{"row": 7, "label": 123.0}])
    assert mended.predictor.reference.truth[7] == 123


def test_a_held_out_wild_label_is_scored_as_it_is():
    model = engine.train(TABLE, WILD, algorithm="euclidean", cv=3)
    assert model.outcome.evaluation.rmse == pytest.approx(WILD[7] / np.sqrt(300), rel=0.01)


@pytest.mark.parametrize(
    "draw",
    [
        lambda rng: rng.lognormal(0, 2.5, 500),
        lambda rng: rng.pareto(1.1, 500),
        lambda rng: (rng.random(500) < 0.1) * rng.lognormal(7, 1.8, 500),
    ],
)
def test_a_true_heavy_tail_is_not_wild(draw):
    rng = np.random.default_rng(0)
    assert sum(len(wild_rows(draw(rng), TABLE[["area"]].values[[0] * 500])) for _ in range(200)) < 3


def test_huge_labels_that_a_column_explains_are_not_wild():
    is_tower = np.arange(300) < 3
    labels, area = PRICE * np.where(is_tower, 1000, 1), TABLE[["area"]].values
    assert wild_rows(labels, area).tolist() == [0, 1, 2]
    assert not len(wild_rows(labels, np.column_stack([area, is_tower])))


def test_nothing_is_below_zero_until_a_label_is():
    rng = np.random.default_rng(0)
    X = rng.random((400, 2))
    claims = (rng.random(400) < 0.4 * X[:, 0]) * rng.lognormal(7, 1, 400)
    model = engine.train(X, claims, task="regression", algorithm="euclidean")
    answer = ask(model, rng.random((300, 2)), "intervals")
    assert min(answer["predictions"]) >= 0
    assert np.min(answer["intervals"]) == 0
    refunded = revise(model, relabel=[{"row": 0, "label": -50.0}])
    assert np.min(ask(refunded, X, "intervals")["intervals"]) < 0


@pytest.mark.parametrize(
    ("labels", "name", "bounds"),
    [
        ([0.2, 0.5, 1, 1, 1], "y", [0, 1]),
        ([20, 55, 97], "turnout_pct", [0, 100]),
        ([20, 55, 97], "share_price", [0, np.inf]),
        ([20, 55, 100], "age", [0, np.inf]),
        ([-3, -1, 0], "loss", [-np.inf, 0]),
        ([-3, 1], "profit", [-np.inf, np.inf]),
    ],
)
def test_a_label_keeps_its_sign_and_a_share_its_whole(labels, name, bounds):
    assert bounds_of(np.array(labels, float), name).tolist() == bounds


def test_a_fed_back_number_moves_only_near_rows(clean):
    assert clean.predictor.fit.rule.trend_share
    for at in range(8):
        row = TABLE.iloc[at].to_dict()
        taught = revise(clean, [row | {clean.schema.label: 1.3 * PRICE[at]}])
        moves = abs(taught.predict(NEW) / clean.predict(NEW) - 1)
        assert taught.predict([row]) > 1.005 * clean.predict([row])
        apart = np.linalg.norm(clean.transform(NEW) - clean.transform([row]), axis=1)
        assert moves[apart > np.quantile(apart, 0.1)].max() < 0.005


def test_many_fed_back_numbers_move_the_whole_level(clean):
    table, price = flats(300, 2)
    taught = revise(clean, table.assign(**{clean.schema.label: 1.3 * price}))
    assert np.median(taught.predict(NEW) / clean.predict(NEW)) == pytest.approx(1.15, abs=0.03)
