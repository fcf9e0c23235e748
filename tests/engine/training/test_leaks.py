"""The verdict opens with a column that gives the label away, and with no other."""

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_breast_cancer, load_iris, load_wine

import engine

ROWS = 600
rng = np.random.default_rng(0)
TABLE = pd.DataFrame(rng.normal(size=(ROWS, 2)), columns=["spend", "age"])
AMOUNT = (50 + 10 * TABLE.spend + 10 * rng.normal(size=ROWS)).to_numpy()
LEFT, RARE = AMOUNT > 50, AMOUNT > 70
LABEL, FLIPPED = np.where(LEFT, "left_us", "stayed"), np.arange(ROWS) % 50 == 0
WORDS = ["called", "about", "the", "bill", "again", "wants", "a", "new", "phone", "left", "soon"]
NOTES = pd.Series([" ".join(rng.choice(WORDS, 8)) for _ in range(ROWS)])


def trained(table, label, **options):
    return engine.train(table, label, algorithm="euclidean", text_model="none", **options).outcome


@pytest.mark.parametrize("options", [{}, {"cv": 3}])
@pytest.mark.parametrize(
    ("label", "column"),
    [
        (LABEL, np.where(LEFT, "closed", "open")),
        (LABEL, np.where(LEFT ^ FLIPPED, "closed", "open")),
        (RARE, np.where(RARE ^ FLIPPED, "closed", "open")),
        (LABEL, np.where(LEFT & ~FLIPPED, rng.lognormal(size=ROWS), 0)),  # only members can spend
        (LABEL, NOTES + np.where(LEFT, ". Outcome: Left us.", ". Outcome: stayed.")),
        (LABEL, NOTES + np.where(LEFT, "", " but stayed")),
        (AMOUNT, AMOUNT * 1.2),
        (np.exp(AMOUNT / 6), np.exp(AMOUNT / 6) / 2),
        (AMOUNT, np.where(FLIPPED, rng.permutation(AMOUNT), AMOUNT)),
    ],
)
def test_the_verdict_opens_with_a_leak_and_the_score_without_it(label, column, options):
    outcome = trained(TABLE.assign(after=column), label, **options)
    clean = trained(TABLE, label, **options).evaluation
    figure, words = (clean.rmse, "{:,.4g}") if label.dtype == float else (clean.error, "{:.1%}")
    words = "{:,.0f}" if figure >= 10_000 else words  # never with an exponent
    assert outcome.leak.loss_without == pytest.approx(figure)
    assert outcome.evaluation.verdict.startswith("Column 'after' gives the label away")
    assert words.format(figure) in outcome.evaluation.verdict
    assert [each.columns for each in outcome.warnings if each.code == "leak"] == [["after"]]


@pytest.mark.parametrize(
    ("label", "column"),
    [
        (LABEL, LEFT * 3 + rng.normal(size=ROWS)),
        (RARE, RARE * 3.5 + rng.normal(size=ROWS)),
        (LABEL, np.where(LEFT ^ (np.arange(ROWS) % 14 == 0), "for", "against")),
        (LABEL, NOTES + np.where(~LEFT & (np.arange(ROWS) % 2 == 0), " stayed", "")),
        (AMOUNT, AMOUNT + 3 * rng.normal(size=ROWS)),
        (AMOUNT * (AMOUNT > 78), rng.normal(size=ROWS)),
    ],
)
def test_a_strong_column_is_no_leak(label, column):
    assert trained(TABLE.assign(strong=column), label).leak is None


@pytest.mark.parametrize("load", [load_iris, load_wine, load_breast_cancer])
def test_an_easy_table_has_no_leak_until_it_has_a_copy_of_its_label(load):
    X, y = load(return_X_y=True, as_frame=True)
    assert trained(X, y).leak is None
    assert trained(X.assign(code=np.array([*"abc"])[y]), y).leak.columns == ["code"]


def test_a_telling_column_is_no_leak_where_the_others_tell_as_much():
    X, y = load_iris(return_X_y=True)
    assert trained(X, y == 0).leak is None


def test_a_leak_that_is_the_only_column_leaves_guessing():
    outcome = trained(pd.DataFrame({"note": NOTES + " " + LABEL}), LABEL)
    assert outcome.leak.loss_without == pytest.approx(outcome.evaluation.majority_error, abs=0.05)


def test_a_stored_model_keeps_its_leak(tmp_path):
    model = engine.train(TABLE.assign(after=LEFT), LABEL, algorithm="euclidean")
    engine.save(model, tmp_path / "model")
    assert engine.load(tmp_path / "model").outcome.leak == model.outcome.leak is not None
