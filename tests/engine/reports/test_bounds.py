import math

import numpy as np
import pytest

from engine.model.holdout import clopper_pearson
from engine.tasks.classification.theorem import theorem


@pytest.mark.parametrize(
    ("errors", "rows", "upper"), [(0, 100, 0.0295), (5, 100, 0.1023), (50, 1000, 0.0629), (7, 7, 1)]
)
def test_the_holdout_bound_has_its_tabled_values(errors, rows, upper):
    assert clopper_pearson(errors, rows, 0.05) == pytest.approx(upper, abs=5e-5)


def root(m, d, gamma, delta):
    capacity = d * math.log(34 * math.e * m / d) * math.log2(578 * m)
    return math.sqrt(2 / m * (capacity + math.log(8 / (gamma * delta))))


def test_theorem_1_is_bartletts_formula():
    margins = np.repeat([0.1, 0.5, 0.9], [10_000, 10_000, 180_000])
    bound = theorem(margins, radius=1, dimension=1, delta=0.05, gamma=0.5)
    assert bound.margin_error == 0.05
    assert bound.log10_fat_dimension == pytest.approx(math.log10(128))
    assert bound.value == bound.upper == pytest.approx(0.05 + root(200_000, 128, 0.5, 0.05))
    assert not bound.vacuous
    assert root(10**bound.log10_rows_needed, 128, 0.5, 0.05) == pytest.approx(1)


def test_the_default_gamma_gives_the_lowest_bound():
    margins = np.random.default_rng(0).normal(0.7, 0.1, 200_000)
    best = theorem(margins, 1, 1, 0.05)
    assert best.value <= min(theorem(margins, 1, 1, 0.05, g).upper for g in np.linspace(0.1, 0.99))


@pytest.mark.parametrize(
    ("margins", "gamma"), [([-1, 0.1, 0.2, 0.6], 0.2), ([5, 6], 0.99), ([-1, 0], 0.5), ([], 0.5)]
)
def test_where_every_bound_is_vacuous_gamma_is_the_median_positive_margin(margins, gamma):
    bound = theorem(np.array(margins, float), radius=2, dimension=13, delta=0.05)
    assert (bound.gamma, bound.value, bound.upper, bound.vacuous) == (gamma, None, 1, True)


def test_thousands_of_dimensions_and_the_smallest_options_stay_finite():
    bound = theorem(np.array([0.1]), radius=1e150, dimension=10_000, delta=5e-324, gamma=5e-324)
    assert bound.log10_fat_dimension < bound.log10_rows_needed < math.inf
