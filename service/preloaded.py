"""What the server that forks jobs imports once, so that each job starts warm."""

import logging

try:
    from threadpoolctl import threadpool_limits

    import service.tasks  # noqa: F401
    from engine._compute.threads import CORES
    from engine.warmup import warm_up

    threadpool_limits(max(1, CORES // 2), "blas")
    warm_up()
except Exception:
    # If the server died of it, jobs would stay queued. Now each meets the fault, and fails with it.
    logging.getLogger(__name__).exception("Jobs could not be warmed up")
