"""A file that is read in pieces gives what it gives when read whole."""

import gzip

import numpy as np
import pandas as pd
import pytest

from engine import tables
from engine.errors import AmbiguousFile, NearmarginError
from engine.notices import merged
from engine.options import Limits
from tests.engine.tables.reading import read, written

SIZE = 2**15
OPTIONS = tables.FileOptions()


def orders(rows, seed=0):
    rng = np.random.default_rng(seed)
    notes = ["plain", 'a "quote"', "two\nlines, and a comma", "é;\r\n\r\nmore", "5 inches"]
    return pd.DataFrame(
        {
            "id": [f"o{number}" for number in range(rows)],
            "size": rng.normal(size=rows).round(3),
            "count": rng.integers(100, size=rows),
            "shop": rng.choice(["north", "south"], rows),
            "note": rng.choice(notes, rows),
        }
    )


SCHEMA = read(orders(200).assign(y=[0, 1] * 100).to_csv(index=False)).schema


def facts(parts):
    """Each row's values, id, line and error, and then the warnings."""
    rows, firsts = [], []
    for part in parts:
        firsts.append((len(rows), part.warnings))
        details = {error.row: error.detail for error in part.errors}
        for at, values in enumerate(np.nan_to_num(part.values.dense, nan=-7).tolist()):
            line = None if part.lines is None else part.lines[at]
            rows.append((values, part.ids[at], line, details.get(at)))
    return rows, [warning.detail for warning in merged(firsts)]


def whole(content, schema=SCHEMA, skip=False):
    table, _ = tables.read(content, OPTIONS, Limits(), schema, skip_errors=skip)
    return facts([schema.read(table, skip_errors=skip)])


def in_pieces(content, schema=SCHEMA, skip=False):
    request = tables.Request(OPTIONS, Limits(), schema, skip_errors=skip)
    pieces = [table for table, _ in tables.read_in_pieces(content, request, SIZE)]
    assert len(pieces) > 3
    return facts(tables.typed_pieces(pieces, schema, OPTIONS, skip_errors=skip))


def as_csv(frame, **options):
    return frame.to_csv(index=False, **options).encode(options.get("encoding", "utf-8"))


FILES = {
    "csv": as_csv,
    "gzip": lambda frame: gzip.compress(as_csv(frame)),
    "excel": lambda frame: as_csv(
        frame, sep=";", decimal=",", encoding="cp1252", lineterminator="\r\n"
    ),
    "titled": lambda frame: b"Orders of May\n\n" + as_csv(frame) + b"\nSource: the till rolls\n",
    "quoted": lambda frame: as_csv(frame, quoting=1, encoding="utf-8-sig"),
    "jsonl": lambda frame: frame.to_json(orient="records", lines=True).encode(),
    "parquet": lambda frame: written(frame.to_parquet),
    "arrow": lambda frame: written(frame.to_feather),
}


@pytest.mark.parametrize("kind", FILES)
def test_every_row_is_read_once_and_alike(kind):
    frame = orders(20_000 if kind in ("parquet", "arrow") else 5000, seed=1)
    frame.loc[frame.index[700::900], "shop"] = "east"
    rows, warnings = in_pieces(FILES[kind](frame))
    assert [name for _, name, _, _ in rows] == frame.id.tolist()
    expected, expected_warnings = whole(FILES[kind](frame))
    assert (rows, sorted(warnings)) == (expected, sorted(expected_warnings))


def test_a_row_at_a_cut_is_never_taken_for_a_total():
    frame = orders(9000).assign(id="Total", shop=None, note=None)
    frame.loc[frame.index[:50].append(frame.index[-50:]), ["id", "shop"]] = "o", "north"
    assert len(in_pieces(as_csv(frame))[0]) == 9000


FAULTS = [b"bad,oops,1,north,plain", b"ragged,1", b'stray,1,1,north,"open', b"a,1,1,north,\xff"]


def spoiled(fault):
    lines = as_csv(orders(6000).assign(note="é")).splitlines()
    return b"\n".join([*lines[:4000], fault, *lines[4000:]])


@pytest.mark.parametrize("fault", FAULTS)
def test_a_refusal_names_the_place_in_the_whole_file(fault):
    refusals = []
    for reader in (whole, in_pieces):
        with pytest.raises(NearmarginError, match=r"3999|4001") as refusal:
            reader(spoiled(fault))
        refusals.append(refusal.value.document)
    assert refusals[0] == refusals[1]


@pytest.mark.parametrize("fault", FAULTS[:3])
def test_a_skipped_row_is_named_by_its_place_in_the_whole_file(fault):
    rows, _ = in_pieces(spoiled(fault), skip=True)
    assert [at for at, (*_, error) in enumerate(rows) if error] == [3999]
    assert rows == whole(spoiled(fault), skip=True)[0]


def test_pieces_that_would_read_dates_in_two_ways_refuse_the_file():
    """Training had the month first. Only the last rows show that this file has the day first."""
    days = [f"{month}/{10 + month}/2024,{month},{month % 2}" for month in range(1, 13)]
    schema = read("\n".join(["day,n,y", *days * 3]), time_column="none").schema
    content = "\n".join(["id,day,n", *["a,1/2/2024,1"] * 15_000, *["a,25/2/2024,1"] * 3000])
    with pytest.raises(AmbiguousFile, match="date_format"):
        in_pieces(content.encode(), schema)
