"""Teams on one server. The routes come from the OpenAPI file, so a new one is tested unasked."""

import hashlib
import json
import re

import httpx
import pytest
from prometheus_client.parser import text_string_to_metric_families

from service.keys import Keys
from tests.samples import ROOT, blobs
from tests.server import ENDLESS, Server, assert_problem, until

PATHS = json.loads((ROOT / "openapi/openapi.json").read_text())["paths"]
KEYS = "red-key:write:red,blue-key:write:blue,old-key:write,watch:metrics"
X, y = blobs(30)
ROWS = {"X": X.tolist(), "y": y.tolist(), "ids": list(range(30))}
QUICK = ROWS | {"algorithm": "euclidean"}


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("teams"), api_keys=KEYS, max_queued_jobs=6) as server:
        yield server
    assert "Traceback" not in server.log and "traceback" not in server.log


@pytest.fixture(scope="module")
def teams(shared):
    def team(key):
        headers = {"Authorization": f"Bearer {key}"}
        return httpx.Client(base_url=shared.url, headers=headers, timeout=100, trust_env=False)

    with team("red-key") as red, team("blue-key") as blue, team("old-key") as default:
        yield red, blue, default


def made(team, path, body, **headers):
    response = team.post(f"{path}?wait=60", json=body, headers=headers)
    assert response.is_success, response.text
    return response.json()


def put(team, alias, model, **settings):
    return team.put(f"/aliases/{alias}", json={"model_id": model} | settings)


@pytest.fixture(scope="module")
def reds(teams):
    """One of everything, each used once so that it is cached."""
    red = teams[0]
    model = made(red, "/models", QUICK)["id"]
    put(red, "secret", model, log_days=1, keep=100)
    change = made(red, "/aliases/secret/examples", {"X": [[9.0] * 4], "y": [0]})["change"]
    for name in (model, "secret"):
        red.post(f"/models/{name}/predict", json={"X": ROWS["X"]}).raise_for_status()
    compared = made(red, "/comparisons", ROWS | {"methods": ["euclidean", "rca"], "repeats": 2})
    batch = made(red, "/models/secret/batches", {"X": ROWS["X"]})
    names = {"models": [model, "secret"], "aliases": ["secret"], "change": change}
    return names | {"comparisons": [compared["id"]], "batches": [batch["id"]]}


def test_every_route_treats_what_another_project_made_as_absent(teams, reds):
    red, *others = teams
    tried = 0
    routes = [(path, method) for path in PATHS for method in PATHS[path] if "{" in path]
    for path, method in routes:
        collection = path.removeprefix("/v2").split("/")[1]
        body = {"model_id": reds["models"][0]} if method == "put" else {"X": ROWS["X"]}
        template = re.sub(r"\{(id|name|alias)\}", "{0}", path)
        for name, other in ((name, other) for name in reds[collection] for other in others):
            absent = name[:-1] + ("0" if name[-1] != "0" else "1")
            url, missing = (
                template.format(n, change=reds["change"], version=1) for n in (name, absent)
            )
            sent = {"json": body} if method in ("post", "put") else {}
            answer, nothing = (other.request(method, each, **sent) for each in (url, missing))
            assert answer.status_code == 404, (method, url, answer.text)
            assert answer.text == nothing.text.replace(absent, name), (method, url)
            tried += 1
    assert tried > 150
    for collection in ("models", "aliases", "comparisons", "batches"):
        assert red.get(f"/{collection}/{reds[collection][0]}").status_code == 200
        assert all(reds[collection][0] not in each.get(f"/{collection}").text for each in others)


def test_no_option_reaches_into_another_project(teams, reds):
    for other in teams[1:]:
        put(other, "mine", made(other, "/models", QUICK)["id"])
        for name in (*reds["models"], "red/secret"):
            assert_problem(put(other, "stolen", name), 404, "not_found")
            trial = other.get("/aliases/mine/performance", params={"against": name})
            assert_problem(trial, 404, "not_found")


