import numpy as np
import pandas as pd
import pytest

import engine
from engine.reports.drift import Drift
from engine.tables.readers.python import from_python
from tests.samples import revise


def sales(rows, seed):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(
        {
            "price": rng.lognormal(4, 0.3, rows).round(2),
            "age": np.where(rng.random(rows) < 0.05, np.nan, rng.integers(18, 80, rows)),
            "region": rng.choice(["north", "south", "west"], rows, p=[0.6, 0.3, 0.1]),
            "product": [f"p{code}" for code in rng.zipf(1.5, rows)],  # new ones are usual
            "member": rng.random(rows) < 0.02,
        }
    )
    return table, table.age.fillna(0) + rng.normal(0, 10, rows) > 50


@pytest.fixture(scope="module")
def model():
    return engine.train(*sales(1500, 0), algorithm="euclidean")


def drift(model, table, groups=None):
    return Drift.of(model, model.schema.read(from_python(table)), groups)


@pytest.mark.parametrize(
    ("column", "change"),
    [
        ("price", lambda table: table.price * 1.2),
        ("age", lambda table: None),
        ("region", lambda table: table.region.mask(table.index % 10 == 0, "east")),
        ("region", lambda table: table.region.mask(table.index % 3 == 0, "west")),
    ],
)
def test_the_column_that_changed_is_named_and_no_other(model, column, change):
    table, _ = sales(100, 1)
    report = drift(model, table.assign(**{column: change(table)}))
    assert report.drifted
    assert (
        [each.name for each in report.columns if each.drifted]
        == [report.columns[0].name]
        == [column]
    )


def test_blanks_and_unseen_values_are_given_then_and_now(model):
    table = sales(100, 1)[0].assign(age=None, region="east")
    columns = {each.name: each for each in drift(model, table).columns}
    assert columns["age"].blanks.then == sales(1500, 0)[0].age.isna().mean()
    assert columns["age"].blanks.now == columns["region"].unseen.now == 1
    assert columns["region"].unseen.then == 0


@pytest.mark.parametrize(("rows", "reports", "most"), [(100, 60, 5), (10_000, 8, 1)])
@pytest.mark.slow
def test_fresh_rows_seldom_raise_an_alarm(rows, reports, most):
    """Each has a model of its own, since its training rows are a draw too."""
    models = (engine.train(*sales(300, seed), algorithm="euclidean") for seed in range(reports))
    assert sum(drift(m, sales(rows, 999 + at)[0]).drifted for at, m in enumerate(models)) <= most


def test_new_groups_raise_no_alarm_for_being_groups():
    def visits(seed):
        groups, rng = np.arange(2000) // 50, np.random.default_rng(seed)
        return rng.normal(size=(40, 3))[groups] + rng.normal(0, 0.05, (2000, 3)), groups

    (X, groups), (fresh, _) = visits(0), visits(1)
    model = engine.train(X, groups % 2, groups=groups, algorithm="euclidean")
    assert not drift(model, fresh, groups).drifted


@pytest.mark.parametrize(("rows", "warned"), [(4, True), (100, False)])
def test_no_drift_in_a_handful_of_rows_is_said_to_show_little(model, rows, warned):
    report = drift(model, sales(rows, 1)[0])
    assert not report.drifted
    assert ("few_rows" in [warning.code for warning in report.warnings]) == warned


def measures(rows, seed):
    """Tenths, which float32 cannot hold, in columns of few values and of many."""
    rng = np.random.default_rng(seed)
    X = np.column_stack([rng.integers(1, 4, (rows, 2)) / 10, rng.normal(size=(rows, 2))])
    return X, X[:, 2] + rng.normal(size=rows)


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_the_models_own_rows_have_not_drifted_alone_or_among_new_ones(dtype):
    (X, y), (fresh, _) = measures(600, 0), measures(300, 1)
    model = engine.train(X, y, algorithm="euclidean", task="regression")
    for own in X, X[X[:, 2] > 0]:
        report = drift(model, own.astype(dtype))
        assert (report.drifted, [each.code for each in report.warnings]) == (False, ["own_rows"])
    assert not drift(model, fresh.astype(dtype)).drifted
    assert not drift(model, np.vstack([X, fresh]).astype(dtype)).drifted
    assert drift(model, np.vstack([X, fresh + np.array([0, 0, 0, 9])])).novelty.drifted
    assert drift(model, X[[0] * 100]).drifted


