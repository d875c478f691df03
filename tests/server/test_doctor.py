import os
import runpy
import socket
from contextlib import ExitStack
from types import SimpleNamespace

import pytest
from django.db.migrations.recorder import MigrationRecorder

from ml.weights import CATALOGUE
from reviewapp.base.postgres.tether import CODE_ROOT
from reviewapp.server.doctor import machine, report, services
from reviewapp.server.doctor.findings import GB, described
from reviewapp.training import devices
from reviewapp.training.models import WorkerDevice


def problems(findings):
    return [finding.text for finding in findings if finding.advice]


def test_a_new_installation_is_healthy_and_stays_untouched(fresh):
    result = fresh.run("doctor")
    assert (result.returncode, result.stderr) == (0, ""), result.stdout
    for subject in [
        "Versions",
        "Device",
        "Precision",
        "Memory",
        "Disk",
        "Database",
        "Broker",
        "Storage",
        "Weights",
    ]:
        assert f"ok       {subject} " in result.stdout
    assert not fresh.home.exists()


def test_every_problem_is_reported_in_one_run_without_a_password(fresh):
    (fresh.home / "weights/dinov2").mkdir(parents=True)
    (fresh.home / "weights/dinov2/model.safetensors").write_text("cut short")
    (fresh.home / "files").write_text("not a folder")
    fresh.environment |= {
        "DATABASE_URL": f"postgres://me:hunter2@127.0.0.1:{fresh.port}/db",
        "CELERY_BROKER_URL": f"redis://:hunter2@127.0.0.1:{fresh.port}",
        "WALKAROUND_DEVICE": "cuda:99",
    }
    result = fresh.run("doctor")
    found = [line.split()[1] for line in result.stdout.splitlines() if line.startswith("PROBLEM")]
    assert (result.returncode, found) == (1, ["Device", "Database", "Broker", "Storage", "Weights"])
    assert "hunter2" not in result.stdout + result.stderr


def test_a_wrong_setting_is_named(monkeypatch):
    monkeypatch.setattr(os, "environ", os.environ | {"WALKAROUND_CACHE_GB": "lots"})
    monkeypatch.setattr("environ.Env.ENVIRON", os.environ)
    monkeypatch.setattr("django.setup", lambda: runpy.run_path(CODE_ROOT / "reviewapp/settings.py"))
    with ExitStack() as stack:
        assert "Correct WALKAROUND_CACHE_GB" in report._set_up_django(stack).advice


def test_the_pieces_of_a_password_that_is_not_escaped_are_hidden(monkeypatch):
    monkeypatch.setenv("DATABASE_URL", "postgres://me:open/sesame@host/db")
    assert described(ValueError("Port 'open' of 'sesame@host'\nmore")) == "Port '***' of '***@host'"


def test_a_database_behind_or_ahead_of_the_code_is_a_problem(db, monkeypatch):
    monkeypatch.setattr(services.connection, "close", lambda: None)
    assert problems(services.shared_database()) == []
    devices.report()
    WorkerDevice.objects.update(problem="The GPU is full.")
    assert "instead of its GPU" in problems(services.shared_database())[0]
    newest = MigrationRecorder.Migration.objects.filter(app="training").latest("name")
    newest.delete()
    assert "migrations pending: 1" in problems(services.shared_database())[0]
    MigrationRecorder.Migration.objects.create(app="training", name="9999_later")
    assert "newer Walkaround" in problems(services.shared_database())[0]


def test_a_server_that_never_answers_is_given_up_on(monkeypatch):
    monkeypatch.setattr(services, "PATIENCE_SECONDS", 1)
    with (
        socket.create_server(("127.0.0.1", 0)) as silent,
        socket.create_connection(silent.getsockname()) as client,
    ):
        monkeypatch.setattr(services, "default_storage", SimpleNamespace(listdir=lambda _: client.recv(1)))
        with pytest.raises(TimeoutError):
            list(services.bucket("photos"))


def test_little_memory_or_disk_is_a_problem(monkeypatch, tmp_path):
    (tmp_path / "limit").write_text(str(GB))
    monkeypatch.setattr(machine, "MEMORY_LIMITS", [tmp_path / "limit"])
    assert "of 1.0 GB" in problems(machine.memory())[0]
    monkeypatch.setattr("shutil.disk_usage", lambda _: SimpleNamespace(free=GB))
    assert problems(machine.disk(tmp_path, tmp_path)) == [f"1.0 GB free for {tmp_path}"]


def test_missing_weights_are_a_problem_only_where_they_cannot_be_downloaded(tmp_path):
    assert problems(machine.pretrained_weights(tmp_path / "weights")) == []
    (tmp_path / "weights").write_text("not a folder")
    assert f"0 of {len(CATALOGUE)}" in problems(machine.pretrained_weights(tmp_path / "weights"))[0]
