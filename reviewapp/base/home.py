"""The data folder, which holds all of an installation's state."""

import os
import secrets
import tempfile
from contextlib import suppress
from pathlib import Path

import platformdirs

from reviewapp.base.errors import SetupError

SYSTEM_HOME = Path("/var/lib/walkaround")


def location() -> Path:
    """Where the data folder is, whether or not it exists yet."""
    if chosen := os.environ.get("WALKAROUND_HOME"):
        return Path(chosen).expanduser().resolve()
    return SYSTEM_HOME if os.geteuid() == 0 else platformdirs.user_data_path("walkaround")


def prepare(home: Path | None = None) -> Path:
    """Create the data folder, closed to other accounts, and return it."""
    home = home or location()
    vault = home / "secrets"
    try:
        home.mkdir(mode=0o700, parents=True, exist_ok=True)
        # A folder that already holds something may serve other purposes, so its mode is not ours to change.
        if home.stat().st_uid == os.geteuid() and not any(home.iterdir()):
            home.chmod(0o700)
        vault.mkdir(mode=0o700, exist_ok=True)
    except OSError as error:
        raise SetupError(
            f"Cannot keep data in {home}: {error.strerror}. Set WALKAROUND_HOME to a folder of your own."
        ) from error
    # Root would get this far in anyone's folder, and leave files there that its owner cannot read.
    if vault.stat().st_uid != os.geteuid():
        raise SetupError(f"{home} belongs to another account. Run walkaround as the account that owns it.")
    return home


def secret(name: str, home: Path | None = None) -> str:
    """A random value that is generated on first use and is the same ever after."""
    path = prepare(home) / "secrets" / name
    if not path.exists():
        with tempfile.NamedTemporaryFile("w", dir=path.parent) as draft:
            draft.write(secrets.token_urlsafe(48))
            draft.flush()
            os.fsync(draft.fileno())
            # Unlike a rename, a link never replaces: of two processes racing here, both read the winner's.
            with suppress(FileExistsError):
                path.hardlink_to(draft.name)
    return path.read_text().strip()
