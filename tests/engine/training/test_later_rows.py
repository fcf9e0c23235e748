"""With no options, a model is chosen and scored on the rows that it will meet."""

import numpy as np
import pandas as pd
import pytest

import engine
from benchmarks import simulations
from engine.errors import InvalidData, InvalidOption
from engine.options import Limits
from engine.spaces.terms import Terms
from engine.splits import splitter_for
from engine.tables import from_python, interpret_as
from engine.tables.options import LabelOptions
from engine.tasks.classification.bounds import BoundReport
from engine.training.comparison import ComparisonOptions, ComparisonRows
from engine.updates import revised
from tests.engine.tables.reading import read
from tests.samples import ask, revise

ROWS = 600
rng = np.random.default_rng(0)
DAYS = pd.date_range("2021-01-01", periods=ROWS).astype(str).to_numpy()
SHUFFLED = rng.permutation(ROWS)
TABLE = pd.DataFrame({"size": rng.normal(size=ROWS)})
NOISE = rng.normal(size=ROWS)
VISITORS = np.arange(ROWS // 6).repeat(6)
OWN_LEVELS = rng.normal(size=ROWS)[VISITORS] + 0.3 * NOISE


def schema_of(target=NOISE, options=None, **columns):
    table = pd.DataFrame(columns).join(TABLE).assign(target=target)
    return read(table.to_csv(index=False), **options or {}).schema


@pytest.mark.parametrize(
    ("columns", "expected"),
    [
        ({"orderDate": DAYS[SHUFFLED]}, "orderDate"),
        ({"quarter": [f"{2000 + n // 40} Q{n % 4 + 1}" for n in range(ROWS)]}, "quarter"),
        ({"stamp": DAYS[::-1]}, "stamp"),
        ({"birth_date": DAYS, "visit_date": DAYS[SHUFFLED]}, "visit_date"),
        ({"signed": DAYS[SHUFFLED], "target": SHUFFLED / 100 + NOISE}, "signed"),
        ({"signed": DAYS[SHUFFLED]}, None),
        ({"dob": DAYS, "target": np.arange(ROWS) / 100 + NOISE}, None),
        ({"date": DAYS, "options": {"time_column": "none"}}, None),
    ],
)
def test_the_time_column_is_found_in_rows_of_any_order(columns, expected):
    assert schema_of(**columns).time_column == expected


@pytest.mark.parametrize(
    ("columns", "expected"),
    [
        ({"patient": VISITORS}, "patient"),
        ({"customer_id": [f"C{n}" for n in VISITORS[SHUFFLED]]}, "customer_id"),
        ({"sow": VISITORS + 400, "target": OWN_LEVELS + 9 * TABLE["size"]}, "sow"),
        ({"sow": VISITORS + 400}, None),
        ({"product": VISITORS, "target": OWN_LEVELS}, None),
        ({"customer": np.arange(ROWS) % 30, "date": DAYS}, None),  # the same ones come back
        ({"patient": VISITORS, "options": {"carry": ["patient"]}}, "patient"),
        ({"patient": VISITORS, "options": {"group_column": "none"}}, None),
    ],
)
def test_a_subject_is_found_and_a_recurring_category_is_not(columns, expected):
    assert schema_of(**columns).group_column == expected


@pytest.mark.parametrize(("rows_each", "expected"), [([60, 70], "plot"), ([20, 110], None)])
def test_a_few_large_groups_are_subjects_only_if_their_sizes_are_even(rows_each, expected):
    rng = np.random.default_rng(0)
    plots = rng.permutation(np.repeat(np.arange(24), np.resize(rows_each, 24)))
    table = pd.DataFrame({"plot": [f"P{n}" for n in plots], "rain": rng.normal(size=len(plots))})
    table["target"] = 5 * rng.normal(size=24)[plots] + rng.normal(size=len(plots))
    assert read(table.to_csv(index=False)).schema.group_column == expected


def test_a_subjects_id_is_not_the_rows_id():
    schema = schema_of(id=VISITORS + 1)
    assert (schema.group_column, schema.id_column) == ("id", None)


def test_rows_with_no_subject_are_not_one_subject():
    patients = np.where(VISITORS < 40, VISITORS.astype(str), "NA")
    table = TABLE.assign(patient=patients, target=NOISE)
    data = read(table.to_csv(index=False))
    later = interpret_as(from_python(table), LabelOptions(), Limits(), data.schema, [])
    assert np.bincount(data.groups).max() == np.bincount(later.groups).max() == 6


def test_the_callers_split_may_part_a_subject_that_was_found():
    table = from_python(TABLE.assign(patient=VISITORS, part=["train", "test"] * 300, target=NOISE))
    rows = ComparisonRows.of(table, ComparisonOptions(split_column="part"), Limits())
    assert rows.test.sum() == 300
    named = ComparisonOptions(split_column="part", group_column="patient")
    with pytest.raises(InvalidData, match="in both train and test"):
        ComparisonRows.of(table, named, Limits())


def test_a_stray_date_is_neither_the_start_nor_the_end():
    dates = ["1900-01-01", *DAYS[1:-1], "9999-12-31"]
    table = TABLE.assign(date=dates, price=np.arange(ROWS) / 30 + NOISE)
    model = engine.train(table)
    assert model.outcome.evaluation.rmse < 1.5  # the noise is 1, and a flat forecast has over 2
    later = model.predict(TABLE[:1].assign(date="2022-12-02"))  # day 700
    assert later == pytest.approx(700 / 30, abs=1.5)


def test_a_time_column_must_hold_dates_or_numbers():
    with pytest.raises(InvalidOption, match="no feature of three or more dates or numbers"):
        schema_of(options={"time_column": "shop"}, shop=rng.choice([*"abcd"], ROWS))


def test_every_split_of_a_dated_table_looks_forward():
    data = read(TABLE.assign(date=DAYS[SHUFFLED // 3], target=NOISE).to_csv(index=False))
    splitter = splitter_for(data)
    folds, trials = splitter.folds(data, 5, seed=0), splitter.trials(data, 0.3, 10, seed=0)
    for kept, held in [splitter.hold_out(data, 0.2, seed=0), *folds, *trials]:
        assert data.times[kept].max() < data.times[held].min()
    assert [len(held) for _, held in trials] == [18] * 10
    assert len(np.unique(np.concatenate([held for _, held in trials]))) == 180


@pytest.mark.parametrize("simulate", [simulations.growth, simulations.seasons])
def test_later_rows_are_predicted_as_well_as_was_stated(simulate):
    table = simulate(seed=7)[::2]
    earlier, later = table[:750].sample(frac=1, random_state=0), table[750:]
    model = engine.train(earlier)
    answer = ask(model, later.drop(columns="target"), "intervals")
    error = np.sqrt(np.mean((later.target - answer["predictions"]) ** 2))
    low, high = np.transpose(answer["intervals"])
    evaluation = model.outcome.evaluation
    assert error < 1.25  # the noise is 1
    assert evaluation.rmse == pytest.approx(error, rel=0.25)
    assert 0.85 <= np.mean((low <= later.target) & (later.target <= high)) <= 0.97
    assert (evaluation.split.kind, evaluation.split.since) == ("time", table.date.iloc[600])
    assert "later rows" in evaluation.verdict


def test_feedback_moves_the_level_after_a_break_and_only_then():
    table = simulations.steady(seed=7)[::4]
    model, sent, rest = engine.train(table[:300]), table[300:340], table[340:400]

    def error(added, shift):
        predicted = revise(model, added).predict(rest.drop(columns="target"))
        return np.sqrt(np.mean((rest.target + shift - predicted) ** 2))

    assert error(sent.assign(target=sent.target + 10), shift=10) < 1.4  # the noise is 1
    assert error(sent.assign(target=sent.target + 10 * (np.arange(40) >= 20)), shift=10) < 2.5
    assert error(sent, shift=0) < 1.3


def test_intervals_widen_with_the_horizon_of_a_wandering_level():
    table = simulations.wandering(seed=7)[:1200:2]
    rows = table[-1:].drop(columns="target")
    ahead = pd.concat([rows.assign(date=day) for day in ("2021-09-01", "2022-03-01", "2023-01-01")])
    widths = np.diff(ask(engine.train(table), ahead, "intervals")["intervals"])[:, 0]
    assert 2 * widths[0] < 1.5 * widths[1] < 1.5 * widths[2]


@pytest.mark.parametrize("closed", [0, 30])
def test_days_of_the_year_count_only_where_the_same_ones_stand_out(closed):
    days = pd.date_range("2015-01-01", periods=1500)
    is_holiday = days.strftime("%m-%d").isin(["01-01", "07-04", "12-25"])
    sales = 50 - closed * is_holiday + np.random.default_rng(1).normal(size=len(days))
    data = read(pd.DataFrame({"date": days, "sales": sales}).to_csv(index=False))
    levels = Terms.fit(data).levels
    assert ("date.day=12-25" in levels.names(len(levels.views) - 1, data.schema)) == bool(closed)


def test_the_first_held_out_time_keeps_its_zone():
    table = TABLE.assign(date=DAYS + "T00:30:00+02:00", target=NOISE)
    split = engine.train(table, algorithm="euclidean").outcome.evaluation.split
    assert split.since == table.date[480]


def test_a_fold_goes_with_the_last_of_its_earlier_rows():
    model = engine.train(TABLE.assign(date=DAYS, target=NOISE), algorithm="euclidean", cv=2)
    recent = revised(model, model.rows().take(np.arange(ROWS // 2, ROWS)), model.options)
    assert len(recent.holdout.trials) == 1
    ((low, high),) = ask(recent, TABLE[:1].assign(date=DAYS[-1]), "intervals")["intervals"]
    assert low < high


def test_another_rule_is_calibrated_once_the_oldest_rows_have_gone():
    model = engine.train(TABLE.assign(date=DAYS, label=NOISE > 0), algorithm="euclidean")
    recent = revised(model, model.rows().take(np.arange(ROWS * 2 // 3, ROWS)), model.options)
    answer = ask(recent, TABLE.assign(date=DAYS[-1]), "probabilities", classifier="knn", k=3)
    assert np.max(answer["probabilities"]) < 0.75  # the label is a coin's toss


def test_a_guess_that_is_always_right_is_not_beaten():
    is_late = np.arange(ROWS) >= 400
    sizes = np.where(is_late, np.abs(TABLE["size"]) + 0.5, TABLE["size"])
    table = pd.DataFrame(
        {"size": sizes, "noise": NOISE, "date": DAYS, "label": sizes + NOISE / 9 > 0}
    )
    evaluation = engine.train(table, algorithm="euclidean", classifier="knn").outcome.evaluation
    assert (evaluation.majority_error, evaluation.beats_guessing) == (0, False)


def test_nothing_is_guaranteed_across_time():
    table = TABLE.assign(date=DAYS, label=TABLE["size"] + NOISE > 0)
    options = {"algorithm": "euclidean", "refit": False}
    for time_column, is_guaranteed in (None, False), ("none", True):
        model = engine.train(table, time_column=time_column, **options)
        assert BoundReport.of(model).holdout.guaranteed is is_guaranteed
        assert ask(model, table[:1].drop(columns="label"), "sets")["guaranteed"] is is_guaranteed


def test_a_model_is_scored_on_new_subjects():
    """Their readings give each one away, and say nothing of the label."""
    readings = rng.normal(size=(ROWS, 3))[VISITORS] + 0.01 * rng.normal(size=(ROWS, 3))
    table = pd.DataFrame(readings, columns=[*"abc"]).assign(patient=VISITORS)
    table["label"] = rng.choice(["ill", "well"], ROWS)[VISITORS]
    model = engine.train(table, algorithm="euclidean")
    flattered = engine.train(table, algorithm="euclidean", group_column="none")
    assert flattered.outcome.evaluation.error == 0
    assert model.outcome.evaluation.error > 0.25
    assert model.outcome.data.group_column_source == "found"
    assert "new subjects (by 'patient')" in model.outcome.evaluation.verdict
    assert model.schema.names == [*"abc"]
