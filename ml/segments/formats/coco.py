"""Reads COCO instance segmentation, with the `layers`, `unknown` and `layer` keys of our own exports."""

from collections import Counter, defaultdict
from functools import partial
from typing import Annotated, Any, Literal

from pydantic import Field, TypeAdapter

from ml.segments.formats import runs, shapes, tree
from ml.segments.formats.documents import CategoryEntry, Coordinate, Entry, Name, Side, checked
from ml.segments.formats.labels import BOX, BadLabels, Category, LabelSet, check_pixels, with_layers
from ml.segments.formats.regions import Drawing, Region

Layer = Literal["parts", "damage"]
# Integers first, so that 1, 1.0 and "1" are the same id.
_Id = Annotated[int | Name, Field(union_mode="left_to_right")]


class _Rle(Entry):
    size: tuple[Side, Side]  # Height first.
    counts: str | list[Annotated[int, Field(gt=-(2**32), lt=2**32)]]


class Layers(Entry):
    """What our own exports add about a photo."""

    layers: tuple[Layer, ...] | None = None
    unknown: dict[Layer, _Rle] = Field(default_factory=dict)

    def add_to(self, drawing: Drawing) -> None:
        drawing.layers = self.layers
        drawing.unknown = {layer: _bitmap(rle, drawing) for layer, rle in self.unknown.items()}


class _Image(Layers):
    id: _Id
    file_name: Name
    # Some tools write 0 or -1 for a size that they never read.
    width: Coordinate | None = None
    height: Coordinate | None = None


class _Annotation(Entry):
    category_id: int
    segmentation: Any = None
    bbox: Any = None
    layer: Layer | None = None


class _Document(Entry):
    images: list[Any]
    categories: list[Any]
    annotations: list[Any] | None = None
    info: Any = None


_DOCUMENT, _IMAGE, _ANNOTATION = TypeAdapter(_Document), TypeAdapter(_Image), TypeAdapter(_Annotation)
_CATEGORY, _ID = TypeAdapter(CategoryEntry), TypeAdapter[int | str](_Id)
_RLE, _POLYGONS = TypeAdapter(_Rle), TypeAdapter(list[list[Coordinate]])


def recognises(document: Any) -> bool:
    if not isinstance(document, dict) or not isinstance(images := document.get("images"), list):
        return False
    lists = document.keys() & {"annotations", "categories"}
    return len(lists) == 2 or bool(
        lists and images and isinstance(images[0], dict) and {"id", "file_name"} <= images[0].keys()
    )


def read(document: object, path: str, files: tree.Tree) -> LabelSet:
    coco, problems = checked(_DOCUMENT, document), list[str]()
    from_label_studio = isinstance(coco.info, dict) and coco.info.get("contributor") == "Label Studio"
    categories = _categories(coco.categories, problems)
    by_id = _drawings(coco.images, problems)
    used = set()
    for position, entry in enumerate(coco.annotations or ()):
        keys = entry if isinstance(entry, dict) else {}
        place = f"annotations[{position}]" if keys.get("id") is None else f"annotation {keys['id']!s:.50}"
        try:
            if (image := checked(_ID, keys.get("image_id"), "image_id")) not in by_id:
                raise BadLabels(f"its image_id {image} is not among the images")
        except BadLabels as error:
            problems.append(f"{place}: {error}")
            continue
        for drawing in by_id[image]:
            name = None
            try:
                annotation = checked(_ANNOTATION, entry)
                if annotation.category_id not in categories:
                    raise BadLabels(f"its category_id {annotation.category_id} is not among the categories")
                used.add(annotation.category_id)
                name = categories[annotation.category_id].name
                if len(by_id[image]) > 1:
                    raise BadLabels(f"several images have its image_id {image}")
                drawing.regions.append(Region(name, _shape(annotation, drawing), place, annotation.layer))
            except BadLabels as error:
                drawing.drop(name, place, error)
    drawings = [drawing for several in by_id.values() for drawing in several]
    if from_label_studio:
        # It lists a photo again for each annotation, newest first, and scales percentages by the stored size.
        drawings = list({drawing.file: drawing for drawing in reversed(drawings)}.values())[::-1]
        for drawing in drawings:
            drawing.stretched = True
    parents = Counter(category.supercategory for category in categories.values())
    listed = [c for number, c in categories.items() if number in used or not _is_root(c, parents)]
    layers = ((region.name, region.layer) for each in drawings for region in each.regions if region.layer)
    # Label Studio's COCO leaves out all that was painted with a brush.
    lists_clean = bool(coco.annotations) if from_label_studio else coco.annotations is not None
    folder = _folder(path, drawings, files)
    return LabelSet(path, "COCO", folder, with_layers(listed, layers), [*drawings], problems, lists_clean)


