"""Finds PostgreSQL's programs and runs them under the right account."""

import os
import pwd
import re
import shutil
import subprocess
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from reviewapp.base.errors import SetupError

OLDEST_VERSION = 15
# PostgreSQL refuses to run as root. The system's own `postgres` account is shared with other clusters
# and their administrators, so ours gets an account to itself.
ACCOUNT = "walkaround-db"
VERSIONED_FOLDERS = ("usr/lib/postgresql/*/bin", "usr/pgsql-*/bin")


def folder(version: int | None = None) -> Path:
    """The folder with `postgres` and `initdb`: of this major version, or else of any that is new enough."""
    others = set()
    for folder in _candidates():
        major = _major_version(folder / "postgres", **process_options())
        if major is None:
            continue
        if major == version or (version is None and major >= OLDEST_VERSION):
            return folder
        others.add(major)
    seen = found(others)
    if os.geteuid() == 0:
        seen += f" that the account {ACCOUNT} may run"
    if version:
        raise SetupError(
            f"The database was made by PostgreSQL {version} and opens only with that version ({seen}). "
            f"Install PostgreSQL {version}, or put its bin folder on PATH."
        )
    raise SetupError(
        f"PostgreSQL {OLDEST_VERSION} or newer is needed ({seen}). Install it with "
        "`sudo apt-get install postgresql` or `conda install -c conda-forge postgresql`, or set DATABASE_URL."
    )


def clients(program: str) -> dict[int, Path]:
    """Each major version of a client program that is installed, with or without its server."""
    # Debian's programs on PATH choose a version for each call, so the folders that they lead to come later.
    paths = [folder / program for folder in [*map(Path, os.get_exec_path()), *_candidates()]]
    return {major: path for path in paths if (major := _major_version(path))}


def found(versions: Collection[int]) -> str:
    return f"found {', '.join(map(str, sorted(versions))) or 'none'}"


def process_options(**variables: str) -> dict[str, Any]:
    """Keyword arguments for `subprocess` that every PostgreSQL program is started with."""
    options: dict[str, Any] = {"cwd": "/", "env": os.environ | {"LC_ALL": "C"} | variables}
    if account := _account():
        options |= {"user": account.pw_uid, "group": account.pw_gid, "extra_groups": []}
    return options


@contextmanager
def handed_over(folder: Path) -> Iterator[tuple[int, str]]:
    """Give a folder to PostgreSQL. Yields a descriptor for it to inherit, and the path it should use."""
    descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
    try:
        account = _account()
        if account and folder.stat().st_uid != account.pw_uid:
            for path in [*folder.rglob("*"), folder]:
                os.lchown(path, account.pw_uid, account.pw_gid)
        # The account may not be allowed through the folders above (/root, say). An open descriptor
        # leads straight in, so their permissions can stay as they are.
        yield descriptor, f"/proc/self/fd/{descriptor}" if account else str(folder)
    finally:
        os.close(descriptor)


def complaint(output: str) -> str:
    """The line of a PostgreSQL program's output that says why it failed."""
    reasons = re.findall(r"(?:FATAL|PANIC|error): +(.*)", output)
    return reasons[-1] if reasons else output.strip().rpartition("\n")[2]


def _candidates() -> Iterator[Path]:
    for entry in os.get_exec_path():
        if program := shutil.which("postgres", path=entry):
            yield Path(program).resolve().parent
    if pg_config := shutil.which("pg_config"):
        answer = subprocess.run([pg_config, "--bindir"], capture_output=True, text=True)
        yield Path(answer.stdout.strip())
    for pattern in VERSIONED_FOLDERS:
        yield from sorted(Path("/").glob(pattern), reverse=True)


def _major_version(program: Path, **options: Any) -> int | None:
    try:
        answer = subprocess.run([program, "--version"], capture_output=True, text=True, **options)
    except OSError:
        return None
    number = re.search(r"\(PostgreSQL\) (\d+)", answer.stdout)
    return int(number[1]) if number else None


def _account() -> pwd.struct_passwd | None:
    """The account that root runs PostgreSQL under, made on first use. None for everyone else."""
    if os.geteuid() != 0:
        return None
    with suppress(KeyError):
        return pwd.getpwnam(ACCOUNT)
    useradd = shutil.which("useradd") or "/usr/sbin/useradd"
    no_sign_in = ["--no-create-home", "--home-dir", "/nonexistent", "--shell", "/usr/sbin/nologin"]
    try:
        # Its exit status is no guide: it also fails when another process has just made the account.
        subprocess.run([useradd, "--system", "--user-group", *no_sign_in, ACCOUNT], capture_output=True)
        return pwd.getpwnam(ACCOUNT)
    except (OSError, KeyError) as error:
        raise SetupError(
            f"PostgreSQL cannot run as root, and the system account {ACCOUNT} could not be created for it. "
            "Create that account, or run walkaround as an ordinary user."
        ) from error
