from itertools import permutations

import numpy as np
import pandas as pd
import pytest

import engine
from benchmarks.reasons import effects_of, sampled_shapley
from engine.inference.evidence.surrogate import surrogate_of
from engine.reports.importance import Importance
from engine.reports.metric import MetricReport
from engine.tables import from_python
from tests.released import DATA
from tests.samples import ask, blobs, customers, revise


def chances(model, rows):
    return np.array(ask(model, rows, "probabilities")["probabilities"])


def typical_rows(model):
    return surrogate_of(model, model.predictor.fit.rule).typical


def shapley(model, row, label):
    """By every order of the columns, against each typical row."""
    effects, orders = np.zeros(len(row)), list(permutations(range(len(row))))
    for order in orders:
        mixed = typical_rows(model).dense.copy()
        for column in order:
            before, mixed[:, column] = chances(model, mixed)[:, label].mean(), row[column]
            effects[column] += chances(model, mixed)[:, label].mean() - before
    return effects / len(orders)


def agreement(model, rows):
    """The correlation with Shapley values for which the model itself was asked."""
    reasons = ask(model, rows, "reasons")["reasons"]
    expected = sampled_shapley(model, model.schema.read(from_python(rows)).values, reasons, seed=1)
    return np.corrcoef(effects_of(model, reasons).ravel(), expected.ravel())[0, 1]


def total(reason):
    return reason["base"] + sum(each["effect"] for each in reason["effects"])


def test_effects_are_near_the_shapley_values():
    model = engine.train(*blobs(200, spread=2), algorithm="rca", classifier="local_ridge")
    row = blobs(1, seed=3)[0][0]
    (reason,) = ask(model, [row], "reasons")["reasons"]
    effects = sorted(reason["effects"], key=lambda effect: effect["column"])
    assert [effect["value"] for effect in effects] == row.tolist()
    expected = shapley(model, row, reason["label"])
    np.testing.assert_allclose([effect["effect"] for effect in effects], expected, atol=0.04)
    assert reason["base"] + expected.sum() == pytest.approx(chances(model, [row]).max())


@pytest.mark.parametrize("classifier", ["1nn", "knn", "rbwnn", "local_ridge"])
def test_every_rule_has_reasons_that_sum_to_its_answer_in_any_batch(classifier):
    X, y = blobs(150, spread=2)
    X[:, 3] = 7
    model = engine.train(X, y, algorithm="euclidean", classifier=classifier)
    rows = np.vstack([X[:140] + np.array([0.3, -0.2, 0.1, 0]), [1e30, 0, 0, 7], [np.nan] * 3 + [7]])
    reasons = ask(model, rows, "reasons")["reasons"]
    np.testing.assert_allclose([*map(total, reasons)], chances(model, rows).max(axis=1), atol=1e-12)
    assert all(each["effect"] == 0 for r in reasons for each in r["effects"] if each["value"] == 7)
    for at in (0, 131, 141):
        assert ask(model, rows[at : at + 1], "reasons")["reasons"] == [reasons[at]]
    assert agreement(model, rows[:8]) > 0.9


@pytest.mark.slow
def test_a_trend_and_a_revision_of_it_are_followed():
    table, _, left = customers(600, 0)
    model, new = engine.train(table, left, holdout=0), customers(12, 1)[0]
    assert model.predictor.fit.trend and agreement(model, new) > 0.98
    revised = revise(model, new.assign(**{model.schema.label: ["gone"] * 4 + [True] * 8}))
    reasons = ask(revised, new, "reasons")["reasons"]
    np.testing.assert_allclose([*map(total, reasons)], chances(revised, new).max(axis=1))
    assert ask(revised, new[3:4], "reasons")["reasons"] == reasons[3:4]


@pytest.mark.slow
def test_growth_is_put_down_to_the_date():
    rng, days = np.random.default_rng(0), np.arange(460)
    table = pd.DataFrame({"date": pd.Timestamp("2022-01-01") + pd.to_timedelta(days, "D")})
    table["price"], table["noise"] = rng.normal(size=(2, len(days))).round(3)
    sales = 100 + 0.2 * days - 5 * table.price + rng.normal(size=len(days))
    model, later = engine.train(table[:400], sales[:400], task="regression"), table[450:]
    assert model.predictor.trajectory
    answer = ask(model, later, "reasons")
    np.testing.assert_allclose([*map(total, answer["reasons"])], answer["predictions"])
    assert agreement(model, later) > 0.999


def test_two_causes_are_found_among_hundreds_of_columns():
    X = np.random.default_rng(0).normal(size=(500, 200))
    model = engine.train(X, X[:, 7] - X[:, 90], task="regression", algorithm="euclidean", holdout=0)
    reasons = ask(model, X[:40] + 0.1, "reasons")["reasons"]
    sizes = np.abs(effects_of(model, reasons)).mean(axis=0)
    assert sorted(np.argsort(-sizes)[:2]) == [7, 90]
    assert sizes[[7, 90]].min() > 5 * np.median(sizes)


@pytest.mark.slow
def test_a_very_wide_model_lists_its_metric_by_cell_and_its_likeliest_columns():
    X, y = np.random.default_rng(0).normal(size=(30, 2100)), np.arange(30) % 2
    X[:, 7] += 40 * y
    model = engine.train(X, y, algorithm="euclidean", scaling="none")
    report = MetricReport.of(model)
    assert report.L is None
    assert report.L_cells == [(at, at, pytest.approx(2100**-0.5)) for at in range(2100)]
    columns = Importance.of(model).columns
    assert (len(columns), columns[0].name) == (50, model.schema.names[7])


@pytest.mark.parametrize("holdout", [0.3, 0])
def test_the_true_causes_lead_and_noise_counts_for_nothing(holdout):
    table, _, left = customers(1500, 0)
    model = engine.train(table, left, holdout=holdout)
    *causes, last = Importance.of(model).columns
    assert (last.name, last.loss) == ("noise", pytest.approx(0, abs=0.005))
    assert all(cause.loss > 2 * cause.error for cause in causes)
    weekend = table[table.day.dt.day_of_week > 4][:10]
    for reason in ask(model, weekend, "reasons", positive=True)["reasons"]:
        effects = {each["column"]: each["effect"] for each in reason["effects"]}
        assert effects["day"] > 3 * abs(effects["noise"])


@pytest.mark.parametrize("path", sorted(DATA.rglob("*.joblib")), ids=lambda path: path.name[:14])
def test_a_released_model_has_reasons_and_importance(path):
    model = engine.load(path)
    row = {feature.name: None for feature in model.schema.features}
    (reason,) = ask(model, [row], "reasons")["reasons"]
    total = reason["base"] + sum(each["effect"] for each in reason["effects"])
    assert total == pytest.approx(chances(model, [row])[0, model.classes.index(reason["label"])])
    assert len(Importance.of(model).columns) == len(row)


def test_max_reasons_keeps_the_largest_and_sums_the_rest():
    X, y = blobs()
    model = engine.train(X, y, algorithm="euclidean")
    every, few = (ask(model, X[:1], "reasons", max_reasons=n)["reasons"][0] for n in (4, 1))
    largest, *rest = every["effects"]
    others = {"column": None, "value": None, "effect": sum(each["effect"] for each in rest)}
    assert len(rest) == 3 and few == every | {"effects": [largest, others]}
