"""What a check reports. A check is a function that yields findings."""

import os
import re
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import unquote

GB = 2**30


@dataclass(frozen=True)
class Finding:
    subject: str
    text: str
    # What to do about it. Only a problem has any.
    advice: str = ""


def described(error: BaseException) -> str:
    """The first line of an error, without any secret of the environment that it may quote."""
    text = str(error).strip().partition("\n")[0] or type(error).__name__
    for secret in sorted(_secrets(), key=len, reverse=True):
        text = re.sub(rf"(?<!\w){re.escape(secret)}(?!\w)", "***", text, flags=re.I)
    return text


def _secrets() -> set[str]:
    found = set()
    for name, value in os.environ.items():
        if re.search("SECRET|PASSWORD|TOKEN", name):
            found.add(value)
        # A parser cuts a password that is not escaped into pieces, and quotes those as a host or a port.
        for password in re.findall(r"://[^:]*:(.*)@", value) + re.findall(r"password=([^&]*)", value):
            found.update([password, unquote(password), *re.split(r"[/?#@:,\[\]]", password)])
    return found - {""}


def nearest_existing(path: Path) -> Path:
    """The path itself, or else the folder in which it would be made."""
    return next(each for each in (path, *path.absolute().parents) if os.path.lexists(each))


def writable(folder: Path) -> bool:
    existing = nearest_existing(folder)
    return os.access(existing, os.R_OK | os.W_OK | os.X_OK) and existing.is_dir()
