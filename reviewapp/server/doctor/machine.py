"""The checks that need no settings."""

import hashlib
import os
import platform
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import suppress
from importlib import import_module
from importlib.metadata import version
from pathlib import Path

import psutil

from reviewapp.server.doctor.findings import GB, Finding, described, nearest_existing, writable

# Those with compiled code, which a system library or the wrong build of another can break.
LIBRARIES = ["torch", "torchvision", "onnxruntime", "cv2", "psycopg"]
LEAST_MEMORY, LEAST_AVAILABLE_MEMORY, LEAST_DISK = 3 * GB, GB // 2, 2 * GB
# A container's limit, in the second and the first version of cgroups.
MEMORY_LIMITS = [Path("/sys/fs/cgroup/memory.max"), Path("/sys/fs/cgroup/memory/memory.limit_in_bytes")]


def versions() -> Iterator[Finding]:
    found = [f"Walkaround {version('walkaround')}", f"Python {platform.python_version()}"]
    found.append(f"Django {version('django')}")
    broken = []
    for name in LIBRARIES:
        try:
            found.append(f"{name} {import_module(name).__version__}")
        except Exception as error:
            advice = "Delete .venv and run `make run`, or install Walkaround again with pip."
            broken.append(Finding("Versions", f"{name} does not load: {described(error)}", advice))
    yield Finding("Versions", ", ".join(found))
    yield from broken


def device() -> Iterator[Finding]:
    # Imported here, so that a broken torch fails only this check.
    from ml.runtime.device import choice

    chosen = choice()
    name = f"{chosen.name}, {os.cpu_count()} cores" if chosen.device.type == "cpu" else chosen.name
    yield Finding("Device", name, chosen.problem)
    yield Finding("Precision", str(chosen.precision).removeprefix("torch."))


def memory() -> Iterator[Finding]:
    found = psutil.virtual_memory()
    total = found.total
    for limit in MEMORY_LIMITS:
        with suppress(OSError, ValueError):
            total = min(total, int(limit.read_text()))
    available = min(found.available, total)
    advice = ""
    if total < LEAST_MEMORY:
        advice = f"Give this machine or container at least {LEAST_MEMORY // GB} GB."
    elif available < LEAST_AVAILABLE_MEMORY:
        advice = "Close other programs, or add memory."
    yield Finding("Memory", f"{available / GB:.1f} GB available of {total / GB:.1f} GB", advice)


def disk(home: Path, weights: Path) -> Iterator[Finding]:
    """One line for each file system that Walkaround writes to."""
    folders = [home, Path(tempfile.gettempdir()), *([weights] if writable(weights) else [])]
    systems = {nearest_existing(folder).stat().st_dev: folder for folder in reversed(folders)}
    for folder in reversed(systems.values()):
        free = shutil.disk_usage(nearest_existing(folder)).free
        advice = f"Make room for at least {LEAST_DISK // GB} GB. {home / 'cache'} can be deleted at any time."
        yield Finding("Disk", f"{free / GB:,.1f} GB free for {folder}", advice if free < LEAST_DISK else "")


def data_folder(home: Path) -> Iterator[Finding]:
    vault = home / "secrets"
    if os.path.lexists(vault) and vault.stat().st_uid != os.geteuid():
        advice = "Run walkaround as the account that owns it."
        yield Finding("Data folder", f"{home} belongs to another account", advice)
    elif closed := [folder for folder in (home, home / "cache") if not writable(folder)]:
        advice = "Give this account write access, or set WALKAROUND_HOME to a folder of your own."
        yield Finding("Data folder", f"{closed[0]} is not a folder that can be written to", advice)
    else:
        yield Finding("Data folder", f"{home}" if home.exists() else f"{home}, made at the first start")


def pretrained_weights(folder: Path) -> Iterator[Finding]:
    from ml.weights import CATALOGUE

    missing = set()
    for name, model in CATALOGUE.items():
        for file, sha256 in model.files.items():
            path = folder / name / file
            if not path.exists():
                missing.add(name)
                continue
            with path.open("rb") as content:
                if hashlib.file_digest(content, "sha256").hexdigest() != sha256:
                    yield Finding("Weights", f"{path} is damaged", "Delete it, and it is downloaded again.")
    text = f"{len(CATALOGUE) - len(missing)} of {len(CATALOGUE)} models are in {folder}"
    if not missing:
        yield Finding("Weights", text)
    elif writable(folder):
        yield Finding("Weights", f"{text}; the others are downloaded when they are first needed")
    else:
        advice = "Give this account write access, or copy a folder that `walkaround fetchweights` has filled."
        yield Finding("Weights", f"{text}, which cannot be written to", advice)
