import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from django.conf import settings

from ml import weights

ROOT = Path(__file__).resolve().parents[2]


@pytest.fixture
def bare_account(tmp_path):
    """The environment of someone whose home and temporary folders are empty, and who has set nothing."""
    folders = {name: tmp_path / "outside" / name for name in ("HOME", "TMPDIR")}
    for folder in folders.values():
        folder.mkdir(parents=True)
    return {"PATH": os.environ["PATH"], "PYTHONPATH": str(ROOT), "OMP_NUM_THREADS": "1", **folders}


def left_behind(tmp_path):
    return [str(path) for path in (tmp_path / "outside").glob("*/**/*")]


@pytest.fixture
def unplugged():
    """The start of a command line that runs a program with no network but loopback."""
    as_user = [] if os.geteuid() == 0 else ["--map-current-user", "--keep-caps"]
    command = ["unshare", "--net", "--mount", *as_user]
    if not shutil.which("unshare") or subprocess.run([*command, "true"], capture_output=True).returncode:
        pytest.skip("This needs Linux, and the right to make namespaces with `unshare`.")
    return command


def test_all_three_workflows_call_nobody_and_write_only_to_the_data_folder(unplugged, bare_account, tmp_path):
    weights.fetch_all(settings.WEIGHTS_DIR)
    program = [sys.executable, "-m", "tests.isolation.full_run", tmp_path]
    environment = {**bare_account, "WALKAROUND_WEIGHTS": settings.WEIGHTS_DIR}
    run = subprocess.run(
        [*unplugged, *program], env=environment, cwd=tmp_path, capture_output=True, text=True
    )
    assert run.returncode == 0, run.stderr
    assert json.loads(run.stdout) == {"attempts to leave": 0, "left in shared memory": []}
    assert left_behind(tmp_path) == []


def test_ml_alone_runs_onnx_runtime_without_its_telemetry(unplugged, bare_account, tmp_path):
    code = "from ml.vehicles.plates import ocr; ocr._session('det')"
    subprocess.run([*unplugged, sys.executable, "-c", code], env=bare_account, check=True)
    assert left_behind(tmp_path) == []
