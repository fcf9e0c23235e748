"""Dates that are written as numbers, and times that have zones."""

from dataclasses import replace
from datetime import date

import numpy as np
import pandas as pd
import pytest

import engine
from engine.spaces.terms import Levels
from engine.stored.schema import dump, load
from engine.tables import Values, from_python
from tests.engine.tables.reading import column, read, reread

DAYS = [(day - date(1970, 1, 1)).days for day in (date(2023, 4, 17), date(2024, 2, 29))]
SECONDS = [day * 86_400 for day in DAYS]


def named(name, cells, **options):
    rows = (f"{cell},{'ab'[row % 2]}\n" for row, cell in enumerate(cells))
    return read(f"{name},y\n{''.join(rows)}", **options)


@pytest.mark.parametrize(
    ("name", "cells", "days"),
    [
        ("order_date", [20230417, 20240229, 0, ""], [*DAYS, np.nan, np.nan]),
        (
            "date",
            [*range(45033, 45063), *["unknown"] * 9],
            [*DAYS[0] + np.arange(30), *[np.nan] * 9],
        ),
        ("DateKey", [20230417, 20240229], DAYS),
        ("created_at", SECONDS, DAYS),
        ("timestamp_ms", [each * 1000 for each in SECONDS], DAYS),
        ("Ship Date", [45033, 45351.25], [DAYS[0], DAYS[1] + 0.25]),
        ("eventTime", [20230417060000, 20240229120000], [DAYS[0] + 0.25, DAYS[1] + 0.5]),
        ("month", [202304, 202402], [DAYS[0] - 16, DAYS[1] - 28]),
    ],
)
def test_numbers_are_dates_where_the_name_and_the_range_say_so(name, cells, days):
    data = named(name, cells)
    assert data.schema.features[0].type == "date"
    np.testing.assert_array_equal(data.values.dense[:, 0], days)


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        *((name, [45033, 45351]) for name in ("postcode", "price", "candidate", "time")),
        *((name, [45033, 45351]) for name in ("miles_to_date", "steps_per_day", "date_price")),
        ("invoice", [20230417, 20240229]),
        ("time_id", SECONDS * 2),
        ("phone", SECONDS),
        ("date", [20230417, 20230229]),
        ("date", [3, 17]),
        ("date", DAYS),
        ("response_time", [120, 1_700_000_000]),
    ],
)
def test_other_numbers_are_no_dates(name, cells):
    assert named(name, cells).schema.features[0].type == "number"


def test_later_rows_send_the_number_or_a_date():
    data = named("date", [20230417, 20240229])
    cells = [20230417, "20230417", "2023-04-17", "17 Apr 2023", SECONDS[0], 45033]
    for rows in [{"date": cell} for cell in cells], {"X": [[20230417]]}, "date\n20230417\n":
        assert {*reread(data, rows).values.dense[:, 0]} == {DAYS[0]}
    for slip in 20230231, 17:
        with pytest.raises(engine.InvalidData, match=f"'{slip}' is not a date"):
            reread(data, [{"date": slip}])
    assert named("date", [20230417, 20240229], numeric=["date"]).values.dense[0, 0] == 20230417


MONDAY_IN_TOKYO = "2024-07-01T02:00:00+09:00"  # in UTC, 17:00 on a Sunday in June
NO_ZONES = ["2024-07-01T02:00:00", "2024-06-30T17:00:00"]


def cycles(data, values):
    levels = Levels.fit(data)
    first = levels.of(values)[0].astype(int)
    return [levels.names(term, data.schema)[level] for term, level in enumerate(first)]


@pytest.mark.parametrize("trained", [NO_ZONES, [MONDAY_IN_TOKYO, "2024-06-30 17:00 EDT"]])
def test_cycles_are_as_written_and_order_is_by_the_instant(trained):
    data = column(trained)
    frame = pd.DataFrame({"c": [pd.Timestamp(MONDAY_IN_TOKYO).tz_convert("Asia/Tokyo")]})
    for rows in reread(data, [{"c": MONDAY_IN_TOKYO}]), data.schema.read(from_python(frame)):
        assert cycles(data, rows.values) == ["c.hour=02", "c.weekday=Mon", "c.month=07"]
        assert rows.values.dense[0, 0] == pd.Timestamp(MONDAY_IN_TOKYO).timestamp() / 86_400


def test_rows_with_and_without_zones_keep_their_clocks_when_joined_and_stored():
    data = column(NO_ZONES)
    plain, zoned = data.values, reread(data, [{"c": MONDAY_IN_TOKYO}]).values
    assert not plain.blocks
    for both in Values.concatenate([plain, zoned]), plain.spliced(np.arange(2), zoned):
        stored = load(dump(both))
        assert [stored.cell(row, 0) for row in range(3)] == [*NO_ZONES, MONDAY_IN_TOKYO]
    assert plain[:1].with_column(0, zoned).cell(0, 0) == MONDAY_IN_TOKYO
    assert not zoned.with_column(0, plain[:1]).blocks


def test_a_stored_feature_keeps_the_cycles_of_utc():
    data = column(NO_ZONES)
    old = replace(data.schema, features=[replace(data.schema.features[0], local_time=False)])
    values = reread(replace(data, schema=old), [{"c": MONDAY_IN_TOKYO}]).values
    assert cycles(data, values) == ["c.hour=17", "c.weekday=Sun", "c.month=06"]
