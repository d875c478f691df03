import pytest
from django.db import connection

from reviewapp.training import jobs, tasks

CHORES = [
    "training.jobs.recover",
    "imports.uploads.discard_spent",
    "watching.schedule.request_due",
    "erasure.retention.request_due",
    "claims.workflow.Claims.patrol",
    "vehicles.workflow.Vehicles.patrol",
    "training.pruning.delete_files",
    "projects.folders.remove_left_over",
    "training.jobs.wake",
    "erasure.caches.sweep_if_due",
]


def lose_the_connection(*_):
    connection.cursor().execute("SELECT pg_terminate_backend(pg_backend_pid())")


@pytest.mark.parametrize("fail", [lambda *_: 1 / 0, lose_the_connection])
def test_chores_that_fail_stop_no_others(project, transactional_db, monkeypatch, caplog, fail):
    jobs.request(project=project, kind="import")
    tried = []
    for name in CHORES:
        monkeypatch.setattr(f"reviewapp.{name}", lambda *_, name=name: (tried.append(name), fail()))
    tasks.do_chores(["quick", "long"])
    connection.close()
    assert sorted(tried) == sorted(CHORES)
    assert "Could not look at watched folders" in caplog.text
