"""A real `nearmargin serve` on a free loopback port, for benchmarks and tests."""

import os
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Self, TypeVar

import httpx
import psutil

Value = TypeVar("Value")


def until(condition: Callable[[], Value], seconds: float = 60) -> Value:
    """The first true value of `condition()`."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError
        time.sleep(0.05)
    return value


class Server:
    """Keeps its data and its log in `folder`. Each of `settings` becomes a variable."""

    def __init__(
        self, folder: str | Path, command: Sequence[str | Path] = (), **settings: object
    ) -> None:
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port = probe.getsockname()[1]
        self.folder, self.url = Path(folder), f"http://127.0.0.1:{self.port}"
        self.command = command or [Path(sys.executable).with_name("nearmargin"), "serve"]
        self.settings = {"data_dir": self.folder / "data", "port": self.port} | settings

    def __enter__(self) -> Self:
        return self.start()

    def __exit__(self, *_: object) -> None:
        self.stop()

    def start(self) -> Self:
        with (self.folder / "log").open("ab") as log:
            self.process = subprocess.Popen(
                self.command,
                env=self.environment,
                cwd=self.folder,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
        self.http = httpx.Client(base_url=self.url, timeout=660, trust_env=False)
        until(self._is_ready, 120)
        return self

    def stop(self, signal_number: int = signal.SIGTERM, *, whole_group: bool = False) -> None:
        self.http.close()
        if self.process.poll() is None:
            (os.killpg if whole_group else os.kill)(self.process.pid, signal_number)
        self.process.wait(30)

    @property
    def environment(self) -> dict[str, str]:
        return os.environ | {f"NEARMARGIN_{k.upper()}": str(v) for k, v in self.settings.items()}

    @property
    def log(self) -> str:
        return (self.folder / "log").read_text()

    def family(self) -> list[psutil.Process]:
        return psutil.Process(self.process.pid).children(recursive=True)

    def fits(self) -> list[psutil.Process]:
        """The processes that run a job or read a large body. Only they lower their priority."""
        found = []
        for process in self.family():
            with suppress(psutil.NoSuchProcess):
                if process.nice() > os.nice(0):
                    found.append(process)
        return found

    def _is_ready(self) -> bool:
        if self.process.poll() is not None:
            raise RuntimeError(self.log)
        with suppress(httpx.TransportError):
            return self.http.get("/readyz").is_success
        return False
