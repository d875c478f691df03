"""Keeping model versions, and choosing the active one."""

import json
import tempfile
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from shutil import copyfileobj
from typing import Any

from django.core.files import File
from django.core.files.base import ContentFile
from django.core.files.storage import default_storage
from django.db import transaction

from reviewapp.accounts.models import User
from reviewapp.journal import entries
from reviewapp.journal.models import Deed
from reviewapp.projects.models import Scope
from reviewapp.storage import delete_tree
from reviewapp.training import schedule
from reviewapp.training.models import ModelVersion
from reviewapp.webhooks import events, outbox

FORMAT = 1


@contextmanager
def stored(scope: Scope, files: Path) -> Iterator[str]:
    """Copy a model's files to a new folder in storage, which is removed again if the block fails."""
    folder = f"{scope.project.folder}/models/{uuid.uuid4().hex}"
    try:
        for path in files.iterdir():
            with path.open("rb") as file:
                default_storage.save(f"{folder}/{path.name}", File(file))
        yield folder
    except BaseException:
        # A commit can succeed and still be reported as failed, when the connection breaks at that moment.
        if not ModelVersion.objects.filter(folder=folder).exists():
            delete_tree(folder)
        raise


def write_manifest(version: ModelVersion, **more: Any) -> None:
    fields = ["number", "settings", "seed", "thresholds", "metrics"]
    manifest = {"format": FORMAT, **{name: getattr(version, name) for name in fields}, **more}
    default_storage.save(f"{version.folder}/version.json", ContentFile(json.dumps(manifest).encode()))


@contextmanager
def fetched(version: ModelVersion) -> Iterator[Path]:
    """The version's files in a local folder, wherever storage is."""
    with tempfile.TemporaryDirectory() as folder:
        for name in default_storage.listdir(version.folder)[1]:
            with (
                default_storage.open(f"{version.folder}/{name}") as source,
                Path(folder, name).open("wb") as copy,
            ):
                copyfileobj(source, copy)
        yield Path(folder)


def announce_stored(version: ModelVersion) -> None:
    """Call it in the transaction that saves the version."""
    _announce(events.MODEL_STORED, version, labels=version.label_count, held_back=version.held_back or None)


def _announce(event: events.Event, version: ModelVersion, **more: Any) -> None:
    scope = version.scope
    data = {"id": version.pk, "number": version.number, "model": scope.family, "view": scope.name, **more}
    outbox.announce(scope.project, event, [outbox.Notice(data)])


@transaction.atomic
def make_active(version: ModelVersion, *, by: User | None) -> None:
    if (
        Scope.objects.filter(pk=version.scope_id)
        .exclude(active_version=version)
        .update(active_version=version)
    ):
        _announce(events.MODEL_ACTIVATED, version)
    entries.record(Deed.ACTIVATION, f"{version.scope}: {version}", by=by, project=version.scope.project)


@transaction.atomic
def activate(*, version: ModelVersion, by: User | None = None) -> None:
    """Roll back, or forward, to this version. A job then scores and ranks the scope with it."""
    make_active(version, by=by)
    schedule.refresh(Scope.objects.filter(pk=version.scope_id))


def pin(*, scope: Scope, pinned: bool) -> None:
    """While a scope is pinned, training makes new versions but activates none."""
    Scope.objects.filter(pk=scope.pk).update(pinned=pinned)
