"""Typed tables: Arrow, Parquet, pandas, polars and sparse matrices."""

from datetime import timedelta
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet
import pytest
from nearmargin_client._rows import encode
from scipy import sparse

import engine
from tests.engine.tables.reading import labels, read, written

X = np.array([[0.5, 0], [0.25, 0], [0, 4.5], [0, 5.5]] * 5) * np.linspace(1, 1.1, 20)[:, None]
Y = [0, 0, 1, 1] * 5
COLUMNS = {"a": X[:, 0], "b": X[:, 1]}
SPARK = [
    {"type": 0, "size": 2, "indices": [1], "values": [2.0]},
    {"type": 1, "size": None, "indices": None, "values": [3.0, 4.0]},
]
TENSORS = pa.FixedShapeTensorArray.from_numpy_ndarray(np.array([[0, 2.0], [3, 4]]))


def parquet(**columns):
    return written(lambda file: pyarrow.parquet.write_table(pa.table(columns), file))


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        ([Decimal("1.143"), Decimal("2.000")], [[1.143], [2]]),
        ([timedelta(hours=36), timedelta(hours=6)], [[1.5], [0.25]]),
        (TENSORS, [[0, 2], [3, 4]]),
        (SPARK, [[0, 2], [3, 4]]),
    ],
)
def test_arrow_columns_are_read_by_their_types(cells, values):
    assert read(parquet(c=cells, y=["a", "b"]), decimal=",").values.dense.tolist() == values


def test_arrow_labels_and_ids_are_read_by_their_types():
    whole = pa.array([Decimal(0), Decimal(1)], pa.decimal128(38, 18))
    data = read(parquet(id=["1", "2"], n=[1.5, 2], y=whole))
    assert (repr(labels(data)), data.id_of(0)) == ("[0, 1]", "1")
    assert labels(read(parquet(n=[1.5, 2], y=[b"cat", b"\xff\x00"]))) == ["cat", "ff00"]


def test_a_pandas_index_is_not_taken_for_the_label():
    frame = pd.DataFrame({"site": list("ppqq"), "n": [1.5, 2, 3, 4], "kind": list("abab")})
    schema = read(written(frame.set_index("site").to_parquet)).schema
    assert (schema.label, schema.names, schema.id_column) == ("kind", ["n"], "site")


@pytest.mark.parametrize(
    ("rows", "y"),
    [
        (pl.DataFrame(COLUMNS), pl.Series(Y)),
        (pa.table(COLUMNS), pa.array(Y)),
        (sparse.csr_matrix(X), Y),
        (pd.DataFrame(COLUMNS), pd.Series(Y, dtype="Int64")),
    ],
)
def test_the_engine_the_estimator_and_the_client_take_any_frame(rows, y):
    model = engine.train(rows, y, algorithm="euclidean")
    estimator = engine.NearMarginClassifier(algorithm="euclidean").fit(rows, y)
    assert repr(model.predict(rows).tolist()) == repr(estimator.predict(rows).tolist()) == repr(Y)
    sent = read(encode(rows, {"y": y}, labelled=True, typed=True).content)
    assert (sent.values.dense.tolist(), repr(labels(sent))) == (X.tolist(), repr(Y))


def test_the_client_sends_a_polars_frame_with_its_types():
    frame = pl.DataFrame({"code": pl.Series(["2", "1"], dtype=pl.Categorical), "y": ["a", "b"]})
    for rows in frame, frame.to_arrow():
        data = read(encode(rows, {}, labelled=True, typed=True).content)
        assert data.schema.features[0].categories == ["1", "2"]
