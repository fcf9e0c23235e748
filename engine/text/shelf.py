"""Where sentence encoders come from, and this machine's copies of them.

A model knows its encoder by a checksum, and the shelf keeps each under that name. So no answer
needs the hub, or changes when a file on the hub does.
"""

import hashlib
import os
import re
import secrets
import threading
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from zipfile import BadZipFile, ZipFile

from engine.errors import ArtifactDamaged, InvalidOption
from engine.text.passages import Passage
from engine.text.sentences import SentenceEncoder

DEFAULT = "Xenova/all-MiniLM-L6-v2"
_FILES = "onnx/model.onnx", "tokenizer.json"
_opening = threading.Lock()


class Unobtainable(Exception):
    """An encoder cannot be had from its source, or cannot be run."""


@dataclass(frozen=True)
class TextModel:
    """A sentence encoder. One from a folder has no `revision`. `width` is its vectors' length."""

    name: str
    revision: str | None
    checksum: str
    width: int

    def embed(self, passages: list[Passage]) -> None:
        """Give a vector to each that has none."""
        if bare := [passage for passage in passages if passage.vector is None]:
            texts = list(dict.fromkeys(passage.read for passage in bare))
            vectors = dict(zip(texts, self.open().embed(texts), strict=True))
            for passage in bare:
                passage.vector = vectors[passage.read]

    def open(self) -> SentenceEncoder:
        """From the shelf, or else from an allowed source that still has the very same files."""
        with _opening:
            with suppress(Unobtainable):
                return _opened(self.checksum)
            for source in (each for each in sources() if each == self.name or _is_folder(each)):
                with suppress(Unobtainable):
                    if _shelve(source, self.revision)[1] == self.checksum:
                        return _opened(self.checksum)
        at = f" at revision {self.revision}" if self.revision else ""
        raise ArtifactDamaged(
            f"The model needs the text model {self.name}{at}, with the checksum {self.checksum}, "
            "and it is not here. List it in NEARMARGIN_TEXT_MODELS: by its name, where the hub can "
            f"be reached, or as a folder that holds its {' and '.join(_FILES)}."
        )


def sources() -> list[str]:
    """The hub names and folders that the operator allows. The first is the default."""
    listed = os.environ.get("NEARMARGIN_TEXT_MODELS", "").split(",")
    return [source.strip() for source in listed if source.strip()] or [DEFAULT]


def source_of(asked: str | None) -> str | None:
    """What the option `text_model` means. None stands for words and characters alone."""
    for source in ("none", *sources()):
        if (asked or sources()[0]) in (source, _name(source)):
            return None if source == "none" else source
    raise InvalidOption(
        f"`text_model` must be one of {', '.join(dict.fromkeys([*map(_name, sources()), 'none']))}."
        " The operator allows others in NEARMARGIN_TEXT_MODELS."
    )


def obtain(source: str) -> TextModel:
    revision, checksum = _shelve(source)
    return TextModel(_name(source), revision, checksum, _opened(checksum).width)


def _path_of(checksum: str) -> Path:
    if not re.fullmatch("[0-9a-f]{64}", checksum):  # it comes from a model's file
        raise ArtifactDamaged("The artifact's text model has no valid checksum.")
    folder = os.environ.get("NEARMARGIN_TEXT_DIR") or Path.home() / ".cache/nearmargin/text"
    return Path(folder, checksum)


def _is_folder(source: str) -> bool:
    return Path(source).is_dir()


def _name(source: str) -> str:
    return Path(source).resolve().name if _is_folder(source) else source


def _shelve(source: str, revision: str | None = None) -> tuple[str | None, str]:
    """Copy an encoder to the shelf, and give its revision and its checksum."""
    try:
        folder = Path(source) if _is_folder(source) else _download(source, revision)
        # An exported folder has its graph at the top, and a hub's snapshot in `onnx`.
        paths = (p if (p := folder / name).exists() else folder / p.name for name in _FILES)
        contents = [path.read_bytes() for path in paths]
    except Exception as error:  # the hub's client passes on those of its own HTTP library
        raise Unobtainable(f"it could not be fetched ({type(error).__name__})") from error
    (path := _path_of(checksum := _checksum(contents))).parent.mkdir(parents=True, exist_ok=True)
    if not path.exists():
        with ZipFile(draft := path.with_suffix(f".{secrets.token_hex(4)}.part"), "w") as bundle:
            for name, content in zip(_FILES, contents, strict=True):
                bundle.writestr(name, content)
        draft.replace(path)
    return None if _is_folder(source) else folder.name, checksum


def _download(name: str, revision: str | None) -> Path:
    """Its snapshot in the hub's own cache. Once that is there, the hub is not asked again."""
    from huggingface_hub import hf_hub_download  # slow to import

    for file in _FILES:
        try:
            path = hf_hub_download(name, file, revision=revision, local_files_only=True)
        except FileNotFoundError:
            path = hf_hub_download(name, file, revision=revision)
        snapshot = Path(path).parents[file.count("/")]
        revision = snapshot.name
    return snapshot


@lru_cache(4)
def _opened(checksum: str) -> SentenceEncoder:
    try:
        with ZipFile(_path_of(checksum)) as bundle:
            contents = list(map(bundle.read, _FILES))
    except (FileNotFoundError, BadZipFile, KeyError):
        contents = []
    if _checksum(contents) != checksum:
        _path_of(checksum).unlink(missing_ok=True)  # so that a sound copy can take its place
        raise Unobtainable("its copy is damaged")
    try:
        return SentenceEncoder(*contents)
    except Exception as error:  # onnxruntime's own have no common base
        raise Unobtainable(f"it is no sentence encoder that can be run ({error!s:.200})") from error


def _checksum(contents: list[bytes]) -> str:
    return hashlib.sha256(b"".join(hashlib.sha256(each).digest() for each in contents)).hexdigest()
