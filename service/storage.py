"""The folder that holds each ready model's artifact, and each waiting job's rows."""

import os
from pathlib import Path


class Storage:
    def __init__(self, root: Path) -> None:
        self._root = root
        (root / "jobs").mkdir(parents=True, exist_ok=True)

    def artifact(self, model_id: str) -> Path:
        return self._root / f"{model_id}.joblib"

    def upload(self, job_id: str) -> Path:
        return self._root / "jobs" / f"{job_id}.rows"

    def draft(self, job_id: str, claim: str) -> Path:
        """Where one run of a job writes, so that a late run cannot touch a published artifact."""
        return self._root / "jobs" / f"{job_id}.{claim}.draft"

    def publish(self, draft: Path, model_id: str) -> None:
        draft.replace(self.artifact(model_id))
        self.sync(self.artifact(model_id))

    def sync(self, path: Path) -> None:
        """Make a file's name survive a power cut, before a record comes to rely on it."""
        folder = os.open(path.parent, os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)

    def clear_job(self, job_id: str) -> None:
        """Remove the rows and drafts of a job that has ended."""
        for path in self._root.glob(f"jobs/{job_id}.*"):
            path.unlink(missing_ok=True)

    def delete(self, job_id: str) -> None:
        self.clear_job(job_id)
        self.artifact(job_id).unlink(missing_ok=True)
