import pytest
from django.db import connection

from reviewapp.jobs import job_queue
from reviewapp.server import worker

CHORES = [
    "jobs.job_queue.recover",
    "imports.uploads.discard_spent",
    "watching.schedule.request_due",
    "erasure.retention.request_due",
    "claims.workflow.Claims.periodic",
    "vehicles.workflow.Vehicles.periodic",
    "training.pruning.delete_files",
    "projects.folders.remove_left_over",
    "jobs.job_queue.wake",
    "erasure.caches.sweep_if_due",
]


def lose_the_connection(*_):
    connection.cursor().execute("SELECT pg_terminate_backend(pg_backend_pid())")


@pytest.mark.parametrize("fail", [lambda *_: 1 / 0, lose_the_connection])
def test_chores_that_fail_stop_no_others(project, transactional_db, monkeypatch, caplog, fail):
    job_queue.request(project=project, kind="import")
    tried = []
    for name in CHORES:
        monkeypatch.setattr(f"reviewapp.{name}", lambda *_, name=name: (tried.append(name), fail()))
    worker.do_chores(["quick", "long"])
    connection.close()
    assert sorted(tried) == sorted(CHORES)
    assert "Could not look at watched folders" in caplog.text
