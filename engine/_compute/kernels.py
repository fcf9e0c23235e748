"""Compiling kernels with numba, and caching them.

numba judges a cached kernel by its own file alone, and would miss a change to a function that it
inlines. So the cache's folder is named after the sources of all the kernels together.

The cache locator and `_nrt` have no public equivalent, so pyproject.toml pins numba's version.
"""

import hashlib
import os
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any, TypeVar

import numba
from numba.core.caching import InTreeCacheLocator

Function = TypeVar("Function", bound=Callable[..., Any])

_LOCATOR = f"{__name__}.Locator"
_SHARED = ("_compute", "neighbors")  # folders whose constants and types are compiled in


def kernel(function: Function, **options: Any) -> Function:
    """Compile a function that runs without the GIL."""
    usual = numba.config.CACHE_LOCATOR_CLASSES
    numba.config.CACHE_LOCATOR_CLASSES = _LOCATOR
    try:
        cached = cache_folder() is not None
        return numba.njit(function, nogil=True, cache=cached, error_model="numpy", **options)
    finally:
        numba.config.CACHE_LOCATOR_CLASSES = usual


def loose_kernel(function: Function) -> Function:
    """A kernel that may reorder its sums to vectorise them. Its last bits depend on the processor,
    so it is for learning, never for deciding between neighbours."""
    return kernel(function, fastmath={"reassoc", "contract"})


def inner(function: Function) -> Function:
    """Compile a part of a kernel that allocates nothing. It skips reference counting, whose
    atomic updates of shared arrays would otherwise cost more than the arithmetic."""
    return numba.njit(function, _nrt=False, forceinline=True, error_model="numpy")


def view(function: Function) -> Function:
    """A part of a kernel that gives a slice of an array, which an `inner` function may not. numba
    writes it out in each caller."""
    return numba.njit(function, inline="always")


@cache
def cache_folder() -> Path | None:
    """The cache's folder, in the first place that can be written. With none,
    each process compiles for itself."""
    root, digest = Path(__file__).parents[1], hashlib.sha256()
    for path in sorted(root.rglob("*.py")):
        source = path.read_bytes()
        if __name__.encode() in source or path.parent.name in _SHARED:
            digest.update(source)
    personal = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")  # noqa: PTH111
    chosen = numba.config.CACHE_DIR and Path(numba.config.CACHE_DIR).absolute()
    for place in (chosen, root / "__pycache__", personal):
        with suppress(OSError):
            folder = Path(place, f"nearmargin-{digest.hexdigest()[:16]}")
            if folder.is_absolute():
                folder.mkdir(parents=True, exist_ok=True)
                TemporaryFile(dir=folder).close()
                return folder
    return None


class Locator(InTreeCacheLocator):
    def get_cache_path(self) -> str:
        return str(cache_folder())
