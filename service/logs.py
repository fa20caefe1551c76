"""One log format for every process."""

import logging


def configure_logging() -> None:
    logging.basicConfig(format="%(asctime)s %(processName)s: %(message)s", level=logging.WARNING)
    logging.getLogger("service").setLevel(logging.INFO)
