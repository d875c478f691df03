"""scripts/setup.sh on a pretend machine, whose programs only note that they were run."""

import shutil
import subprocess

import pytest

from ml.runtime import gpu
from reviewapp.base.postgres.tether import CODE_ROOT

# A file named after a package holds its version. The file `index` lists the CPU builds that can be had.
PYTHON = """
case "$*" in
-c*) [ -e postgresql ] ;;
*" show "*) echo "Version: $(cat "$5")" ;;
*" download "*) echo "$*" >>asked; [ -e index ] || { echo ERROR >&2; exit 1; } ;;
*.whl) for pin in $(cat index); do echo "${pin#*==}" >"${pin%==*}"; done; [ -e torchvision ] ;;
*" uninstall "*) rm "$6" ;;
*"-e ."*) echo pip >>ran ;;
esac"""
needs_no_gpu = pytest.mark.skipif(gpu.DRIVER.exists(), reason="This machine has a GPU.")


class Machine:
    def __init__(self, root):
        self.root = root
        for folder in ("scripts", "bin", ".venv/bin"):
            (root / folder).mkdir(parents=True)
        for name in ("scripts/setup.sh", "pyproject.toml", "constraints.txt"):
            shutil.copy(CODE_ROOT / name, root / name)
        for name in ("sh", "env", "cat", "cksum", "dirname", "grep", "rm", "sed"):
            (root / "bin" / name).symlink_to(shutil.which(name))
        self.program(".venv/bin/pip", "")
        self.program(".venv/bin/python", PYTHON)
        self.program("bin/uname", "echo Linux")
        self.program("bin/apt-get", '[ "$1" = update ] || { echo "$3" >>ran; : >"$3"; }')

    def program(self, name, body):
        (self.root / name).write_text(f"#!/bin/sh\n{body}\n")
        (self.root / name).chmod(0o755)

    def set_up(self, purpose, **variables):
        (self.root / "ran").write_text("")
        result = subprocess.run(
            [self.root / "scripts/setup.sh", purpose],
            env={"PATH": str(self.root / "bin"), **variables},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
        )
        return result, (self.root / "ran").read_text().split()


@pytest.fixture
def machine(tmp_path):
    return Machine(tmp_path)


def test_root_gets_what_is_missing_once_and_again_when_the_pins_change(machine):
    machine.program("bin/id", "echo 0")
    assert machine.set_up("run")[1] == ["pip", "postgresql"]
    assert machine.set_up("run")[1] == []
    (machine.root / "constraints.txt").write_text("django==6\n")
    assert machine.set_up("run")[1] == ["pip"]
    assert machine.set_up("test")[1] == ["pip", "chromium", "redis-server"]


def test_seaweedfs_comes_from_conda_forge_once(machine):
    machine.program("bin/id", "echo 0")
    machine.program("bin/micromamba", 'echo "$@" >>ran')
    assert {"conda-forge", "seaweedfs=4.18"} < set(machine.set_up("test")[1])
    (machine.root / ".venv/services/bin").mkdir(parents=True)
    machine.program(".venv/services/bin/weed", "")
    assert "conda-forge" not in machine.set_up("test")[1]


@pytest.mark.parametrize("conda", [None, "exit 1"])
def test_the_tests_go_ahead_without_the_servers_that_cannot_be_had(machine, conda):
    machine.program("bin/id", "echo 1000")
    machine.program("bin/chromium", "")
    (machine.root / "postgresql").touch()
    if conda:
        machine.program("bin/conda", conda)
    result, _ = machine.set_up("test")
    assert (result.returncode, result.stderr.count("will be skipped")) == (0, 2)


def test_someone_without_sudo_is_told_the_command_to_run(machine):
    machine.program("bin/id", "echo 1000")
    result, ran = machine.set_up("run")
    assert (result.returncode, ran) == (1, ["pip"])
    assert "sudo sh -c 'apt-get update && apt-get install -y postgresql'" in result.stderr
    assert "conda install" in result.stderr


@pytest.fixture
def laptop(machine):
    (machine.root / "constraints.txt").write_text("torch==2.1\ntorchvision==0.1\n")
    (machine.root / "postgresql").touch()
    return machine


@needs_no_gpu
def test_without_a_gpu_torchs_cpu_build_is_fetched_once(laptop):
    (laptop.root / "index").write_text("torch==2.1+cpu torchvision==0.1+cpu")
    assert laptop.set_up("run")[1] == ["pip"]
    assert laptop.set_up("run")[0].stdout == ""
    (laptop.root / "pyproject.toml").write_text("changed")
    assert laptop.set_up("run")[1] == ["pip"]
    (asked,) = (laptop.root / "asked").read_text().splitlines()
    assert asked.endswith("torch==2.1+cpu torchvision==0.1+cpu")
    assert (laptop.root / "torch").read_text() == "2.1+cpu\n"


@needs_no_gpu
@pytest.mark.parametrize("offered", [None, "torch==2.1+cpu"])
def test_the_usual_build_is_taken_quietly_unless_both_cpu_builds_install(laptop, offered):
    if offered:
        (laptop.root / "index").write_text(offered)
    result, ran = laptop.set_up("run")
    assert (result.returncode, result.stderr, ran) == (0, "", ["pip"])
    assert "taking the usual build" in result.stdout
    assert not (laptop.root / "torch").exists()


@pytest.mark.parametrize(("nvidia_smi", "variables"), [("", {}), ("exit 9", {"WALKAROUND_DEVICE": "cuda"})])
def test_the_cpu_build_is_not_sought_for_a_gpu(laptop, nvidia_smi, variables):
    laptop.program("bin/nvidia-smi", nvidia_smi)
    assert laptop.set_up("run", **variables)[1] == ["pip"]
    assert not (laptop.root / "asked").exists()
