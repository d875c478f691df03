"""A backup is one zip: `backup.json`, PostgreSQL's dump, and the stored files."""

import json
import os
import shutil
import tempfile
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path, PurePosixPath

from django.core.files import File
from django.core.files.storage import default_storage
from django.db import connection
from django.db.migrations.loader import MigrationLoader
from django.utils import timezone

from ml.progress import Progress
from reviewapp import storage
from reviewapp.backups import dumps
from reviewapp.erasure import remnants
from reviewapp.erasure.models import Remnant
from reviewapp.images.files import REBUILT
from reviewapp.projects.models import Project
from reviewapp.refusals import Conflict, Refused
from reviewapp.server import database

FORMAT = 1
MANIFEST, DUMP, FILES = "backup.json", "database.dump", "files/"


def write(target: Path, progress: Progress) -> int:
    """Back up a system, running or not, and count its files. An older backup is replaced only at the end."""
    if target.is_dir():
        raise Refused(f"{target} is a folder. Name the file to write.")
    with storage.nothing_deleted(), _replacing(target) as partial, zipfile.ZipFile(partial, "w") as archive:
        manifest = {"format": FORMAT, "made_at": timezone.now().isoformat(), "migrations": _applied()}
        archive.writestr(MANIFEST, json.dumps(manifest))
        # The rows first: a file is stored before any row names it, so none that the dump names is missed.
        progress("Dumping the database", 0, 1)
        erased_before = list(Remnant.objects.values_list("pk", flat=True))
        with archive.open(DUMP, "w", force_zip64=True) as member:
            dumps.dump(member)
        erased = _files_of(erased_before)
        names = [
            name for name in storage.walk("projects") if _is_kept(PurePosixPath(name)) and name not in erased
        ]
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


def _files_of(remnant_ids: list[int]) -> set[str]:
    """Of erasures that the dump knows of. An image that came back and went again since may be in the dump."""
    known, later = set[str](), set[str]()
    for these, names in ((Remnant.objects.filter, known), (Remnant.objects.exclude, later)):
        for remnant in these(pk__in=remnant_ids).select_related("project").iterator(100):
            names.update(remnant.uploads, remnants.names(remnant.project, remnant.hashes))
    return known - later


def _is_kept(name: PurePosixPath) -> bool:
    return name.suffix != storage.PARTIAL and name.parts[2] not in REBUILT


def _applied() -> list[str]:
    return sorted(".".join(key) for key in MigrationLoader(connection).applied_migrations)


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
    """Fill an installation that has no project, bring it up to this release, and count the files."""
    if Project.objects.exists():
        raise Conflict(
            "This installation has projects. Restore into an empty one, such as a new WALKAROUND_HOME."
        )
    try:
        with zipfile.ZipFile(source) as archive, tempfile.TemporaryDirectory() as scratch:
            _check(json.loads(archive.read(MANIFEST)))
            dump = Path(archive.extract(DUMP, scratch))
            # The files first: until the rows arrive the installation is empty, and can be restored again.
            members = [member for member in archive.infolist() if member.filename.startswith(FILES)]
            for done, member in enumerate(members):
                progress("Copying files", done, len(members))
                with archive.open(member) as content:
                    default_storage.save(member.filename.removeprefix(FILES), File(content))
            progress("Loading the database", 0, 1)
            dumps.load(dump)
    except (zipfile.BadZipFile, KeyError, json.JSONDecodeError) as error:
        raise Refused(f"{source} is not a whole Walkaround backup: {error}") from error
    finally:
        # Also after a failure, which may have left no tables at all.
        database.migrate()
    return len(members)


def _check(manifest: dict) -> None:
    known = {".".join(key) for key in MigrationLoader(None).disk_migrations}
    if manifest["format"] > FORMAT or not known.issuperset(manifest["migrations"]):
        raise Refused("A later release of Walkaround made this backup. Upgrade, then restore it.")
