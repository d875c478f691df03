"""Where large requests and answers wait. It is in the data folder, because /tmp may be memory."""

import shutil
import tempfile
from contextlib import suppress

from django.http import FileResponse, HttpResponseBase

from reviewapp.base import home

FOLDER = home.location() / "spool"
# Left for PostgreSQL, which stops when the disk is full.
RESERVE_BYTES = 100 * 10**6
# How much of a body may come between two looks at the free space.
CHECK_BYTES = 10**6
LARGE_ANSWER_BYTES = 2**19


def use() -> None:
    """Keep this process's temporary files there."""
    FOLDER.mkdir(mode=0o700, exist_ok=True)
    tempfile.tempdir = str(FOLDER)
    # Only Django's uploaded files have names, and so outlast a killed process. A live one has its own open.
    for left in FOLDER.glob("*.upload*"):
        left.unlink(missing_ok=True)


def has_room(size: int) -> bool:
    return shutil.disk_usage(FOLDER).free - size >= RESERVE_BYTES


def on_disk_if_large(response: HttpResponseBase) -> HttpResponseBase:
    """A large answer, such as a photo, as a file: hundreds may be waiting for slow readers."""
    size = int(response.get("Content-Length", "0"))
    if size > LARGE_ANSWER_BYTES and has_room(size):
        with suppress(OSError):
            file = tempfile.TemporaryFile()  # noqa: SIM115  The response closes it.
            file.writelines(response)
            file.seek(0)
            moved = FileResponse(file, status=response.status_code)
            moved.headers, moved.cookies = response.headers, response.cookies
            return moved
    return response
