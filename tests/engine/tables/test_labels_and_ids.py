"""Which cells are classes, and how rows are named."""

import json

import numpy as np
import pyarrow as pa
import pytest

import engine
from engine.tables import Format, Ids
from engine.tables.labels.classes import find_labels
from engine.updates.rows import rows_named
from tests.engine.tables.reading import labels, read, reread


def labelled(cells):
    return read("n,label\n" + "".join(f"{row % 3},{cell}\n" for row, cell in enumerate(cells)))


@pytest.mark.parametrize(
    ("cells", "classes"),
    [
        (["None"] * 16 + ["a", "b"] * 2, ["None", "a", "b"]),
        (["None"] + ["Minor", "Major"] * 10, ["Major", "Minor", "None"]),
        (["NA"] + ["EU", "AS"] * 10, ["AS", "EU", "NA"]),
        (["NA", "None", ""] + ["cat", "dog"] * 10, ["cat", "dog"]),
        (["None"] + ["True", "False"] * 10, [False, True]),
    ],
)
def test_a_word_for_missing_is_a_class_if_it_is_common_or_fits_the_others(cells, classes):
    data = labelled(cells)
    assert data.target.labels == classes
    assert data.warnings[0].columns == ["label"]


def test_labels_that_look_the_same_are_one_class():
    cells = ["café", "café", "cafe\u0301", "ｃａｆé", " café ", "tea"]
    records = json.dumps([{"n": 1.5, "label": cell} for cell in cells])
    for data in labelled(cells), read(records):
        assert labels(data) == ["café"] * 5 + ["tea"]
    assert find_labels(["ｔｅａ ", "Tea"], ["café", "tea"]) == [1, None]


@pytest.mark.parametrize("rows", ['{"X": [[1], [2]], "y": [%d, %d]}', "[[1, %d], [2, %d]]"])
def test_labels_too_long_to_keep_apart_are_refused(rows):
    with pytest.raises(engine.InvalidData, match="Send it as text"):
        read(rows % (2**64 + 1, 2**64 + 2), label=None if "y" in rows else 1)


def test_an_id_comes_back_as_it_was_sent_whatever_is_beside_it():
    data = read("id,n,y\n+447700900001,1,a\n100123,2,b\n000123,3,a\n1.10,4,b\n")
    assert list(map(data.id_of, range(4))) == ["+447700900001", 100123, "000123", "1.10"]
    assert rows_named(data, ["+447700900001"]).rows.tolist() == [0]
    assert reread(data, "id,n\n+447700900001,1\n").listed_ids == ["+447700900001"]
    assert reread(data, "id,n\n100123,1\n").listed_ids == [100123]
    assert reread(data, [{"id": "100123", "n": 1}]).listed_ids == ["100123"]


@pytest.mark.parametrize("name", ["customer_no", "order_id", "CustomerNo"])
def test_a_numeric_id_with_a_blank_is_no_feature(name):
    rows = (f"{'' if row == 5 else 1000 + row * 7},{row % 4},{row // 15}\n" for row in range(30))
    assert read(f"{name},n,y\n" + "".join(rows)).schema.names == ["n"]


def test_a_column_named_id_with_few_values_is_a_category():
    data = read("ID,n,y\n" + "passport,1,a\nlicence,2,b\n" * 10)
    assert data.schema.features[0].categories == ["licence", "passport"]


@pytest.mark.parametrize("format", ["csv", "parquet"])
@pytest.mark.parametrize(
    "cells",
    [
        ["r1", " 17 ", "007", "-3", "", None, "é\x7f", "1" * 16],
        ['a"b', "c\\", "d\n"],
        [5, None, -(2**63)],
    ],
)
def test_many_ids_are_read_as_few_are(cells, format):
    few, many = (Ids.of(pa.chunked_array([cells] * n), "id", Format(format)) for n in (1, 100))
    assert many.text.tobytes() == few.text.tobytes() * 100
    assert np.diff(many.starts).tolist() == np.diff(few.starts).tolist() * 100
