"""An insurer's own part segmenter: its probabilities for each photo, or its ONNX file."""

import uuid
from collections.abc import Sequence
from functools import partial
from io import BytesIO
from pathlib import PurePosixPath

import numpy as np
from django.core.files.base import ContentFile
from django.core.files.storage import default_storage
from django.core.files.uploadedfile import UploadedFile
from django.db import transaction

from ml import memory_budget
from ml.progress import Progress
from ml.segments.arrays import BACKGROUND, Output
from ml.segments.formats import labels
from ml.segments.probabilities import MAX_ONNX_BYTES, BadModel, read_probabilities
from reviewapp.accounts.models import User
from reviewapp.auditlog import entries as audit_log
from reviewapp.auditlog.models import AuditAction
from reviewapp.base import etags, locks
from reviewapp.base.refusals import Refused, TooLarge
from reviewapp.claims.models import ONNX, OURS, PROBABILITIES, Layer, OnnxFile
from reviewapp.claims.services import classes
from reviewapp.claims.services.class_names import is_background, plain
from reviewapp.erasure import pending_deletions
from reviewapp.images.decoding import BadImage
from reviewapp.imports.plan import Report
from reviewapp.imports.sources import SourceFile
from reviewapp.jobs import job_queue
from reviewapp.jobs.models import Job
from reviewapp.projects import lifecycle
from reviewapp.projects.models import Item, Project
from reviewapp.review.models import Prediction


def channel_values(project: Project, names: Sequence[str] | None, channels: int) -> tuple[int, ...]:
    """The class value of each channel: by name, or else background and then the parts in order."""
    if names is not None:
        if len(set(map(plain, names))) < len(names):
            raise Refused("two of its classes have the same name")
        if not any(map(is_background, names)):
            # Under another name it would be a part, and damage beside the car would lie on it.
            raise Refused("one of its classes must be called background")
        in_use = [c for c in classes.of(project) if not c.placeholder]
        in_use.sort(key=lambda c: c.layer != Layer.PARTS)
        # A channel for what the project calls damage shows no part.
        parts = [n for n in names if not (same := classes.called(n, in_use)) or same.layer == Layer.PARTS]
        incoming = [(Layer.PARTS.value, labels.Category(None, name, Layer.PARTS)) for name in parts]
        adopted = dict(zip(parts, classes.adopt(project, incoming), strict=True))
        return tuple(adopted[name].value if name in adopted else BACKGROUND for name in names)
    ordered = classes.active(list(classes.in_order(project)), Layer.PARTS)
    if channels != len(ordered) + 1:
        raise Refused(
            f"it has {channels} unnamed channels, but the project has background and {len(ordered)} parts"
        )
    classes.mark_used(project, Layer.PARTS, ordered)
    return (BACKGROUND, *ordered)


def output_name(project: Project, sha256: str) -> str:
    return f"{project.folder}/probabilities/{sha256}.npz"


def has_output(project: Project, item: Item) -> bool:
    return default_storage.exists(output_name(project, item.image.sha256))


def last_stored(project: Project, items: Sequence[Item]) -> str:
    """When the newest of these photos' probabilities arrived, so that replacing them calls for training."""
    names = (output_name(project, item.image.sha256) for item in items)
    return str(max(map(default_storage.get_modified_time, names), default=""))


def stored_output(project: Project, item: Item) -> Output:
    name = output_name(project, item.image.sha256)
    with default_storage.open(name) as file, np.load(BytesIO(file.read())) as arrays:
        return Output(arrays["probabilities"].astype(np.float32), tuple(arrays["classes"].tolist()))


def store_outputs(
    project: Project, entries: Sequence[SourceFile], report: Report, progress: Progress
) -> None:
    """`car.jpg.npz` or `car.npz` belongs to the photo car.jpg beside it."""
    stored, refused = 0, {path for path, _ in report.problems}
    for done, entry in enumerate(entries):
        progress("Storing probabilities", done, len(entries))
        stem = entry.path[: -len(".npz")]
        near = project.items.filter(path__startswith=stem).select_related("image", "scope")
        items = [item for item in near if stem in (item.path, str(PurePosixPath(item.path).with_suffix("")))]
        try:
            if len(items) != 1:
                raise Refused("no photo has this name" if not items else "several photos have this name")
            if items[0].path in refused:
                raise Refused("its photo was left out")
            stored += _store(project, items[0], entry)
            report.scopes[items[0].scope.family, items[0].scope.name] += 0
        except (BadImage, BadModel, Refused) as error:
            report.refuse(entry.path, str(error))
    if not stored:
        return
    report.findings.append(f"Photos with probabilities: {stored:,}.")
    if not project.scopes.filter(versions__isnull=False).exists():
        _choose(project, PROBABILITIES, "imported probabilities", by=None)
    elif project.option("segmenter") == OURS:
        report.notes.append("The probabilities are stored, and are used once the project's Settings say so.")


@memory_budget.limited
def _store(project: Project, item: Item, entry: SourceFile) -> bool:
    small, names = read_probabilities(entry.read_counted())
    small = small.astype(np.float16)
    # With the stored output, as its file, in half precision and in full.
    memory_budget.take(5 * small.nbytes)
    values = channel_values(project, names, len(small))
    if has_output(project, item):
        before = stored_output(project, item)
        if before.classes == values and np.array_equal(before.probabilities, small):
            return False
    file = BytesIO()
    np.savez_compressed(file, probabilities=small, classes=values)
    with pending_deletions.unless_erased(item.image) as wanted:
        if not wanted:
            raise Refused("its photo has been erased")
        default_storage.save(output_name(project, item.image.sha256), ContentFile(file.getvalue()))
    Prediction.objects.filter(item__image=item.image_id, version__settings__segmenter=PROBABILITIES).delete()
    return True


@transaction.atomic
def _choose(project: Project, segmenter: str, words: str, *, by: User | None) -> None:
    project.refresh_from_db(fields=["options"], from_queryset=Project.objects.select_for_update(no_key=True))
    audit_log.record(AuditAction.SETTINGS, f"Part segmenter: {words}", by=by, project=project)
    project.options = {**project.options, "segmenter": segmenter}
    project.save(update_fields=["options"])
    # Training that is under way uses the last segmenter, so this waits for it.
    job_queue.request(project=project, kind=Job.Kind.TRAIN)


def onnx_etag(project: Project) -> str:
    return etags.of(OnnxFile.objects.filter(project=project).values_list("stored_as", flat=True).first())


def use_onnx(*, project: Project, file: UploadedFile, by: User | None = None, etag: str = "") -> None:
    """Keep the file and train with it. That job checks it, since no request may wait on a model."""
    if (file.size or 0) > MAX_ONNX_BYTES:
        raise TooLarge(f"An ONNX file can have at most {MAX_ONNX_BYTES // 10**9} GB.")
    with locks.held(f"onnx {project.pk}"), lifecycle.import_lock(project), transaction.atomic():
        for old in OnnxFile.objects.filter(project=project):
            etags.check(
                etag, onnx_etag(project), f"Someone has uploaded {old.name} since. Reload to replace it."
            )
            transaction.on_commit(partial(default_storage.delete, old.stored_as))
        stored_as = default_storage.save(f"{project.folder}/onnx/{uuid.uuid4().hex}", file)
        OnnxFile.objects.update_or_create(
            project=project, defaults={"name": file.name or "", "stored_as": stored_as, "channels": None}
        )
        _choose(project, ONNX, f"the uploaded ONNX file {file.name}", by=by)
