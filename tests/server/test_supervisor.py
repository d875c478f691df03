import sys

import psutil

from reviewapp.base.errors import SetupError
from reviewapp.server import supervisor


class Flaky:
    def __init__(self):
        self.up = False
        self.starts = 0

    def alive(self):
        return self.up

    def start(self):
        self.starts += 1
        raise SetupError("The disk is full.")


def restarts(watch, seconds):
    times = []
    for now in seconds:
        before = watch.service.starts
        watch.check(now)
        if watch.service.starts > before:
            times.append(now)
    return times


def test_a_service_that_keeps_dying_is_retried_less_often_until_it_has_stayed_up():
    said = []
    watch = supervisor.Watch("PostgreSQL", Flaky(), said.append)
    assert restarts(watch, range(100)) == [0, 1, 3, 7, 15, 31, 61, 91]
    assert said[:2] == ["PostgreSQL stopped; starting it again.", "The disk is full."]
    watch.service.up = True
    assert restarts(watch, range(100, 200)) == []
    watch.service.up = False
    assert restarts(watch, range(200, 204)) == [200, 201, 203]


def test_a_child_that_will_not_stop_is_killed_with_what_it_started(fresh, tmp_path, monkeypatch):
    monkeypatch.setattr(supervisor, "GRACE_SECONDS", 0.1)
    note = tmp_path / "grandchild"
    program = (
        "import pathlib, signal, subprocess, sys; signal.signal(signal.SIGTERM, signal.SIG_IGN)\n"
        "sleeper = subprocess.Popen(['sleep', '600'])\n"
        "pathlib.Path(sys.argv[1]).write_text(str(sleeper.pid)); sleeper.wait()"
    )
    child = supervisor.Child([sys.executable, "-c", program, str(note)], {})
    child.start()
    fresh.wait_until(lambda: note.exists() and note.read_text())
    grandchild = psutil.Process(int(note.read_text()))
    supervisor.stop([child])
    assert not child.alive()
    fresh.wait_until_gone([grandchild])
