"""A backup is one zip: `backup.json`, PostgreSQL's dump, and the stored files."""

import json
import os
import shutil
import tempfile
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from pathlib import Path, PurePosixPath

from django.core.files import File
from django.core.files.storage import default_storage
from django.db import DatabaseError, transaction
from django.utils import timezone

from ml.progress import Progress
from reviewapp.auditlog import entries
from reviewapp.auditlog.models import AuditAction
from reviewapp.backups import dumps, loading, objects
from reviewapp.base import outages, rows, storage
from reviewapp.base.postgres import database
from reviewapp.base.refusals import Conflict, Refused
from reviewapp.erasure import pending_deletions
from reviewapp.erasure.models import PendingDeletion
from reviewapp.images.files import REBUILT
from reviewapp.projects import folders
from reviewapp.projects.models import DeletedProject, Project

FORMAT = 1
MANIFEST, DUMP, FILES = "backup.json", "database.dump", "files/"


def write(target: Path, progress: Progress) -> int:
    """Back up a system, running or not, and count its files. An older backup is replaced only at the end."""
    if target.is_dir():
        raise Refused(f"{target} is a folder. Name the file to write.")
    with storage.nothing_deleted(), _replacing(target) as partial, zipfile.ZipFile(partial, "w") as archive:
        manifest = {"format": FORMAT, "made_at": timezone.now().isoformat(), "migrations": objects.applied()}
        archive.writestr(MANIFEST, json.dumps(manifest))
        # The rows first: a file is stored before any row names it, so none that the dump names is missed.
        progress("Dumping the database", 0, 1)
        erased_before = list(PendingDeletion.objects.values_list("pk", flat=True))
        with archive.open(DUMP, "w", force_zip64=True) as member:
            dumps.dump(member)
        erased = _files_of(erased_before)
        deleted = tuple(f"{Project(pk=row.pk).folder}/" for row in DeletedProject.objects.all())
        stored = (name for name in storage.walk("projects") if not name.startswith(deleted))
        names = [name for name in stored if _is_kept(PurePosixPath(name)) and name not in erased]
        for done, name in enumerate(names):
            progress("Copying files", done, len(names))
            # What is gone by now was a model that failed to be saved, and no row names it.
            with (
                suppress(FileNotFoundError),
                default_storage.open(name) as source,
                archive.open(FILES + name, "w", force_zip64=True) as copy,
            ):
                shutil.copyfileobj(source, copy)
    return len(names)


def _files_of(deletion_ids: list[int]) -> set[str]:
    """The files of these erasures, less those erased again later: the dump may still refer to such."""
    known, later = set[str](), set[str]()
    for these, names in ((PendingDeletion.objects.filter, known), (PendingDeletion.objects.exclude, later)):
        for deletion in these(pk__in=deletion_ids).select_related("project").iterator(100):
            names.update(deletion.uploads, pending_deletions.names(deletion.project, deletion.hashes))
    return known - later


def _is_kept(name: PurePosixPath) -> bool:
    return name.suffix != storage.PARTIAL and name.parts[2] not in REBUILT


@contextmanager
def _replacing(target: Path) -> Iterator[Path]:
    target.parent.mkdir(parents=True, exist_ok=True)
    # Closed to other accounts, as it holds every photo and password hash.
    descriptor, name = tempfile.mkstemp(dir=target.parent, prefix=target.name, suffix=storage.PARTIAL)
    try:
        yield Path(name)
        os.fsync(descriptor)
        Path(name).replace(target)
    finally:
        os.close(descriptor)
        Path(name).unlink(missing_ok=True)


def restore(source: Path, progress: Progress) -> int:
    """Fill an installation that has no project, and count the files. A restore that fails changes nothing."""
    # Block deletions: until their rows are loaded, the restored files look like orphans.
    with storage.nothing_deleted(), tempfile.TemporaryDirectory() as scratch:
        _require_empty()
        # A restored project may have the id, and so the folder, of one that was deleted here.
        folders.remove_left_over()
        with _opened(source) as archive:
            made_at, ours = _described(archive)
            dump = loading.checked(Path(archive.extract(DUMP, scratch)), ours)
            members = [member for member in archive.infolist() if member.filename.startswith(FILES)]
            # The files first: until the rows arrive the installation is empty, and can be restored again.
            with _files_taken_back_on_failure():
                for done, member in enumerate(members):
                    progress("Copying files", done, len(members))
                    with archive.open(member) as content:
                        default_storage.save(member.filename.removeprefix(FILES), File(content))
                progress("Loading the database", 0, 1)
                _replace_rows(dump, f"{source.name}, a backup made on {made_at:%Y-%m-%d at %H:%M %Z}")
    return len(members)


def _require_empty() -> None:
    if Project.objects.exists():
        raise Conflict(
            "This installation has projects. Restore into an empty one, such as a new WALKAROUND_HOME."
        )


@contextmanager
def _opened(source: Path) -> Iterator[zipfile.ZipFile]:
    try:
        with zipfile.ZipFile(source) as archive:
            yield archive
    except zipfile.BadZipFile as error:
        raise Refused(f"{source} is not a whole Walkaround backup: {error}") from error


def _described(archive: zipfile.ZipFile) -> tuple[datetime, objects.Objects]:
    """When it was made, and which of its tables and functions are ours."""
    later = "A later release of Walkaround made this backup. Upgrade, then restore it."
    try:
        manifest = json.loads(archive.read(MANIFEST))
        if manifest["format"] > FORMAT:
            raise Refused(later)
        ours = objects.made_by(manifest["migrations"], if_unknown=later)
        archive.getinfo(DUMP)
        return datetime.fromisoformat(manifest["made_at"]), ours
    except (KeyError, TypeError, ValueError) as error:
        raise zipfile.BadZipFile(error) from error


@contextmanager
def _files_taken_back_on_failure() -> Iterator[None]:
    # A bucket may have outlived its database, and then holds files that the backup lacks.
    before = set(storage.walk("projects"))
    try:
        yield
    except BaseException as error:
        # After an outage nothing can be deleted, and the commit may even have succeeded.
        if outages.behind(error) in (None, outages.NO_ROOM) and not Project.objects.exists():
            for name in set(storage.walk("projects")) - before:
                default_storage.delete(name)
        raise


def _replace_rows(dump: loading.Dump, described: str) -> None:
    try:
        with database.changing_tables(), transaction.atomic():
            rows.execute(f"LOCK TABLE {Project._meta.db_table}")
            # Someone may have made one while the files were copied.
            _require_empty()
            loading.load(dump)
            database.migrate()
            entries.record(AuditAction.RESTORE, described, by=None)
    except DatabaseError as error:
        if outages.behind(error):
            raise
        reason = " ".join(str(error).partition("\nHINT:")[0].split())
        raise Refused(f"Nothing was changed, since the database refused the backup: {reason}") from error
