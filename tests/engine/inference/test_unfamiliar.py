from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import engine
from engine.inference import PredictOptions, predict
from engine.options import Limits
from engine.tables import from_python
from tests.samples import ask, revise

COLUMNS = ["height", "weight", "town", "noise"]
FAMILIAR = {"height": 1.5, "weight": 1.5, "town": "a", "noise": 0.0}
ABSURD = {"height": 1e7, "weight": -4e8, "town": "zz", "noise": 1e9}
BLANK = dict.fromkeys(COLUMNS)


def people(rows, seed):
    """A heavy tail, natural blanks, and a column that is no cause."""
    rng = np.random.default_rng(seed)
    height, weight = rng.normal(size=rows), rng.lognormal(size=rows)
    tall = 2 * height + np.log(weight) + 0.3 * rng.normal(size=rows) > 1.2
    weight[rng.random(rows) < 0.1] = np.nan
    cells = height, weight, rng.choice([*"abc"], rows), rng.normal(size=rows)
    return pd.DataFrame(dict(zip(COLUMNS, cells, strict=True))), tall


TABLE, TALL = people(400, 0)
SHARES = [1 - TALL.mean(), TALL.mean()]


@pytest.fixture(scope="module")
def model():
    return engine.train(TABLE, TALL)


def unfamiliar(answer):
    found = [each for each in answer.get("warnings", []) if each.code == "unfamiliar_rows"]
    return found[0].values["rows_by_column"] if found else {}


def rows_of(answer):
    return sorted(row for rows in unfamiliar(answer).values() for row in rows)


def test_absurd_and_blank_rows_get_the_classes_shares_and_every_class_in_their_sets(model):
    answer = ask(model, [FAMILIAR, ABSURD, BLANK], "probabilities", "sets")
    assert answer["probabilities"][0][1] > 0.95
    assert np.array(answer["probabilities"][1:]) == pytest.approx(np.array([SHARES] * 2))
    assert answer["sets"] == [[True], [False, True], [False, True]]
    assert rows_of(answer) == [1, 2]
    plain = ask(model, [FAMILIAR, ABSURD, BLANK])
    assert plain["predictions"] == answer["predictions"] == [True, False, False]
    assert unfamiliar(plain) == unfamiliar(answer)


def test_doubt_grows_smoothly_with_distance_and_names_the_column(model):
    rows = [FAMILIAR | {"height": height} for height in np.geomspace(2, 200, 120)]
    answer = ask(model, rows, "probabilities")
    chances = np.array(answer["probabilities"])[:, 1]
    assert chances[0] > 0.95
    assert chances[-1] == pytest.approx(SHARES[1], abs=0.01)
    assert -0.1 < np.diff(chances).min() <= np.diff(chances).max() < 0.01
    assert list(unfamiliar(answer)) == ["height"]


def test_ordinary_rows_keep_their_answers(model):
    rows, _ = people(2000, 1)
    trusting = replace(model.predictor, fit=replace(model.predictor.fit, domain=None))
    before = ask(replace(model, predictor=trusting), rows, "probabilities")["probabilities"]
    answer = ask(model, rows, "probabilities")
    assert len(rows_of(answer)) < 10
    assert np.mean(np.equal(before, answer["probabilities"])) > 0.98


def test_an_odd_cell_in_a_useless_column_is_ordinary(model):
    answer = ask(
        model, [FAMILIAR | {"noise": x} for x in np.geomspace(3, 1e6, 50)], "probabilities"
    )
    assert not unfamiliar(answer)
    assert np.array(answer["probabilities"])[:, 1].min() > 0.9


def test_a_row_within_every_range_may_still_be_far_from_all_rows():
    rng = np.random.default_rng(0)
    X = rng.random((300, 1)) + rng.normal(0, 0.01, (300, 2))
    model = engine.train(X, X[:, 0] > 0.5, algorithm="euclidean")
    assert rows_of(ask(model, [[0.95, 0.95], [0.95, 0.05]])) == [1]


