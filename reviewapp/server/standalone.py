"""Running the web server or workers alone, on a database and storage that other machines share."""

import os

from reviewapp.base.errors import SetupError
from reviewapp.base.postgres import database

SHARED = ("DATABASE_URL", "WALKAROUND_SECRET_KEY")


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
