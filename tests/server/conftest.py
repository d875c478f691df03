import os
import socket
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from urllib.error import HTTPError
from urllib.request import ProxyHandler, Request, build_opener

import psutil
import pytest

MANAGE = Path(__file__).resolve().parents[2] / "manage.py"


class Installation:
    """The real program on a data folder of its own, as someone at a terminal would run it."""

    def __init__(self, home):
        self.home = home
        self.output = home.with_name(f"{home.name}.output")
        self.server = None
        self.environment = {
            name: value
            for name, value in os.environ.items()
            if not name.startswith(("WALKAROUND_", "DATABASE_URL", "CELERY_", "DJANGO_"))
        } | {"WALKAROUND_HOME": str(home)}
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port = probe.getsockname()[1]

    def start(self, *arguments, **options):
        command = [sys.executable, MANAGE, *arguments]
        return subprocess.Popen(command, env=self.environment, cwd=self.home.parent, text=True, **options)

    def run(self, *arguments):
        process = self.start(*arguments, stdout=subprocess.PIPE, stderr=subprocess.PIPE)
        output = process.communicate(timeout=120)
        return subprocess.CompletedProcess(arguments, process.returncode, *output)

    def serve(self):
        with self.output.open("w") as output:
            self.server = self.start("serve", f"--port={self.port}", stdout=output, stderr=output)
        self.wait_until(lambda: self.server.poll() is not None or "is running at" in self.output.read_text())
        assert self.status("/healthz") == 200, self.output.read_text()

    def open(self, path, **headers):
        request = Request(f"http://127.0.0.1:{self.port}{path}", headers=headers)
        return build_opener(ProxyHandler({})).open(request, timeout=60)

    def status(self, path, **headers):
        try:
            with self.open(path, **headers) as response:
                return response.status
        except HTTPError as error:
            return error.code
        except OSError:
            return None

    def processes(self):
        """Everything that the server has started, however indirectly."""
        return psutil.Process(self.server.pid).children(recursive=True)

    def child(self, word):
        for process in psutil.Process(self.server.pid).children():
            with suppress(psutil.NoSuchProcess):
                if word in " ".join(process.cmdline()):
                    return process
        return None

    def workers(self, lane):
        found = []
        for process in self.processes():
            with suppress(psutil.NoSuchProcess):
                found += [process] if process.name() == f"worker-{lane}" and _lives(process) else []
        return sorted(found, key=psutil.Process.create_time)

    def wait_until(self, condition):
        deadline = time.monotonic() + 90
        while not condition():
            assert time.monotonic() < deadline, self.output.exists() and self.output.read_text()
            time.sleep(0.05)

    def wait_until_gone(self, processes):
        self.wait_until(lambda: not any(map(_lives, processes)))

    def close(self):
        if self.server:
            self.server.terminate()
            self.server.wait(60)


def _lives(process):
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


@pytest.fixture
def fresh(tmp_path):
    installation = Installation(tmp_path / "home")
    yield installation
    installation.close()


@pytest.fixture(scope="module")
def shared_installation(tmp_path_factory):
    installation = Installation(tmp_path_factory.mktemp("serve") / "l'été 测试")
    yield installation
    installation.close()


@pytest.fixture
def serving(shared_installation):
    """A running server. Tests share it, and it is started again after one that stops it."""
    if not shared_installation.server or shared_installation.server.poll() is not None:
        shared_installation.serve()
    return shared_installation
