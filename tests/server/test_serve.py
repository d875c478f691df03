import re
import signal
import sys
from contextlib import suppress
from pathlib import Path

import psutil
import pytest


def test_the_first_start_prints_a_working_link_for_the_admin_and_little_else(serving):
    output = serving.output.read_text()
    path = re.search(rf"http://127.0.0.1:{serving.port}(/\S+)", output)[1]
    assert serving.status(path) == 200
    assert len(output.splitlines()) < 8, output


def test_it_listens_on_loopback_only_and_refuses_other_host_names(serving):
    sockets = serving.child("gunicorn").net_connections("tcp")
    assert [each.laddr.ip for each in sockets if each.status == psutil.CONN_LISTEN] == ["127.0.0.1"]
    assert serving.status("/", Host="elsewhere.example") == 400


def test_a_command_runs_beside_it_and_leaves_the_database_up(serving):
    database = serving.child("bin/postgres")
    assert serving.run("addproject", "renderings", "beside").returncode == 0
    assert database.is_running()
    assert serving.status("/healthz") == 200


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux has /dev/shm")
def test_pages_and_counts_outlast_a_logout_that_empties_shared_memory(serving):
    token = serving.run("adduser", "watcher", "--role=admin", "--token").stdout.split()[-1]

    def counted():
        assert [serving.status("/readyz") for _ in range(10)] == [200] * 10
        with serving.open("/metrics", Authorization=f"Bearer {token}") as answer:
            return re.search(r'_count{route="readyz",status="2xx"} (\d+)', answer.read().decode())[1]

    assert counted() == "10"
    web, database = serving.child("gunicorn"), serving.child("bin/postgres")
    for process in [*web.children(), *database.children(), database]:
        with suppress(psutil.NoSuchProcess):
            for path in [Path(mapped.path) for mapped in process.memory_maps()]:
                if path.is_relative_to("/dev/shm"):
                    path.unlink(missing_ok=True)
    # New processes open their files and connections anew.
    for process in (old := web.children()):
        process.kill()
    serving.wait_until_gone(old)
    assert counted() == "20"


def test_threads_that_queue_jobs_at_once_share_one_connection_to_the_broker(serving):
    program = (
        "import psutil; from concurrent.futures import ThreadPoolExecutor\n"
        "from reviewapp.jobs import job_queue\n"
        "before = len(psutil.Process().net_connections('unix'))\n"
        "list(ThreadPoolExecutor(12).map(job_queue.wake, ['click'] * 24))\n"
        "print(len(psutil.Process().net_connections('unix')) - before)"
    )
    assert serving.run("shell", "--no-imports", "--command", program).stdout == "1\n"


def test_a_second_server_on_the_same_data_is_refused(serving):
    result = serving.run("serve", f"--port={serving.port}")
    assert result.returncode == 1
    assert "already running" in result.stderr


@pytest.mark.parametrize("word", ["gunicorn", "--queues=quick", "--queues=long", "bin/postgres"])
def test_a_killed_child_is_replaced(serving, word):
    victim = serving.child(word)
    its_own = victim.children()
    victim.kill()
    serving.wait_until(lambda: serving.child(word) not in (None, victim))
    serving.wait_until_gone(its_own)
    serving.wait_until(lambda: serving.status("/healthz") == 200)


@pytest.mark.parametrize(
    ("how", "status"), [(signal.SIGKILL, -signal.SIGKILL), (signal.SIGINT, 0), (signal.SIGTERM, 0)]
)
def test_nothing_outlives_the_server_or_blocks_the_next(serving, how, status):
    processes = serving.processes()
    serving.server.send_signal(how)
    assert serving.server.wait(60) == status
    serving.wait_until_gone(processes)
    assert serving.status("/healthz") is None
