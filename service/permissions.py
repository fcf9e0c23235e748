"""Keeping the service's files, which hold training rows, from the machine's other users."""

import logging
import os
import stat
from pathlib import Path

_GROUP_AND_OTHERS = stat.S_IRWXG | stat.S_IRWXO

logger = logging.getLogger(__name__)


def create_privately() -> None:
    """From now on, in this process and its children. That covers what libraries write too."""
    os.umask(_GROUP_AND_OTHERS)


def make_private(path: Path) -> None:
    """For a file or a folder that may have been left open, as by a restore."""
    try:
        if (mode := stat.S_IMODE(path.stat().st_mode)) & _GROUP_AND_OTHERS:
            path.chmod(mode & ~_GROUP_AND_OTHERS)
    except FileNotFoundError:
        pass
    except PermissionError:
        logger.warning("Other users can read %s, and only its owner can change that.", path)
