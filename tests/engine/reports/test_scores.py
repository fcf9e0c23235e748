"""A model's own rows are not scored, and new rows that only look like them are."""

import numpy as np
import pandas as pd
import pytest

import engine
from engine.errors import InvalidData
from engine.options import Limits
from engine.reports.scores import EvaluateOptions, evaluate
from engine.tables import from_python, interpret_as
from tests.samples import revise


def table(rows, seed, levels=None, task="classification"):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(rows, 3)) if levels is None else rng.integers(levels, size=(rows, 3)) / 10
    y = X[:, 0] + X.std() * rng.normal(size=rows)
    label = y if task == "regression" else np.where(y > X.mean(), "yes", "no")
    return pd.DataFrame(X, columns=[*"abc"]).assign(label=label)


def trained(rows, **options):
    return engine.train(rows, algorithm="euclidean", **options)


def scores(model, *parts):
    options, sent = EvaluateOptions(), from_python(pd.concat(parts))
    data = interpret_as(sent, options, Limits(), model.schema, model.classes)
    return evaluate(model, data, options)


@pytest.mark.parametrize(("task", "figure"), [("classification", "error"), ("regression", "rmse")])
def test_own_rows_are_counted_and_change_no_score(task, figure):
    own, new = table(200, 0, task=task), table(50, 1, task=task)
    model = trained(own)
    narrowed = own.sample(30, random_state=0).astype(dict.fromkeys("abc", np.float32))
    alone, mixed = scores(model, new), scores(model, narrowed, new, own[:1])
    assert (alone.seen_rows, mixed.seen_rows, mixed.rows) == (0, 31, 50)
    assert getattr(mixed, figure) == getattr(alone, figure)
    assert "left out: 31" in mixed.verdict
    with pytest.raises(InvalidData, match="`evaluation`"):
        scores(model, own)


def test_a_new_subjects_rows_are_scored_though_they_equal_known_ones():
    own = table(200, 0).assign(pupil=np.arange(200) // 4)
    report = scores(trained(own), own[:8].assign(pupil=900), own[8:20])
    assert (report.rows, report.seen_rows) == (8, 12)


def test_rows_that_came_by_feedback_or_were_sent_twice_are_own():
    own, fed, new = table(100, 0), table(20, 1), table(50, 2)
    model = revise(trained(pd.concat([own, own])), fed.to_dict("records"))
    assert scores(model, new, fed, own[::2]).seen_rows == 70


@pytest.mark.parametrize("levels", [2, 4, 8, 12])
def test_new_rows_that_match_by_chance_are_scored(levels):
    own, new = table(400, 0, levels), table(400, 1, levels)
    model = trained(own)
    assert scores(model, new).seen_rows == scores(model, new[:3]).seen_rows == 0
    assert scores(model, own, new).seen_rows == 400


def test_shuffled_own_rows_are_found_among_rows_that_often_match():
    own, new = table(400, 0, 12), table(100, 1, 12)
    assert scores(trained(own), new, own.sample(frac=1, random_state=0)).seen_rows == 400


def test_ids_settle_it_where_values_cannot():
    own, new = (table(300, seed, 2).assign(id=range(300)) for seed in (0, 1))
    model = trained(own, id_column="id")
    assert scores(model, new.assign(id=new.id + 300), own[5::60]).seen_rows == 5
    assert scores(model, new).seen_rows == 0  # another file, which also counts from 0


def test_new_outcomes_at_the_same_settings_are_scored():
    own = table(100, 0, task="regression")
    assert scores(trained(own), own.assign(label=own.label + 0.1)).rows == 100
