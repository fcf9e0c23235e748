"""The project as a newcomer meets it: the README, the container and the package."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest

from tests.samples import ROOT, blobs
from tests.server import Server

DOCKERFILE = (ROOT / "Dockerfile").read_text()


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def instructions(name):
    return re.findall(rf"^{name} (.*)$", DOCKERFILE, re.MULTILINE)


@pytest.fixture(scope="module")
def image(tmp_path_factory):
    """The Dockerfile's own steps, with no Docker: its files are built into a wheel, installed
    outside the checkout, and served by its command. Dependencies come from this environment."""
    folder = tmp_path_factory.mktemp("image")
    (app := folder / "app").mkdir()
    for source in (name for line in instructions("COPY") for name in line.split()[:-1]):
        (shutil.copytree if (ROOT / source).is_dir() else shutil.copy)(ROOT / source, app / source)
    run(sys.executable, "-m", "venv", "--without-pip", folder / "venv")
    (site,) = folder.glob("venv/lib/*/site-packages")
    (site / "dependencies.pth").write_text(sysconfig.get_path("purelib"))
    python, (_, *install) = folder / "venv/bin/python", shlex.split(instructions("RUN")[0])
    offline = "--no-deps", "--no-build-isolation", "--ignore-installed"
    run(python, "-m", "pip", *install, *offline, cwd=app)
    shutil.rmtree(app)
    assert run(python, "-c", "import engine; print(engine.__file__)", cwd=folder).startswith(
        str(site)
    )
    program, *arguments = json.loads(instructions("CMD")[0])
    with Server(folder, [python.with_name(program), *arguments]) as server:
        yield server


def test_the_installed_package_serves_trains_and_passes_the_images_health_check(image):
    X, y = blobs()
    assert image.predict(image.train(X, y), X[:3])["predictions"] == [0, 1, 2]
    _, *check = json.loads(instructions("HEALTHCHECK")[0].partition(" CMD ")[2])
    run(sys.executable, *check, env=image.environment)
    elsewhere = image.environment | {"NEARMARGIN_PORT": "1"}
    assert subprocess.run([sys.executable, *check], env=elsewhere, capture_output=True).returncode


def test_the_readmes_first_commands_reach_a_prediction(image):
    blocks = re.findall(r"```sh\n(.*?)```", (ROOT / "README.md").read_text(), re.DOTALL)
    script = next(block for block in blocks if "curl" in block)
    path = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
    script = script.replace("localhost:8000", f"127.0.0.1:{image.port}")
    printed = run(
        "bash", "-eo", "pipefail", "-c", script, cwd=ROOT, env=os.environ | {"PATH": path}
    )
    assert '"predictions":["A","B","C"]' in printed
    assert '"code"' not in printed


def test_the_image_does_not_run_as_root_and_keeps_its_data_in_a_volume():
    assert instructions("USER") == ["nearmargin"]
    assert f"NEARMARGIN_DATA_DIR={instructions('VOLUME')[0]} " in instructions("ENV")[0]


@pytest.mark.skipif(not shutil.which("docker-compose"), reason="needs docker-compose")
def test_the_compose_file_is_valid():
    config = json.loads(run("docker-compose", "config", "--format", "json", cwd=ROOT))
    assert config["services"]["nearmargin"]["volumes"][0]["target"] == instructions("VOLUME")[0]
