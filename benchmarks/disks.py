"""Disks that fill up, or that turn read-only."""

import os
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path


@contextmanager
def small_disk(folder: Path, megabytes: int = 96) -> Iterator[bool]:
    """A file system of its own, if this user may mount one."""
    folder.mkdir(parents=True, exist_ok=True)
    command = ["mount", "-t", "tmpfs", "-o", f"size={megabytes}m", "tmpfs", str(folder)]
    subprocess.run(command, capture_output=True)
    try:
        yield folder.is_mount()
    finally:
        if folder.is_mount():
            subprocess.run(["umount", "--lazy", folder], check=True)


@contextmanager
def full(disk: Path, room: int = 0) -> Iterator[None]:
    """Only for a `small_disk`."""
    assert disk.is_mount()
    with (disk / "ballast").open("wb", buffering=0) as ballast:
        with suppress(OSError):
            while True:
                ballast.write(bytes(2**20))
        ballast.truncate(max(0, ballast.tell() - room))
    try:
        yield
    finally:
        (disk / "ballast").unlink()


@contextmanager
def read_only(folder: Path) -> Iterator[None]:
    """No file in it can be made, moved or deleted. Root ignores modes, but not `chattr`."""
    folders = [name for name, _, _ in os.walk(folder)]
    program, lock, unlock = ("chmod", "a-w", "u+w") if os.geteuid() else ("chattr", "+i", "-i")
    subprocess.run([program, lock, *folders], capture_output=True)  # some may have just gone
    try:
        yield
    finally:  # a folder that was made meanwhile may have inherited the flag
        folders = [name for name, _, _ in os.walk(folder)]
        subprocess.run([program, unlock, *folders], capture_output=True)
