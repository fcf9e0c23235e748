"""What a release stored opens, and keeps its answers."""

import gzip
import json
import re
import shutil

import pytest

from tests.released import DATA, EXPECTED, RELEASES
from tests.released.changes import changed_answers
from tests.released.refresh import CENTRES, content_of
from tests.server import Server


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
        answer = content_of(upgraded.http.request(**each["request"]))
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


def test_an_answer_may_gain_fields_and_round_differently_but_not_change():
    old = {"label": 1, "values": [0.5]}
    assert not any(changed_answers(old, {"label": 1, "values": [0.5 + 1e-9], "new": 0}))
    for change in ({"label": True}, {"label": 2}, {"values": [0.501]}, {"values": []}):
        assert any(changed_answers(old, old | change))
    assert any(changed_answers(old, {"label": 1}))
