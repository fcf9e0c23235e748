"""Matching records through a real server. How well it matches is for the engine's own tests."""

import csv
import io
import json
import re
from contextlib import suppress

import pandas as pd
import pytest
from openapi_schema_validator import OAS31Validator

import engine
from tests.live import Live
from tests.samples import ROOT
from tests.server import assert_problem, until

pytestmark = pytest.mark.slow

TABLE = ROOT / "examples/customers.csv"
ROWS = list(csv.DictReader(TABLE.read_text().splitlines()))
TRUTH = {row["id"]: row.pop("customer") for row in ROWS}
FIRST = ROWS[0]["id"]
OTHER, THIRD = [
    *{TRUTH[row["id"]]: row["id"] for row in ROWS if TRUTH[row["id"]] != TRUTH[FIRST]}.values()
][:2]
TWIN = ROWS[0] | {"id": "twin"}
STRANGER = {"id": "stranger", "first_name": "Zqxwv", "surname": "Jkqzzyx", "born": "1901-01-01"}
SCHEMA = json.loads((ROOT / "openapi/openapi.json").read_text())


def train(server, records=ROWS, **options):
    body = {"records": records, "task": "matching"} | options
    response = server.http.post("/models?wait=100", json=body)
    assert response.status_code == 201, response.text
    return response.json()


def entities(server, model, **options):
    return {e["id"]: e["entity"] for e in server.get(model, "/entities", **options)["entities"]}


def post(server, model, route, **body):
    return server.http.post(f"/models/{model['id']}/{route}", json=body)


def mark(a, b, same):
    return {"a": a, "b": b, "same": same}


@pytest.fixture(scope="module")
def matched(server):
    return train(server)


def test_entities_come_in_pages_or_as_one_file(server, matched):
    whole = entities(server, matched)
    assert [*whole] == [*TRUTH] and len({*whole.values()}) == matched["entities"] < len(ROWS)
    page = server.get(matched, "/entities", limit=7)
    assert [*entities(server, matched, cursor=page["next"])] == [*TRUTH][7:]
    sizes = pd.Series(whole).map(pd.Series(whole).value_counts())
    assert [*entities(server, matched, min_size=2)] == [*sizes[sizes >= 2].index]
    assert sorted(entities(server, matched, distinct=True).values()) == sorted({*whole.values()})
    path = f"/models/{matched['id']}/entities?fields=surname,id"
    for kind, load in {"text/csv": pd.read_csv, "application/x-parquet": pd.read_parquet}.items():
        table = load(io.BytesIO(server.http.get(path, headers={"Accept": kind}).content))
        assert [*table] == ["id", "row", "entity", "probability", "surname", "fields.id"]
        assert dict(zip(table.id, table.entity, strict=True)) == whole
    assert (
        matched["evaluation"]["f1"] is None and "too few marks" in matched["evaluation"]["verdict"]
    )


def test_a_new_record_gets_its_entity_its_candidates_and_its_reasons(server, matched, tmp_path):
    include = ["probabilities", "neighbors", "reasons"]
    said = post(server, matched, "predict", records=[TWIN, STRANGER, {}], include=include).json()
    assert said["predictions"] == [entities(server, matched)[FIRST], None, None]
    (best,) = (each for each in said["neighbors"][0] if each["weight"])
    reason = said["reasons"][0]
    assert best["entity"] == reason["label"] == said["predictions"][0]
    assert reason["base"] + sum(each["effect"] for each in reason["effects"]) > 0.5
    assert post(server, matched, "predict", records=[TWIN]).json()["predictions"] == [
        best["entity"]
    ]
    table = server.http.post(
        f"/models/{matched['id']}/predict?include=probabilities",
        json={"records": [TWIN]},
        headers={"Accept": "text/csv"},
    )
    assert table.text.startswith(f"id,prediction,probability\r\ntwin,{best['entity']},")

    pairs = [{"a": ROWS[0], "b": TWIN}, {"a": ROWS[0], "b": STRANGER}]
    said = post(server, matched, "match?include=reasons", pairs=pairs).json()
    assert said["probabilities"][0] > 0.5 > said["probabilities"][1]
    sums = [r["base"] + sum(each["effect"] for each in r["effects"]) for r in said["reasons"]]
    assert sums == pytest.approx(said["probabilities"], abs=1e-6)
    (near,) = post(server, matched, "neighbors", ids=[FIRST], k=3).json()["neighbors"]
    assert near == sorted(near, key=lambda each: each["distance"])
    assert 0 < len(near) <= 3 and FIRST not in [each["id"] for each in near]

    (path := tmp_path / "model").write_bytes(
        server.http.get(f"/models/{matched['id']}/artifact").content
    )
    loaded = engine.load(path)
    assert loaded.predict([TWIN, STRANGER]).tolist() == [best["entity"], None]
    assert engine.relearn(loaded).entities.tolist() == [*entities(server, matched).values()]


