"""Logging, set up alike in every process."""

import logging


def configure() -> None:
    logging.basicConfig(format="%(asctime)s %(levelname)s %(name)s: %(message)s")
    for name in ("service", "uvicorn.error"):
        logging.getLogger(name).setLevel(logging.INFO)
    logging.getLogger("dbos").setLevel(logging.WARNING)
