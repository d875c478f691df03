"""Creates the private PostgreSQL cluster."""

import os
import shutil
import subprocess
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from reviewapp.base.errors import SetupError
from reviewapp.base.postgres import binaries

ROLE = "walkaround"
DATABASE = "walkaround"

# No network port. The socket lies in the cluster's own folder, which PostgreSQL keeps closed to others.
CONFIGURATION = """
listen_addresses = ''
unix_socket_directories = '.'
unix_socket_permissions = 0700
shared_buffers = 256MB
random_page_cost = 1.1
jit = off  # compiling takes longer than any of Walkaround's queries
log_checkpoints = off
"""


def create_cluster(folder: Path, password: str) -> None:
    """Build a cluster beside `folder` and rename it, so that an interrupted start leaves no half of one."""
    programs = binaries.folder()
    prefix = f"{folder.name}-draft-"
    for abandoned in folder.parent.glob(f"{prefix}*"):
        shutil.rmtree(abandoned, ignore_errors=True)
    draft = Path(tempfile.mkdtemp(prefix=prefix, dir=folder.parent))

    settings = ["--username=postgres", "--auth=reject", "--encoding=UTF8", "--locale=C"]
    _run(draft, programs / "initdb", *settings, "--no-sync")
    with (draft / "postgresql.conf").open("a") as configuration:
        configuration.write(CONFIGURATION)
    # The superuser cannot sign in at all, so the application's password cannot be used to run programs.
    (draft / "pg_hba.conf").write_text(f"local all {ROLE} scram-sha-256\n")
    statements = [
        f"CREATE ROLE {ROLE} LOGIN CREATEDB PASSWORD '{password}'",
        f"CREATE DATABASE {DATABASE} OWNER {ROLE}",
    ]
    as_superuser(draft, "postgres", statements)
    # initdb would flush its thousand files one after another, which takes most of a first start.
    with ThreadPoolExecutor(64) as pool:
        list(pool.map(_flush, [*draft.rglob("*"), draft]))
    draft.rename(folder)
    _flush(folder.parent)


def as_superuser(folder: Path, database: str, statements: list[str]) -> None:
    """Run statements of one line each in a cluster that is stopped, without waiting for the disk."""
    arguments = ["--single", "-F", "--exit_on_error=on", database]
    _run(folder, binaries.folder() / "postgres", *arguments, stdin="\n".join([*statements, ""]))


def _flush(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def _run(folder: Path, program: Path, *arguments: str, stdin: str = "") -> None:
    with binaries.handed_over(folder) as (descriptor, path):
        result = subprocess.run(
            [program, *arguments],
            input=stdin,
            capture_output=True,
            text=True,
            pass_fds=[descriptor],
            **binaries.process_options(PGDATA=path),
        )
    if result.returncode:
        raise SetupError(
            f"Cannot create the database in {folder.parent}: {binaries.complaint(result.stderr)}"
        )
