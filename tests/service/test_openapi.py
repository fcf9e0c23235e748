import json
import re
import subprocess
import sys
from functools import reduce
from operator import getitem
from pathlib import Path

import openapi_spec_validator as validators
import pytest
from openapi_schema_validator import OAS30Validator, OAS31Validator

from service.api.openapi.downgrade import as_3_0
from tests.samples import ROOT, blobs
from tests.server import Server, assert_problem

BIN = Path(sys.executable).parent
COMMITTED = json.loads((ROOT / "openapi/openapi.json").read_text())


def resolved(node, document=COMMITTED):
    return reduce(getitem, node["$ref"].split("/")[1:], document) if "$ref" in node else node


def messages(document):
    """Each request body and response, with where it is."""
    for operation in (each for path in document["paths"].values() for each in path.values()):
        body = {"body": operation["requestBody"]} if "requestBody" in operation else {}
        for which, message in (body | operation["responses"]).items():
            yield (operation["operationId"], which), resolved(message, document)


def test_the_committed_schema_is_current(server):
    printed = subprocess.run(
        [BIN / "nearmargin", "openapi"], capture_output=True, check=True
    ).stdout
    assert json.loads(printed) == COMMITTED, "run `make openapi`"
    assert server.http.get("/openapi.json").json() == COMMITTED


@pytest.mark.parametrize(
    ("document", "validator"), [(COMMITTED, OAS31Validator), (as_3_0(COMMITTED), OAS30Validator)]
)
def test_every_json_message_has_a_named_type_and_an_example_that_fits_it(document, validator):
    for where, message in messages(document):
        for media_type, media in message.get("content", {}).items():
            if media_type.endswith("json"):
                assert media.keys() == {"schema", "example"} and "$ref" in media["schema"], where
                validator(document).evolve(schema=media["schema"]).validate(media["example"])


def test_the_headers_that_answers_have_are_documented(server, model):
    documented, http = dict(messages(COMMITTED)), server.http
    for name, response in {
        "putAlias": http.put("/aliases/documented", json={"model_id": model["id"]}),
        "getAlias": http.get("/aliases/documented"),
        "deleteAlias": http.delete("/aliases/documented"),
        "getArtifact": http.get(f"/models/{model['id']}/artifact"),
        "createModel": server.post_rows("/models", *blobs(), wait=100, algorithm="euclidean"),
        "getModel": http.get("/models/nothing"),
    }.items():
        usual = {"date", "server", "content-type", "content-length", "transfer-encoding"}
        headers = documented[name, str(response.status_code)]["headers"]
        assert set(response.headers) - usual == set(map(str.lower, headers)), name


@pytest.fixture(scope="module")
def models_of_each_task(server, model):
    X, y = blobs()
    pairs = [{"a": at, "b": at + 1 + at % 3, "same": at % 3 == 2} for at in range(56)]
    number = server.train(X, X[:, 0] + y, "euclidean", task="regression")
    paired = server.train(X, None, "auto", pairs=pairs)
    unscored = server.train(X, y, "euclidean", holdout=0)
    return [each["id"] for each in (model, number, paired, unscored)]


@pytest.mark.parametrize(
    ("document", "validator"), [(COMMITTED, OAS31Validator), (as_3_0(COMMITTED), OAS30Validator)]
)
def test_every_view_of_a_model_fits_the_schema(server, models_of_each_task, document, validator):
    documented = dict(messages(document))
    parameters = document["paths"]["/models"]["get"]["parameters"]
    (views,) = (each["schema"]["enum"] for each in parameters if each.get("name") == "view")
    requests = [("getModel", f"/models/{model_id}") for model_id in models_of_each_task]
    for name, path in [*requests, ("listModels", "/models")]:
        schema = documented[name, "200"]["content"]["application/json"]["schema"]
        for view in views:
            answer = server.http.get(path, params={"view": view}).raise_for_status().json()
            validator(document).evolve(schema=schema).validate(answer)


def test_every_route_of_the_api_refuses_an_unknown_option(server, model):
    server.http.put("/aliases/strict", json={"model_id": model["id"]})
    X, y = blobs(6)
    rows = {"X": X.tolist(), "y": y.tolist()}
    for path, operations in COMMITTED["paths"].items():
        url = re.sub(r"\{\w+\}", "1", path.replace("{alias}", "strict").replace("{id}", "strict"))
        for method, operation in operations.items():
            if operation["x-scope"] in ("public", "metrics") or path.startswith("/v2"):
                continue
            body = rows if "requestBody" in operation else None
            response = server.http.request(method, url, params={"limmit": 1}, json=body)
            takes_limit = any(each.get("name") == "limit" for each in operation["parameters"])
            hints = ["Did you mean `limit`?"] if takes_limit else []
            assert_problem(response, 422, "invalid_option", "Unknown option `limmit`", *hints)
            assert response.json()["option"] == "limmit"
    assert server.http.delete("/aliases/strict").status_code == 204


@pytest.mark.slow
def test_both_versions_of_the_schema_are_valid(server):
    command = BIN / "nearmargin", "openapi", "--spec", "3.0"
    older = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)
    assert server.http.get("/openapi-3.0.json").json() == older
    validators.validate(older, cls=validators.OpenAPIV30SpecValidator)
    validators.validate(COMMITTED, cls=validators.OpenAPIV31SpecValidator)


@pytest.mark.slow
def test_schemathesis_finds_no_server_error_and_no_undocumented_answer(tmp_path):
    with Server(tmp_path, max_job_seconds=4) as server:
        model = server.train(*blobs(width=2), algorithm="rca")
        # Most routes get a real model, so that the cases reach past the 404.
        (tmp_path / "schemathesis.toml").write_text(
            f'[[operations]]\nexclude-method = "DELETE"\nparameters = {{ id = "{model["id"]}" }}\n'
            f'[[operations]]\ninclude-path-regex = "^/v2/"\n'
            f'parameters = {{ name = "{model["id"]}", version = "1" }}\n'
        )
        checks = "not_a_server_error status_code_conformance content_type_conformance"
        run = subprocess.run(
            [
                *(BIN / "schemathesis", "run", f"{server.url}/openapi.json"),
                *("--checks", ",".join([*checks.split(), "response_schema_conformance"])),
                *("--phases", "examples,fuzzing", "--max-examples", "8", "--seed", "1"),
                *("--generation-database", "none", "--request-timeout", "60"),
            ],
            cwd=tmp_path,
            capture_output=True,
            text=True,
        )
    assert run.returncode == 0, run.stdout + run.stderr
