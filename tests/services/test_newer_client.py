import re
import subprocess
from pathlib import Path

import pytest
from psycopg.conninfo import make_conninfo

from ml.progress import silent
from reviewapp.auditlog.models import AuditAction, AuditEntry
from reviewapp.backups import archive, dumps
from reviewapp.base.errors import SetupError
from reviewapp.base.postgres import binaries, database

pytestmark = pytest.mark.services


def test_what_the_first_release_dumped_with_a_newer_client_goes_back_into_its_server(
    need, transactional_db, django_user_model, monkeypatch, tmp_path
):
    monkeypatch.setenv("PATH", str(Path(need("pg_dump")).parent), prepend=":")
    newest, pg_dump = max(binaries.clients("pg_dump").items())
    if not dumps.server_version() < 17 <= newest:
        pytest.skip(
            "This needs a server older than PostgreSQL 17, and a client that is not: "
            "see docs/operations/install.md."
        )
    command = [
        pg_dump,
        make_conninfo(**database.address()),
        "--format=custom",
        "--schema=public",
        "--no-owner",
    ]
    monkeypatch.setattr(dumps, "dump", lambda out: out.write(subprocess.check_output(command)))
    user = django_user_model.objects.create_user("someone")
    archive.write(backup := tmp_path / "backup.zip", silent)
    user.delete()

    with monkeypatch.context() as elsewhere:
        elsewhere.setattr(binaries, "clients", lambda program: {15: Path(program)})
        with pytest.raises(SetupError, match=re.escape("pg_restore 17 or newer is needed (found 15)")):
            archive.restore(backup, silent)
    archive.restore(backup, silent)
    assert django_user_model.objects.get().username == "someone"
    assert AuditEntry.objects.filter(action=AuditAction.RESTORE).exists()
