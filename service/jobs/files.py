"""Deleting the store's files. A base outlives its own record while any version needs it."""

import logging
import time

from service.errors import Unavailable
from service.registry import ACTIVE, OUTAGES, Registry
from service.storage import Store, job_of, text_models

logger = logging.getLogger(__name__)


def release(store: Store, registry: Registry, *prefixes: str) -> None:
    """Delete each key that starts so and that no record names. The sweep gets what is missed."""
    try:
        keys = {key for prefix in {*prefixes} for key, _ in store.list(prefix)}
        for key in keys and keys - registry.needed(keys):
            store.delete(key)
    except (Unavailable, OSError, *OUTAGES):
        logger.warning("Files were left for the sweep", extra={"job_id": job_of(prefixes[0])})


def sweep(store: Store, registry: Registry, grace: float) -> None:
    """Delete each file that no record needs. One with no record at all is first given `grace`
    seconds, since an upload is stored just before its record."""
    files = {key: written for key, written in store.list() if not text_models.is_key(key)}
    states = registry.states({job_of(key) for key in files})
    for key in files.keys() - registry.needed(files):
        state = states.get(job_of(key))
        if state.status not in ACTIVE if state else time.time() - files[key] >= grace:
            store.delete(key)
            logger.info("Swept a file", extra={"job_id": job_of(key)})
