"""Reads COCO instance segmentation, with the `layers`, `unknown` and `layer` keys of our own exports."""

from functools import partial
from typing import Annotated, Any, Literal

from pydantic import Field, TypeAdapter

from ml.segments.formats import regions, runs
from ml.segments.formats.documents import CategoryEntry, Coordinate, Entry, Name, checked
from ml.segments.formats.labels import BadLabels, LabelSet, check_pixels, check_unique

_Layer = Literal["parts", "damage"]
_Side = Annotated[int, Field(gt=0)]


class _Rle(Entry):
    size: tuple[_Side, _Side]  # Height first.
    counts: str | list[Annotated[int, Field(gt=-(2**32), lt=2**32)]]


class _Image(Entry):
    id: Name
    file_name: Name
    # Some tools write 0 for a size that they never read.
    width: Annotated[int, Field(ge=0)] | None = None
    height: Annotated[int, Field(ge=0)] | None = None
    layers: tuple[_Layer, ...] | None = None
    unknown: dict[_Layer, _Rle] = {}


class _Annotation(Entry):
    id: str | None = None
    image_id: Name
    category_id: int
    segmentation: Any = None
    layer: _Layer | None = None


class _Document(Entry):
    images: list[_Image]
    categories: list[CategoryEntry]
    annotations: list[_Annotation]


_DOCUMENT, _RLE, _POLYGONS = TypeAdapter(_Document), TypeAdapter(_Rle), TypeAdapter(list[list[Coordinate]])


def from_document(document: object, name: str) -> LabelSet:
    coco = checked(_DOCUMENT, document, name)
    check_unique([entry.id for entry in coco.categories], "category id", name)
    check_unique([image.id for image in coco.images], "image id", name)
    check_unique([image.file_name for image in coco.images], "image", name)
    names = {entry.id: entry.name for entry in coco.categories}
    drawings = {image.id: _drawing(image, name) for image in coco.images}
    for position, annotation in enumerate(coco.annotations):
        place = f"{name}, annotation {annotation.id}" if annotation.id else f"{name}, annotations[{position}]"
        if annotation.image_id not in drawings:
            raise BadLabels(f"{place}: its image_id {annotation.image_id} is not among the images.")
        if annotation.category_id not in names:
            raise BadLabels(f"{place}: its category_id {annotation.category_id} is not among the categories.")
        drawing = drawings[annotation.image_id]
        if shape := _shape(annotation.segmentation, drawing, f"{place} (on {drawing.file})"):
            drawing.regions.append(regions.Region(names[annotation.category_id], shape, annotation.layer))
    categories = [entry.category() for entry in coco.categories]
    return LabelSet(
        name, "COCO", name.rpartition("/")[0], categories, [each.labelled() for each in drawings.values()]
    )


def _drawing(image: _Image, name: str) -> regions.Drawing:
    drawing = regions.Drawing(image.file_name, f"{name}, image {image.file_name}", layers=image.layers)
    if image.width and image.height:
        drawing.size = image.width, image.height
        check_pixels(drawing.size, drawing.place)
    for layer, rle in image.unknown.items():
        drawing.unknown[layer] = _runs(rle, drawing, f"{drawing.place}, unknown {layer}")
    return drawing


def _shape(segmentation: Any, drawing: regions.Drawing, place: str) -> regions.Shape | None:
    if not segmentation or segmentation == [[]]:
        raise BadLabels(
            f"{place} has no segmentation, and a box alone does not say which pixels belong to it. "
            "Export the labels with polygons or masks."
        )
    if isinstance(segmentation, dict):
        return _runs(checked(_RLE, segmentation, f"{place}, segmentation"), drawing, place)
    return regions.polygons(checked(_POLYGONS, segmentation, f"{place}, segmentation"), place)


def _runs(rle: _Rle, drawing: regions.Drawing, place: str) -> regions.Shape:
    height, width = rle.size
    check_pixels((width, height), place)
    drawing.size = drawing.size or (width, height)
    if drawing.size != (width, height):
        raise BadLabels(
            f"{place}: its RLE is {width} wide and {height} high, but the image is listed as "
            f"{drawing.size[0]}x{drawing.size[1]}. An RLE's size is [height, width]."
        )
    # Checked now and unpacked again when drawn, since the packed form is several times smaller.
    runs.checked(rle.counts, drawing.size, place)
    return partial(runs.checked, rle.counts, place=place)
