import gzip
import io

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tests.samples import blobs, csv_of
from tests.server import assert_problem

PRICED = csv_of(
    [[f"p{row}", "ab"[row % 2], row % 7 or "", row + 0.25] for row in range(30)],
    names=["id", "kind", "size", "price"],
)


def preview(server, content=PRICED, **options):
    response = server.http.post("/previews", content=content, params=options)
    assert response.status_code == 200, response.text
    return response.json()


def newest_model(server):
    return [model["id"] for model in server.http.get("/models?limit=1").json()["models"]]


def test_a_preview_shows_the_columns_and_first_rows_and_keeps_nothing(server):
    before = newest_model(server), server.stored()
    seen = preview(server, label="kind")
    assert newest_model(server) == before[0] and server.stored() <= before[1]
    assert seen["columns"] == ["id", "kind", "size", "price"]
    assert [row[0] for row in seen["first_rows"]] == ["p0", "p1", "p2", "p3", "p4"]
    assert seen["first_rows"][1] == ["p1", "b", "1", "1.25"]
    assert (seen["error"], seen["warnings"]) == (None, [])


def test_a_preview_describes_the_table_as_training_does(server, model):
    X, y = blobs()
    labels = ["xyz"[label] for label in y]
    seen = server.post_rows("/previews", X, labels, feature_names=list("abcd")).json()
    assert seen["data"] == model["data"]


def test_a_refused_label_leaves_the_columns_to_choose_from(server):
    seen = preview(server, task="classification")
    assert (seen["data"], seen["columns"]) == (None, ["id", "kind", "size", "price"])
    assert seen["error"] == server.http.post("/models?task=classification", content=PRICED).json()
    assert "regression" in seen["error"]["detail"]


def test_a_preview_takes_the_table_options_and_gives_the_warnings(server):
    unlabelled = PRICED + b"p30,,1,2.5\n"
    seen = preview(server, unlabelled, label="kind", ignore="price", categorical="size")
    assert seen["data"]["features"] == [{"name": "size", "type": "category", "missing": 5}]
    assert [warning["code"] for warning in seen["warnings"]] == ["missing_label"]


@pytest.mark.parametrize(("words", "missing"), [("[]", 0), ('["NA"]', 1), ("NA,far", 2)])
def test_missing_values_can_be_given_in_a_query(server, words, missing):
    seen = preview(server, b"place,label\nNA,a\nfar,b\nnear,a\nhere,b\n", missing_values=words)
    assert seen["data"]["features"][0]["missing"] == missing


def saved(write):
    write(file := io.BytesIO())
    return file.getvalue()


@pytest.mark.parametrize(
    "content",
    [
        b'{"X": [[1.5, null], [2, 4]], "y": [0, 1], "feature_names": ["x0", "x1"]}',
        saved(lambda file: np.savez(file, X=[[1.5, np.nan], [2, 4]], y=[0, 1])),
        saved(
            lambda file: pq.write_table(
                pa.table({"x0": [1.5, 2], "x1": [None, 4], "y": [0, 1]}), file
            )
        ),
    ],
    ids=["json", "npz", "parquet"],
)
def test_first_rows_are_text_whatever_the_format(server, content):
    seen = preview(server, content)
    assert [row[:2] for row in seen["first_rows"]] == [["1.5", None], ["2", "4"]]
    assert (seen["columns"][:2], seen["data"]["label"]) == (["x0", "x1"], "y")


@pytest.mark.slow
def test_a_body_that_is_read_in_another_process_is_previewed_too(server):
    assert preview(server, gzip.compress(csv_of(*blobs())))["data"]["rows"] == 90


def test_a_long_cell_is_cut_short(server):
    seen = preview(server, b"note,size,label\n" + b"w" * 5000 + b",1,a\nv,2,b\n")
    assert seen["first_rows"][0][0] == "w" * 200


def test_an_unreadable_file_or_a_wrong_option_is_refused_outright(server):
    assert_problem(server.http.post("/previews", content=b"%PDF-1.7"), 400, "unreadable_body")
    wrong = server.http.post("/previews?label=knd", content=PRICED)
    assert_problem(wrong, 422, "invalid_option", "'kind'")
