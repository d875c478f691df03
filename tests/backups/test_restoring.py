"""A restore is all or nothing, and leaves alone what is not Walkaround's."""

import re
import subprocess
import zipfile
from pathlib import Path

import pytest
from django.core.files.base import ContentFile
from django.core.files.storage import default_storage
from django.db import connection
from psycopg.conninfo import make_conninfo

from ml.progress import silent
from reviewapp.auditlog.models import AuditAction, AuditEntry
from reviewapp.backups import archive, dumps, objects
from reviewapp.base import storage
from reviewapp.base.errors import SetupError
from reviewapp.base.postgres import binaries, database
from reviewapp.base.refusals import Conflict, Refused
from reviewapp.projects.models import DeletedProject, Project

FIXTURE = Path(__file__).with_name("format-1.zip")


def ask(statement):
    with connection.cursor() as cursor:
        cursor.execute(statement)
        return cursor.description and [value for (value,) in cursor.fetchall()]


def pg_dump(*options):
    command = [dumps.pg_dump(), f"--dbname={make_conninfo(**database.address())}", "--no-owner", *options]
    return subprocess.run(command, capture_output=True, check=True).stdout


def definitions():
    lines = pg_dump("--schema-only", "--schema=public").decode().splitlines()
    # PostgreSQL rewrites some conditions as it reads them back.
    return [re.split(" WHERE | WHEN | CHECK ", line)[0] for line in lines if not line.startswith("\\")]


@pytest.fixture(autouse=True)
def empty(transactional_db, django_user_model):
    """Yields a check that the installation is still as it was."""
    storage.delete_tree("projects")
    default_storage.save("projects/1/originals/left-by-a-lost-database", ContentFile(b"kept"))
    django_user_model.objects.create_user("someone")

    def unchanged():
        assert django_user_model.objects.get().username == "someone"
        assert list(storage.walk("projects")) == ["projects/1/originals/left-by-a-lost-database"]
        assert not AuditEntry.objects.exists()

    yield unchanged
    storage.delete_tree("projects")


@pytest.fixture
def neighbours():
    """Someone else's objects in our schema, with names that could be ours."""
    ask("CREATE TABLE claims_legacy (id serial PRIMARY KEY, note text)")
    ask("INSERT INTO claims_legacy (note) VALUES ('first')")
    ask("CREATE FUNCTION count_visits() RETURNS int LANGUAGE sql AS 'SELECT 1'")
    yield
    ask("DROP TABLE claims_legacy; DROP FUNCTION count_visits; DROP VIEW IF EXISTS report")


def test_every_table_and_function_that_the_migrations_make_is_known_as_ours():
    ours = objects.present()
    assert ours.tables == set(connection.introspection.table_names(include_views=True))
    assert ours.functions >= set(
        ask("SELECT proname FROM pg_proc WHERE pronamespace = 'public'::regnamespace")
    )


def test_other_peoples_objects_are_neither_backed_up_nor_touched(neighbours, monkeypatch, tmp_path):
    archive.write(backup := tmp_path / "backup.zip", silent)
    assert b"claims_legacy" not in zipfile.ZipFile(backup).read(archive.DUMP)

    # The first release dumped the whole schema.
    ask("CREATE VIEW report AS SELECT slug FROM projects_project")
    monkeypatch.setattr(dumps, "dump", lambda out: out.write(pg_dump("--format=custom", "--schema=public")))
    archive.write(backup, silent)
    ask("DROP VIEW report; INSERT INTO claims_legacy (note) VALUES ('second')")
    before = definitions()
    archive.restore(backup, silent)
    assert definitions() == before
    assert ask("SELECT note FROM claims_legacy ORDER BY id") == ["first", "second"]
    assert ask("SELECT nextval('claims_legacy_id_seq')") == [3]
    assert AuditEntry.objects.get(action=AuditAction.RESTORE).detail.startswith(
        "backup.zip, a backup made on 20"
    )


def test_someones_view_of_our_tables_stops_it_and_is_named(neighbours, empty):
    ask("CREATE VIEW report AS SELECT slug FROM projects_project")
    with pytest.raises(Refused, match=r"Nothing was changed.*view report depends on table projects_project"):
        archive.restore(FIXTURE, silent)
    empty()


def test_a_dump_that_breaks_off_changes_nothing(empty, tmp_path):
    with zipfile.ZipFile(FIXTURE) as whole, zipfile.ZipFile(cut := tmp_path / "cut.zip", "w") as copy:
        for name in whole.namelist():
            copy.writestr(name, whole.read(name)[: -500 if name == archive.DUMP else None])
    with pytest.raises(SetupError, match="pg_restore failed"):
        archive.restore(cut, silent)
    empty()


def test_an_interruption_as_the_restored_rows_are_migrated_changes_nothing(empty, monkeypatch):
    def interrupt(*_):
        assert Project.objects.exists()
        raise KeyboardInterrupt

    monkeypatch.setattr("django.db.migrations.recorder.MigrationRecorder.record_applied", interrupt)
    with pytest.raises(KeyboardInterrupt):
        archive.restore(FIXTURE, silent)
    empty()


def test_a_project_that_is_made_while_the_files_are_copied_is_kept():
    def meanwhile(stage, done, total):
        Project.objects.get_or_create(slug="new", kind="renderings")

    with pytest.raises(Conflict, match="has projects"):
        archive.restore(FIXTURE, meanwhile)
    assert Project.objects.get().slug == "new"


def test_what_is_left_of_a_deleted_project_is_neither_backed_up_nor_given_to_a_restored_one(tmp_path):
    DeletedProject.objects.create(pk=1)
    backup = tmp_path / "backup.zip"
    assert archive.write(backup, silent) == 0
    archive.restore(backup, silent)
    assert not list(storage.walk("projects"))


def test_the_oldest_pg_dump_that_will_do_is_used_and_an_older_one_is_refused(monkeypatch, tmp_path):
    server = dumps.server_version()
    installed = {version: Path(str(version)) for version in (server - 1, server + 1, server + 2)}
    monkeypatch.setattr(binaries, "clients", lambda program: installed)
    assert dumps.pg_dump() == installed.pop(server + 1)
    del installed[server + 2]
    with pytest.raises(SetupError, match=rf"pg_dump {server} or newer is needed \(found {server - 1}\)"):
        archive.write(tmp_path / "backup.zip", silent)
    assert not list(tmp_path.iterdir())


def test_a_backup_of_a_newer_server_is_refused(empty, monkeypatch):
    monkeypatch.setattr(dumps, "server_version", lambda: 14)
    with pytest.raises(Refused, match="backup is of PostgreSQL 15, and this server is 14"):
        archive.restore(FIXTURE, silent)
    empty()


def test_a_backup_moves_to_and_from_a_schema_other_than_public(tmp_path):
    archive.write(backup := tmp_path / "backup.zip", silent)
    ask('ALTER SCHEMA public RENAME TO "Our cars"; ALTER ROLE CURRENT_USER SET search_path = "Our cars"')
    connection.close()
    try:
        archive.restore(backup, silent)
        archive.write(backup, silent)
    finally:
        ask('ALTER SCHEMA "Our cars" RENAME TO public; ALTER ROLE CURRENT_USER RESET search_path')
        connection.close()
    archive.restore(backup, silent)
    assert AuditEntry.objects.filter(action=AuditAction.RESTORE).count() == 2
