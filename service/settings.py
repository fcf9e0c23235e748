"""Every setting, each of which is also the variable NEARMARGIN_<NAME>."""

from contextlib import suppress
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import url2pathname

import psutil
from pydantic import Field, field_validator
from pydantic_settings import BaseSettings, SettingsConfigDict

from engine.limits import Limits

_CONTAINER_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")


def _memory() -> int:
    """The machine's, or the container's if that is less."""
    sizes = [psutil.virtual_memory().total]
    for path in _CONTAINER_LIMITS:
        with suppress(OSError, ValueError):  # absent, or "max"
            sizes.append(int(Path(path).read_text()))
    return min(sizes)


class Settings(Limits, BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix="NEARMARGIN_", env_ignore_empty=True, allow_inf_nan=False
    )

    host: str = Field("127.0.0.1", description="the address to listen on")
    port: int = Field(8000, ge=0, le=65535, description="the port to listen on")
    data_dir: Path = Field(Path("nearmargin-data"), description="where records and models are kept")
    workers: int = Field(1, ge=0, description="jobs that train at once; 0 gives the API alone")
    database_url: str | None = Field(None, pattern="^sqlite:///")
    artifact_url: str | None = Field(None, pattern="^file:///")

    max_queued_jobs: int = Field(1000, ge=1)
    max_job_seconds: float = Field(3600, gt=0)
    max_job_bytes: int = Field(default_factory=lambda: _memory() // 2, ge=1)
    max_cache_bytes: int = Field(default_factory=lambda: _memory() // 4, ge=0)

    @field_validator("data_dir")
    @classmethod
    def _absolute(cls, folder: Path) -> Path:
        return folder.expanduser().absolute()

    @property
    def database(self) -> str:
        return self.database_url or f"sqlite:///{self.data_dir / 'nearmargin.db'}"

    @property
    def artifact_dir(self) -> Path:
        if self.artifact_url is None:
            return self.data_dir / "artifacts"
        return Path(url2pathname(urlsplit(self.artifact_url).path))

    @property
    def scratch_dir(self) -> Path:
        """Request bodies in flight."""
        return self.data_dir / "scratch"
