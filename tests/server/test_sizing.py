import pytest

from reviewapp.base.postgres import database
from reviewapp.server import web_processes as sizing
from reviewapp.server import worker_processes as children
from reviewapp.webhooks import delivery

# What PostgreSQL allows an ordinary role when nobody has changed its settings.
DEFAULT_LIMIT = 97


def processes(monkeypatch, cores, connections):
    monkeypatch.setattr("os.cpu_count", lambda: cores)
    return sizing.web_processes(connections=connections), children.staffing()


@pytest.mark.parametrize("cores", [None, 1, 2, 3, 4, 6, 128])
def test_a_default_server_has_room_for_commands_beside_the_busiest_machine(monkeypatch, cores):
    web, lanes = processes(monkeypatch, cores, DEFAULT_LIMIT)
    workers = sum(lane.regular * children.PER_WORKER + lane.spare * children.PER_SPARE for lane in lanes)
    held = web * sizing.PER_WEB_PROCESS + workers + children.FOR_POOL + delivery.THREADS + 1
    assert web >= 2
    assert DEFAULT_LIMIT - held >= 10


@pytest.mark.parametrize(("cores", "expected"), [(1, 2), (4, 4), (128, 6)])
def test_the_private_cluster_has_room_for_a_web_process_on_each_core(db, monkeypatch, cores, expected):
    assert database.connection_limit() == 147
    assert processes(monkeypatch, cores, database.connection_limit())[0] == expected


def test_a_limit_on_the_database_counts_too(db):
    with database.connection.cursor() as cursor:
        cursor.execute("ALTER DATABASE walkaround CONNECTION LIMIT 80")
    assert database.connection_limit() == 80
