"""Two API processes and two workers, each on a disk of its own, and what they share."""

from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Self

import psutil

from benchmarks.backends import Production, sqlite_deployment
from benchmarks.disks import small_disk
from benchmarks.proxy import Proxy
from benchmarks.server import Server, Worker

_SWEEP_SECONDS = 10
_API = {"workers": 0, "batch_part_rows": 20}
_PROXIED = {"database": "NEARMARGIN_DATABASE_URL", "store": "AWS_ENDPOINT_URL"}


class Cluster(ExitStack):
    """On PostgreSQL and S3 behind proxies or, with no `programs`, on SQLite and a folder."""

    def __init__(self, folder: Path, programs: Production | None) -> None:
        super().__init__()
        self.folder, self.programs = folder, programs
        self.disks: dict[str, Path] = {}  # by whose they are
        self.proxies: dict[str, Proxy] = {}
        self.seen: set[psutil.Process] = set()

    def __enter__(self) -> Self:
        with ExitStack() as unless_started:
            unless_started.callback(self.close)
            self._start()
            unless_started.pop_all()
        return self

    def _start(self) -> None:
        programs = self.programs
        self.shared = (
            programs.new_deployment() if programs else sqlite_deployment(self._disk("shared"))
        )
        routed = dict(self.shared)
        for name, variable in _PROXIED.items() if programs else ():
            self.proxies[name] = self.enter_context(Proxy(getattr(programs, name).port))
            routed[variable] = self.proxies[name].in_front_of(routed[variable])
        self.apis = [Server(self.folder / f"api-{n}", (), routed, **_API) for n in range(2)]
        self.workers = [
            Worker(self.folder / f"worker-{n}", routed, sweep_seconds=_SWEEP_SECONDS)
            for n in range(2)
        ]
        self.nodes: list[Server | Worker] = [*self.apis, *self.workers]
        for node in self.nodes:
            node.settings["data_dir"] = self._disk(node.folder.name) / "data"
            self.callback(node.launch().kill)
        for node in self.nodes:
            node.wait_until_ready()

    def revive(self) -> None:
        """As an orchestrator would."""
        for node in self.nodes:
            if not node.is_running:  # killed, or started during a fault
                node.kill()
                node.launch()
            with suppress(psutil.NoSuchProcess):
                self.seen.update(node.family())

    def _disk(self, owner: str) -> Path:
        if self.enter_context(small_disk(folder := self.folder / owner / "disk")):
            self.disks[owner] = folder
        return folder
