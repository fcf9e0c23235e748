"""A process that takes jobs from the DBOS queue, one at a time."""

import logging
import os
import signal
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Connection

from dbos import DBOS, DBOSPortableJSONSerializer
from sqlalchemy import Engine

from service import logs
from service.errors import Unavailable
from service.jobs.batches import BatchKeeper
from service.jobs.files import sweep
from service.jobs.janitor import Janitor
from service.jobs.queue import APPLICATION, QUEUE, VERSION, WORKFLOW, JobQueue
from service.jobs.runner import Runner
from service.processes import call_in_child, preload, start_collecting, when_orphaned
from service.registry import OUTAGES, Registry, Workers, connect
from service.scratch import Scratch
from service.settings import Settings
from service.storage import open_store

logger = logging.getLogger(__name__)


def work(settings: Settings, pulse: Connection) -> None:
    """Run jobs until told to stop."""
    logs.configure()
    _repeat(lambda: pulse.send_bytes(b""), 1)
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C reaches the whole group; the parent acts
    when_orphaned(lambda: os.kill(os.getpid(), signal.SIGTERM))
    try:
        _work(settings)
    except Exception:
        logger.exception("The worker failed")
        os._exit(1)
    os._exit(0)  # the thread of a job just handed back must not be joined


def _work(settings: Settings) -> None:
    database = connect(settings.database, settings.patience_seconds)
    registry, workers = Registry(database), Workers(database)
    store = open_store(settings, registry.deployment())
    scratch = Scratch(settings.scratch_dir, "worker")
    workers.remove(scratch.dead)
    preload("service.preloaded")
    logger.info("Jobs wait for the kernels. The first start compiles them, in a minute or two")
    call_in_child(os.getpid)  # so that no job's clock runs while the kernels compile

    def beat() -> None:
        workers.beat(scratch.name)
        os.utime(scratch.path)  # for a container's health check
        scratch.tidy()

    batches = BatchKeeper(database, store, settings.max_log_bytes)
    runner, stopping = Runner(settings, registry, store, scratch, batches), threading.Event()
    janitor = Janitor(runner, JobQueue(database, registry, settings.max_queued_jobs), workers)
    signal.signal(signal.SIGTERM, lambda *_: stopping.set())
    beat()  # before it can hold a job, or the others would take that for a dead worker's
    _repeat(beat, 1)
    _launch(settings, database, runner)
    _repeat(janitor.round, 1)
    _repeat(batches.round, 1)
    _repeat(lambda: sweep(store, registry, settings.sweep_seconds), settings.sweep_seconds)
    logger.info("Ready for jobs as %s", scratch.name)
    start_collecting()
    stopping.wait()
    with suppress(*OUTAGES):  # then it passes for a crash
        runner.close()
        workers.remove([scratch.name])
        scratch.remove()


def _repeat(chore: Callable[[], None], seconds: float) -> None:
    def keep_on() -> None:
        while True:
            try:
                with suppress(*OUTAGES, Unavailable, OSError):
                    chore()
            except Exception:
                logger.exception("A chore failed")
            time.sleep(seconds)

    threading.Thread(target=keep_on, daemon=True).start()


def _launch(settings: Settings, database: Engine, runner: Runner) -> None:
    # The runner counts crashes itself, since DBOS would count clean restarts too.
    @DBOS.workflow(name=WORKFLOW, max_recovery_attempts=None)
    def run_job(job_id: str) -> None:
        runner.run(job_id)

    DBOS(
        config={
            "name": APPLICATION,
            "application_version": VERSION,
            "executor_id": runner.name,
            "system_database_url": settings.database,
            # DBOS's own connections would wait for ever on a server that has gone silent.
            "system_database_engine": None if database.name == "sqlite" else database,
            "use_listen_notify": False,
            "sys_db_pool_size": 4,
            "serializer": DBOSPortableJSONSerializer(),
            "run_migrations": False,
            "log_level": "WARNING",
        }
    )
    DBOS.launch()
    # DBOS keeps one such figure for all workers, so a machine that can do more runs more of them.
    DBOS.register_queue(QUEUE, worker_concurrency=1, polling_interval_sec=settings.poll_seconds)
