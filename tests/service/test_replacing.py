"""A row with a known id, by either route."""

import pandas as pd
import pytest

from tests.live import Live
from tests.server import assert_problem

FIELDS = "age,plan,price,since,note"
TABLE = pd.DataFrame(
    {
        "id": [f"c{number}" for number in range(40)],
        "age": range(20, 60),
        "plan": ["basic", "gold"] * 20,
        "price": [f"${number}.50" for number in range(40)],
        "since": [f"{day % 28 + 1:02}/03/2021" for day in range(40)],
        "note": [f"note {number}" for number in range(40)],
        "branch": [f"b{number // 2}" for number in range(40)],
        "label": ["stay", "stay", "leave", "leave"] * 10,
    }
)
THIRD = {"age": 23, "plan": "gold", "price": "$3.50", "since": "04/03/2021", "note": "note 3"}


@pytest.fixture(scope="module")
def parent(server):
    options = {"wait": 60, "algorithm": "euclidean", "carry": "note", "group_column": "branch"}
    return server.http.post("/models", params=options, content=TABLE.to_csv(index=False)).json()


@pytest.fixture(params=["alias", "model"])
def send(request, server, parent):
    path = Live(server, parent).path if request.param == "alias" else f"/models/{parent['id']}"
    return lambda **body: server.http.post(f"{path}/examples?wait=60", **body)


def made(answer):
    assert answer.is_success, answer.text
    return answer.json().get("model_id") or answer.json()["id"]


def rows_with(server, answer, name):
    return server.get(made(answer), "/rows", id=name, fields=FIELDS)["rows"]


@pytest.mark.parametrize(
    ("body", "label", "changed"),
    [
        ({"json": {"records": [{"id": "c3", "age": 70, "label": "stay"}]}}, "stay", {"age": 70}),
        ({"json": {"records": [{"id": "c3", "plan": "new"}]}}, "leave", {"plan": "new"}),
        ({"json": {"records": [{"id": "c3", "age": None}]}}, "leave", {"age": None}),
        ({"content": "id,label\nc3,stay\n"}, "stay", {}),
        ({"content": "ID,Age\nc3,70\n"}, "leave", {"age": 70}),
        (
            {"json": {"records": [{"id": "c3", "age": 70}, {"id": "c3", "note": "moved"}]}},
            "leave",
            {"age": 70, "note": "moved"},
        ),
        (
            {"json": {"records": [{"id": "c3", "label": "stay"}, TABLE.iloc[9].to_dict()]}},
            "stay",
            {},
        ),
    ],
)
def test_a_column_that_is_not_sent_keeps_its_value(server, parent, send, body, label, changed):
    (row,) = rows_with(server, answer := send(**body), "c3")
    assert (row["label"], row["group"], row["fields"]) == (label, "b1", THIRD | changed)
    assert server.get(made(answer))["data"]["rows"] == 40
    codes = {warning["code"] for warning in answer.json()["warnings"]}
    assert ("filled_missing" in codes) == (None in changed.values())
    asked = {"records": [THIRD | changed], "k": 1}
    ((nearest,),) = server.http.post(f"/models/{made(answer)}/neighbors", json=asked).json()[
        "neighbors"
    ]
    assert (nearest["id"], nearest["distance"]) == ("c3", 0)


def test_a_new_row_still_needs_its_columns(send):
    assert_problem(
        send(content="id,label\nc3,stay\nnew,stay\n"), 422, "invalid_data", "Row 1", "age"
    )
    assert_problem(send(content="id,age,lable\nc3,70,stay\n"), 422, "invalid_data", "'label'")


def test_a_row_that_is_removed_by_name_leaves_nothing_to_the_next_of_its_id(server, send):
    record = {"id": "c3", "age": 70, "label": "stay"}
    (row,) = rows_with(server, send(json={"records": [record], "remove_ids": ["c3"]}), "c3")
    assert row["fields"] == dict.fromkeys(THIRD) | {"age": 70}


def test_a_label_that_is_typed_otherwise_is_the_known_class(server, send):
    labels = ["Leave", " STAY.", "Paused", "paused"]
    records = [{"id": f"c{at}", "label": label} for at, label in enumerate(labels)]
    model = made(send(json={"records": records, "relabel": [{"id": "c4", "label": "LEAVE"}]}))
    classes = {each["label"]: each["rows"] for each in server.get(model)["data"]["classes"]}
    assert classes == {"Paused": 2, "leave": 20, "stay": 18}


def test_case_counts_where_the_known_classes_differ_by_it(server):
    model = server.train([[0], [1], [2], [3], [4], [5]], [*"aaAAbb"], "euclidean", holdout=0)
    child = server.post_rows(f"/models/{model['id']}/examples", [[9]], ["B"], wait=60).json()
    assert [each["label"] for each in child["data"]["classes"]] == [*"ABab"]


def test_a_column_named_id_names_the_rows_of_a_model_that_had_none(server, model):
    alias, file = Live(server, model), "id,a,b,c,d,y\nt-1,30,30,0,0,{}\n"
    for label in "xz":
        answer = server.http.post(f"{alias.path}/examples?wait=60", content=file.format(label))
    assert answer.json()["warnings"] == []
    assert [row["label"] for row in alias.rows() if row["id"] == "t-1"] == ["z"]