def _categories(entries: list[Any], problems: list[str]) -> dict[int, Category]:
    found: dict[int, Category] = {}
    for position, entry in enumerate(entries):
        try:
            listed = checked(_CATEGORY, entry, f"categories[{position}]")
        except BadLabels as error:
            problems.append(str(error))
            continue
        if found.setdefault(listed.id, listed.category()).name != listed.name:
            raise BadLabels(f"two categories have the id {listed.id}. Give each its own")
    return found


def _is_root(category: Category, parents: Counter[str]) -> bool:
    """Roboflow lists the project's name as a class that the others belong to."""
    return category.number == 0 and category.supercategory == "none" and parents[category.name] > 0


def _drawings(entries: list[Any], problems: list[str]) -> dict[int | str, list[Drawing]]:
    found: defaultdict[int | str, list[Drawing]] = defaultdict(list)
    for position, entry in enumerate(entries):
        try:
            image = checked(_IMAGE, entry)
            size = round(image.width or 0), round(image.height or 0)
            image.add_to(drawing := Drawing(image.file_name, size if min(size) > 0 else None))
        except BadLabels as error:
            problems.append(f"images[{position}]: {error}")
            continue
        if all(other.file != drawing.file for other in found[image.id][:1]):
            found[image.id].append(drawing)
        # Each annotation is reported on every image that has its id.
        if len(found[image.id]) > 10:
            raise BadLabels(f"many images have the id {image.id}. Give each its own")
    return dict(found)


def _folder(path: str, drawings: list[Drawing], files: tree.Tree) -> str:
    """Where the photos are. Splits reuse names, as in annotations/instances_val.json for images/val/."""
    own, split = tree.parent(path), tree.without_suffix(tree.name(path)).removeprefix("instances_")
    inner = (f"images/{split}", split, "images", "JPEGImages", "data", "")
    folders = [own, *(tree.join(top, each) for top in (own, tree.parent(own)) for each in inner)]
    return max(folders, key=lambda f: sum(tree.join(f, each.file) in files.files for each in drawings[:50]))


def _shape(annotation: _Annotation, drawing: Drawing) -> shapes.Shape:
    segmentation = annotation.segmentation
    if isinstance(segmentation, dict):
        return _bitmap(checked(_RLE, segmentation, "segmentation"), drawing)
    if not segmentation or segmentation in ([[]], annotation.bbox, [annotation.bbox]):
        raise BadLabels(BOX if annotation.bbox else "it has no segmentation")
    if isinstance(segmentation, list) and not isinstance(segmentation[0], list):
        segmentation = [segmentation]
    return shapes.polygons(checked(_POLYGONS, segmentation, "segmentation"))


def _bitmap(rle: _Rle, drawing: Drawing) -> shapes.Bitmap:
    height, width = rle.size
    check_pixels((width, height))
    if drawing.size and drawing.size != (width, height):
        raise BadLabels(
            f"its RLE is {width} wide and {height} high, but the image is listed as "
            f"{drawing.size[0]}x{drawing.size[1]}. An RLE's size is [height, width]"
        )
    # Checked now and unpacked again when drawn, since the packed form is several times smaller.
    if not runs.area(runs.checked(rle.counts, (width, height))):
        raise BadLabels("its mask has no pixels")
    drawing.size = width, height
    return shapes.Bitmap(partial(runs.checked, rle.counts))
