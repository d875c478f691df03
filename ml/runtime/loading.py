"""Loads each network once a process, and unloads it when it is idle. Importing this does not load torch."""

import ctypes
import functools
import gc
import platform
import threading
import time
from collections.abc import Callable, Hashable
from typing import Any, TypeVar, cast

Loader = TypeVar("Loader", bound=Callable[..., Any])

_loaded: dict[Hashable, tuple[Any, float]] = {}  # Each network, and when it was last asked for.
# Reentrant, since one network may be built from another.
_lock = threading.RLock()


def network(load: Loader) -> Loader:
    """Like `functools.cache`, until `unload`. Callers ask for the network at each use, and do not keep it."""

    @functools.wraps(load)
    def loaded(*arguments: Hashable) -> Any:
        key = load, arguments
        with _lock:
            found = _loaded[key][0] if key in _loaded else load(*arguments)
            _loaded[key] = found, time.monotonic()
        return found

    return cast(Loader, loaded)


def unload(idle_seconds: float = 0) -> None:
    """Drop the networks that nobody has asked for in that long. Whoever is running one keeps it till done."""
    with _lock:
        idle = [key for key, (_, used) in _loaded.items() if time.monotonic() - used >= idle_seconds]
        for key in idle:
            del _loaded[key]
    if idle:
        release_memory()


def release_memory() -> None:
    """glibc keeps what Python frees for later, which after a network's run is hundreds of megabytes."""
    gc.collect()
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)