def test_rows_that_match_by_chance_can_still_drift():
    X, y = measures(600, 0)
    model = engine.train(X[:, :2], y > 0, algorithm="euclidean")
    assert not drift(model, X[:, :2].astype(np.float32)).drifted
    assert drift(model, X[X[:, 0] == 0.1, :2]).drifted


def shop(start, days, seed, per_day=6):
    """Warm summers, and prices that creep up. `width` goes with `height`."""
    rng, day = np.random.default_rng(seed), np.arange(start, start + days).repeat(per_day)
    dates = pd.Timestamp("2020-01-01") + pd.to_timedelta(day, "D")
    summer, height = -np.cos(2 * np.pi * day / 365.25), rng.normal(size=len(day))
    table = pd.DataFrame(
        {
            "date": dates,
            "year": dates.year,
            "month": dates.month,
            "shipped": dates + pd.to_timedelta(rng.integers(5, size=len(day)), "D"),
            "warmth": 12 + 10 * summer + rng.normal(0, 2, len(day)),
            "price": 50 + day / 50 + rng.normal(0, 2, len(day)),
            "item": np.where(rng.random(len(day)) < 0.5 + 0.4 * summer, "ice", "soup"),
            "height": height,
            "width": height + rng.normal(0, 0.1, len(day)),
        }
    )
    return table, table.warmth + table.price + rng.normal(size=len(day))


@pytest.fixture(scope="module")
def dated():
    return engine.train(*shop(0, 1096, 0), algorithm="euclidean")


@pytest.mark.parametrize(
    ("start", "days"), [(1096, 31), (1186, 30), (1277, 31), (1430, 7), (1096, 365), (500, 30)]
)
def test_time_passing_and_a_usual_season_are_no_drift(dated, start, days):
    assert not drift(dated, shop(start, days, 1)[0]).drifted


@pytest.mark.parametrize(
    ("column", "change"),
    [
        ("warmth", lambda table: table.warmth - 10),  # usual in April, and this is July
        ("price", lambda table: table.price + 4),
        ("item", lambda table: "soup"),
        ("height", lambda table: table.height + 0.6),
        ("shipped", lambda table: None),
    ],
)
def test_a_real_change_in_one_month_is_found(dated, column, change):
    july, _ = shop(1277, 31, 1)
    report = drift(dated, july.assign(**{column: change(july)}))
    assert [each.name for each in report.columns if each.drifted] == [column]


@pytest.mark.parametrize("date", [None, "2023-07-04", "1999-01-01", "2050-01-01"])
@pytest.mark.parametrize("rows", [1, 100])
def test_a_change_is_found_whatever_the_rows_dates(dated, date, rows):
    table = shop(1277, 31, 1)[0][:rows].assign(date=date, height=1e6)
    assert drift(dated, table).drifted or rows == 1


def test_a_texts_usual_season_is_no_drift():
    def notes(start, days, seed):
        table, label = shop(start, days, seed, per_day=2)
        words = np.random.default_rng(seed).choice(
            ["one", "more", "with", "no", "salt"], (len(table), 6)
        )
        return table[["date"]].assign(note=table.item + " " + list(map(" ".join, words))), label

    model = engine.train(*notes(0, 731, 0), algorithm="euclidean", text_model="none")
    july, _ = notes(912, 31, 1)
    assert not drift(model, july).drifted
    assert drift(model, july.assign(note=july.note.str.replace("ice", "refund please"))).drifted


def test_columns_that_have_come_apart_are_novel_in_a_dated_table():
    (then, _), (now, _) = shop(0, 400, 0), shop(400, 30, 1)
    columns = ["date", "height", "width"]
    model = engine.train(then[columns], then.height > 0, algorithm="euclidean")
    assert not drift(model, now[columns]).drifted
    assert drift(model, now[columns].assign(width=-now.width)).novelty.drifted


def test_rows_that_had_drifted_have_not_once_they_are_feedback(model):
    table, y = sales(100, 1)
    table = table.assign(price=table.price * 2)
    assert drift(model, table).drifted
    assert not drift(revise(model, table.assign(y=y).to_dict("records")), table).drifted
