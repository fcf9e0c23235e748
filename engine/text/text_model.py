"""Which sentence encoder a model uses, and where to find it.

A model knows its encoder by a checksum, under which the encoder directory keeps a copy. So no
answer needs the hub, or changes when a file on the hub does.
"""

import os
import threading
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from engine.errors import ArtifactDamaged, InvalidOption
from engine.text import directory, hub
from engine.text.config import EncoderConfig
from engine.text.directory import EncoderFiles
from engine.text.hub import Unobtainable
from engine.text.sentences import SentenceEncoder

DEFAULT = "Xenova/all-MiniLM-L6-v2"
DEFAULT_REVISION = "751bff37182d3f1213fa05d7196b954e230abad9"
DEFAULT_CHECKSUM = "b50d52d62ab886a14bbc2e82419ae0c75f334fde990b0c4278e76b49564a7a5b"
_opening = threading.Lock()


@dataclass(frozen=True)
class TextModel:
    """A sentence encoder. One from a folder has no `revision`. `width` is its vectors' length."""

    name: str
    revision: str | None
    checksum: str
    width: int

    def open(self) -> SentenceEncoder:
        """From its copy, or else from an allowed source that still has the very same files."""
        with _opening:
            with suppress(Unobtainable):
                return _opened(self.checksum)
            for files in self._candidates():
                if files.checksum == self.checksum:
                    directory.save(files, {})
                    return _opened(self.checksum)
        at = f" at revision {self.revision}" if self.revision else ""
        raise ArtifactDamaged(
            f"The model needs the text model {self.name}{at}, with the checksum {self.checksum}, "
            "and it is not here. Put its folder in NEARMARGIN_TEXT_DIR under its name, or list it "
            "in NEARMARGIN_TEXT_MODELS: as a folder, or by its name where the hub can be reached."
        )

    def _candidates(self) -> Iterator[EncoderFiles]:
        """Each source is also read without its configuration, as for a model of format 2."""
        listed = [Path(source) for source in sources() if _is_folder(source)]
        for folder in [*listed, *directory.folders_named(self.name)]:
            with suppress(Exception):  # it may hold any other encoder, or none
                yield EncoderFiles.read(folder, EncoderConfig())
                yield EncoderFiles.read(folder, EncoderConfig.read(folder))
        if self.name in sources() and not _is_folder(self.name):
            with suppress(Unobtainable, ValueError):
                snapshot = hub.download_model(self.name, self.revision or _pinned(self.name))
                yield EncoderFiles.read(snapshot, EncoderConfig())
                hub.download_config(self.name, snapshot)
                yield EncoderFiles.read(snapshot, EncoderConfig.read(snapshot))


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
        " The operator allows others in NEARMARGIN_TEXT_MODELS.",
        option="text_model",
    )


def obtain(source: str) -> TextModel:
    """The encoder for a new model: from a folder, an earlier copy or the hub, in that order.
    Raises `Unobtainable` if none has it, and `InvalidOption` if it cannot be run as it asks."""
    name = _name(source)
    if folders := [Path(source)] if _is_folder(source) else directory.folders_named(name):
        return _install(name, folders[0], revision=None)
    is_default = name == DEFAULT
    pinned = [(DEFAULT_CHECKSUM, DEFAULT_REVISION)] if is_default else []
    for checksum, revision in [*pinned, *directory.copies_named(name)]:
        with suppress(Unobtainable):
            width = _opened(checksum).width
            return TextModel(name=name, revision=revision, checksum=checksum, width=width)
    snapshot = hub.download_model(name, _pinned(name))
    if not is_default:  # whose configuration, at its pinned revision, is `EncoderConfig()`
        hub.download_config(name, snapshot)
    return _install(name, snapshot, revision=snapshot.name)


def _install(name: str, folder: Path, revision: str | None) -> TextModel:
    """Copy an encoder to the directory, once it is known to run."""
    try:
        files = EncoderFiles.read(folder, EncoderConfig.read(folder))
        encoder = SentenceEncoder(files)
        encoder.check_length()
    except (ImportError, MemoryError):
        raise
    except Exception as error:  # onnxruntime's own have no common base
        raise InvalidOption(
            f"The text model {name} cannot be used: {error!s:.300}. Choose another `text_model`, "
            "or `none` for words and characters alone.",
            option="text_model",
        ) from error
    directory.save(files, {name: revision} if revision else {})
    return TextModel(name=name, revision=revision, checksum=files.checksum, width=encoder.width)


@lru_cache(4)
def _opened(checksum: str) -> SentenceEncoder:
    if (files := directory.load(checksum)) is None:
        raise Unobtainable("there is no sound copy of it")
    return SentenceEncoder(files)


def _pinned(name: str) -> str | None:
    return DEFAULT_REVISION if name == DEFAULT else None


def _is_folder(source: str) -> bool:
    return Path(source).is_dir()


def _name(source: str) -> str:
    return Path(source).resolve().name if _is_folder(source) else source
