"""Seeded tables whose later rows or new subjects differ from the rest in one known way.

Each has its `date` or its subject among its columns, and its label in `target`.
"""

from collections.abc import Callable

import numpy as np
import pandas as pd
from scipy.special import expit

from engine._compute.arrays import Floats

Path = Callable[[Floats, np.random.Generator], Floats]  # from the days, to what time adds


def dated(path: Path, seed: int, days: int = 1000, rows_a_day: int = 2) -> pd.DataFrame:
    """With a noise of 1. In the order of its dates."""
    rng, day = np.random.default_rng(seed), np.arange(days).repeat(rows_a_day)
    load, shop = rng.normal(size=len(day)), rng.integers(4, size=len(day))
    target = 50 + 3 * load + 2 * shop + path(np.arange(days + 0.0), rng)[day]
    return pd.DataFrame(
        {
            "date": (pd.Timestamp("2020-01-01") + pd.to_timedelta(day, "D")).astype(str),
            "load": load,
            "shop": np.array([*"abcd"])[shop],
            "target": target + rng.normal(size=len(day)),
        }
    )


def growth(seed: int) -> pd.DataFrame:
    return dated(lambda day, _: 0.03 * day, seed)


def compound_growth(seed: int) -> pd.DataFrame:
    table = dated(lambda day, _: 0 * day, seed)
    return table.assign(target=table.target * np.exp(np.arange(len(table)) / len(table)))


def wandering(seed: int) -> pd.DataFrame:
    return dated(lambda day, rng: 0.3 * rng.normal(size=len(day)).cumsum(), seed)


def seasons(seed: int) -> pd.DataFrame:
    return dated(lambda day, _: 5 * np.sin(2 * np.pi * day / 365.25) + 2 * (day % 7 > 4), seed)


def under_a_year(seed: int) -> pd.DataFrame:
    return dated(lambda day, _: 0.05 * day + 2 * (day % 7 > 4), seed, days=200, rows_a_day=8)


def steady(seed: int) -> pd.DataFrame:
    return dated(lambda day, _: 0 * day, seed)


def broken(seed: int) -> pd.DataFrame:
    """Halfway through, the level jumps and the load's effect changes its sign."""
    table = steady(seed)
    is_after = np.arange(len(table)) >= len(table) / 2
    return table.assign(target=table.target + is_after * (8 - 6 * table.load))


def broken_classes(seed: int) -> pd.DataFrame:
    table, rng = steady(seed), np.random.default_rng(seed + 1)
    sign = np.where(np.arange(len(table)) >= len(table) / 2, -1, 1)
    chance = expit(2 * sign * table.load + 1.5 * (table.shop == "a") - 0.5)
    return table.assign(target=np.where(rng.random(len(table)) < chance, "yes", "no"))


def visits(seed: int, subjects: int = 150, rows_each: int = 8) -> pd.DataFrame:
    """Each subject has a numeric id, readings that give it away, and mostly its own outcome."""
    rng, subject = np.random.default_rng(seed), np.arange(subjects).repeat(rows_each)
    own = rng.normal(size=(subjects, 4))
    readings = own[subject] + 0.1 * rng.normal(size=(len(subject), 4))
    is_ill = own[:, 0] + rng.normal(size=subjects) > 0
    table = pd.DataFrame(readings, columns=[*"abcd"])
    table.insert(0, "patient", subject + 1)
    return table.assign(target=np.where(is_ill[subject], "ill", "well"))


SIMULATIONS = [
    *(growth, compound_growth, wandering, seasons, under_a_year, steady),
    *(broken, broken_classes, visits),
]
