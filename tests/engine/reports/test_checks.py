"""Each check speaks where it should, and is silent on tables that only look alike."""

import numpy as np
import pandas as pd
import pytest

import engine
from engine.options import Limits
from engine.reports.preview import Preview
from engine.tables import TableOptions
from engine.tables.readers.python import from_python
from engine.tasks.classification.bounds import BoundReport
from tests.samples import ask

ROWS = 400
rng = np.random.default_rng(0)
SPEND = rng.normal(size=ROWS).round(3)
LEFT = SPEND + rng.normal(size=ROWS) > 0
TABLE = pd.DataFrame({"spend": SPEND, "age": rng.normal(size=ROWS).round(3)})
LABEL = np.where(LEFT, "left", "stayed")


def previewed(label=LABEL, name="label", **columns):
    table = from_python(TABLE.assign(**columns, **{name: label}))
    return {each.code: each for each in Preview.of(table, TableOptions(), Limits()).warnings}


def codes(model):
    return {warning.code for warning in model.outcome.warnings}


@pytest.mark.parametrize(
    "column",
    [
        np.where(LEFT ^ (np.arange(ROWS) < 3), "closed", "open"),
        LEFT * 5 + rng.random(ROWS),
        np.where(LEFT, rng.random(ROWS), np.nan),
    ],
)
def test_a_column_that_gives_the_label_is_named(column):
    assert previewed(after=column)["leak"].columns == ["after"]


@pytest.mark.parametrize(
    "columns",
    [
        {"strong": LEFT * 2.5 + rng.normal(size=ROWS)},
        {"income": rng.integers(2000, 27000, ROWS)},
        {"town": [f"t{n}" for n in rng.integers(100, size=ROWS)]},
        {"label": np.sort(LABEL)},
        {"label": rng.integers(40, size=ROWS)},
        {"spend": rng.integers(6, size=ROWS), "age": rng.integers(9, size=ROWS)},
    ],
)
def test_an_ordinary_table_raises_no_alarm(columns):
    assert previewed(**columns) == {}


def test_a_repeated_reference_may_be_a_group():
    warning = previewed(batch_ref=rng.integers(500, 560, ROWS))["likely_id"]
    assert (warning.columns, "group_column" in warning.detail) == (["batch_ref"], True)


def test_labels_that_differ_only_in_their_writing_are_listed():
    detail = previewed(rng.choice(["No", "no.", "yes"], ROWS))["similar_labels"].detail
    assert "'No' and 'no.'" in detail


def test_noise_has_no_skill_and_a_signal_has():
    noise = [engine.train(TABLE, rng.permutation(LABEL), algorithm="rca") for _ in range(20)]
    assert sum("no_skill" in codes(model) for model in noise) >= 18
    assert "not clearly better" in noise[0].outcome.evaluation.verdict
    assert codes(engine.train(TABLE, LABEL, algorithm="rca", classifier="local_ridge")) == set()


@pytest.mark.parametrize("repeat", ["rows", "ids"])
def test_copies_are_held_out_together_and_guarantee_nothing(repeat):
    once = TABLE.assign(key=[f"k{n}" for n in range(ROWS)], label=rng.permutation(LABEL))
    again = once.assign(spend=SPEND + 1e-5) if repeat == "ids" else once.assign(key=once.key + "b")
    model = engine.train(pd.concat([once, again]), algorithm="rca", refit=False, id_column="key")
    assert "duplicate_rows" in codes(model)
    assert model.outcome.evaluation.error == pytest.approx(0.5, abs=0.15)
    assert not BoundReport.of(model).holdout.guaranteed
    assert not ask(model, TABLE[:1], "sets")["guaranteed"]
