"""Whether a label is a number, classes, or nothing that could be predicted."""

import uuid

import numpy as np
import pandas as pd
import pytest

import engine
from tests.engine.tables.reading import read

ROWS = 400
rng = np.random.default_rng(0)
TABLE = pd.DataFrame({"width": rng.normal(size=ROWS), "plan": rng.choice(["a", "b"], ROWS)})
STATUSES = [200, 201, 204, 301, 302, 304, 400, 401, 403, 404, 409, 429, 500, 502, 503]
DAYS = pd.date_range("2021-01-01", periods=ROWS).strftime("%Y-%m-%d")
PRICES = [f"${price:,}" for price in rng.integers(900, 1200, ROWS) * 100]


def with_label(name, cells, **options):
    return read(TABLE.assign(**{name: cells}).to_csv(index=False), **options)


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("target", PRICES),
        ("target", np.where(rng.random(ROWS) < 0.8, 0, rng.gamma(2, 900, ROWS).round(2))),
        ("target", np.where(rng.random(ROWS) < 0.8, 0, rng.gamma(2, 900, ROWS).round())),
        ("target", rng.integers(18, 80, ROWS)),
        ("target", rng.poisson(6, ROWS)),
        ("target", rng.geometric(0.2, ROWS) - 1),
        ("target", rng.integers(2, 30, ROWS) * 5),
        ("target", rng.integers(-20, 20, ROWS)),
        ("target", rng.choice([99, 149, 199, 249, 299, 399, 499, 599, 799, 999, 1299, 1999], ROWS)),
        ("label", rng.integers(10_000, 90_000, ROWS)),
        ("age", rng.integers(0, 90, ROWS)),
        ("classSize", rng.integers(1, 30, ROWS)),
        ("number of stores", rng.integers(1, 30, ROWS)),
    ],
)
@pytest.mark.parametrize("is_named", [False, True])
def test_a_quantity_is_a_number(name, cells, is_named):
    assert with_label(name, cells, label=name if is_named else None).schema.task == "regression"


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("score", rng.integers(1, 6, ROWS)),
        ("target", rng.integers(1, 11, ROWS) / 2),
        ("price", rng.choice(["$5", "$10", "$25"], ROWS)),
        ("target", rng.integers(0, 77, ROWS)),
        ("target", rng.integers(1, 151, ROWS)),
        ("target", rng.choice(30, ROWS, p=rng.dirichlet(np.ones(30)))),
        ("target", rng.choice([*range(30), "other"], ROWS)),
        ("target", rng.choice(STATUSES, ROWS)),
        ("target", rng.choice(rng.integers(10_000, 99_999, 60), ROWS)),
        ("target", rng.integers(10_001, 10_040, ROWS)),
        ("target", [f"{code:05}" for code in rng.integers(2100, 2140, ROWS)]),
        ("label", rng.geometric(0.2, ROWS) - 1),
        ("PostCode", rng.integers(200, 260, ROWS) * 10),
        ("age_class", rng.integers(2, 20, ROWS) * 5),
        ("intake", rng.choice(DAYS[:4], ROWS)),
    ],
)
def test_levels_and_codes_are_classes(name, cells):
    assert with_label(name, cells).schema.task == "classification"


@pytest.mark.parametrize("options", [{"task": "classification"}, {"categorical": ["age"]}])
def test_a_quantity_is_classes_on_request(options):
    data = with_label("age", 20 + np.arange(ROWS) % 40, **options)
    assert data.target.labels == list(range(20, 60))


def test_a_stray_word_among_prices_is_refused_by_its_row():
    with pytest.raises(engine.InvalidData, match=r"Row 399.*'call us'"):
        with_label("price", [*PRICES[1:], "call us"])


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("target", [str(uuid.UUID(bytes=rng.bytes(16))) for _ in range(ROWS)]),
        ("ticket", [f"T-{min(row, 390)}" for row in range(ROWS)]),
        ("order_id", rng.integers(10**5, 10**6, ROWS)),
        ("entry", np.arange(ROWS)),
        ("entry", 5000 + rng.permutation(ROWS)),
        ("card", rng.integers(10**11, 10**12, ROWS)),
        ("opened", DAYS),
        ("opened", rng.choice(DAYS[:30], ROWS)),
    ],
)
@pytest.mark.parametrize("is_named", [False, True])
def test_an_id_or_a_date_is_refused_with_likelier_columns(name, cells, is_named):
    with pytest.raises(engine.InvalidData, match=name) as refusal:
        with_label(name, cells, label=name if is_named else None)
    offered = [each.value for each in refusal.value.remedies if each.option == "label"]
    assert offered == ["plan", "width"]


def test_dates_or_rare_entities_are_classes_on_request_if_any_recur():
    for cells, count in (np.resize(DAYS[:30], ROWS), 30), (np.resize(DAYS[:390], ROWS), 390):
        assert len(with_label("day", cells, task="classification").target.labels) == count
    with pytest.raises(engine.InvalidData, match="400 different values in 400 rows"):
        with_label("day", DAYS, task="classification")
