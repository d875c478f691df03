import errno
import os
import time
from collections import Counter

import pytest
from django.core.management import CommandError, call_command

from ml.runtime import loading
from reviewapp.jobs import job_queue, registry
from reviewapp.server import supervisor, worker, worker_pool, worker_processes


@pytest.mark.parametrize(
    ("cores", "names", "expected"),
    [
        (16, [], {"click": (1, 0), "prepare": (1, 0), "verify": (1, 3), "quick": (1, 1), "long": (1, 1)}),
        (1, [], {"click": (1, 0), "prepare": (1, 0), "verify": (1, 0), "quick": (1, 1), "long": (1, 1)}),
        (16, ["quick", "quick", "verify"], {"quick": (2, 1), "verify": (1, 0)}),
        (16, ["click"], {"click": (1, 0), "prepare": (1, 0)}),
    ],
)
def test_regular_and_spare_workers_for_the_lanes_named_or_else_for_all(monkeypatch, cores, names, expected):
    monkeypatch.setattr("os.cpu_count", lambda: cores)
    assert {s.lane.name: (s.regular, s.spare) for s in worker_processes.staffing(names)} == expected


def test_an_unknown_lane_is_refused():
    with pytest.raises(CommandError, match="Choose from: click"):
        call_command("worker", "quick", "slow")


def test_one_spare_worker_is_started_once_a_job_has_waited_behind_another(project, monkeypatch):
    started = []
    monkeypatch.setattr(worker_pool.Fork, "start", lambda fork: started.append(fork))
    monkeypatch.setattr(worker_pool.Fork, "alive", lambda fork: fork in started)
    crew = worker_pool.Crew(*worker_processes.staffing(["quick"]))
    clock = iter(range(10**9, 2 * 10**9))

    def spares_after_a_second(running):
        crew.grow(Counter(running), next(clock))
        return len(started)

    job_queue.request(project=project, kind="assist")
    assert spares_after_a_second(["score"]) == 0
    job_queue.request(project=project, kind="import")
    assert spares_after_a_second(["train"]) == 0
    assert [spares_after_a_second(["score"] * busy) for busy in (1, 2)] == [1, 1]


def test_a_spare_worker_does_what_waits_and_then_ends(project, transactional_db, monkeypatch):
    monkeypatch.setattr("signal.signal", lambda *_: None)
    monkeypatch.setattr(worker, "_chores_loop", lambda lanes: None)
    monkeypatch.setattr(worker, "SPARE_IDLE_SECONDS", 0.1)
    job_queue.request(project=project, kind="watch", subject="0")
    job_queue.request(project=project, kind="assist")
    worker.help_out(registry.QUICK)
    assert dict(project.jobs.values_list("kind", "state")) == {"watch": "done", "assist": "queued"}


def test_the_process_id_of_a_worker_that_has_ended_is_not_signalled_later(monkeypatch):
    signalled = []
    monkeypatch.setattr(os, "killpg", lambda group, _: signalled.append(group))
    monkeypatch.setattr(worker_pool.Fork, "_run", lambda _: os._exit(0))
    spare = worker_pool.Fork(registry.QUICK, worker.help_out)
    spare.start()
    while spare.alive():
        time.sleep(0.01)
    assert len(signalled) == 1, "what it left running goes with it"
    spare.kill()
    assert len(signalled) == 1


def test_a_worker_that_could_not_be_forked_does_not_keep_the_pool_from_stopping(monkeypatch):
    def fork():
        raise OSError(errno.ENOMEM, "Cannot allocate memory")

    monkeypatch.setattr(os, "fork", fork)
    spare = worker_pool.Fork(registry.QUICK, worker.help_out)
    with pytest.raises(OSError, match="allocate"):
        spare.start()
    supervisor.stop([spare])
    assert not spare.alive()


def test_idle_networks_are_unloaded(transactional_db, settings):
    network = loading.network(object)
    first = network()
    worker.do_chores([])
    assert network() is first
    settings.IDLE_SECONDS = 1e-9
    worker.do_chores([])
    assert network() is not first
