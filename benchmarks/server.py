"""Real `nearmargin` processes on free loopback ports, for benchmarks and tests."""

import os
import re
import secrets
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from http.client import HTTPConnection
from pathlib import Path
from typing import Self, TypeVar

import httpx
import psutil

Value = TypeVar("Value")

PROGRAM = Path(sys.executable).with_name("nearmargin")


def until(condition: Callable[[], Value], seconds: float = 60) -> Value:
    """The first true value of `condition()`."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError
        time.sleep(0.05)
    return value


def free_port() -> int:
    """Below those that the system lends to clients, so that it is still free after a restart."""
    while True:
        port = 10_000 + secrets.randbelow(22_000)
        with suppress(OSError), socket.create_server(("127.0.0.1", port)):
            return port


def is_alive(process: psutil.Process) -> bool:
    with suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


@contextmanager
def frozen(*processes: psutil.Process) -> Iterator[None]:
    def send(number: int) -> None:
        for process in processes:
            with suppress(psutil.NoSuchProcess):
                process.send_signal(number)

    send(signal.SIGSTOP)
    try:
        yield
    finally:
        send(signal.SIGCONT)


class Process:
    """A program in a process group of its own, with its log in `folder`."""

    stop_signal = signal.SIGTERM
    user: str | None = None

    def __init__(
        self, folder: str | Path, command: Sequence[str | Path], variables: Mapping[str, str]
    ) -> None:
        self.folder, self.command, self.variables = Path(folder), command, dict(variables)

    def __enter__(self) -> Self:
        return self.start()

    def __exit__(self, *_: object) -> None:
        self.stop()

    def launch(self) -> Self:
        """Start, and do not wait."""
        self.folder.mkdir(parents=True, exist_ok=True)
        with (self.folder / "log").open("ab") as log:
            self.process = subprocess.Popen(
                self.command,
                env=self.environment,
                cwd=self.folder,
                stdout=log,
                stderr=log,
                start_new_session=True,
                user=self.user,
            )
        return self

    def wait_until_ready(self) -> Self:
        try:
            until(lambda: not self.is_running or self.is_ready(), 120)
        except BaseException:
            self.kill()
            raise
        if not self.is_running:
            raise RuntimeError(self.log)
        return self

    def start(self) -> Self:
        return self.launch().wait_until_ready()

    def stop(self, signal_number: int | None = None, *, whole_group: bool = False) -> None:
        if self.is_running:
            send = os.killpg if whole_group else os.kill
            send(self.process.pid, signal_number or self.stop_signal)
        try:
            self.process.wait(60)
        finally:
            self.kill()

    def kill(self) -> None:
        if self.is_running:
            os.killpg(self.process.pid, signal.SIGKILL)
            self.process.wait()

    @contextmanager
    def frozen(self) -> Iterator[None]:
        """As if cut off: connections stay open, and nothing answers."""
        with frozen(psutil.Process(self.process.pid)), frozen(*self.family()):  # it forks no more
            yield

    def is_ready(self) -> bool:
        raise NotImplementedError

    @property
    def is_running(self) -> bool:
        return self.process.poll() is None

    @property
    def environment(self) -> dict[str, str]:
        return os.environ | self.variables

    @property
    def log(self) -> str:
        return (self.folder / "log").read_text()

    def family(self) -> list[psutil.Process]:
        return psutil.Process(self.process.pid).children(recursive=True)

    def peak_memory(self, work: Callable[[], Value]) -> tuple[float, Value]:
        """The most MB resident in any one of its processes by the end of `work`, and the result."""
        peak = 0.0
        with ThreadPoolExecutor(1) as pool:
            working = pool.submit(work)
            while not working.done():  # a job's process takes its mark with it when it ends
                peak = max(peak, self._high_water())
                time.sleep(0.25)
        return max(peak, self._high_water()), working.result()

    def _high_water(self) -> float:
        marks = []
        for process in (self.process, *self.family()):
            with suppress(OSError):
                status = Path(f"/proc/{process.pid}/status").read_text()
                marks += re.findall(r"VmHWM:\s*(\d+)", status)
        return max(map(int, marks)) * 1024 / 1e6


class Node(Process):
    """A `nearmargin` command with its data in `folder`. Each of `settings` becomes a variable."""

    def __init__(
        self,
        folder: str | Path,
        command: Sequence[str | Path],
        variables: Mapping[str, str] | None,
        **settings: object,
    ) -> None:
        super().__init__(folder, command, variables or {})
        self.settings = {"data_dir": self.folder / "data"} | settings

    @property
    def environment(self) -> dict[str, str]:
        own = {f"NEARMARGIN_{name.upper()}": str(value) for name, value in self.settings.items()}
        return super().environment | own

    @property
    def data_dir(self) -> Path:
        return Path(str(self.settings["data_dir"]))

    def fits(self) -> list[psutil.Process]:
        """The processes that run a job or read a large body. Only they lower their priority."""
        found = []
        for process in self.family():
            with suppress(psutil.NoSuchProcess):
                if process.nice() > os.nice(0):
                    found.append(process)
        return found

    def members(self) -> list[psutil.Process]:
        """Its worker processes, and its HTTP processes where there are several."""
        children = psutil.Process(self.process.pid).children()
        return [each for each in children if is_alive(each) and "spawn_main" in str(each.cmdline())]


class Server(Node):
    def __init__(
        self,
        folder: str | Path,
        command: Sequence[str | Path] = (),
        variables: Mapping[str, str] | None = None,
        **settings: object,
    ) -> None:
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        super().__init__(folder, command or [PROGRAM, "serve"], variables, **settings)
        self.settings.setdefault("port", self.port)

    def launch(self) -> Self:
        self.http = httpx.Client(base_url=self.url, timeout=660, trust_env=False)
        return super().launch()

    def kill(self) -> None:
        super().kill()
        self.http.close()

    def is_ready(self) -> bool:
        with suppress(httpx.TransportError):
            return self.http.get("/readyz").is_success
        return False

    def latencies(self, path: str, bodies: Iterable[bytes]) -> list[float]:
        """The seconds of each POST, on one connection. httpx would add more than one row takes."""
        seconds = []
        with closing(HTTPConnection("127.0.0.1", self.port)) as connection:
            for body in bodies:
                started = time.perf_counter()
                connection.request("POST", path, body)
                response = connection.getresponse()
                answer = response.read()
                seconds.append(time.perf_counter() - started)
                if response.status != 200:
                    raise RuntimeError(answer)
        return seconds


class Worker(Node):
    def __init__(
        self, folder: str | Path, variables: Mapping[str, str] | None = None, **settings: object
    ) -> None:
        super().__init__(folder, [PROGRAM, "worker"], variables, **settings)

    def launch(self) -> Self:
        self._earlier = len(self.log) if (self.folder / "log").exists() else 0
        return super().launch()

    def is_ready(self) -> bool:
        return self.name() is not None

    def name(self) -> str | None:
        """By which its worker process goes in the database, once that is ready."""
        since_it_started = self.log[self._earlier :].rpartition("Starting another")[2]
        return next(iter(re.findall(r"Ready for jobs as ([\w-]+)", since_it_started)), None)
