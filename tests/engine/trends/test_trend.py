import numpy as np
import pandas as pd
import pytest
from scipy.optimize import check_grad
from sklearn.metrics import roc_auc_score

import engine
from engine.model import TrainingOptions
from engine.options import Limits
from engine.reports.metric import MetricReport
from engine.splits.random import RandomSplitter
from engine.tables import from_python, interpret
from engine.training import Progress, trend_fitting
from engine.trends import links
from tests.samples import ask, customers, revise


@pytest.mark.parametrize("link", ["softmax", "identity", "log"])
def test_each_loss_has_its_gradient(link):
    def part(flat, which):
        return np.ravel(links.LINKS[link].loss(flat.reshape(3, 3), np.eye(3))[which]).squeeze()

    start = np.random.default_rng(0).normal(size=9)
    assert check_grad(lambda x: part(x, 0), lambda x: part(x, 1), start) < 1e-5


(TABLE, CHANCE, LEFT), (NEW, NEW_CHANCE, NEW_LEFT) = customers(1500, 0), customers(1500, 1)


@pytest.fixture(scope="module", params=["auto", "none"])
def model(request):
    return engine.train(TABLE, LEFT, trend=request.param)


def test_codes_blanks_and_a_dates_cycles_are_learned(model):
    risk = np.array(ask(model, NEW, "probabilities")["probabilities"])[:, 1]
    assert roc_auc_score(NEW_LEFT, risk) > roc_auc_score(NEW_LEFT, NEW_CHANCE) - 0.04
    assert (model.outcome.trend == "none") == (model.options.trend == "none")


def test_an_answer_is_the_sum_of_its_trend_and_its_rows(model):
    whole, cut = (
        ask(model, NEW[:50], "neighbors"),
        ask(model, NEW[:50], "neighbors", max_neighbors=3),
    )
    assert ("trend" in whole) == (model.options.trend == "auto")
    for at, label in enumerate(whole["predictions"]):
        scores, few = (
            np.bincount(
                *zip(*((int(n["label"]), n["weight"]) for n in a["neighbors"][at]), strict=True), 2
            )
            for a in (whole, cut)
        )
        np.testing.assert_allclose(few + cut["other_neighbors"][at]["scores"], scores, atol=1e-12)
        scores = scores + whole.get("trend", [0] * 50)[at]
        assert (scores.sum(), scores.argmax()) == (pytest.approx(1), label)
        weights = sorted(abs(each["weight"]) for each in whole["neighbors"][at])
        assert sorted(abs(each["weight"]) for each in cut["neighbors"][at]) == weights[-3:]


def test_an_answer_is_the_same_alone_and_from_a_file(model, tmp_path):
    engine.save(model, tmp_path / "model")
    alone = ask(engine.load(tmp_path / "model"), NEW[7:8], "probabilities")["probabilities"][0]
    np.testing.assert_array_equal(alone, ask(model, NEW, "probabilities")["probabilities"][7])


def test_the_metrics_formula_gives_the_points(model):
    report, rows = MetricReport.of(model), NEW[:200].copy()
    rows.loc[0, "plan"] = "never seen"
    cells = rows.assign(
        **{"day.weekday": rows.day.dt.strftime("%a"), "day.month": rows.day.dt.strftime("%m")}
    )
    cells["day"] = (rows.day - pd.Timestamp(0)).dt.days

    def feature(name):
        column, _, level = name.partition("=")
        if level:
            return cells[column].isna() if level == "(blank)" else cells[column] == level
        return cells[name].fillna(TABLE.income.median())

    warped = []
    for name, knots in zip(report.features, report.warp, strict=True):
        warped.append(np.interp(feature(name).astype(float), knots["from"], knots["to"]))
    points = (np.column_stack(warped) - report.offset) / report.scale @ np.transpose(report.L)
    np.testing.assert_allclose(points, model.transform(rows), atol=1e-9)
    assert np.trace(report.M) == pytest.approx(1)


