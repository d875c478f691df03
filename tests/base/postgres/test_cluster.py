import os
import pwd
import signal
import subprocess
import sys
import time
from pathlib import Path

import psycopg
import pytest

from reviewapp.base.errors import SetupError
from reviewapp.base.postgres.cluster import SOCKET, Cluster
from reviewapp.base.postgres.tether import CODE_ROOT


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    """Created and stopped, under a folder closed to other accounts, at a path too long for a socket."""
    parent = tmp_path_factory.mktemp("closed")
    parent.chmod(0o700)
    cluster = Cluster(parent / ("données, " + "x" * 100))
    with cluster.running():
        assert parent.stat().st_mode & 0o777 == 0o700
    return cluster


def ask(cluster, query, **instead):
    with psycopg.connect(**cluster.connection() | instead) as connection:
        return connection.execute(query).fetchone()[0]


def wait_until_stopped(cluster):
    deadline = time.monotonic() + 90
    while cluster.alive():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def test_it_runs_until_its_last_user_leaves(cluster):
    with cluster.running():
        with Cluster(cluster.home).running():
            pass
        assert ask(cluster, "SHOW server_encoding") == "UTF8"
    assert not cluster.alive()
    assert not Path(cluster.connection()["host"]).parent.exists()


def test_it_has_no_network_port_and_commits_are_durable(cluster):
    with cluster.running():
        assert ask(cluster, "SHOW listen_addresses") == ""
        assert ask(cluster, "SHOW fsync") == ask(cluster, "SHOW synchronous_commit") == "on"


def test_one_that_an_earlier_release_made_gets_more_connections(cluster):
    with (cluster.folder / "postgresql.conf").open("a") as configuration:
        configuration.write("max_connections = 100\n")
    with cluster.running():
        assert ask(cluster, "SHOW max_connections") == "150"


@pytest.mark.parametrize(
    ("instead", "reason"),
    [
        ({"password": "wrong"}, "password authentication failed"),
        ({"user": "postgres"}, "no pg_hba.conf entry"),
    ],
)
def test_only_the_applications_role_and_password_get_in(cluster, instead, reason):
    with cluster.running(), pytest.raises(psycopg.OperationalError, match=reason):
        ask(cluster, "SELECT 1", **instead)


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can act as another account")
def test_another_account_cannot_reach_the_socket_even_from_an_open_data_folder(cluster):
    def may_connect(**account):
        socket = f"{cluster.folder.name}/{SOCKET}"
        return subprocess.run(["test", "-w", socket], cwd=cluster.home, **account).returncode == 0

    cluster.home.chmod(0o755)
    nobody = pwd.getpwnam("nobody")
    with cluster.running():
        assert may_connect()
        assert not may_connect(user=nobody.pw_uid, group=nobody.pw_gid, extra_groups=[])


def test_a_shortcut_folder_that_others_can_write_to_is_refused(cluster):
    folder = Path(cluster.connection()["host"]).parent
    folder.mkdir()
    folder.chmod(0o777)
    with pytest.raises(SetupError, match="open to another account"), cluster.running():
        pass
    folder.rmdir()


def test_it_stops_when_its_only_user_is_killed(cluster):
    program = (
        "import os, pathlib, sys; from reviewapp.base.postgres.cluster import Cluster\n"
        "with Cluster(pathlib.Path(sys.argv[1])).running(): os.kill(os.getpid(), 9)"
    )
    user = subprocess.run([sys.executable, "-c", program, cluster.home], cwd=CODE_ROOT)
    assert user.returncode == -signal.SIGKILL
    wait_until_stopped(cluster)


def test_after_a_crash_commits_are_there_even_if_the_process_number_was_reused(cluster):
    with cluster.running():
        ask(cluster, "SELECT lo_from_bytea(4711, 'kept')")
        record = cluster.folder / "postmaster.pid"
        number, _, rest = record.read_text().partition("\n")
        os.kill(int(number), signal.SIGKILL)
        wait_until_stopped(cluster)
        owner = cluster.folder.stat().st_uid
        with subprocess.Popen(["cat"], stdin=subprocess.PIPE, user=owner, cwd="/") as bystander:
            record.write_text(f"{bystander.pid}\n{rest}")
            cluster.start()
            assert ask(cluster, "SELECT lo_get(4711)") == b"kept"
            assert bystander.poll() is None


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("PG_VERSION", "99\n", "made by PostgreSQL 99 .* Install PostgreSQL 99"),
        ("pg_hba.conf", "nonsense\n", "did not start: could not load .*pg_hba.conf"),
    ],
)
def test_a_cluster_that_cannot_start_says_why(cluster, name, content, message):
    file = cluster.folder / name
    original = file.read_text()
    file.write_text(content)
    try:
        with pytest.raises(SetupError, match=message), cluster.running():
            pass
    finally:
        file.write_text(original)
