import json

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import engine
from engine import tables
from engine.options import Limits
from engine.reports import scores
from engine.reports.segments import Segmentation
from engine.tables import from_records, records_of
from engine.training.significance import paired_difference
from tests.samples import customers, revise


def _mistakes(rng, rows):
    return (rng.random(rows) < 0.2) * 1.0 - (rng.random(rows) < 0.2), []


def _heavy_squares(rng, rows):
    noise = rng.standard_t(3, rows)
    return (noise + rng.normal(size=rows)) ** 2 - (noise + rng.normal(size=rows)) ** 2, []


def _lopsided(rng, rows):
    """One model is seldom wrong but by much, and the other always by a little."""
    return rng.exponential(size=rows) ** 2 / 2 - rng.uniform(0, 2, rows), []


def _by_subject(rng, rows):
    subjects = np.arange(rows) // 10
    return rng.normal(size=rows // 10)[subjects] + rng.normal(size=rows), [subjects]


@pytest.mark.parametrize("draw", [_mistakes, _heavy_squares, _lopsided, _by_subject])
def test_equally_good_models_are_told_apart_at_most_once_in_twenty(draw):
    rng = np.random.default_rng(0)
    found = [paired_difference(*draw(rng, 300)) for _ in range(400)]
    assert np.mean([each.p_value < 0.05 for each in found]) <= 0.05
    assert all((abs(each.mean) > each.margin) == (each.p_value < 0.05) for each in found)


def test_on_mistakes_it_agrees_with_mcnemars_exact_test():
    differences = np.repeat([1.0, -1.0, 0.0], [40, 22, 938])
    exact = stats.binomtest(40, 62).pvalue
    assert paired_difference(differences).p_value == pytest.approx(exact, abs=0.003)


@pytest.mark.parametrize(
    "file",
    [
        "rate;took;day;cost;kind;y\n5,125%;1:30;03/02/2024;1.250,5;a;p\n7%;0:45;14/02/2024;3,125;b;q\n",
        "rate,took,day,on,y\n0.5%,12 min,2024-02-03T09:30+05:30,yes,p\n"
        "120%,,2024-02-04T23:00-08:00,no,q\n",
    ],
)
def test_a_record_is_read_back_as_its_row_was_whatever_its_file_was_like(file):
    table, _ = tables.read(file.encode(), tables.FileOptions(), Limits())
    data = tables.interpret(table, tables.TableOptions(), Limits())
    records = json.loads(json.dumps(records_of(data.schema, data.values, {})))
    assert {"number", "date"} <= {feature.type for feature in data.schema.features}
    for at, record in enumerate(records):
        again = data.schema.read(from_records([record])).values
        np.testing.assert_allclose(again.dense[0], data.values.dense[at], rtol=1e-14)
        assert again.cell(0, 2) == data.values.cell(at, 2)


@pytest.fixture(scope="module")
def model():
    table, _, left = customers(300, seed=0)
    return engine.train(table, left, algorithm="euclidean", time_column="none")


def segments(model, table, left, by):
    rows, options = tables.from_python(table, left), scores.EvaluateOptions(by=by)
    data = tables.interpret_as(rows, options, Limits(), model.schema, model.classes)
    return scores.evaluate(model, data, options, Segmentation.of(rows, options, model.schema, by))


def test_a_quantity_is_cut_into_ranges_with_the_blanks_apart(model):
    table, _, left = customers(500, seed=1)
    report, said = segments(model, table, left, "income"), model.predict(table)
    assert len(report.segments) == 6
    assert sum(each["rows"] for each in report.segments) == report.rows == 500
    for each in report.segments:
        blank = each["value"] is None
        own = table.income.isna() if blank else table.income.between(each["low"], each["high"])
        assert (each["rows"], each["error"]) == (own.sum(), np.mean(said[own] != left[own]))
        found = own & (left == report.positive)
        assert each["recall"] == np.mean(said[found] == report.positive)


def test_the_rarest_of_many_values_share_a_segment(model):
    table, _, left = customers(500, seed=1)
    *common, rest = segments(model, table, left, "plan").segments
    counts = table.plan.value_counts()
    assert [each["rows"] for each in common] == counts[:50].tolist()
    assert all(each["rows"] == counts[each["value"]] for each in common)
    assert (rest["others"], rest["rows"]) == (10, counts[50:].sum())


def test_an_added_row_with_a_blank_label_is_left_out_and_given_no_class():
    model = engine.train(pd.DataFrame({"x": [0, 0.1, 5, 5.1]}), [*"aabb"], algorithm="euclidean")
    revised = revise(model, [{"x": 0.2, "y": "a"}, {"x": 0.3, "y": None}])
    assert revised.rows().y.labels_at(np.arange(len(revised.rows()))) == [*"aabba"]
