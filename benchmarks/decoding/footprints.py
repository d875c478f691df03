"""The memory that a file really takes, beside what is reserved for it. It reads Linux's /proc."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path
from unittest.mock import patch

from ml import memory_budget
from reviewapp.images import decoding, pdf


def measure(file: Path) -> tuple[int, int]:
    """Bytes taken and reserved to show it whole, in a new process with the web server's allocator."""
    command = [sys.executable, "-m", __name__, str(file)]
    taken, reserved = json.loads(
        subprocess.check_output(command, env=os.environ | {"MALLOC_MMAP_THRESHOLD_": str(2**20)})
    )
    return taken, reserved


def _status(name: str) -> int:
    return 1024 * int(re.findall(rf"{name}:\s+(\d+)", Path("/proc/self/status").read_text())[0])


def _main(file: Path) -> None:
    take, totals = memory_budget.take, []

    def noting(amount: float) -> None:
        take(amount)
        totals.append(memory_budget._present().wanted)

    Path("/proc/self/clear_refs").write_text("5")
    data = file.read_bytes()
    before = _status("VmRSS")
    with patch.object(memory_budget, "take", noting):
        (pdf.photos if file.suffix == ".pdf" else decoding.for_browser)(data)
    print(json.dumps([_status("VmHWM") - before, max(totals)]))


if __name__ == "__main__":
    _main(Path(sys.argv[1]))
