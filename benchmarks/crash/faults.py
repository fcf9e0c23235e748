"""What can go wrong. Each fault is a context manager, which ends it."""

import secrets
import signal
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import partial
from typing import NamedTuple

import psutil

from benchmarks.crash.cluster import Cluster
from benchmarks.disks import full, read_only
from benchmarks.server import Node, frozen


class Fault(NamedTuple):
    name: str
    target: str  # a node's name, or else something that all of them share
    weight: float  # a process takes seconds of CPU to come back, so its death is drawn less often
    strike: Callable[[], AbstractContextManager[object]]  # IndexError if it has no victim just now
    lasts: bool = True


def possible_faults(cluster: Cluster) -> Iterator[Fault]:
    for node in cluster.nodes:
        role, name = "API" if node in cluster.apis else "worker", node.folder.name
        yield Fault(f"killed: {role}", name, 0.5, partial(_kill_all, node), lasts=False)
        yield Fault(f"killed: {role}", name, 0.2, partial(_kill, node, _leader), lasts=False)
        yield Fault(f"frozen: {role}", name, 1.5, node.frozen)
    for node in cluster.workers:
        name = node.folder.name
        for part, find, weight in ("job", Node.fits, 6), ("worker process", Node.members, 0.7):
            yield Fault(f"killed: {part}", name, weight, partial(_kill, node, find), lasts=False)
            yield Fault(f"frozen: {part}", name, weight, partial(_freeze, node, find))
    for owner, disk in cluster.disks.items():
        whose = "the shared disk" if owner == "shared" else "a node's disk"
        yield Fault(f"full: {whose}", owner, 1, partial(full, disk))
        yield Fault(f"read-only: {whose}", owner, 1, partial(read_only, disk))
    for name, proxy in cluster.proxies.items():
        backend = getattr(cluster.programs, name)
        yield Fault(f"silenced: {name}", name, 1, partial(_at_once, proxy.silence), lasts=False)
        yield Fault(f"frozen: {name}", name, 0.5, backend.frozen)
        yield Fault(f"stopped: {name}", name, 0.2, backend.stopped)


Finder = Callable[[Node], list[psutil.Process]]


def _leader(node: Node) -> list[psutil.Process]:
    return [psutil.Process(node.process.pid)]


@contextmanager
def _at_once(action: Callable[[], object]) -> Iterator[None]:
    action()
    yield


def _kill(node: Node, find: Finder) -> AbstractContextManager[None]:
    return _at_once(find(node)[0].kill)


def _freeze(node: Node, find: Finder) -> AbstractContextManager[None]:
    return frozen(find(node)[0])


@contextmanager
def _kill_all(node: Node) -> Iterator[None]:
    """Half the time it comes back as a new machine, which finds no trace of the old."""
    node.stop(signal.SIGKILL, whole_group=True)
    if secrets.randbelow(2):
        node.settings["data_dir"] = node.data_dir.with_name(f"data-{secrets.token_hex(4)}")
    yield
