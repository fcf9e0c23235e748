import json
import os
import shutil
import subprocess

import pytest

from tests.samples import ROOT


@pytest.mark.slow
@pytest.mark.skipif(not (shutil.which("node") and shutil.which("npm")), reason="needs node and npm")
def test_a_generated_client_compiles_trains_and_predicts(server, tmp_path):
    built = shutil.ignore_patterns("node_modules", "dist")
    for folder in ("examples/typescript", "openapi"):
        shutil.copytree(ROOT / folder, tmp_path / folder, ignore=built)
    for command in ("install --ignore-scripts --no-audit", "run build", "start --silent"):
        run = subprocess.run(
            ["npm", *command.split()],
            cwd=tmp_path / "examples/typescript",
            env=os.environ | {"NEARMARGIN_URL": server.url},
            capture_output=True,
            text=True,
        )
        assert run.returncode == 0, run.stdout + run.stderr
    species = ["setosa", "versicolor"]
    expected = {"predictions": species, "nearest": species, "refusal": "invalid_data"}
    assert json.loads(run.stdout) == expected
