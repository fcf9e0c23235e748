"""The process that takes jobs from the DBOS queue."""

import os
import signal
import threading

from dbos import DBOS, DBOSPortableJSONSerializer

from service import logs
from service.jobs.queue import APPLICATION, QUEUE, VERSION, WORKFLOW
from service.jobs.runner import TASKS, Runner
from service.processes import call_in_child, preload, when_orphaned
from service.registry import Registry, connect
from service.settings import Settings
from service.storage import Storage


def work(settings: Settings) -> None:
    """Run jobs until told to stop. At launch, DBOS queues again what the last worker left."""
    logs.configure()
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C reaches the whole group; `serve` acts
    when_orphaned(lambda: os.kill(os.getpid(), signal.SIGTERM))
    preload(TASKS)
    call_in_child(os.getpid)  # so that no job's clock runs while the kernels compile
    stopping = threading.Event()
    signal.signal(signal.SIGTERM, lambda *_: stopping.set())
    runner = Runner(settings, Registry(connect(settings.database)), Storage(settings.artifact_dir))
    _launch(settings, runner)
    stopping.wait()
    runner.close()
    os._exit(0)  # the threads of the jobs just handed back must not be joined


def _launch(settings: Settings, runner: Runner) -> None:
    # The runner counts crashes itself, since DBOS would count clean restarts too. What is left to
    # retry here is a database that is locked or full.
    @DBOS.step(name="run", retries_allowed=True, max_attempts=10**6, max_interval_seconds=5)
    def run(job_id: str) -> None:
        runner.run(job_id)

    @DBOS.workflow(name=WORKFLOW, max_recovery_attempts=None)
    def run_job(job_id: str) -> None:
        run(job_id)

    DBOS(
        config={
            "name": APPLICATION,
            "application_version": VERSION,
            "system_database_url": settings.database,
            "serializer": DBOSPortableJSONSerializer(),
            "run_migrations": False,
            "log_level": "WARNING",
        }
    )
    DBOS.launch()
    DBOS.register_queue(QUEUE, worker_concurrency=settings.workers, polling_interval_sec=0.1)
