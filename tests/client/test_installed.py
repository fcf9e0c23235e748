"""The package as a user gets it: on its own, with httpx and nothing else."""

import os
import shutil
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import pytest
from nearmargin_client import Client

from benchmarks.server import PROGRAM
from tests.samples import ROOT, blobs
from tests.server import Server, until

pytestmark = pytest.mark.slow

CLI = PROGRAM.with_name("nearmargin-cli")
WINE, NEW_WINES = ROOT / "examples/wine.csv", ROOT / "examples/new-wines.csv"
WITHOUT_NUMPY = """
from importlib.resources import files
from importlib.util import find_spec
from nearmargin_client import Client

assert not any(map(find_spec, ["numpy", "pandas", "engine"]))
assert files("nearmargin_client").joinpath("py.typed").is_file()
with Client() as client:
    model = client.train([[0, None], [1, 1], [8, 2], [9, 3]], [3, 3, 4, 4], algorithm="euclidean")
    print(model.predict([[0, 1], [9, 2]]))
"""
TYPED = """
from typing import Any, assert_type
import numpy as np
from nearmargin_client import AsyncClient, AsyncComparison, AsyncModel, Client, Model

Labels = list[bool | int | float | str | None]

with Client(progress=lambda fraction, stage: None) as client:
    model = assert_type(client.train(np.eye(2), [0, 1], algorithm="simba"), Model)
    assert_type(model.revise().predict("rows.csv"), Labels)
    client.train([[0]], wait="no")  # type: ignore[arg-type]
    model.predict(3)  # type: ignore[arg-type]

async def main() -> None:
    async with AsyncClient() as client:
        model = assert_type(await client.train([[0]], [0]), AsyncModel)
        assert_type(await model.revise(), AsyncModel)
        assert_type(await client.compare("rows.csv"), AsyncComparison)
        assert_type(await client.model("wine").predict([[0]]), Labels)
        assert_type(await model.bound(), dict[str, Any])
        model.delete()  # type: ignore[unused-coroutine]
"""


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def wheel(checkout):
    offline = "--no-deps", "--no-build-isolation"
    run(sys.executable, "-m", "pip", "wheel", *offline, checkout / "client", cwd=checkout)
    return next(checkout.glob("nearmargin_client-*.whl"))


def git_url(checkout):
    git = "git", "-C", checkout, "-c", "user.name=Test", "-c", "user.email=test@example.invalid"
    for step in (["init"], ["add", "."], ["commit", "--no-gpg-sign", "--message", "Add"]):
        run(*git, *step)
    return f"git+{checkout.as_uri()}#subdirectory=client"


@pytest.mark.parametrize("source", [wheel, git_url])
def test_it_installs_and_works_on_its_own(source, server, tmp_path, monkeypatch):
    built = shutil.ignore_patterns("build", "*.egg-info", "__pycache__")
    shutil.copytree(ROOT / "client", tmp_path / "checkout/client", ignore=built)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("NEARMARGIN_URL", server.url)
    run(sys.executable, "-m", "venv", "--without-pip", "venv")
    python, cli = tmp_path / "venv/bin/python", tmp_path / "venv/bin/nearmargin-cli"
    run(sys.executable, "-m", "pip", "--python", python, "install", source(tmp_path / "checkout"))
    assert run(python, "-c", WITHOUT_NUMPY) == "[3, 4]\n"
    model_id = run(cli, "train", WINE, "--algorithm", "simba").strip()
    assert run(cli, "predict", model_id, "/dev/stdin", input=NEW_WINES.read_text()).split() == [
        *("prediction,line", "A,2", "B,3", "C,4")
    ]


def test_both_clients_are_typed_under_strict_mypy(tmp_path):
    (tmp_path / "program.py").write_text(TYPED)
    run(sys.executable, "-m", "mypy", "--strict", "program.py", cwd=tmp_path)


def test_a_closed_pipe_ends_the_command_quietly(server):
    reading, writing = os.pipe()
    os.close(reading)
    with os.fdopen(writing) as closed:
        command = CLI, "list", "--url", server.url
        done = subprocess.run(command, stdout=closed, stderr=subprocess.PIPE)
    assert (done.returncode, done.stderr) == (141, b"")


def test_an_interrupt_leaves_the_job_and_says_how_to_stop_it(server, client):
    endless = "--algorithm", "simba", "-o", 'params={"max_iter": 10000000}'
    command = CLI, "train", WINE, *endless, "--url", server.url
    heed = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)  # a background job ignores it
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, preexec_fn=heed) as process:
        model_id = process.stderr.readline().split()[0]
        process.send_signal(signal.SIGINT)
        said = process.stderr.read()
    assert client.model(model_id).cancel()["status"] == "cancelled"
    assert process.returncode == 130
    assert f"delete {model_id}" in said and "Traceback" not in said


def test_a_wait_outlasts_a_real_restart_and_keys_keep_their_scopes(tmp_path):
    (X, y), seen = blobs(), []
    server = Server(tmp_path, workers=0, api_keys="writer:write,user:predict")
    with (
        server,
        ThreadPoolExecutor() as pool,
        Client(server.url, "writer", progress=lambda *state: seen.append(state)) as client,
        Client(server.url, "user") as user,
    ):
        training = pool.submit(client.train, X, y, algorithm="euclidean", timeout=120)
        until(lambda: seen)
        server.stop()
        assert not client.is_live()
        server.settings["workers"] = 1
        server.start()
        assert user.model(training.result().id).predict(X[:3]) == [0, 1, 2]
        environment = os.environ | {"NEARMARGIN_URL": server.url, "NEARMARGIN_API_KEY": "user"}
        assert subprocess.run([CLI, "list"], env=environment, capture_output=True).returncode == 5
        environment["NEARMARGIN_API_KEY"] = "stranger"
        refused = subprocess.run([CLI, "list"], env=environment, capture_output=True, text=True)
        assert refused.returncode == 5 and "Put yours in NEARMARGIN_API_KEY" in refused.stderr
