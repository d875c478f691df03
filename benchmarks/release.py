"""The first release's code, from git's history, made to run in today's environment."""

import io
import subprocess
import zipfile
from pathlib import Path

COMMIT = "5e104e2"
REPOSITORY = Path(__file__).parents[1]


def in_history() -> bool:
    return not subprocess.run(
        ["git", "cat-file", "-e", COMMIT], cwd=REPOSITORY, capture_output=True
    ).returncode


def extract(folder: Path) -> Path:
    archive = subprocess.check_output(["git", "archive", "--format=zip", COMMIT], cwd=REPOSITORY)
    with zipfile.ZipFile(io.BytesIO(archive)) as files:
        files.extractall(folder)
    # It has the same decoder under its other name.
    (folder / "pillow_heif.py").write_text("from pi_heif import *\n")
    return folder


def without_bfloat16(folder: Path) -> None:
    """The release has no setting for it, and asks the processor whatever torch's cap."""
    path = folder / "ml/device.py"
    path.write_text(path.read_text().replace('torch.cpu.get_capabilities().get("avx512_bf16")', "False"))
