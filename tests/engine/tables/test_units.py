"""Quantities, durations and dates, and what a model remembers of how they were written."""

from dataclasses import replace
from datetime import date, timedelta

import numpy as np
import pytest
from nearmargin_client._values import to_json

import engine
from engine import tables
from engine.options import Limits
from tests.engine.tables.reading import column, read, reread, warned, workbook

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
        (["<31", "56", ">1000", "≤ 0.5", "<=2", "≥-4", "40"], [31, 56, 1000, 0.5, 2, -4, 40]),
        (["<500 g", "2 kg", "3,5 kg", "> 9 kg"], [0.5, 2, 3.5, 9]),
        (["<1%", "5%", "7%"], [0.01, 0.05, 0.07]),
        (
            ["1998 Q1", "2001-q4", "Q3 2020"],
            [days(1998, 1, 1), days(2001, 10, 1), days(2020, 7, 1)],
        ),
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


def test_mixed_currencies_are_warned_of():
    mixed = [("mixed_units", ["c"])]
    assert warned(column(["$500", "¥500", "$3"])) == mixed
    assert warned(column(["$500", "USD 3", "4"])) == []
    assert warned(reread(column(["$5", "$6"]), [{"c": "€5"}])) == mixed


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


@pytest.mark.parametrize(
    "cells",
    [
        ["<25", "25-34", "35-64", "65+"],
        ["<=50K", ">50K"],
        ["1", "2", "3", ">3"],
        ["0", "<5", ">5"],
        [">7", ">8", "Norm"],
        ["< 1 year", "1 year", "2 years", "10+ years"],
    ],
)
def test_bands_stay_categories(cells):
    assert column(cells * 9).schema.features[0].type == "category"


def later(data, *cells):
    return reread(data, [{"c": cell} for cell in cells]).values.dense[:, 0].tolist()


def test_a_later_bound_is_a_number_though_training_had_none():
    assert later(column([40, 50]), "<31", ">= 1e3") == [31, 1000]
    with pytest.raises(engine.InvalidData, match="'<<3'"):
        later(column([40, 50]), "<<3")


MINUTES, PERCENTAGES = ["74 min", "200 min"], ["1%", "9%", "40%"]


@pytest.mark.parametrize(
    ("trained", "cells", "values"),
    [
        (MINUTES, [148], [148 / 1440]),
        (MINUTES, ["148", "2 h", 0], [148 / 1440, 1 / 12, 0]),
        (["2 days", "9 days"], [0.5], [0.5]),
        (PERCENTAGES, [5], [0.05]),
        (PERCENTAGES, ["5", "0.5", "7%"], [0.05, 0.005, 0.07]),
        (["0.2%", "0.9%"], [0.5], [0.005]),
    ],
)
def test_a_bare_number_is_in_the_unit_that_its_column_was_written_in(trained, cells, values):
    assert later(column(trained), *cells) == pytest.approx(values)


@pytest.mark.parametrize(
    ("trained", "cell", "message"),
    [
        (PERCENTAGES, 0.05, "0.05 has no unit.*'0.05%' or '5%'"),
        (MINUTES, 0.1, "'0.1 min' or '0.1 days'"),
        (["74 min", "2 h"], 3, "3 has no unit"),
        (["1:02:03", "37:46"], 3, "3 has no unit"),
    ],
)
def test_a_bare_number_that_fits_two_units_is_refused(trained, cell, message):
    with pytest.raises(engine.InvalidData, match=f"column 'c'.*{message}"):
        later(column(trained), cell)


def test_a_sheet_holds_a_percentage_as_a_fraction():
    data, book = column(PERCENTAGES), workbook(rows=[["c"], [0.05], [0.9]])
    table, _ = tables.read(book, tables.FileOptions(), Limits(), data.schema)
    assert data.schema.read(table).values.dense[:, 0].tolist() == [0.05, 0.9]


def test_a_stored_feature_reads_a_bare_number_as_it_did():
    data = column(PERCENTAGES)
    old = replace(data.schema, features=[replace(data.schema.features[0], bare_unit=None)])
    rows = reread(replace(data, schema=old), [{"c": 5}])
    assert (rows.values.dense.tolist(), warned(rows)) == ([[5]], [("mixed_units", ["c"])])


@pytest.mark.parametrize("trained", [MINUTES, ["1h 30m", "2 h"], [0.5, 2]])
def test_a_timedelta_is_the_same_length_to_any_column(trained):
    data, hours = column(trained), [3, -6, 0, 24 * 400.5]
    rows = [{"c": timedelta(hours=each)} for each in hours]
    for read_rows in reread(data, to_json(rows)), data.schema.read(tables.from_python(rows)):
        assert (read_rows.values.dense[:, 0] * 24).tolist() == pytest.approx(hours)


def test_a_point_is_ambiguous_to_a_model_of_decimal_commas_that_never_saw_one():
    data = column(["7,5", "6,25"], ";")
    assert later(data, "7,125") == later(data, 7.125) == [7.125]
    assert later(data, "7.5") == [7.5]
    with pytest.raises(engine.AmbiguousFile, match=r"'7\.125'.*decimal"):
        later(data, "7.125")
    assert later(column(["1.207,5", "6,25"], ";"), "7.125") == [7125]
