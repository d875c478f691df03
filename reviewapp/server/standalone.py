"""Running the web server or workers alone, on a database and storage that other machines share."""

import logging
import os
from contextlib import suppress

from reviewapp.base.errors import SetupError
from reviewapp.base.postgres import database
from reviewapp.server import supervisor
from reviewapp.server.supervisor import Child

log = logging.getLogger(__name__)

SHARED = ("DATABASE_URL", "WALKAROUND_SECRET_KEY")


def keep(children: dict[str, Child]) -> None:
    supervisor.stop_on_signals()
    with suppress(KeyboardInterrupt):
        try:
            for child in children.values():
                child.start()
            supervisor.keep(children, log.warning)
        finally:
            supervisor.stop(list(children.values()))


def join() -> int:
    """Bring the shared database up to this release, and say how many connections it allows."""
    # Left to its defaults, each machine would make a database and a key of its own.
    if missing := [name for name in SHARED if not os.environ.get(name)]:
        raise SetupError(
            f"Set {' and '.join(missing)}, the same on every machine, or use `walkaround serve`."
        )
    with database.available():
        database.migrate()
        return database.connection_limit()
