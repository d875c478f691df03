"""Running the web server or one worker alone, under someone else's supervisor."""

import os
from typing import NoReturn

from django.db import connections

from reviewapp.server import database
from reviewapp.server.errors import SetupError
from reviewapp.server.supervisor import Child

SHARED = ("DATABASE_URL", "WALKAROUND_SECRET_KEY")


def become(child: Child) -> NoReturn:
    # Left to its defaults, each machine would make a database and a key of its own.
    if missing := [name for name in SHARED if not os.environ.get(name)]:
        raise SetupError(
            f"Set {' and '.join(missing)}, the same on every machine, or use `walkaround serve`."
        )
    with database.available():
        database.migrate()
    connections.close_all()
    child.take_over()
