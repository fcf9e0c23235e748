"""Downloading sentence encoders from the Hugging Face Hub, with nothing else sent to it."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from engine.text.config import CONFIG_FILES
from engine.text.directory import MODEL_FILES


class Unobtainable(Exception):
    """An encoder is not on this machine, and cannot be downloaded."""


def download_model(name: str, revision: str | None) -> Path:
    """The snapshot in the client's cache, whose name is its commit. The cache is tried first."""
    with _client() as client:
        for file in MODEL_FILES:
            try:
                path = client.hf_hub_download(name, file, revision=revision, local_files_only=True)
            except FileNotFoundError:
                path = client.hf_hub_download(name, file, revision=revision)
            snapshot = Path(path).parents[file.count("/")]
            revision = snapshot.name
    return snapshot


def download_config(name: str, snapshot: Path) -> None:
    """Add whichever configuration files the encoder has to its snapshot."""
    with _client() as client:
        client.snapshot_download(name, revision=snapshot.name, allow_patterns=[*CONFIG_FILES])
        if not any(path for pattern in CONFIG_FILES for path in snapshot.glob(pattern)):
            # With no hub, the client takes a part of a snapshot for the whole. Then this raises.
            client.list_repo_files(name, revision=snapshot.name)


@contextmanager
def _client() -> Iterator[Any]:
    os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
    import huggingface_hub.constants  # slow to import

    # The variable is read at import, and the program around us may have imported the client first.
    huggingface_hub.constants.HF_HUB_DISABLE_TELEMETRY = True
    try:
        yield huggingface_hub
    except Exception as error:  # the client passes on those of its own HTTP library
        raise Unobtainable(f"it could not be fetched ({type(error).__name__})") from error
