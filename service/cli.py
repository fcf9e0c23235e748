"""The `nearmargin` command. Every child process imports it again, so it imports little itself."""

import argparse
import json
import os
import signal
import sys

from pydantic import ValidationError

from service import logs
from service.settings import Settings

_FLAGS = {"serve": ("host", "port", "data_dir", "workers"), "openapi": ()}


def main() -> None:
    parser = argparse.ArgumentParser(prog="nearmargin")
    commands = parser.add_subparsers(dest="command", required=True)
    for run in (serve, openapi):
        command = commands.add_parser(run.__name__, help=run.__doc__, description=run.__doc__)
        command.set_defaults(run=run)
        for name in _FLAGS[run.__name__]:
            field = Settings.model_fields[name]
            about = f"{field.description} (NEARMARGIN_{name.upper()}, default {field.default})"
            command.add_argument(f"--{name.replace('_', '-')}", help=about)
    arguments = parser.parse_args()
    flags = {name: getattr(arguments, name) for name in _FLAGS[arguments.command]}
    try:
        settings = Settings(**{name: value for name, value in flags.items() if value is not None})
    except ValidationError as error:
        parser.error("; ".join(f"{fault['loc'][0]}: {fault['msg']}" for fault in error.errors()))
    arguments.run(settings)


def serve(settings: Settings) -> None:
    """Run the API and its training workers."""
    import uvicorn

    from service.jobs import worker_process

    logs.configure()
    os.environ["PYTHONSAFEPATH"] = "1"  # a user's own engine.py must not shadow ours in a child
    _prepare(settings)
    # uvicorn raises the signal again once it has drained, and the worker has yet to be stopped.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    with worker_process(settings):
        from service.app import create_app  # while the worker does its own importing

        uvicorn.run(
            create_app(settings),
            host=settings.host,
            port=settings.port,
            log_config=None,
            access_log=False,
            timeout_graceful_shutdown=10,
        )


def openapi(settings: Settings) -> None:
    """Print the OpenAPI file."""
    from service.app import create_app

    print(json.dumps(create_app(settings).openapi(), indent=2))


def _prepare(settings: Settings) -> None:
    from sqlalchemy.exc import DatabaseError

    from service.jobs import migrate_queue
    from service.registry import connect, migrate

    try:
        for folder in (settings.scratch_dir, settings.artifact_dir):
            folder.mkdir(parents=True, exist_ok=True)
        migrate(database := connect(settings.database))
        database.dispose()
        migrate_queue(settings.database)
    except (OSError, DatabaseError) as error:
        sys.exit(f"nearmargin: cannot use the data in {settings.data_dir}: {error}")
