"""Real PostgreSQL and SeaweedFS on free loopback ports, and the variables that point at them."""

import os
import secrets
import shutil
import signal
import socket
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import psycopg
from botocore.exceptions import BotoCoreError, ClientError

from benchmarks.inspection import Variables, s3_client
from benchmarks.server import Process, free_port

_BUCKET = "nearmargin"


def postgresql_program(name: str) -> Path | None:
    """Debian keeps the server's programs off the PATH."""
    found = sorted(Path("/usr/lib/postgresql").glob(f"*/bin/{name}"))
    return found[-1] if found else None


def missing_programs() -> list[str]:
    found = {"postgresql": postgresql_program("postgres"), "seaweedfs": shutil.which("weed")}
    return [name for name, path in found.items() if path is None]


class Backend(Process):
    port: int

    @contextmanager
    def stopped(self) -> Iterator[None]:
        self.stop()
        try:
            yield
        finally:
            self.start()


class PostgreSQL(Backend):
    stop_signal = signal.SIGQUIT  # with no checkpoint, so each start is a crash recovery

    def __init__(self, folder: Path) -> None:
        port, password = free_port(), secrets.token_hex(8)
        self.port = port
        self._url = f"postgresql://nearmargin:{password}@127.0.0.1:{port}"
        folder.mkdir()
        (folder / "password").write_text(password)
        if os.geteuid() == 0:  # PostgreSQL refuses to run as root
            self.user = "postgres"
            for path in (folder, folder / "password"):
                shutil.chown(path, self.user)
        initdb = "-D data -U nearmargin --pwfile password -A password -E UTF8 --no-locale --no-sync"
        subprocess.run(
            [str(postgresql_program("initdb")), *initdb.split()],
            cwd=folder,
            user=self.user,
            check=True,
            stdout=subprocess.DEVNULL,
        )
        # fsync guards only against power cuts, and would add seconds to each recovery.
        options = f"-D data -h 127.0.0.1 -p {port} -N 200 --unix_socket_directories= --fsync=off"
        super().__init__(folder, [str(postgresql_program("postgres")), *options.split()], {})

    def is_ready(self) -> bool:
        with suppress(psycopg.OperationalError), psycopg.connect(f"{self._url}/postgres"):
            return True
        return False

    def new_database(self) -> str:
        name = f"test_{secrets.token_hex(4)}"
        with psycopg.connect(f"{self._url}/postgres", autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return f"{self._url}/{name}"


class SeaweedFS(Backend):
    stop_signal = signal.SIGKILL  # it takes 30 s to act on SIGTERM

    def __init__(self, folder: Path) -> None:
        parts = ("s3", "master", "volume", "filer")
        ports = {f"{part}.{kind}": free_port() for part in parts for kind in ("port", "port.grpc")}
        options = (
            "server -s3 -dir=. -ip=127.0.0.1 -master.peers=none -master.telemetry=false "
            "-master.volumeSizeLimitMB=256 -volume.max=64 -volume.preStopSeconds=0 "
            "-master.electionTimeout=200ms -master.heartbeatInterval=50ms "
            "-s3.port.iceberg=0 -s3.localSocket=s3.sock -filer.localSocket=filer.sock"
        )
        command = ["weed", *options.split(), *(f"-{name}={port}" for name, port in ports.items())]
        self._ports, self.port = ports, ports["s3.port"]
        variables = {
            "AWS_ENDPOINT_URL": f"http://127.0.0.1:{ports['s3.port']}",
            "AWS_ACCESS_KEY_ID": secrets.token_hex(8),
            "AWS_SECRET_ACCESS_KEY": secrets.token_hex(16),
            "AWS_DEFAULT_REGION": "us-east-1",
            "AWS_EC2_METADATA_DISABLED": "true",
        }
        super().__init__(folder, command, variables)

    def is_ready(self) -> bool:
        """It listens before it can store a file. A new one may then take a single write, and hold
        the next until it is 15 s old."""
        s3 = s3_client(self.variables)
        with suppress(OSError, BotoCoreError, ClientError):
            socket.create_connection(("127.0.0.1", self._ports["s3.port"])).close()
            if not s3.list_buckets()["Buckets"]:
                s3.create_bucket(Bucket=_BUCKET)
            for _ in range(2):
                s3.put_object(Bucket=_BUCKET, Key="probe", Body=b"probe")
            return True
        return False

    def kill(self) -> None:
        super().kill()
        for name, port in self._ports.items():  # no option moves these out of /tmp
            Path(f"/tmp/seaweedfs-{name.partition('.')[0]}-grpc-{port}.sock").unlink(True)


@dataclass
class Production:
    database: PostgreSQL
    store: SeaweedFS

    def new_deployment(self) -> Variables:
        """An empty database, and an empty part of the store."""
        return self.store.variables | {
            "NEARMARGIN_DATABASE_URL": self.database.new_database(),
            "NEARMARGIN_ARTIFACT_URL": f"s3://{_BUCKET}/{secrets.token_hex(4)}",
        }


@contextmanager
def production() -> Iterator[Production]:
    with TemporaryDirectory(prefix="nearmargin-") as name:
        (folder := Path(name)).chmod(0o711)  # PostgreSQL may run as another user
        with PostgreSQL(folder / "database") as database, SeaweedFS(folder / "store") as store:
            yield Production(database, store)


def sqlite_deployment(folder: Path) -> Variables:
    folder.mkdir(parents=True, exist_ok=True)
    return {
        "NEARMARGIN_DATABASE_URL": f"sqlite:///{folder / 'nearmargin.db'}",
        "NEARMARGIN_ARTIFACT_URL": (folder / "artifacts").as_uri(),
    }
