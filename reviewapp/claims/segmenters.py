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

from ml.progress import Progress
from ml.segments.arrays import BACKGROUND, Output
from ml.segments.formats import labels
from ml.segments.probabilities import BadModel, read_probabilities
from reviewapp.claims import classes
from reviewapp.claims.forms import ONNX, OURS, PROBABILITIES, option
from reviewapp.claims.models import Layer, OnnxFile
from reviewapp.images.decoding import BadImage
from reviewapp.imports.plan import Report
from reviewapp.imports.sources import Entry
from reviewapp.projects.models import Item, Project
from reviewapp.refusals import Refused, TooLarge
from reviewapp.training import schedule
from reviewapp.training.models import Prediction

MAX_ONNX_BYTES = 10**9


def channel_values(project: Project, names: Sequence[str] | None, channels: int) -> tuple[int, ...]:
    """The class value of each channel: by name, or else background and then the parts in order."""
    if names is not None:
        incoming = [labels.Category(None, name, Layer.PARTS) for name in names]
        values = tuple(category.value for category in classes.adopt(project, incoming))
        if len(set(values)) < len(values):
            raise Refused("two of its classes have the same name")
        return values
    parts = classes.active(classes.of(project), Layer.PARTS)
    ordered = [value for layer, value in classes.numbered(project) if layer == Layer.PARTS and value in parts]
    if channels != len(ordered) + 1:
        raise Refused(
            f"it has {channels} unnamed channels, but the project has background and {len(ordered)} parts"
        )
    return (BACKGROUND, *ordered)


def _name(project: Project, item: Item) -> str:
    return f"{project.folder}/probabilities/{item.image.sha256}.npz"


def has_output(project: Project, item: Item) -> bool:
    return default_storage.exists(_name(project, item))


def stored_output(project: Project, item: Item) -> Output:
    with default_storage.open(_name(project, item)) as file, np.load(BytesIO(file.read())) as arrays:
        return Output(arrays["probabilities"].astype(np.float32), tuple(arrays["classes"].tolist()))


def store_outputs(project: Project, entries: Sequence[Entry], report: Report, progress: Progress) -> None:
    """`car.jpg.npz` or `car.npz` belongs to the photo car.jpg beside it."""
    stored = 0
    for done, entry in enumerate(entries):
        progress("Storing probabilities", done, len(entries))
        stem = entry.path[: -len(".npz")]
        near = project.items.filter(path__gte=stem, path__lt=f"{stem}/").select_related("image", "scope")
        items = [item for item in near if stem in (item.path, str(PurePosixPath(item.path).with_suffix("")))]
        try:
            if len(items) != 1:
                raise Refused("no photo has this name" if not items else "several photos have this name")
            stored += _store(project, items[0], entry.read())
            report.scopes[items[0].scope.family, items[0].scope.name] += 0
        except (BadImage, BadModel, Refused) as error:
            report.refuse(entry.path, str(error))
    if not stored:
        return
    report.findings.append(f"Photos with probabilities: {stored:,}.")
    if not project.scopes.filter(versions__isnull=False).exists():
        _choose(project, PROBABILITIES)
    elif option(project, "segmenter") == OURS:
        report.notes.append("The probabilities are stored, and are used once the project's Settings say so.")


def _store(project: Project, item: Item, data: bytes) -> bool:
    probabilities, names = read_probabilities(data)
    values, small = channel_values(project, names, len(probabilities)), probabilities.astype(np.float16)
    if has_output(project, item):
        before = stored_output(project, item)
        if before.classes == values and np.array_equal(before.probabilities, small):
            return False
    file = BytesIO()
    np.savez_compressed(file, probabilities=small, classes=values)
    default_storage.save(_name(project, item), ContentFile(file.getvalue()))
    if option(project, "segmenter") == PROBABILITIES:
        Prediction.objects.filter(item__image=item.image_id).delete()
    return True


def _choose(project: Project, segmenter: str) -> None:
    project.options = {**project.options, "segmenter": segmenter}
    project.save(update_fields=["options"])
    schedule.retrain(project=project)


@transaction.atomic
def use_onnx(*, project: Project, file: UploadedFile) -> None:
    """Keep the file and train with it. That job checks it, since no request may wait on a model."""
    if (file.size or 0) > MAX_ONNX_BYTES:
        raise TooLarge(f"An ONNX file can have at most {MAX_ONNX_BYTES // 10**9} GB.")
    for old in OnnxFile.objects.filter(project=project):
        transaction.on_commit(partial(default_storage.delete, old.stored_as))
    stored_as = default_storage.save(f"{project.folder}/onnx/{uuid.uuid4().hex}", file)
    OnnxFile.objects.update_or_create(
        project=project, defaults={"name": file.name or "", "stored_as": stored_as}
    )
    _choose(project, ONNX)