def test_every_route_answers_as_documented_or_refuses_cleanly(server, matched):
    alias, answered = Live(server, matched), set()
    for path, operations in SCHEMA["paths"].items():
        url = re.sub(r"\{\w+\}", "1", re.sub(r"\{(id|alias|name)\}", alias.name, path))
        for method, operation in operations.items():
            if method in ("delete", "put") or operation["x-scope"] in ("public", "metrics"):
                continue
            bodies = [{"records": ROWS[:9], "task": "matching"}, {"records": [TWIN]}, {}]
            for body in [*bodies, {"pairs": []}] if "requestBody" in operation else [None]:
                response = server.http.request(method, url, json=body)
                assert response.status_code < 500, (path, response.text)
                answered |= {operation["operationId"]} if response.is_success else set()
                if response.is_success and response.headers["content-type"] == "application/json":
                    media = operation["responses"][str(response.status_code)]["content"]
                    schema = media["application/json"]["schema"]
                    OAS31Validator(SCHEMA).evolve(schema=schema).validate(response.json())
    assert answered >= {"listRows", "getQuestions", "previewTable", "getPerformance", "match"}
    assert answered.isdisjoint({"transform", "getMetric", "getVectors", "createComparison"})
    for option in ({"include": ["sets"]}, {"threshold": 0.5}):
        refusal = post(server, matched, "predict", records=[TWIN], **option)
        assert_problem(refusal, 422, "invalid_option", "no meaning for a matching model")


def test_a_model_of_classes_has_no_entities_and_takes_no_pairs(server, model):
    for refusal in (
        server.http.get(f"/models/{model['id']}/entities"),
        post(server, model, "examples", pairs=[mark(0, 1, True)]),
        post(server, model, "match", pairs=[], include=["reasons"]),
    ):
        assert_problem(refusal, 422, "invalid_option", "has no meaning")


def test_answers_hold_at_once_and_for_good(server, matched):
    alias, before = Live(server, matched), entities(server, matched)
    alias.learn(pairs=[mark(FIRST, OTHER, True)], relearn=False)
    merged = entities(server, alias.name)
    assert merged[FIRST] == merged[OTHER] == min(before[FIRST], before[OTHER])
    refusal = alias.send(pairs=[mark(OTHER, THIRD, True), mark(FIRST, THIRD, False)], wait=0)
    assert_problem(refusal, 422, "invalid_data", *map(repr, (FIRST, OTHER, THIRD)))
    assert_problem(alias.send(pairs=[mark(FIRST, "nobody", True)]), 422, "invalid_option", "nobody")

    alias.learn(records=[{"id": FIRST, "email": "changed@example.org"}])
    asked = server.http.post(f"/models/{alias.name}/questions").json()["questions"]
    asked = [
        q for q in asked if {TRUTH[q["a"]], TRUTH[q["b"]]}.isdisjoint({TRUTH[FIRST], TRUTH[OTHER]})
    ]
    answers = [mark(q["a"], q["b"], TRUTH[q["a"]] == TRUTH[q["b"]]) for q in asked]
    alias.learn(pairs=answers)
    after = entities(server, alias.name)
    assert alias.causes()[-2:] == ["feedback", "relearn"]
    assert after[FIRST] == after[OTHER] == merged[FIRST]
    assert answers and all((after[m["a"]] == after[m["b"]]) == m["same"] for m in answers)

    alias.learn(pairs=[mark(OTHER, FIRST, False)], relearn=False)  # people make mistakes
    parted = entities(server, alias.name)
    assert parted[FIRST] != parted[OTHER]


