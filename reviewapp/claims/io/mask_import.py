"""Turns COCO, VIA and PNG masks into imported decisions."""

from collections import defaultdict
from collections.abc import Collection
from functools import cache, partial
from pathlib import PurePosixPath
from typing import Any

import numpy as np

from ml.segments.arrays import BACKGROUND, Mask
from ml.segments.formats import reading, via
from ml.segments.formats.labels import BadLabels, Labelled, LabelSet
from reviewapp.base.refusals import Refused
from reviewapp.claims.models import REVIEWED, Layer
from reviewapp.claims.services import annotations, class_names, classes
from reviewapp.images.models import Image
from reviewapp.imports import matching, tables
from reviewapp.imports.plan import Attachment, Label, Report
from reviewapp.projects.models import Item, Project


def recognises(source: Attachment) -> bool:
    is_zip = source.data.startswith(b"PK") and not source.name.lower().endswith((".xlsx", ".ods"))
    return is_zip or source.name.lower().endswith(".json") or source.data.lstrip()[:1] in (b"{", b"[")


def _read(source: Attachment, table: tables.Table | None) -> LabelSet:
    try:
        if table is None:
            return reading.read(source.data, source.name)
        rows = (
            (row.line, {"region_attributes": "", **row.cells, "filename": row.cells["file"]})
            for row in table.rows
        )
        return via.from_rows(rows, source.name)
    except BadLabels as error:
        raise Refused(str(error)) from error


def labels(
    project: Project,
    source: Attachment,
    table: tables.Table | None,
    arriving: Collection[str],
    report: Report,
) -> dict[str, Label]:
    found = _read(source, table)
    # VIA lists every image that was opened, and a COCO file all that were collected, labelled or not.
    photos = [
        photo for photo in found.photos if photo.names or photo.layers or found.kind == "png" or _clean(found)
    ]
    written = [photo.file for photo in photos]
    if found.kind == "png":
        known = [*(project.items.values_list("path", flat=True) if project.pk else ()), *arriving]
        suffixes = {PurePosixPath(path).stem: PurePosixPath(path).suffix for path in known}
        written = [file + suffixes.get(PurePosixPath(file).name, "") for file in written]
    said, unmatched = defaultdict(list), []
    for photo, paths in zip(photos, matching.match(project, source, written, arriving), strict=True):
        if len(paths) == 1:
            said[paths[0]].append(photo)
        else:
            unmatched.append(photo.file[:200])
    report.note(f"Images in {source.name} that match no file, or several", unmatched)
    report.note(
        f"Files left unlabelled because {source.name} lists them twice", [p for p in said if said[p][1:]]
    )
    report.note(f"Images left unlabelled because of a bad cell in {source.name}", list(found.faults))
    name_faults = {c.name: fault for c in found.categories if (fault := classes.name_error(c.name))}
    usable = [category for category in found.categories if category.name not in name_faults]

    @cache
    def values() -> dict[str, dict[str, int]]:
        """Classes are adopted only once a photo needs them, so that the wrong file changes nothing."""
        by_layer: defaultdict[str, dict[str, int]] = defaultdict(dict)
        known, incoming = classes.peek(project), []
        for each in usable:
            same, guess = (
                classes.called(each.name, known),
                class_names.guess_layer(each.name, each.supercategory),
            )
            incoming.append((same.layer if same and not same.placeholder else guess or Layer.PARTS, each))
        for theirs, ours in zip(usable, classes.adopt(project, incoming), strict=True):
            if ours.value != BACKGROUND:
                by_layer[ours.layer][theirs.name] = ours.value
        return by_layer

    drawn_anywhere = {name for photo in found.photos for name in photo.names}

    def masks(photo: Labelled, image: Image) -> dict[str, Mask]:
        """The layers that the file gives this photo."""
        if unusable := photo.names & name_faults.keys():
            raise Refused(name_faults[min(unusable)])
        drawn = {}
        for layer, value_of in values().items():
            # Every photo of a car has parts, so none drawn means that nobody drew them. Damage may be absent,
            # unless the file draws only parts and merely lists classes of damage.
            stated = photo.names & value_of.keys() or (
                layer == Layer.DAMAGE and (drawn_anywhere & value_of.keys() or not drawn_anywhere)
            )
            if layer in photo.layers if photo.layers is not None else stated:
                try:
                    drawn[layer] = photo.draw((image.width, image.height), value_of, layer)
                except BadLabels as error:
                    raise Refused(str(error)) from error
        return drawn

    def content(photo: Labelled, item: Item, before: Any) -> annotations.Content:
        merged = dict(before or {})
        for layer, mask in masks(photo, item.image).items():
            merged = annotations.with_layer(merged, layer, mask, set(values()[layer].values()))
        if not merged:
            raise Refused("it has no mask of any part or damage")
        return annotations.summarised(item, merged)

    def matches(photo: Labelled, image: Image, stored: annotations.Content) -> bool:
        try:
            drawn = masks(photo, image)
        except Refused:
            return False
        pairs = [(mask, annotations.mask(stored, layer)) for layer, mask in drawn.items()]
        same = [np.array_equal(mask, other) for mask, other in pairs if other is not None]
        return bool(same) and all(same)

    return {
        path: Label(REVIEWED, content=partial(content, once[0]), matches=partial(matches, once[0]))
        for path, once in said.items()
        if len(once) == 1
    }


def _clean(found: LabelSet) -> bool:
    """Whether a photo without regions is known to be undamaged: in a COCO file of damage alone, it is."""
    names = [c.name for c in found.categories if not class_names.is_background(c.name)]
    return found.kind == "coco" and all(class_names.guess_layer(name) == Layer.DAMAGE for name in names)
