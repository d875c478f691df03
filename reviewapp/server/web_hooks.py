"""What gunicorn's first process does as it starts and stops."""

import logging
import os
import shutil
from pathlib import Path

from reviewapp.server.children import METRICS_FOLDER


def on_starting(arbiter: object) -> None:
    # What a killed server left would count for ever.
    on_exit(arbiter)
    Path(os.environ[METRICS_FOLDER]).mkdir(mode=0o700)
    # Its own messages, such as that of a killed process, then take the same form as all others.
    log = logging.getLogger("gunicorn.error")
    log.handlers, log.propagate = [], True


def on_exit(arbiter: object) -> None:
    shutil.rmtree(os.environ[METRICS_FOLDER], ignore_errors=True)
