"""Holds a ledger against the database and the storage. It runs inside the installation that it checks.

Each check yields one text for each thing that it looks at: what is wrong with it, or nothing.
"""

import hashlib
import json
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from pathlib import Path

from django.core.files.storage import default_storage
from django.db.models import Count, F, Q
from django.utils.module_loading import import_string

from benchmarks.faults.ledger import Finding, Inspection, Ledger
from ml.progress import silent
from reviewapp.base import storage
from reviewapp.images import files
from reviewapp.images.models import Image
from reviewapp.imports.models import StagedFile
from reviewapp.jobs.models import Job
from reviewapp.projects.models import Item, LabelCount
from reviewapp.review.models import Decision, QueueEntry
from reviewapp.training import versions
from reviewapp.training.models import ModelVersion
from reviewapp.vehicles.models import Verification

Said = Iterator[str]


def write(ledger: str, out: str, settled: bool) -> None:
    found = findings(Ledger.model_validate_json(Path(ledger).read_text()), settled=settled)
    pruned = {version.pk for version in ModelVersion.objects.exclude(deleted_at=None)}
    Path(out).write_text(Inspection(findings=found, contents=contents(), pruned=pruned).model_dump_json())


def findings(ledger: Ledger, *, settled: bool) -> list[Finding]:
    """A backup is not settled: it holds more than was acknowledged before it, and work under way."""
    checks: dict[str, Callable[[], Said]] = {
        "Every acknowledged decision is there once": partial(_decisions, ledger, settled),
        "Every acknowledged upload is there once": partial(_uploads, ledger, settled),
        "Every image's bytes match its hash": _images,
        "Every item has the label of its last decision": _labels,
        "Tallies match the items": _tallies,
        "Every open item is in the queue": _queue,
        "Every version is there, loads and scores": partial(_versions, ledger),
    }
    if settled:
        checks["Every job has finished, or failed with a reason"] = _jobs
        checks["Every item has its prediction or verdict"] = _opinions
    said = {promise: list(check()) for promise, check in checks.items()}
    return [
        Finding(promise=promise, checked=len(texts), breaches=list(filter(None, texts)))
        for promise, texts in said.items()
    ]


def contents() -> dict[str, str]:
    stored = [files.name(image.project, "originals", image.sha256) for image in _all_images()]
    of_models = {
        f"version {version.pk}: {name}": _digest(name)
        for version in ModelVersion.objects.kept()
        for name in storage.walk(version.folder)
    }
    rows = {f"decision {row['id']}": json.dumps(row, default=str) for row in Decision.objects.values()}
    digests = {name: hashlib.sha256(row.encode()).hexdigest() for name, row in rows.items()}
    return digests | of_models | {name: _digest(name) for name in stored}


def _digest(name: str) -> str:
    try:
        with default_storage.open(name) as file:
            return hashlib.sha256(file.read()).hexdigest()
    except FileNotFoundError:
        return "missing"


def _all_images() -> list[Image]:
    return list(Image.objects.select_related("project"))


def _once(wanted: Mapping[str, object], stored: Mapping[str, list[object]], settled: bool) -> Said:
    for name, value in wanted.items():
        found = stored.get(name, [])
        yield "" if found == [value] else f"{name} was acknowledged as {value}, and is stored as {found}"
    if settled:
        yield from (f"{name} is stored, and was never acknowledged" for name in stored.keys() - wanted.keys())


def _decisions(ledger: Ledger, settled: bool) -> Said:
    stored = defaultdict[str, list[object]](list)
    for row in Decision.objects.exclude(reviewer=None):
        stored[row.key].append((row.pk, row.item_id, row.action, row.label))
    return _once({d.key: (d.id, d.item, d.action, d.label) for d in ledger.decisions}, stored, settled)


def _uploads(ledger: Ledger, settled: bool) -> Said:
    stored = defaultdict[str, list[object]](list)
    fields = "project__slug", "verification__key", "path", "revisions__image__sha256"
    for project, key, path, sha256 in Item.objects.values_list(*fields):
        stored[f"{project} {key or path}"].append(sha256)
    if not settled:
        for file in StagedFile.objects.select_related("project"):
            data = storage.read_part(file.stored_as, file.offset, file.size)
            stored.setdefault(f"{file.project.slug} {file.path}", [hashlib.sha256(data).hexdigest()])
    return _once({f"{sent.project} {sent.name}": sent.sha256 for sent in ledger.uploads}, stored, settled)


def _images() -> Said:
    for image in _all_images():
        found = _digest(files.name(image.project, "originals", image.sha256))
        yield "" if found == image.sha256 else f"{image.sha256} is {found}"


def _labels() -> Said:
    last = dict(Decision.objects.order_by("pk").values_list("item", "label"))
    for item in Item.objects.all():
        yield "" if item.label == last.get(item.pk, "") else f"{item} is labelled “{item.label}”"


def _tallies() -> Said:
    kept = Counter({(tally.scope_id, tally.label): tally.count for tally in LabelCount.objects.all()})
    counts = Item.objects.values_list("scope", "label").annotate(Count("pk"))
    true = Counter({(scope, label): count for scope, label, count in counts})
    for key in kept.keys() | true.keys():
        yield "" if kept[key] == true[key] else f"{key} is counted as {kept[key]}, and has {true[key]} items"


def _queue() -> Said:
    queued = set(QueueEntry.objects.filter(generation=F("scope__generation")).values_list("item", flat=True))
    for item in Item.objects.filter(Q(verification=None) | Q(verification__verdict="review"), label=""):
        yield "" if item.pk in queued else f"{item} is not in the queue"


def _versions(ledger: Ledger) -> Said:
    stored = ModelVersion.objects.select_related("scope__project").in_bulk()
    yield from (f"Version id {pk} was listed, and is gone" for pk in ledger.versions - stored.keys())
    for version in (version for version in stored.values() if not version.deleted_at):
        engine = import_string(version.scope.project.workflow.engine)(version.scope)
        items = list(version.scope.items.filter(engine.subjects()).select_related("image")[:2])
        try:
            with versions.fetched(version) as folder:
                number = json.loads((folder / "version.json").read_text())["number"]
                opinions = engine.predict(engine.load(version, folder), items, silent)
        except Exception as error:
            yield f"{version.scope}, {version}: {error!r}"
        else:
            sound = number == version.number and sum(-1 <= each.score <= 1 for each in opinions) == len(items)
            yield "" if sound else f"{version.scope}, {version} gives no scores"


def _jobs() -> Said:
    for job in Job.objects.all():
        silent_failure = job.state == Job.State.FAILED and not job.error
        yield f"{job} is {job.state}, with no reason" if job.is_open or silent_failure else ""


def _opinions() -> Said:
    for verification in Verification.objects.all():
        yield "" if verification.verdict else f"Verification {verification.pk} has no verdict"
    scored = Item.objects.filter(verification=None, scope__active_version__isnull=False)
    for path, by, active in scored.values_list("path", "prediction__version", "scope__active_version"):
        yield "" if by == active else f"{path} has no prediction by the active version"