def test_reasons_sum_to_the_doubted_probability(model):
    rows = [FAMILIAR | {"height": height} for height in (1.5, 8, 12, 1e6)] + [BLANK]
    answer = ask(model, rows, "probabilities", "reasons")
    for chances, reason in zip(answer["probabilities"], answer["reasons"], strict=True):
        total = reason["base"] + sum(each["effect"] for each in reason["effects"])
        assert total == pytest.approx(chances[model.classes.index(reason["label"])])


def test_rows_are_named_as_sent_when_others_are_skipped(model):
    table = from_python([FAMILIAR | {"height": "tall"}, FAMILIAR, ABSURD])
    rows = model.schema.read(table, skip_errors=True)
    assert rows_of(predict(model, rows, PredictOptions(errors="skip"), Limits()).as_dict()) == [2]


def test_feedback_makes_a_region_familiar(model):
    far = [FAMILIAR | {"height": 60.0 + step} for step in range(5)]
    taught = revise(model, [row | {model.schema.label: True} for row in far])
    assert rows_of(ask(model, far[2:3])) == [0]
    assert not unfamiliar(ask(taught, [FAMILIAR | {"height": 62.5}]))


def test_time_counts_only_when_it_is_many_spans_ahead():
    rng = np.random.default_rng(0)
    days = pd.date_range("2020-01-01", periods=300)
    table = pd.DataFrame({"date": days, "size": rng.normal(size=300)})
    model = engine.train(table, table["size"] > 0, time_column="date")
    later = [{"date": f"{year}-06-01", "size": 1.0} for year in (2021, 2023, 2060)]
    assert unfamiliar(ask(model, later)) == {"date": [2]}


def test_a_second_date_may_run_on_too():
    rng = np.random.default_rng(0)
    days = pd.date_range("2020-01-01", periods=900)
    shipped = days + pd.to_timedelta(rng.integers(9, size=900), "D")
    table = pd.DataFrame({"date": days, "shipped": shipped, "size": rng.normal(size=900)})
    model = engine.train(table[:300], table["size"][:300] > 0, algorithm="euclidean")
    assert len(rows_of(ask(model, table[300:]))) < 6


def test_a_foreign_language_gets_the_classes_shares():
    rng = np.random.default_rng(0)
    common = ["please", "could", "you", "help", "with", "my", "the", "account", "today", "again"]
    topics = {"card": "card stolen lost blocked pin", "loan": "loan interest borrow repay debt"}
    labels = rng.choice([*topics], 200, p=[0.7, 0.3])
    texts = [
        " ".join(rng.permutation([*rng.choice(common, 5), *rng.choice(topics[label].split(), 2)]))
        for label in labels
    ]
    model = engine.train(pd.DataFrame({"text": texts}), labels, text_model="none")
    rows = [{"text": "help with my loan interest"}, {"text": "Ich möchte einen Kredit aufnehmen"}]
    answer = ask(model, rows, "probabilities")
    assert unfamiliar(answer) == {"text": [1]}
    assert answer["probabilities"][1][0] == pytest.approx(np.mean(labels == "card"))


@pytest.mark.parametrize("options", [{}, {"algorithm": "euclidean", "scaling": "rank"}])
def test_an_interval_covers_the_line_beyond_the_range(options):
    rng = np.random.default_rng(0)
    X = rng.uniform(0, 10, (300, 3))
    slopes = np.array([5, -2, 0])
    model = engine.train(X, X @ slopes + rng.normal(0, 0.5, 300), **options)
    rows = np.array([[5, 5, 5], [15, 5, 5], [100, 5, 5], [5, 100, 5]])
    answer = ask(model, rows, "intervals")
    low, high = np.transpose(answer["intervals"])
    assert np.all((low < rows @ slopes) & (rows @ slopes < high))
    assert high[0] - low[0] < 10
    assert 2 in unfamiliar(answer)["x0"]
    assert unfamiliar(answer)["x1"] == [3]
