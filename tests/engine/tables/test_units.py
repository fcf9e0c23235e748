"""Quantities, durations and dates, and what a model remembers of how they were written."""

from dataclasses import replace
from datetime import date

import numpy as np
import pytest

import engine
from tests.engine.tables.reading import column, read, reread, warned

DAY = 86_400


def days(*day):
    return (date(*day) - date(1970, 1, 1)).days


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["55.7 kg", "3kg", "500 g", "2 lbs"], [55.7, 3, 0.5, 0.90718474]),
        (["1,5 km", "2,25 km", "800 m"], [1.5, 2.25, 0.8]),
        (["$7.4K", "$1.2M", "$950", "-$2bn"], [7400, 1.2e6, 950, -2e9]),
        (["98 mg/dL", "110 mg/dl"], [98, 110]),
        (["21.5°C", "-3 °C"], [21.5, -3]),
        (["36 months", "60 months", "1 year"], [36, 60, 12]),
        (["74 min", "2 h", "1h 30m", "3 days"], [74 * 60 / DAY, 1 / 12, 1 / 16, 3]),
        (["2 days 13:56:37", "1 day, 6:00:00", "-1 days +18:00:00"], [222_997 / DAY, 1.25, -0.25]),
        (["PT4459S", "P1DT12H"], [4459 / DAY, 1.5]),
        (["9:00", "36:00"], [0.375, 1.5]),
        (["37:46", "1:02:03"], [2266 / DAY, 3723 / DAY]),
        (["Sep-63", "Jan-01"], [days(1963, 9, 1), days(2001, 1, 1)]),
        (["1970-01-01 07:00 EST", "1970-01-02 02:00:00 CEST"], [0.5, 1]),
    ],
)
def test_quantities_durations_and_dates_are_numbers(cells, values):
    np.testing.assert_allclose(column(cells).values.dense[:, 0], values)


@pytest.mark.parametrize(
    "cells",
    [["12A", "14B", "3C"], ["2D", "3D"], ["P1", "P2"], ["1 Main", "2 High", "3 Oak"], ["3G", "4G"]],
)
def test_codes_that_begin_with_a_number_stay_categories(cells):
    assert column(cells * 4).schema.features[0].type == "category"


def test_quantities_in_the_first_row_do_not_make_it_a_header():
    assert len(read("5 kg,PT5S,a\n6 kg,PT9S,b\n7 kg,PT2S,c\n")) == 3


def test_quantities_above_bare_numbers_are_names():
    assert read("100m,400m,medal\n10.5,48,a\n11,50,b\n").schema.names == ["100m", "400m"]


@pytest.mark.parametrize("slip", ["5 g", "12B", "12:30", "12 approx"])
def test_one_cell_with_a_unit_among_bare_numbers_is_refused(slip):
    with pytest.raises(engine.InvalidData, match=f"Row 30, column 'c': '{slip}'"):
        column([*range(5, 95, 3), slip])


def test_a_later_unit_is_converted_or_refused():
    data = column(["5 kg", "6 kg"])
    rows = reread(data, [{"c": "250 g"}, {"c": 7}, {"c": "8"}])
    assert (rows.values.dense.tolist(), rows.warnings) == ([[0.25], [7], [8]], [])
    with pytest.raises(engine.InvalidData, match="'3 cm' is not a number in kg"):
        reread(data, [{"c": "3 cm"}])


def test_mixed_currencies_and_a_bare_number_among_percentages_are_warned_of():
    mixed = [("mixed_units", ["c"])]
    assert warned(column(["$500", "¥500", "$3"])) == mixed
    assert warned(column(["$500", "USD 3", "4"])) == []
    assert warned(reread(column(["$5", "$6"]), [{"c": "€5"}])) == mixed
    for rows in [{"c": 5}], {"X": [[5]]}, "c\n5\n":
        assert warned(reread(column(["1%", "9%"]), rows)) == mixed


def test_a_duration_with_one_colon_is_read_as_in_training():
    assert warned(column(["9:05", "37:46"])) == [("ambiguous_cells", ["c"])]
    assert reread(column(["37:46", "1:02:03"]), [{"c": "2:00"}]).values.dense[0, 0] == 120 / DAY


@pytest.mark.parametrize("options", [{}, {"date_format": "%d/%m/%y"}])
def test_two_digit_years_stay_together_now_and_later(options):
    data = column(["13/01/51", "13/01/68", "13/01/69", "13/01/02"], **options)
    assert data.values.dense[:, 0].tolist() == [
        days(year, 1, 13) for year in (1951, 1968, 1969, 2002)
    ]
    assert reread(data, [{"c": "01/02/45"}]).values.dense.tolist() == [[days(1945, 2, 1)]]


def test_a_feature_from_before_units_were_read_refuses_them():
    data = column(["5%", "6%"])
    old = replace(data.schema, features=[replace(data.schema.features[0], unit=None)])
    assert reread(replace(data, schema=old), [{"c": 5}]).warnings == []
    with pytest.raises(engine.InvalidData, match="not a finite number"):
        reread(replace(data, schema=old), [{"c": "5 kg"}])


def test_numbers_that_are_mostly_unknown_are_numbers_with_blanks():
    data = column([*range(41_000, 71_000, 1000), *["unknown"] * 90])
    np.testing.assert_array_equal(data.values.dense[28:32, 0], [69_000, 70_000, np.nan, np.nan])
    assert "'unknown'" in data.warnings[0].detail
    assert np.isnan(reread(data, [{"c": "unknown"}]).values.dense).all()
