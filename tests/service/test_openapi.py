import json
import subprocess
import sys
from pathlib import Path

import pytest

from tests.samples import ROOT, blobs
from tests.server import Server

BIN = Path(sys.executable).parent


def test_the_committed_schema_is_current(server):
    printed = subprocess.run(
        [BIN / "nearmargin", "openapi"], capture_output=True, check=True
    ).stdout
    committed = json.loads((ROOT / "openapi/openapi.json").read_text())
    assert json.loads(printed) == committed, "run `make openapi`"
    assert server.http.get("/openapi.json").json() == committed


@pytest.mark.slow
def test_schemathesis_finds_no_server_error_and_no_undocumented_answer(tmp_path):
    with Server(tmp_path, max_job_seconds=2) as server:
        model = server.train(*blobs(width=2))
        # Most routes get a real model, so that the cases reach past the 404.
        (tmp_path / "schemathesis.toml").write_text(
            f'[[operations]]\nexclude-method = "DELETE"\nparameters = {{ id = "{model["id"]}" }}\n'
        )
        checks = "not_a_server_error status_code_conformance content_type_conformance"
        run = subprocess.run(
            [
                *(BIN / "schemathesis", "run", f"{server.url}/openapi.json"),
                *("--checks", ",".join([*checks.split(), "response_schema_conformance"])),
                *("--phases", "examples,fuzzing", "--max-examples", "15", "--seed", "1"),
                *("--generation-database", "none", "--request-timeout", "60"),
            ],
            cwd=tmp_path,
            capture_output=True,
            text=True,
        )
    assert run.returncode == 0, run.stdout + run.stderr
