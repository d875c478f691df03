"""Masks out: COCO, YOLO, PNG files, and a table of segments."""

from collections.abc import Iterator
from dataclasses import dataclass
from io import BytesIO
from pathlib import Path
from typing import Any

import cc3d
import numpy as np
from django.db.models import QuerySet
from numpy.typing import NDArray
from PIL import ExifTags, Image

from ml.progress import Progress, silent
from ml.segments.arrays import BACKGROUND, UNKNOWN, Mask
from ml.segments.formats import labels, writing, yolo_writing
from ml.segments.masks import resize
from reviewapp.base.refusals import Refused
from reviewapp.claims.models import REVIEWED
from reviewapp.claims.models import Layer as Layers
from reviewapp.claims.services import annotations, classes, readings
from reviewapp.exports import batches, heat
from reviewapp.exports.interface import Exporter
from reviewapp.images import decoding, files
from reviewapp.images.encoding import encode
from reviewapp.projects.models import Item, Project, Split
from reviewapp.review.models import Prediction

# Whose masks are exported: the segmenter's, the same after correction, or people's.
SOURCES = ("raw", "corrected", REVIEWED)
COLUMNS = ("file", "claim", "layer", "segment", "class", "pixels", "x", "y", "width", "height", "uncertainty")
_YOLO_SPLITS: dict[str, str] = {Split.TRAINING: "train", Split.HELD_OUT: "val", Split.NEITHER: "unused"}


@dataclass(frozen=True)
class Segments:
    ids: NDArray[np.uint16]  # At the photo's own size.
    classes: Mask
    uncertainty: NDArray[np.floating]


def _split(mask: Mask, doubt: NDArray[np.floating] | None, size: tuple[int, int]) -> Segments:
    ids, count = cc3d.connected_components(mask, connectivity=8, return_N=True)
    if count > np.iinfo(np.uint16).max:
        # Noise rather than segments: keep the pixels, with one segment a class.
        ids, count = mask.astype(np.uint16), 255
    values, uncertainty = np.zeros(count + 1, np.uint8), np.zeros(count + 1)
    values[ids] = mask
    if doubt is not None:
        uncertainty += np.bincount(ids.ravel(), doubt.ravel(), count + 1)
        uncertainty /= np.maximum(np.bincount(ids.ravel(), minlength=count + 1), 1)
    return Segments(resize(ids.astype(np.uint16), size), values, uncertainty)


def _segments(item: Item, source: str) -> dict[str, Segments]:
    size = (item.image.width, item.image.height)
    if source == REVIEWED:
        masks = {layer: annotations.mask(annotations.of(item), layer) for layer in Layers.values}
        return {layer: _split(mask, None, size) for layer, mask in masks.items() if mask is not None}
    return {
        layer: _split(
            (found.classes if source == "raw" else found.corrected)[found.ids],
            found.uncertainty[found.ids],
            size,
        )
        for layer, found in readings.of(item).items()
    }


def _having(items: QuerySet[Item], source: str) -> QuerySet[Item]:
    related = items.select_related("image", "group")
    if source == REVIEWED:
        return related.filter(label=REVIEWED).select_related("decision")
    return related.filter(prediction__isnull=False).select_related("prediction")


def _photos(project: Project, source: str, progress: Progress) -> Iterator[writing.Exported]:
    return (photo for _, photo in _with_items(project, source, progress))


def _with_items(project: Project, source: str, progress: Progress) -> Iterator[tuple[Item, writing.Exported]]:
    items, known = _having(project.items.all(), source), classes.numbered(project)
    numbers = {key: category.number for key, category in known.items() if key[1] != BACKGROUND}
    total = items.count()
    for done, item in enumerate(batches.items(items)):
        progress("Writing masks", done, total)
        layers = {
            layer: writing.Layer(
                found.ids,
                [numbers.get((layer, int(value))) for value in found.classes],
                (1 - found.uncertainty).tolist(),
                (found.classes == UNKNOWN)[found.ids] if UNKNOWN in found.classes else None,
            )
            for layer, found in _segments(item, source).items()
        }
        if layers:
            yield item, writing.Exported(item.path, (item.image.width, item.image.height), layers)


