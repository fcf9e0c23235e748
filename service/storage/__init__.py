"""Where artifacts and uploads are kept: a folder, or S3."""

from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import url2pathname

from service.settings import Settings
from service.storage.folder import Folder
from service.storage.store import Store, artifact_key, job_of, upload_key

__all__ = ["Store", "artifact_key", "job_of", "open_store", "upload_key"]


def open_store(settings: Settings, deployment: str) -> Store:
    """Each database has a part of the store to itself, so that none sweeps another's files."""
    url = urlsplit(settings.artifact_url or (settings.data_dir / "artifacts").as_uri())
    if url.scheme == "file":
        return Folder(Path(url2pathname(url.path)) / deployment)
    from service.storage.bucket import Bucket  # boto3 is slow to import

    prefix = f"{url.path.strip('/')}/{deployment}/".lstrip("/")
    return Bucket(url.netloc, prefix, settings.patience_seconds)