def test_records_come_and_go_while_every_entity_keeps_its_id(server, matched, tmp_path):
    alias, before = Live(server, matched), entities(server, matched)
    alias.learn(records=[TWIN, STRANGER])
    fresh = max(before.values()) + 1
    assert entities(server, alias.name) == before | {"twin": before[FIRST], "stranger": fresh}
    alias.learn(records=[{"id": "stranger", "surname": "Qqzzvvx"}])
    assert entities(server, alias.name)["stranger"] == fresh

    # A version that is read from its files is the one that was served.
    (path := tmp_path / "model").write_bytes(
        server.http.get(f"/models/{alias.name}/artifact").content
    )
    assert engine.load(path).entities.tolist() == [*entities(server, alias.name).values()]
    assert b"Qqzzvvx" in path.read_bytes()

    alias.learn(pairs=[mark("stranger", FIRST, False)], relearn=False)
    alias.learn(remove_ids=["stranger"], erase=True)
    for stored in server.stored():
        with suppress(FileNotFoundError):
            content = stored.read_bytes().lower()  # the index holds its text in UTF-16
            assert not any("qqzzvvx".encode(form) in content for form in ("utf-8", "utf-16-le"))
    alias.learn(records=[{"id": "another", "surname": "Wwxxkkq"}])
    assert entities(server, alias.name)["another"] > fresh


def test_feedback_that_comes_during_a_relearn_is_kept(server, matched):
    alias = Live(server, matched)
    assert alias.send(pairs=[mark(FIRST, OTHER, False)], wait=0).status_code == 202
    until(lambda: "feedback" in alias.causes())
    alias.learn(records=[STRANGER], pairs=[mark(FIRST, THIRD, True)], relearn=False)
    served = entities(server, alias.name)
    until(lambda: "relearn" in alias.causes())
    after = entities(server, alias.name)
    assert after[FIRST] == after[THIRD] == served[FIRST] != after[OTHER]
    assert after["stranger"] == served["stranger"]


def test_a_revision_takes_known_entities_and_removals(server, matched):
    records = [STRANGER | {"entity": "k"}, {"id": "far", "surname": "Aaeeii", "entity": "k"}]
    assert_problem(
        post(server, matched, "examples", records=records), 422, "invalid_data", "entity"
    )
    options = {"entity_column": "entity", "remove_ids": [FIRST]}
    revised = post(server, matched, "examples?wait=60", records=records, **options).json()
    found = entities(server, revised)
    assert found["stranger"] == found["far"] and FIRST not in found


def test_sources_that_share_ids_replace_only_their_own_rows(server):
    records = [row | {"id": at // 2, "shop": "ab"[at % 2]} for at, row in enumerate(ROWS[:60])]
    model = train(server, records, source_column="shop")
    assert model["data"]["source_column_source"] == "given"
    alias = Live(server, model)
    alias.learn(records=[{"id": 0, "shop": "b", "surname": "=Changed"}, {"id": 99, "shop": "a"}])
    path = f"/models/{alias.name}/entities?fields=surname"
    table = pd.read_csv(io.BytesIO(server.http.get(path, headers={"Accept": "text/csv"}).content))
    surnames = dict(zip(table.id, table.surname, strict=True))
    assert len(table) == 61 and "a:99" in surnames
    assert (surnames["a:0"], surnames["b:0"]) == (ROWS[0]["surname"], "'=Changed")
    assert_problem(alias.send(records=[{"id": 0, "surname": "x"}]), 422, "invalid_data", "source")

    distinct = [row | {"shop": "ab"[at % 2]} for at, row in enumerate(ROWS[:60])]
    model = train(server, distinct, source_column="shop")
    refusal = post(server, model, "examples", records=[{"id": FIRST, "shop": "b"}])
    assert_problem(refusal, 422, "invalid_data", "another source")
