"""Every setting, each of which is also the variable NEARMARGIN_<NAME>."""

import os
import re
import tempfile
from contextlib import suppress
from ipaddress import ip_address
from pathlib import Path

import psutil
from pydantic import Field, SecretStr, field_validator
from pydantic_settings import BaseSettings, SettingsConfigDict

from engine.options import Limits
from service.keys import Keys

_POSTGRESQL = re.compile(r"^postgres(ql)?://")
_CONTAINER_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")


def _memory() -> int:
    """The machine's, or the container's if that is less."""
    sizes = [psutil.virtual_memory().total]
    for path in _CONTAINER_LIMITS:
        with suppress(OSError, ValueError):  # absent, or "max"
            sizes.append(int(Path(path).read_text()))
    return min(sizes)


def is_loopback(host: str) -> bool:
    """By its name alone, since a lookup could be made to say anything."""
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def _default_ledger_dir() -> Path:
    """The same for all of a user's workers on a machine, whatever their data folders."""
    return Path(tempfile.gettempdir(), f"nearmargin-ledger-{os.geteuid()}")


class Settings(Limits, BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix="NEARMARGIN_",
        env_ignore_empty=True,
        allow_inf_nan=False,
        hide_input_in_errors=True,
    )

    host: str = Field("127.0.0.1", description="the address to listen on")
    port: int = Field(8000, ge=0, le=65535, description="the port to listen on")
    data_dir: Path = Field(Path("nearmargin-data"), description="where records and models are kept")
    workers: int = Field(1, ge=0, description="jobs that train at once; 0 gives the API alone")
    processes: int = Field(1, ge=1, description="processes that answer HTTP requests")
    database_url: SecretStr = SecretStr("")
    artifact_url: str | None = Field(None, pattern="^(file:///|s3://[^/])")
    text_dir: Path | None = None
    ledger_dir: Path = Field(default_factory=_default_ledger_dir)
    api_keys: SecretStr = SecretStr("")
    allow_open_access: bool = False
    patience_seconds: float = Field(4, gt=0)
    keep_alive_seconds: int = Field(75, ge=1)  # load balancers commonly idle for 60
    stall_seconds: float = Field(60, gt=0)
    poll_seconds: float = Field(0.05, gt=0)
    sweep_seconds: float = Field(600, gt=0)

    max_wait_seconds: float = Field(10, gt=0)
    max_request_bytes: int = Field(  # of the rows of an HTTP process's costly requests together
        default_factory=lambda given: _memory() // 16 // given["processes"], ge=1
    )
    max_log_bytes: int = Field(2**30, ge=1)  # for each alias
    batch_days: float = Field(7, gt=0, le=3660)
    batch_part_rows: int = Field(2**17, ge=1)
    max_queued_jobs: int = Field(1000, ge=1)  # for each project
    max_job_seconds: float = Field(3600, gt=0)
    max_job_bytes: int = Field(default_factory=lambda: _memory() // 2, ge=1)
    max_total_job_bytes: int = Field(  # for all the jobs on this machine together
        default_factory=lambda given: max(_memory() // 2, given["max_job_bytes"]), ge=1
    )
    max_cache_bytes: int = Field(  # for each HTTP process
        default_factory=lambda given: _memory() // 4 // given["processes"], ge=0
    )

    @field_validator("data_dir")
    @classmethod
    def _absolute(cls, folder: Path) -> Path:
        return folder.expanduser().absolute()

    @field_validator("database_url")
    @classmethod
    def _known_database(cls, url: SecretStr) -> SecretStr:
        text = _POSTGRESQL.sub("postgresql+psycopg://", url.get_secret_value())
        if text and not text.startswith(("sqlite:///", "postgresql+psycopg://")):
            raise ValueError("it must start with sqlite:/// or postgresql://")
        return SecretStr(text)

    @field_validator("api_keys")
    @classmethod
    def _well_formed(cls, keys: SecretStr) -> SecretStr:
        Keys(keys.get_secret_value())
        return keys

    @property
    def database(self) -> str:
        default = f"sqlite:///{self.data_dir / 'nearmargin.db'}"
        return self.database_url.get_secret_value() or default

    @property
    def is_local_only(self) -> bool:
        """Whether neither keys nor a gateway decide who may call."""
        return not (self.api_keys.get_secret_value() or self.allow_open_access)

    @property
    def is_exposed(self) -> bool:
        """Whether other machines could connect, with nothing to check them."""
        return self.is_local_only and not is_loopback(self.host)

    @property
    def scratch_dir(self) -> Path:
        return self.data_dir / "scratch"

    @property
    def encoder_dir(self) -> Path:
        """This machine's copies of the text models. The engine finds it by NEARMARGIN_TEXT_DIR."""
        return self.text_dir or self.data_dir / "text"

    @property
    def copies_dir(self) -> Path:
        """The files that cached models are mapped from."""
        return self.data_dir / "copies"
