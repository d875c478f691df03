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
from reviewapp.auditlog import entries
from reviewapp.auditlog.models import AuditAction, AuditEntry
from reviewapp.base import etags
from reviewapp.base.refusals import Conflict
from reviewapp.base.storage import delete_tree
from reviewapp.projects import lifecycle
from reviewapp.projects.models import Scope
from reviewapp.review import schedule
from reviewapp.training.models import ModelVersion
from reviewapp.webhooks import events, outbox

FORMAT = 1


@contextmanager
def stored(scope: Scope, files: Path) -> Iterator[str]:
    """Copy a model's files to a new folder in storage, which is removed again if the block fails."""
    folder = f"{scope.project.folder}/models/{uuid.uuid4().hex}"
    with lifecycle.import_lock(scope.project):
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
    fields = ["number", "settings", "seed", "started_from", "thresholds", "metrics"]
    manifest = {"format": FORMAT, **{name: getattr(version, name) for name in fields}, **more}
    default_storage.save(f"{version.folder}/version.json", ContentFile(json.dumps(manifest).encode()))


def decision_ids(version: ModelVersion) -> set[int] | None:
    """The labels that it learned from, those of any version that it started from included.

    None if its files are too damaged to say.
    """
    try:
        with default_storage.open(f"{version.folder}/version.json") as file:
            return set(json.load(file)["decisions"])
    except (FileNotFoundError, ValueError):
        return None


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
    """Queue the webhook event. Call it in the transaction that saves the version."""
    _announce(events.MODEL_STORED, version, labels=version.label_count, held_back=version.held_back or None)


def _announce(event: events.Event, version: ModelVersion, **more: Any) -> None:
    scope = version.scope
    data = {"id": version.pk, "number": version.number, "model": scope.family, "view": scope.name, **more}
    outbox.announce(scope.project, event, [outbox.Notice(data)])


@transaction.atomic
def make_active(version: ModelVersion, *, by: User | None) -> None:
    elsewhere = Scope.objects.filter(pk=version.scope_id).exclude(active_version=version)
    if elsewhere.update(active_version=version):
        _announce(events.MODEL_ACTIVATED, version)
        scope = version.scope
        entries.record(AuditAction.ACTIVATION, f"{scope}: {version}", by=by, project=scope.project)


def etag(scope: Scope) -> str:
    """An etag of which version is active in the scope, and whether it is pinned."""
    return etags.of(scope.active_version_id, scope.pinned)


def locked(scope_id: int) -> Scope:
    """Lock and reload the scope. Until the transaction ends, nobody else activates or deletes a version."""
    return Scope.objects.select_for_update(no_key=True).get(pk=scope_id)


def check_etag(scope: Scope, sent: str | None, *, overruling: str) -> None:
    """Refuse a request from a page that showed another active version or pin. The scope is locked."""
    if sent and sent != etag(scope):
        about = AuditEntry.objects.filter(project=scope.project_id, detail__startswith=f"{scope}: ")
        last = about.filter(action__in=[AuditAction.ACTIVATION, AuditAction.VERSION]).order_by("pk").last()
        state = f"{scope} uses {scope.active_version}, which is {'' if scope.pinned else 'not '}pinned."
        who = f" The last change was made by {last.by.username if last.by else 'training'}." if last else ""
        etags.check(sent, etag(scope), f"{state}{who} Overruling {overruling}.")


def _choose(version: ModelVersion) -> None:
    """Exempt a version that an admin has chosen from pruning, or refuse if it has been deleted."""
    if not ModelVersion.objects.kept().filter(pk=version.pk).update(prunable=False):
        raise Conflict(f"{version.scope}: {version} has been deleted.")


@transaction.atomic
def activate(*, version: ModelVersion, by: User | None = None, etag: str | None = None) -> None:
    """Roll back, or forward, to this version. A job then scores and ranks the scope with it."""
    scope = locked(version.scope_id)
    _choose(version)
    if scope.active_version_id != version.pk:
        check_etag(scope, etag, overruling=f"activates {version}")
        make_active(version, by=by)
        scope.active_version = version
    schedule.refresh([scope])


@transaction.atomic
def pin(
    *, scope: Scope, version: ModelVersion | None, by: User | None = None, etag: str | None = None
) -> None:
    """Pin the scope to this version, or with None unpin it. Training activates nothing in a pinned one."""
    scope = locked(scope.pk)
    if version:
        _choose(version)
    if version == (scope.active_version if scope.pinned else None):
        return
    check_etag(scope, etag, overruling=f"activates and pins {version}" if version else "unpins it")
    if version and version != scope.active_version:
        activate(version=version, by=by)
    Scope.objects.filter(pk=scope.pk).update(pinned=version is not None)
    change = f"{version} is pinned" if version else f"{scope.active_version} is unpinned"
    entries.record(AuditAction.VERSION, f"{scope}: {change}", by=by, project=scope.project)
