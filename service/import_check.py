"""Finding out at start whether this machine can import all that a job needs.

The imports run in a process of their own, so that the server does not keep them in its memory.
"""

import gc
import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module

_MODULES = "service.tasks", "tokenizers", "huggingface_hub.file_download"


@contextmanager
def checking_imports() -> Iterator[None]:
    """The check runs beside the block. If it fails, the program then exits with one line."""
    command = [sys.executable, "-P", "-m", __name__]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as check:
        yield
        advice, _ = check.communicate()
    if check.returncode:
        crashed = f"importing their libraries ended a process with code {check.returncode}."
        sys.exit(f"nearmargin: jobs cannot run here: {advice.strip() or crashed}")


def _import_all() -> None:
    for name in _MODULES:
        import_module(name)
    import_module("engine.text.sentences").import_onnxruntime()


def _advice(error: Exception) -> str:
    cause = " ".join(f"{type(error).__name__}: {error}".split())
    return f"a library cannot be imported. Install nearmargin's dependencies again. ({cause})"


if __name__ == "__main__":
    gc.disable()  # it would scan each import again and again
    try:
        _import_all()
    except Exception as error:
        print(_advice(error))
        sys.exit(1)
    os._exit(0)  # sooner than unloading it all
