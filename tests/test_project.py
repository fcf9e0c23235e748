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

from benchmarks.server import Worker
from engine._compute.kernels import cache_folder
from service.web.assets import ASSETS
from tests.samples import ROOT, blobs
from tests.server import Server

DOCKERFILE = (ROOT / "Dockerfile").read_text()
SECRETS = {
    "NEARMARGIN_API_KEYS": "first:write",
    "POSTGRES_PASSWORD": "second",
    "S3_SECRET_KEY": "third",
}
needs_compose = pytest.mark.skipif(
    not shutil.which("docker-compose"), reason="needs docker-compose"
)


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
    # Compiling is slow, and has been tested. numba takes a cache whose source has the same stamp.
    shutil.copytree(
        cache_folder(), site / "engine/__pycache__" / cache_folder().name, dirs_exist_ok=True
    )
    for source in (ROOT / "engine").rglob("*.py"):
        shutil.copystat(source, site / source.relative_to(ROOT))
    with Server(folder, [python.with_name(program), *arguments], variables={}) as server:
        yield server


@pytest.mark.slow
def test_the_installed_package_serves_trains_and_passes_the_images_health_check(image):
    X, y = blobs()
    assert image.predict(image.train(X, y), X[:3])["predictions"] == [0, 1, 2]
    _, *check = json.loads(instructions("HEALTHCHECK")[0].partition(" CMD ")[2])
    run(sys.executable, *check, env=image.environment)
    elsewhere = image.environment | {"NEARMARGIN_PORT": "1"}
    assert subprocess.run([sys.executable, *check], env=elsewhere, capture_output=True).returncode


@pytest.mark.slow
def test_the_installed_package_serves_every_file_of_the_dashboard(image):
    assert image.http.get("/").content == ASSETS["index.html"].read_bytes()
    for name, path in ASSETS.items():
        assert image.http.get(f"/assets/{name}").content == path.read_bytes()


@pytest.mark.slow
def test_the_readmes_first_commands_reach_a_prediction(image):
    blocks = re.findall(r"```sh\n(.*?)```", (ROOT / "README.md").read_text(), re.DOTALL)
    script = next(block for block in blocks if "curl" in block)
    path = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
    script = script.replace("localhost:8000", f"127.0.0.1:{image.port}")
    printed = run(
        "bash", "-eo", "pipefail", "-c", script, cwd=ROOT, env=os.environ | {"PATH": path}
    )
    assert '"predictions":["delivery","account"]' in printed
    assert '"code"' not in printed


@pytest.mark.slow
def test_the_readmes_five_jobs_give_sensible_answers(image):
    blocks = re.findall(r"```sh\n(.*?)```", (ROOT / "README.md").read_text(), re.DOTALL)
    script = next(block for block in blocks if "nearmargin-cli" in block)
    given = {
        "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}",
        "NEARMARGIN_URL": image.url,
    }
    installed = Path(image.command[0]).parents[1] / "share/nearmargin"
    printed = run("bash", "-eo", "pipefail", "-c", script, cwd=installed, env=os.environ | given)
    classes, numbers, text, taught = (
        part.splitlines()[1:] for part in printed.split("prediction")[1:]
    )
    assert [line[0] for line in classes] == ["A", "B", "C"]
    assert all(11 < float(line.partition(",")[0]) < 15 for line in numbers) and len(numbers) == 3
    assert text[0] == "delivery" and [line.split()[2] for line in text[2:8]] == ["B"] * 6
    assert taught == ["gifts"]


def test_the_image_does_not_run_as_root_and_keeps_its_data_in_a_volume():
    assert instructions("USER") == ["nearmargin"]
    assert f"NEARMARGIN_DATA_DIR={instructions('VOLUME')[0]} " in instructions("ENV")[0]
    assert f"HF_HOME={instructions('VOLUME')[0]}/huggingface" in instructions("ENV")


def compose(secrets):
    command = "docker-compose", "--env-file", os.devnull, "config", "--format", "json"
    environment = {"PATH": os.environ["PATH"]} | secrets
    return json.loads(run(*command, cwd=ROOT, env=environment))["services"]


@needs_compose
def test_the_compose_file_shares_only_a_database_and_a_store():
    services = compose(SECRETS)
    api, worker = services["api"], services["worker"]
    assert set(services) == {"api", "worker", "database", "store"}
    assert all("healthcheck" in services[name] for name in ("worker", "database", "store"))
    assert [name for name, service in services.items() if "ports" in service] == ["api"]
    assert "volumes" not in api
    ledger = worker["environment"]["NEARMARGIN_LEDGER_DIR"]
    assert [volume["target"] for volume in worker["volumes"]] == [ledger]
    for service in (api, worker):
        assert ":second@database/" in service["environment"]["NEARMARGIN_DATABASE_URL"]
        assert service["environment"]["AWS_SECRET_ACCESS_KEY"] == "third"
        assert {need["condition"] for need in service["depends_on"].values()} == {"service_healthy"}
    assert api["environment"]["NEARMARGIN_API_KEYS"] == "first:write"
    assert "NEARMARGIN_API_KEYS" not in worker["environment"]


@needs_compose
@pytest.mark.parametrize("missing", SECRETS)
def test_the_compose_file_has_no_secret_of_its_own(missing):
    with pytest.raises(AssertionError, match=missing):
        compose({name: value for name, value in SECRETS.items() if name != missing})


@needs_compose
@pytest.mark.slow
def test_a_worker_passes_its_health_check_only_while_it_beats(tmp_path):
    _, script = compose(SECRETS)["worker"]["healthcheck"]["test"]
    check = "sh", "-c", script.replace("$$", "$")
    with Worker(tmp_path) as worker:
        run(*check, env=worker.environment)
    (stale := worker.data_dir / "scratch/worker-stale").mkdir()
    os.utime(stale, (0, 0))
    assert subprocess.run(check, env=worker.environment).returncode
