import json
import re
import signal
import socket
import sys
from contextlib import ExitStack, suppress
from http.client import HTTPResponse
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


def begin(serving, path, length, *headers):
    """A connection on which an upload has got as far as its first file."""
    phone = socket.create_connection(("127.0.0.1", serving.port), timeout=60)
    lines = [f"POST {path} HTTP/1.1", "Host: localhost", f"Content-Length: {length}", *headers]
    phone.sendall("\r\n".join([*lines, "Content-Type: multipart/form-data; boundary=b", "", ""]).encode())
    return phone


def answer(connection):
    with HTTPResponse(connection) as response:
        response.begin()
        return response.status, json.load(response)


def test_it_answers_while_hundreds_of_phones_upload_slowly_and_then_takes_their_uploads(serving):
    serving.run("addproject", "renderings", "phones")
    token = serving.run("adduser", "sender", "--role=admin", "--token").stdout.split()[-1]
    imports, sender = "/api/v1/projects/phones/imports/", f"Authorization: Bearer {token}"
    start = b'--b\r\nContent-Disposition: form-data; name="files"; filename="a.jpg"\r\n\r\n' + bytes(200_000)
    end = b"\r\n--b--\r\n"
    with ExitStack() as stack:
        phones = [stack.enter_context(begin(serving, imports, len(start + end), sender)) for _ in range(300)]
        for phone in phones:
            phone.sendall(start)
        for _ in range(50):
            stack.enter_context(socket.create_connection(("127.0.0.1", serving.port))).sendall(b"GET / HT")

        assert [serving.status(path) for path in ("/healthz", "/sign-in/")] == [200, 200]
        for phone in phones[0], phones[-1]:
            phone.sendall(end)
            assert answer(phone)[0] == 202
    assert not list((serving.home / "spool").iterdir())

    # These are answered before any of the body is sent, and the last although its sender reads nothing first.
    for status, path, length, headers, body in [
        (401, imports, 10**9, [], b""),
        (413, imports, 10**11, [sender], b""),
        (413, "/sign-in/", 20_000_000, [], bytes(20_000_000)),
    ]:
        with begin(serving, path, length, *headers) as connection:
            connection.sendall(body)
            assert answer(connection)[0] == status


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


@pytest.mark.parametrize("word", ["gunicorn", "celeryworkers", "bin/postgres"])
def test_a_killed_child_is_replaced(serving, word):
    victim = serving.child(word)
    its_own = victim.children()
    victim.kill()
    serving.wait_until(lambda: serving.child(word) not in (None, victim))
    serving.wait_until_gone(its_own)
    serving.wait_until(lambda: serving.status("/healthz") == 200)


def test_a_killed_worker_is_replaced_by_a_parent_that_is_safe_to_fork(serving):
    serving.wait_until(lambda: serving.workers("long"))
    (victim,) = serving.workers("long")
    victim.kill()
    serving.wait_until(lambda: serving.workers("long") not in ([], [victim]))
    assert serving.child("celeryworkers").num_threads() == 1


@pytest.mark.parametrize(
    ("how", "status"), [(signal.SIGKILL, -signal.SIGKILL), (signal.SIGINT, 0), (signal.SIGTERM, 0)]
)
def test_nothing_outlives_the_server_or_blocks_the_next(serving, how, status):
    processes = serving.processes()
    serving.server.send_signal(how)
    assert serving.server.wait(60) == status
    serving.wait_until_gone(processes)
    assert serving.status("/healthz") is None
