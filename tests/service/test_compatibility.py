"""The two promises: no break is unannounced, and a stored model keeps its answers."""

import gzip
import json
import re
import shutil
from functools import reduce
from operator import getitem

import pytest

from tests.released import DATA, EXPECTED, RELEASES, SCHEMA
from tests.released.changes import breaking_changes, changed_answers
from tests.released.refresh import CENTRES
from tests.samples import ROOT
from tests.server import Server

ANNOUNCED = {  # each has a row in CHANGELOG.md
    "get /v2/models/{name}/ready: it needs a wider scope",
    "get /v2/models/{name}/versions/{version}/ready: it needs a wider scope",
}


def load(path):
    return json.loads(gzip.decompress(path.read_bytes()))


@pytest.fixture(scope="module", params=RELEASES)
def release(request):
    return RELEASES[request.param]


@pytest.fixture(scope="module")
def upgraded(release, tmp_path_factory):
    folder = tmp_path_factory.mktemp("upgraded")
    shutil.copytree(release / DATA.name, folder / "data")
    with Server(folder) as server:
        yield server


def test_a_released_data_folder_gives_the_answers_that_it_gave_then(release, upgraded):
    for each in load(release / EXPECTED.name)["answers"]:
        answer = upgraded.http.request(**each["request"]).json()
        assert list(changed_answers(each["answer"], answer, each["request"]["url"])) == []


def test_jobs_that_a_release_left_queued_are_finished(release, upgraded):
    *models, comparison = load(release / EXPECTED.name)["queued"]
    for job in (*models, comparison):
        assert upgraded.http.get(job, params={"wait": 100}).json()["status"] == "ready"
    for model in models:
        answer = upgraded.http.post(f"{model}/predict", json=CENTRES).json()
        assert answer["predictions"] == [0, 1, 2]


def test_the_released_files_hold_no_path_of_the_machine_that_wrote_them(release):
    contents = [path.read_bytes() for path in (release / DATA.name).rglob("*") if path.is_file()]
    contents += [gzip.decompress(path.read_bytes()) for path in release.glob("*.gz")]
    assert len(contents) > 10
    assert not any(
        re.search(rb"/(tmp|home|root|Users|var|work|\.venv)/", each) for each in contents
    )


def test_the_schema_breaks_only_what_the_changelog_announces(release):
    present = json.loads((ROOT / "openapi/openapi.json").read_text())
    assert set(breaking_changes(load(release / SCHEMA.name), present)) <= ANNOUNCED


GONE = object()
LIST, TRAIN = ("paths", "/models", "get"), ("paths", "/models", "post")
BODY = ("components", "schemas", "CreateModelRequest")
MODEL = ("components", "schemas", "ModelView")
LIMIT = (*LIST, "parameters", 0)


def changes_after(place, value):
    changed = load(SCHEMA)
    holder = reduce(getitem, place[:-1], changed)
    if value is GONE:
        del holder[place[-1]]
    else:
        holder[place[-1]] = value(holder[place[-1]]) if callable(value) else value
    return breaking_changes(load(SCHEMA), changed)


@pytest.mark.parametrize(
    ("place", "value", "words"),
    [
        (("paths", "/healthz"), GONE, "route get /healthz is gone"),
        (TRAIN, GONE, "route post /models is gone"),
        ((*LIST, "operationId"), "models", "operationId"),
        ((*LIST, "x-scope"), "write", "scope"),
        (LIMIT, GONE, "query limit is gone"),
        ((*LIMIT, "required"), True, "limit is newly required"),
        ((*LIMIT, "schema", "maximum"), 999, "maximum is narrower"),
        ((*LIMIT, "schema", "minimum"), 2, "minimum is narrower"),
        ((*LIMIT, "schema", "enum"), [50], "value"),
        ((*LIST, "requestBody"), {"required": True}, "body is newly required"),
        ((*TRAIN, "responses", "201"), GONE, "status 201 is gone"),
        ((*TRAIN, "requestBody", "content", "text/csv"), GONE, "text/csv is gone"),
        ((*BODY, "required"), ["seed"], "seed is newly required"),
        ((*BODY, "properties", "seed"), GONE, "field seed is gone"),
        ((*BODY, "properties", "holdout", "type"), "integer", "type number is gone"),
        ((*BODY, "properties", "y", "items", "type"), ["number"], "type string is gone"),
        ((*BODY, "properties", "y", "maxItems"), 10, "maxItems is narrower"),
        ((*BODY, "properties", "name", "anyOf", 0, "pattern"), "^a", "pattern is narrower"),
        ((*BODY, "properties", "scaling", "enum"), lambda old: {*old} - {"rank"}, "rank is gone"),
        ((*MODEL, "properties", "parent"), GONE, "field parent is gone"),
        ((*MODEL, "properties", "id", "type"), ["string", "null"], "null is new"),
        ((*MODEL, "properties", "status", "enum"), ["ready"], "queued is gone"),
        ((*MODEL, "required"), [], "id may now be absent"),
    ],
)
def test_a_breaking_change_to_the_schema_is_found(place, value, words):
    assert any(words in change for change in changes_after(place, value))


@pytest.mark.parametrize(
    ("place", "value"),
    [
        (("paths", "/new"), {"get": {}}),
        ((*LIST, "parameters"), lambda old: [{"in": "query", "name": "new"}, *old]),
        ((*LIMIT, "schema"), {"type": "number", "maximum": 5000}),
        ((*LIST, "responses", "418"), {}),
        ((*BODY, "properties", "new"), {"type": "string"}),
        ((*MODEL, "properties", "new"), {"type": "string"}),
        ((*MODEL, "properties", "status", "enum"), lambda old: [*old, "paused"]),
    ],
)
def test_an_addition_to_the_schema_breaks_nothing(place, value):
    assert changes_after(place, value) == []


def test_an_answer_may_gain_fields_and_round_differently_but_not_change():
    old = {"label": 1, "values": [0.5]}
    assert not any(changed_answers(old, {"label": 1, "values": [0.5 + 1e-9], "new": 0}))
    for change in ({"label": True}, {"label": 2}, {"values": [0.501]}, {"values": []}):
        assert any(changed_answers(old, old | change))
    assert any(changed_answers(old, {"label": 1}))
