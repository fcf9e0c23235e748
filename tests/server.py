"""A real `nearmargin serve`, for tests and benchmarks."""

import os
import signal
import socket
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import httpx
import psutil


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def until(condition, seconds=60):
    """The first true value of `condition()`."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.05)
    return value


class Server:
    def __init__(self, folder, command=None, **settings):
        self.folder, self.port = Path(folder), free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.command = command or [Path(sys.executable).with_name("nearmargin"), "serve"]
        self.settings = {"data_dir": self.folder / "data", "port": self.port} | settings

    @property
    def environment(self):
        return os.environ | {f"NEARMARGIN_{k.upper()}": str(v) for k, v in self.settings.items()}

    def __enter__(self):
        return self.start()

    def __exit__(self, *_):
        self.stop()

    def start(self):
        with (self.folder / "log").open("ab") as log:
            self.process = subprocess.Popen(
                self.command,
                env=self.environment,
                cwd=self.folder,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
        self.http = httpx.Client(base_url=self.url, timeout=120, trust_env=False)
        until(self._ready, 120)
        return self

    def stop(self, signal_number=signal.SIGTERM, *, whole_group=False):
        self.http.close()
        if self.process.poll() is None:
            (os.killpg if whole_group else os.kill)(self.process.pid, signal_number)
        self.process.wait(30)

    def _ready(self):
        assert self.process.poll() is None, self.log
        with suppress(httpx.TransportError):
            return self.http.get("/readyz").is_success

    @property
    def log(self):
        return (self.folder / "log").read_text()

    def files(self):
        """Everything that the service keeps on disk, its database aside."""
        paths = (self.folder / "data").rglob("*")
        return {path for path in paths if path.is_file() and "nearmargin.db" not in path.name}

    def family(self):
        return psutil.Process(self.process.pid).children(recursive=True)

    def fits(self):
        """The processes that are running a job: only they lower their priority."""
        found = []
        for process in self.family():
            with suppress(psutil.NoSuchProcess):
                found += [process] * (process.nice() > os.nice(0))
        return found

    def post_rows(self, path, X, y=None, wait=None, **options):
        rows = {"X": X, "y": y} if y is not None else {"X": X}
        body = {k: v.tolist() if hasattr(v, "tolist") else v for k, v in (rows | options).items()}
        return self.http.post(path, json=body, params={"wait": wait} if wait else None)

    def submit(self, X, y, **options):
        response = self.post_rows("/models", X, y, **options)
        assert response.status_code == 202, response.text
        return response.json()["id"]

    def train(self, X, y, algorithm="simba", **options):
        response = self.post_rows("/models", X, y, wait=100, algorithm=algorithm, **options)
        assert response.status_code == 201, response.text
        return response.json()

    def predict(self, model, X, **options):
        response = self.post_rows(f"/models/{model['id']}/predict", X, **options)
        assert response.status_code == 200, response.text
        return response.json()

    def get(self, model, part="", **params):
        model_id = model if isinstance(model, str) else model["id"]
        response = self.http.get(f"/models/{model_id}{part}", params=params)
        assert response.status_code == 200, response.text
        return response.json()


def assert_problem(response, status, code, *words):
    assert (response.status_code, response.json().get("code")) == (status, code), response.text
    assert response.headers["content-type"] == "application/problem+json"
    assert response.json()["status"] == status
    assert response.json()["title"]
    for word in words:
        assert word in response.json()["detail"]
