"""A `predict` key is shown no training row, whatever the OpenAPI file lets it ask for."""

import re
from itertools import product

import pytest

from tests.server import Server, assert_problem

pytestmark = pytest.mark.slow

PREDICT, READ = ({"Authorization": f"Bearer {key}"} for key in ("p-key", "r-key"))
# Every id, text, category, group and carried cell has the word, and every value the digits.
MARK = re.compile(r"zqmark|\b73519\d\d\.25\b")
ROWS = [
    {
        "id": f"zqmark-{n}",
        "size": 7351900.25 + n,
        "colour": f"zqmark-{'abc'[n % 3]}",
        "note": f"the zqmark parcel number {n} came {('early', 'late')[n % 2]} this week",
        "owner": f"zqmark-owner-{n}",
        "batch": f"zqmark-batch-{n // 4}",
        "kind": ("early", "late")[n % 2],
    }
    for n in range(60)
]
GOOD = {"size": 1.5, "colour": "red", "note": "the parcel came late"}
# Each of these gets a warning or an error, which could quote what training saw.
QUERIES = [GOOD, GOOD | {"size": "big"}, GOOD | {"size": "2 kg"}, {"colour": "zqmar", "sise": 1}]
TRAINING = {"id_column": "id", "text": ["note"], "text_model": "none", "algorithm": "euclidean"}
TASKS = {
    "classes": {"label": "kind", "classifier": "rbwnn"},
    "numbers": {"label": "delay", "task": "regression", "classifier": "knn"},
}
NAMES_A_ROW = {"row", "line", "id", "nearhit", "nearmiss", "fields"}


@pytest.fixture(scope="module")
def guarded(tmp_path_factory):
    keys = "p-key:predict,r-key:read,w-key:write"
    with Server(tmp_path_factory.mktemp("disclosure"), api_keys=keys) as server:
        server.http.headers["Authorization"] = "Bearer w-key"
        for alias, task in TASKS.items():
            records = [row | {"delay": n * 1.5} for n, row in enumerate(ROWS)]
            others = {"carry": ["owner"], "group_column": "batch"}
            others["ignore"] = [each for each in ("kind", "delay") if each != task["label"]]
            body = {"records": records} | TRAINING | task | others
            trained = server.http.post("/models?wait=100", json=body)
            assert trained.status_code == 201, trained.text
            server.http.put(f"/aliases/{alias}", json={"model_id": trained.json()["id"]})
        yield server


def choices(schema):
    """Every value of an enum or a flag, wherever in the schema it is."""
    nested = [*schema.get("anyOf", ()), *filter(None, [schema.get("items")])]
    own = ["true", "false"] if schema.get("type") == "boolean" else schema.get("enum", [])
    return [*own, *(value for each in nested for value in choices(each))]


def option_sets(operation):
    """Each choice alone, and with every stored column in `fields`."""
    named = {each["name"]: each for each in operation["parameters"] if each.get("in") == "query"}
    sets = [{}]
    for name, parameter in named.items():
        sets += [{name: value} for value in choices(parameter.get("schema", {}))]
    if "fields" in named:
        sets += [each | {"fields": "id,size,colour,note,owner,batch"} for each in sets]
    return sets


def bodies(operation, schemas):
    if "requestBody" not in operation:
        return [None]
    body = operation["requestBody"]["content"]["application/json"]["schema"]
    keys = schemas[body["$ref"].rpartition("/")[2]]["properties"].keys()
    if "records" in keys:
        return [{"records": [row]} for row in QUERIES]
    if "pairs" in keys:
        return [{"pairs": [{"a": GOOD, "b": row}]} for row in QUERIES]
    if "inputs" in keys:
        tensor = {"name": "X", "datatype": "BYTES", "shape": [1, 3]}
        rows = ([str(row.get(name, "")) for name in GOOD] for row in QUERIES)
        names = choices(schemas["RequestedOutput"]["properties"]["name"])
        outputs = [None, *([{"name": name}] for name in names)]
        return [
            {"inputs": [tensor | {"data": row}], "outputs": wanted}
            for row, wanted in product(rows, outputs)
        ]
    return [{}]


def requests(operation, schemas):
    """An operation that is closed to the key is asked only once."""
    media = operation["responses"].get("200", {}).get("content", ["*/*"])
    every = list(product(option_sets(operation), bodies(operation, schemas), media))
    return every if operation["x-scope"] in ("public", "predict") else every[:1]


def keys_within(document):
    if isinstance(document, dict):
        return {*document, *keys_within(list(document.values()))}
    return set().union(*map(keys_within, document)) if isinstance(document, list) else set()


def discloses(response):
    if MARK.search(f"{response.headers.multi_items()} {response.text}"):
        return True
    if response.is_success and response.headers["content-type"] == "application/json":
        said = response.json()
        said.pop("row_errors", None)  # these count the caller's own rows
        return bool(keys_within(said) & NAMES_A_ROW)
    return False


def test_no_operation_or_option_shows_a_predict_key_a_training_row(guarded):
    document = guarded.http.get("/openapi.json").json()
    schemas = document["components"]["schemas"]
    for path, operations in document["paths"].items():
        for method, operation in operations.items():
            answered = False
            for alias, (options, body, media) in product(TASKS, requests(operation, schemas)):
                url = re.sub(r"\{(version|change)\}", "1", path)
                url = re.sub(r"\{\w+\}", alias, url)
                headers = PREDICT | {"Accept": media}
                answer = guarded.http.request(
                    method, url, params=options, json=body, headers=headers
                )
                assert not discloses(answer), (method, url, options, body, answer.text)
                assert answer.status_code < 500, (method, url, options, body)
                answered |= answer.is_success
            # An operation that this walk cannot make answer has not been checked.
            assert answered == (operation["x-scope"] in ("public", "predict")), (method, path)


@pytest.mark.parametrize("accept", ["application/json", "text/csv"])
@pytest.mark.parametrize(
    "sent",
    [
        {"params": {"include": "neighbors"}, "json": {"records": [GOOD]}},
        {"json": {"records": [GOOD], "include": ["probabilities", "neighbors"]}},
        {"data": {"include": "neighbors"}, "files": {"file": b"size,colour,note\n1,red,hello\n"}},
    ],
)
def test_neighbors_need_read_wherever_they_are_asked_for(guarded, sent, accept):
    def ask(key):
        headers = key | {"Accept": accept}
        return guarded.http.post("/models/classes/predict", headers=headers, **sent)

    assert_problem(ask(PREDICT), 403, "forbidden", "`read`", "neighbors")
    assert (shown := ask(READ)).is_success and discloses(shown)


@pytest.mark.parametrize(
    ("alias", "include"),
    [("classes", "probabilities,margins,sets,novelty,reasons"), ("numbers", "intervals,reasons")],
)
def test_other_evidence_is_open_to_a_predict_key(guarded, alias, include):
    url = f"/models/{alias}/predict?include={include}"
    answer = guarded.http.post(url, json={"records": [GOOD]}, headers=PREDICT).json()
    assert set(include.split(",")) <= set(answer)