def test_a_class_added_later_is_not_outvoted_by_the_trend(model):
    added = NEW[:12].assign(age=300.0)
    revised = revise(model, added.assign(y="new"))
    assert revised.predict(added).tolist() == ["new"] * 12
    chances = np.array(ask(revised, added, "probabilities")["probabilities"])
    assert np.all(chances[:, 2] > chances[:, :2].max(axis=1) + 0.05)  # and not merely levelled


def test_every_one_of_many_codes_keeps_its_signal():
    rng = np.random.default_rng(0)
    labels, codes = rng.integers(2, size=300), rng.integers(300, size=2400)
    model = engine.train([{"zip": f"z{code}"} for code in codes], labels[codes])
    assert model.outcome.evaluation.error < 0.02


@pytest.mark.slow
def test_a_class_that_surrounds_another_is_seen():
    rng = np.random.default_rng(0)
    y = rng.integers(2, size=2000)
    model = engine.train(rng.normal(size=(2000, 20)) * (1 + y[:, None]), y, holdout=0.5)
    assert model.outcome.evaluation.error < 0.07


def test_a_blank_that_training_never_saw_is_the_commonest_category():
    rng = np.random.default_rng(0)
    rows = pd.DataFrame({"state": rng.choice([*"abc"], 300, p=[0.8, 0.1, 0.1])})
    rows["size"] = rng.normal(size=300)
    price = 10 * (rows.state == "a") + rows["size"]
    model = engine.train(rows, price, task="regression", holdout=0)
    usual, blank = model.predict(pd.DataFrame({"state": ["a", None], "size": 0.0}))
    assert blank == usual == pytest.approx(10, abs=0.5)


def interactions(rows, classes, seed):
    """The class is a sum of two codes, so that neither tells anything by itself."""
    rng = np.random.default_rng(seed)
    first, second = rng.integers(classes // 4, size=rows), rng.integers(2, size=(2, rows))
    table = pd.DataFrame(rng.normal(size=(rows, 4)), columns=[*"abcd"])
    table["code"] = [f"c{each}" for each in (first + second[0]) % (classes // 4)]
    table["e"], table["f"] = second + rng.uniform(0, 0.9, size=(2, rows))
    return table, 4 * first + 2 * (second[0] ^ second[1]) + ((table.a > 0) ^ second[1])


@pytest.mark.slow
def test_a_few_rows_of_rare_classes_do_not_cost_the_trees():
    (table, y), (new, truth) = interactions(1500, 24, 0), interactions(1000, 24, 1)
    strays = np.r_[np.repeat([24, 25], 5), y[10:]]
    before, after = (engine.train(table, each, holdout=0) for each in (y, strays))
    assert "trees" in after.outcome.trend
    assert np.mean(after.predict(new) != truth) < np.mean(before.predict(new) != truth) + 0.03


@pytest.mark.parametrize("classes", [0, 3, pytest.param(26, marks=pytest.mark.slow)])
def test_the_members_give_the_scores_that_their_parts_were_weighted_by(classes, monkeypatch):
    def stack(problem, parts):
        weights = np.array([0.2, 0.5, 0.4])
        scores = np.tensordot(weights, parts, 1) + problem.intercept
        offset, scale = problem.units
        stacked.append(problem.link.expected(scores) * scale + offset)
        return weights, 0.5

    stacked, rows = [], pd.DataFrame(np.random.default_rng(0).normal(size=(200, 2)))
    y = rows[0].rank().astype(int) * classes // 201 if classes else rows[0] * (rows[1] + 1)
    options = TrainingOptions(task="classification" if classes else "regression")
    data, splitter = interpret(from_python(rows, y), options, Limits()), RandomSplitter()
    splits = splitter.folds(data, 2, 0)
    monkeypatch.setattr(trend_fitting, "_stack", stack)
    trend = trend_fitting.TrendFitter(data, splitter, splits, fast=False).fit(Progress()).trend
    held = np.concatenate([split.held for split in splits])
    said = trend.predict_unseen(data.values, data.numbers, data.y.width)
    np.testing.assert_allclose(said[held], stacked[0], atol=1e-9)