def test_projects_may_use_the_same_alias_and_idempotency_key(teams):
    once, models = {"Idempotency-Key": "first"}, []
    for label, team in enumerate(teams):
        body = QUICK | {"y": [f"{label}{'abc'[code]}" for code in y]}
        models.append(made(team, "/models", body, **once)["id"])
        assert made(team, "/models", body, **once)["id"] == models[-1]
        put(team, "same", models[-1], log_days=1)
        team.post("/models/same/predict", json={"X": (X[:1] + 0.1).tolist(), "ids": ["n"]})
    assert len(set(models)) == 3
    for label, team in enumerate(teams):
        made(team, "/aliases/same/examples", {"ids": ["n"], "y": [f"{label}a"]}, **once)
    for label, team in enumerate(teams):
        answer = team.post("/models/same/predict", json={"X": ROWS["X"][:1]}).json()
        assert answer["predictions"] == [f"{label}a"]
        scores = team.get("/aliases/same/performance").json()
        assert (scores["rows"], scores["error"]) == (1, 0)
        assert len(team.get("/aliases/same/history").json()["moves"]) == 2
    teams[0].delete("/aliases/same").raise_for_status()
    assert [team.get("/models/same").status_code for team in teams] == [404, 200, 200]


def test_an_erasure_neither_names_nor_touches_another_projects_copy(teams, reds):
    red, blue, _ = teams
    body = QUICK | {"X": (X + 50).tolist()}
    for team in (red, blue):
        put(team, "people", made(team, "/models", body)["id"])
    change = made(blue, "/aliases/people/examples", {"remove_ids": [3], "erase": True})
    assert change["status"] == "applied" and not any(
        model["id"] in change["held_by"] for model in red.get("/models").json()["models"]
    )
    assert len(red.get("/models/people/rows").json()["rows"]) == 30
    for name in ("people", *reds["models"]):
        red.get(f"/models/{name}/artifact").raise_for_status()


def test_records_and_the_log_say_which_key_acted(shared, teams, reds):
    red = teams[0]
    caller = f"red:{hashlib.sha256(b'red-key').hexdigest()[:8]}"
    paths = "/models/secret", "/aliases/secret", f"/aliases/secret/examples/{reds['change']}"
    views = [
        *(red.get(path).json() for path in paths),
        *red.get(f"{paths[1]}/history").json()["moves"],
    ]
    assert {view["created_by"] for view in views} == {caller}
    red.delete("/models/nothing", headers={"X-Request-Id": "who"})
    (line,) = until(lambda: [each for each in shared.log.splitlines() if '"who"' in each])
    assert json.loads(line)["caller"] == caller


def test_metrics_carry_the_project_and_a_team_sees_only_its_own(teams, reds):
    def projects(key):
        text = teams[0].get("/metrics", headers={"Authorization": f"Bearer {key}"}).text
        samples = (
            each for family in text_string_to_metric_families(text) for each in family.samples
        )
        return {each.labels.get("project") for each in samples} - {None, ""}, "secret" in text

    teams[1].get("/models")
    assert projects("watch") == ({"red", "blue", "default"}, True)
    assert projects("blue-key") == ({"blue"}, False)


def test_a_long_queue_neither_delays_nor_fills_another_projects(teams):
    red, blue, _ = teams
    blocker = red.post("/models", json=ROWS | ENDLESS).json()["id"]
    until(lambda: red.get(f"/models/{blocker}").json()["status"] == "running")
    queued = [red.post("/models", json=QUICK).json()["id"] for _ in range(6)]
    assert_problem(red.post("/models", json=QUICK), 429, "queue_full")
    late = [blue.post("/models", json=QUICK).json()["id"] for _ in range(2)]
    red.delete(f"/models/{blocker}")
    jobs = [(red, job) for job in queued] + [(blue, job) for job in late]
    views = [team.get(f"/models/{job}?wait=60").json() for team, job in jobs]
    order = [view["id"] for view in sorted(views, key=lambda view: view["started_at"])]
    assert order == [queued[0], late[0], queued[1], late[1], *queued[2:]]


@pytest.mark.parametrize(
    ("entry", "key", "scope", "project"),
    [
        ("a:b:read", "a:b", "read", "default"),
        ("a:b:read:team", "a:b", "read", "team"),
        ("a:write:read", "a:write", "read", "default"),
    ],
)
def test_a_key_may_hold_colons(entry, key, scope, project):
    grant = Keys(entry).grant(f"Bearer {key}")
    assert (grant.scope, grant.caller.split(":")[0]) == (scope, project)
