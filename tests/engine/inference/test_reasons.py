from itertools import permutations

import numpy as np
import pytest

import engine
from engine.inference.evidence import reasons
from engine.reports.importance import Importance
from tests.released import DATA
from tests.samples import ask, blobs, customers


def chances(model, rows):
    return np.array(ask(model, rows, "probabilities")["probabilities"])


def shapley(model, row, label):
    """By every order of the columns, against each typical row."""
    effects, orders = np.zeros(len(row)), list(permutations(range(len(row))))
    for order in orders:
        mixed = reasons._typical_rows(model).dense.copy()
        for column in order:
            before, mixed[:, column] = chances(model, mixed)[:, label].mean(), row[column]
            effects[column] += chances(model, mixed)[:, label].mean() - before
    return effects / len(orders)


@pytest.mark.parametrize(("most_exact", "tolerance"), [(6, 1e-12), (0, 0.03)])
def test_effects_are_shapley_values(monkeypatch, most_exact, tolerance):
    monkeypatch.setattr(reasons, "_MOST_EXACT", most_exact)
    model = engine.train(*blobs(200, spread=2), algorithm="rca", classifier="local_ridge")
    row = blobs(1, seed=3)[0][0]
    (reason,) = ask(model, [row], "reasons")["reasons"]
    effects = sorted(reason["effects"], key=lambda effect: effect["column"])
    assert [effect["value"] for effect in effects] == row.tolist()
    expected = shapley(model, row, reason["label"])
    np.testing.assert_allclose([effect["effect"] for effect in effects], expected, atol=tolerance)
    assert reason["base"] + expected.sum() == pytest.approx(chances(model, [row]).max())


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
