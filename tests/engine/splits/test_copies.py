import numpy as np
import pandas as pd
import pytest

from engine.model import TrainingOptions
from engine.options import Limits
from engine.splits.copies import with_copies_grouped
from engine.tables import from_python, interpret


def copies_in(table):
    data = interpret(
        from_python(table.iloc[:, :-1], table.iloc[:, -1]), TrainingOptions(), Limits()
    )
    return len(np.unique(data.groups)) - len(np.unique(with_copies_grouped(data).groups))


def grid(rows, rng):
    """Each of its 500 possible rows is as likely as another."""
    return pd.DataFrame(rng.integers([5, 5, 5, 2, 2], size=(rows, 5)), columns=[*"abcdy"])


def tiers(rows, rng):
    """Six columns follow from one, so rows repeat far more than their values' frequencies say."""
    tier = rng.integers(20, size=rows)
    table = pd.DataFrame({name: rng.permutation(20)[tier] for name in "abcdef"})
    return table.assign(age=rng.integers(60, size=rows), y=rng.integers(2, size=rows))


def untested(rows, rng):
    """A tenth of the patients had no tests, and so differ only in age."""
    table = pd.DataFrame(rng.normal(size=(rows, 8)).round(2), columns=[*"abcdefgh"])
    table[rng.random(rows) < 0.1] = np.nan
    return table.assign(age=rng.integers(60, size=rows), y=rng.integers(2, size=rows))


@pytest.mark.parametrize("draw", [grid, tiers, untested])
@pytest.mark.parametrize("rows", [300, 2200, 5000])
def test_rows_that_repeat_by_chance_are_not_copies(draw, rows):
    assert copies_in(draw(rows, np.random.default_rng(0))) == 0


@pytest.mark.parametrize("draw", [grid, tiers, untested])
def test_a_table_that_was_sent_twice_is_copies_however_few_its_values(draw):
    table = draw(400, np.random.default_rng(0))
    assert copies_in(pd.concat([table, table])) == 800 - len(table.drop_duplicates())


def test_a_few_copies_are_found_among_rows_that_repeat_by_chance():
    table = untested(3000, np.random.default_rng(0))
    assert copies_in(pd.concat([table, table.dropna()[:60]])) == 60
