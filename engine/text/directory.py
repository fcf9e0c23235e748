"""The encoder directory, NEARMARGIN_TEXT_DIR: this machine's copies of sentence encoders.

A copy is one zip file, named by the checksum of its contents. The zip's comment has the names and
revisions under which it came from the hub, so those travel with it to other machines.
"""

import hashlib
import json
import os
import re
import secrets
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Self
from zipfile import BadZipFile, ZipFile

from engine.errors import ArtifactDamaged
from engine.text.config import EncoderConfig

GRAPH, TOKENIZER = MODEL_FILES = "onnx/model.onnx", "tokenizer.json"
_CONFIG = "encoder_config.json"
_CHECKSUM = re.compile("[0-9a-f]{64}")


@dataclass(frozen=True)
class EncoderFiles:
    """Everything that decides an encoder's vectors."""

    graph: bytes
    tokenizer: bytes
    config: EncoderConfig = field(default_factory=EncoderConfig)

    @classmethod
    def read(cls, folder: Path, config: EncoderConfig) -> Self:
        # A hub's snapshot has its graph in `onnx`, and an exported folder at the top.
        graph = folder / GRAPH if (folder / GRAPH).exists() else folder / "model.onnx"
        tokenizer = folder / TOKENIZER
        if not (graph.exists() and tokenizer.exists()):
            raise ValueError(f"its folder must hold {TOKENIZER}, and {GRAPH} or model.onnx")
        return cls(graph=graph.read_bytes(), tokenizer=tokenizer.read_bytes(), config=config)

    @property
    def contents(self) -> dict[str, bytes]:
        contents = {GRAPH: self.graph, TOKENIZER: self.tokenizer}
        if changes := self.config.changes():
            contents[_CONFIG] = json.dumps(changes, sort_keys=True).encode()
        return contents

    @cached_property
    def checksum(self) -> str:
        digests = (hashlib.sha256(content).digest() for content in self.contents.values())
        return hashlib.sha256(b"".join(digests)).hexdigest()


def root() -> Path:
    return Path(os.environ.get("NEARMARGIN_TEXT_DIR") or Path.home() / ".cache/nearmargin/text")


def folders_named(name: str) -> list[Path]:
    """Where an operator has put an encoder's own folder: under its whole name, or its last."""
    return [folder for folder in (root() / name, root() / Path(name).name) if folder.is_dir()]


def copies_named(name: str) -> Iterator[tuple[str, str]]:
    """The checksum and the revision of each copy that came from the hub under this name."""
    for path in sorted(root().glob("*")):
        if _CHECKSUM.fullmatch(path.name) and (revision := _revisions(path).get(name)):
            yield path.name, revision


def save(files: EncoderFiles, revisions: dict[str, str]) -> None:
    """`revisions` has the hub's revision by its name there, and is empty for a folder's files."""
    path = _path_of(files.checksum)
    known = _revisions(path)
    if revisions.keys() <= known.keys() and load(files.checksum):
        return
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_suffix(f".{secrets.token_hex(4)}.part")
    try:
        with ZipFile(draft, "w") as copy:
            copy.comment = json.dumps(known | revisions).encode()
            for name, content in files.contents.items():
                copy.writestr(name, content)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def load(checksum: str) -> EncoderFiles | None:
    """None if there is no sound copy. A damaged one is removed, so that it can be replaced."""
    path = _path_of(checksum)
    if not path.exists():
        return None
    with suppress(FileNotFoundError, BadZipFile, KeyError), ZipFile(path) as copy:
        changes = json.loads(copy.read(_CONFIG)) if _CONFIG in copy.namelist() else {}
        files = EncoderFiles(
            graph=copy.read(GRAPH), tokenizer=copy.read(TOKENIZER), config=EncoderConfig(**changes)
        )
        if files.checksum == checksum:
            return files
    path.unlink(missing_ok=True)
    return None


def _revisions(path: Path) -> dict[str, str]:
    with suppress(FileNotFoundError, BadZipFile, ValueError), ZipFile(path) as copy:
        return json.loads(copy.comment)
    return {}


def _path_of(checksum: str) -> Path:
    if not _CHECKSUM.fullmatch(checksum):  # it comes from a model's file
        raise ArtifactDamaged("The artifact's text model has no valid checksum.")
    return root() / checksum