def require_any(project: Project, source: str) -> None:
    if not _having(project.items.all(), source).exists():
        raise Refused(
            "No photo has been reviewed yet. The model's masks are the source raw or corrected."
            if source == REVIEWED
            else "No model has segmented this project yet. Train one first."
        )


def write_coco(project: Project, file: Any, source: str, progress: Progress = silent) -> None:
    writing.coco(list(classes.numbered(project).values()), _photos(project, source, progress), file)


def coco(project: Project, out: Path, source: str, progress: Progress) -> None:
    require_any(project, source)
    with out.open("w", encoding="utf-8") as file:
        write_coco(project, file, source, progress)


def _drawn_classes(project: Project) -> dict[tuple[str, int], labels.Category]:
    # A file's own background class is pixel 0 like any other background, whatever its id.
    return {key: category for key, category in classes.numbered(project).items() if key[1] != BACKGROUND}


def masks(project: Project, out: Path, source: str, progress: Progress) -> None:
    require_any(project, source)
    writing.png_masks(list(_drawn_classes(project).values()), _photos(project, source, progress), out)


def _for_yolo(project: Project, item: Item) -> tuple[bytes, str]:
    """The original with its suffix, or an upright copy if YOLO would not see it as the reviewer did."""
    data = files.original(project, item.image.sha256)
    if item.image.extension in ("jpg", "png", "bmp", "webp"):
        image = Image.open(BytesIO(data))
        is_plain = image.mode in ("RGB", "L") and not image.has_transparency_data
        if is_plain and image.getexif().get(ExifTags.Base.Orientation, 1) == 1:
            return data, f".{item.image.extension}"
    return encode(decoding.upright(data), "JPEG", quality=95), ".jpg"


def yolo(project: Project, out: Path, source: str, progress: Progress) -> None:
    require_any(project, source)
    if out.exists() and (not out.is_dir() or any(out.iterdir())):
        raise Refused(
            f"{out} is not an empty folder. YOLO would train on what is left in it, so choose another."
        )
    photos = (
        yolo_writing.Photo(photo, _YOLO_SPLITS[item.split], *_for_yolo(project, item))
        for item, photo in _with_items(project, source, progress)
    )
    yolo_writing.write([(layer, c) for (layer, _), c in _drawn_classes(project).items()], photos, out)


def heat_maps(project: Project, out: Path, source: str, progress: Progress) -> None:
    def heat_of(prediction: Prediction) -> Image.Image | None:
        found = readings.unexpected(prediction)
        return Image.fromarray(found.heat) if found else None

    heat.write(project, out, progress, heat_of)


class ClaimsExporter(Exporter):
    columns = COLUMNS
    file_formats = {"coco": coco, "yolo": yolo, "masks": masks, "heatmaps": heat_maps}
    sources, default_source, source_help = SOURCES, REVIEWED, "whose masks"

    def rows(self, items: QuerySet[Item], source: str) -> Iterator[tuple[Any, ...]]:
        names: dict[str, dict[int, str]] = {}
        for item in batches.items(_having(items, source)):
            names = names or {layer: classes.names(item.project, layer) for layer in Layers.values}
            for layer, found in _segments(item, source).items():
                measured = cc3d.statistics(found.ids[..., None])
                for segment, (pixels, box) in enumerate(
                    zip(measured["voxel_counts"], measured["bounding_boxes"], strict=True)
                ):
                    value = int(found.classes[segment])
                    if pixels and value not in (BACKGROUND, UNKNOWN):
                        down, across = box[:2]
                        extent = (
                            across.start,
                            down.start,
                            across.stop - across.start,
                            down.stop - down.start,
                        )
                        doubt = round(float(found.uncertainty[segment]), 4)
                        yield (
                            item.path,
                            item.group.name,
                            layer,
                            segment,
                            names[layer][value],
                            int(pixels),
                            *map(int, extent),
                            doubt,
                        )
