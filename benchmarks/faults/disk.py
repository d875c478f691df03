"""A small filesystem of the run's own, so that filling it harms nothing else."""

import errno
import os
import shutil
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from benchmarks.speed.tool import WrongResult

MEGABYTES = 1500


@dataclass(frozen=True)
class Disk:
    path: Path

    def keep_full(self, seconds: float) -> None:
        """Also takes whatever room is freed meanwhile."""
        assert self.path.is_mount()
        ballast, end = self.path / "ballast", time.monotonic() + seconds
        with ballast.open("wb") as file:
            while time.monotonic() < end:
                try:
                    if free := shutil.disk_usage(self.path).free:
                        os.posix_fallocate(file.fileno(), ballast.stat().st_size, min(free, 2**26))
                        continue
                except OSError as error:
                    if error.errno != errno.ENOSPC:
                        raise
                time.sleep(0.02)
        ballast.unlink()


@contextmanager
def mounted(path: Path) -> Iterator[Disk]:
    path.mkdir()
    command = ["mount", "--types=tmpfs", f"--options=size={MEGABYTES}m,mode=700", "tmpfs", str(path)]
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode:
        raise WrongResult(f"The run mounts a small disk of its own, which needs root. {done.stderr}")
    try:
        yield Disk(path)
    finally:
        subprocess.run(["umount", "--lazy", path], check=True)
