"""The `nearmargin` command. Every child process imports it again, so it imports little itself."""

import argparse
import gc
import json
import os
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress

from pydantic import ValidationError

from service import logs
from service.errors import Unavailable
from service.import_check import checking_imports
from service.permissions import create_privately, make_private
from service.scratch import Scratch, check_writable
from service.settings import Settings

gc.disable()  # until `start_collecting`

_FLAGS = {
    "serve": ("host", "port", "data_dir", "workers", "processes"),
    "worker": ("data_dir", "workers"),
    "openapi": (),
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="nearmargin")
    commands = parser.add_subparsers(dest="command", required=True)
    for run in (serve, worker, openapi):
        command = commands.add_parser(run.__name__, help=run.__doc__, description=run.__doc__)
        command.set_defaults(run=run)
        for name in _FLAGS[run.__name__]:
            field = Settings.model_fields[name]
            about = f"{field.description} (NEARMARGIN_{name.upper()}, default {field.default})"
            command.add_argument(f"--{name.replace('_', '-')}", help=about)
    commands.choices["openapi"].add_argument(
        "--spec", choices=("3.1", "3.0"), default="3.1", help="OpenAPI's version (default 3.1)"
    )
    arguments = parser.parse_args()
    if arguments.run is openapi:
        return openapi(arguments.spec)
    for name in _FLAGS[arguments.command]:  # as variables, they reach every child process
        if (value := getattr(arguments, name)) is not None:
            os.environ[f"NEARMARGIN_{name.upper()}"] = value
    try:
        settings = Settings()
    except ValidationError as error:
        # A default that depends on a faulty setting is no fault of its own.
        faults = [each for each in error.errors() if each["type"] != "default_factory_not_called"]
        parser.error("; ".join(f"{fault['loc'][0]}: {fault['msg']}" for fault in faults))
    return arguments.run(settings)


def serve(settings: Settings) -> None:
    """Run the API and its training workers."""
    import uvicorn

    if settings.is_exposed:
        sys.exit(
            f"nearmargin: anyone who can reach {settings.host} could read and delete every model. "
            "Set NEARMARGIN_API_KEYS, or NEARMARGIN_ALLOW_OPEN_ACCESS=true."
        )
    with _running(settings):
        for copy in settings.copies_dir.glob("*"):  # whoever has one open keeps it
            copy.unlink(missing_ok=True)
        if settings.processes > 1:
            counts = Scratch(settings.data_dir / "metrics", "metrics").path
            os.environ["PROMETHEUS_MULTIPROC_DIR"] = str(counts)
        uvicorn.run(
            "service.app:for_uvicorn",
            factory=True,
            host=settings.host,
            port=settings.port,
            workers=settings.processes,
            http="service.api.middleware.connections:WatchedConnection",
            timeout_keep_alive=settings.keep_alive_seconds,
            log_config=None,
            access_log=False,
            proxy_headers=False,  # nothing here asks where a request came from
            timeout_graceful_shutdown=25,
            timeout_worker_healthcheck=60,
        )


def worker(settings: Settings) -> None:
    """Run training workers alone."""
    if not settings.workers:
        sys.exit("nearmargin: `worker` needs --workers to be 1 or more.")
    with suppress(KeyboardInterrupt), _running(settings):
        signal.pause()


def openapi(version: str) -> None:
    """Print the OpenAPI file."""
    from service.api.openapi.downgrade import as_3_0
    from service.app import create_app

    document = create_app().openapi()
    print(json.dumps(as_3_0(document) if version == "3.0" else document, indent=2))


@contextmanager
def _running(settings: Settings) -> Iterator[None]:
    """With the database and the store ready, and the workers at work."""
    logs.configure()
    create_privately()
    os.environ["PYTHONSAFEPATH"] = "1"  # a user's own engine.py must not shadow ours in a child
    os.environ["NEARMARGIN_TEXT_DIR"] = str(settings.encoder_dir)
    os.environ["HF_HUB_DISABLE_PROGRESS_BARS"] = "1"  # they would break the log's lines
    with checking_imports() if settings.workers else nullcontext():
        _prepare(settings)
    from service.jobs import worker_processes  # slow, so not before the check has begun

    # uvicorn raises the signal again once it has drained, and the workers have yet to be stopped.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    with worker_processes(settings):
        yield


def _prepare(settings: Settings) -> None:
    from sqlalchemy.exc import DBAPIError

    from service.jobs import create_ledger, migrate_queue
    from service.registry import Registry, connect, migrate
    from service.registry.database import files_of
    from service.storage import open_store

    try:
        settings.scratch_dir.mkdir(parents=True, exist_ok=True)
        check_writable(settings.scratch_dir)
        if settings.workers:
            create_ledger(settings.ledger_dir)
            check_writable(settings.ledger_dir)
        database = connect(settings.database)
        # The data folder itself may be a home or a mount point, so an old one keeps its mode.
        for path in (settings.scratch_dir, settings.copies_dir, *files_of(database)):
            make_private(path)
        migrate(database)
        migrate_queue(settings.database)
        open_store(settings, Registry(database).deployment()).create()
        database.dispose()
    except DBAPIError as error:
        sys.exit(f"nearmargin: cannot use the database: {' '.join(str(error.orig).split())}")
    except (OSError, Unavailable) as error:
        sys.exit(f"nearmargin: cannot use the data folder or the store: {error}")
