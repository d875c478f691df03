import socket
import subprocess
import sys

import pytest
from django.core.management import get_commands

from reviewapp.base.postgres.cluster import Cluster
from reviewapp.base.postgres.tether import CODE_ROOT
from reviewapp.server.cli import COMMANDS


def assert_one_line(result, words):
    assert result.returncode != 0
    assert words in result.stderr
    assert len(result.stderr.splitlines()) == 1, result.stderr


def test_the_overview_lists_real_commands_and_touches_nothing(fresh):
    result = fresh.run("--help")
    assert result.returncode == 0
    for name in COMMANDS:
        assert name in result.stdout
        assert name in [*get_commands(), "doctor"]
    assert not fresh.home.exists()


@pytest.mark.parametrize(("arguments", "status"), [(["train", "--help"], 0), (["addproject", "banana"], 2)])
def test_help_and_wrong_arguments_start_no_database(fresh, arguments, status):
    result = fresh.run(*arguments)
    assert result.returncode == status
    assert f"usage: walkaround {arguments[0]}" in result.stdout + result.stderr
    assert not Cluster(fresh.home).folder.exists()


def test_a_mistyped_command_gets_a_suggestion(fresh):
    assert_one_line(fresh.run("improt"), "Did you mean import?")


def test_a_data_folder_that_cannot_be_made_is_one_line(fresh):
    fresh.home.write_text("a file")
    assert_one_line(fresh.run("train", "cars"), "Set WALKAROUND_HOME")


def test_a_busy_port_is_one_line(fresh):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert_one_line(fresh.run("serve", f"--port={taken.getsockname()[1]}"), "is in use")


@pytest.mark.parametrize(
    ("name", "value", "words"),
    [("WALKAROUND_CACHE_GB", "lots", "is wrong"), ("DATABASE_URL", "sqlite:///db", "must name a PostgreSQL")],
)
def test_a_wrong_setting_is_one_line(fresh, name, value, words):
    fresh.environment[name] = value
    assert_one_line(fresh.run("train", "cars"), words)


def test_an_unreachable_database_url_is_one_line_and_no_private_cluster(fresh, tmp_path):
    fresh.environment["DATABASE_URL"] = f"postgres://walkaround@/{tmp_path}/walkaround"
    result = fresh.run("train", "cars")
    assert_one_line(result, "Cannot use the database")
    assert "socket" in result.stderr.lower()
    assert not Cluster(fresh.home).folder.exists()


def test_a_database_that_accepts_and_never_answers_is_given_up_on(fresh):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        fresh.environment["DATABASE_URL"] = f"postgres://walkaround@127.0.0.1:{silent.getsockname()[1]}/db"
        assert_one_line(fresh.run("train", "cars"), "timeout expired")


def test_commands_racing_on_a_new_installation_all_succeed_and_leave_nothing_running(fresh):
    fresh.environment["PGPORT"] = "not ours"
    commands = [fresh.start("addproject", "renderings", slug, stderr=subprocess.PIPE) for slug in "abc"]
    assert [command.communicate(timeout=120)[1] for command in commands] == ["", "", ""]
    assert [command.returncode for command in commands] == [0, 0, 0]
    assert not Cluster(fresh.home).alive()


def test_a_first_start_killed_between_a_migration_and_its_record_does_not_break_the_next(fresh):
    program = (
        "import os; from django.db.migrations.recorder import MigrationRecorder as Recorder\n"
        "record = Recorder.record_applied\n"
        "Recorder.record_applied = lambda *args: os._exit(9) if 'auth' in args else record(*args)\n"
        "from reviewapp.server.cli import main; main()"
    )
    arguments = ["addproject", "renderings", "cars"]
    killed = subprocess.run([sys.executable, "-c", program, *arguments], env=fresh.environment, cwd=CODE_ROOT)
    assert killed.returncode == 9
    result = fresh.run(*arguments)
    assert result.returncode == 0, result.stderr


@pytest.mark.parametrize("command", [["web", "--port={port}"], ["worker", "long"]])
def test_a_part_run_alone_refuses_to_make_a_database_of_its_own(fresh, command):
    assert_one_line(fresh.run(*(word.format(port=fresh.port) for word in command)), "Set DATABASE_URL and")
    assert not Cluster(fresh.home).folder.exists()


def test_behind_a_proxy_the_deployment_checks_pass(fresh):
    fresh.environment["WALKAROUND_BEHIND_HTTPS_PROXY"] = "1"
    result = fresh.run("check", "--deploy", "--fail-level=WARNING")
    assert result.returncode == 0, result.stderr
