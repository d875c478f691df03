"""Reads a label file of any format, which is recognised by its content."""

from ml.segments.formats import coco, png, via
from ml.segments.formats.documents import parse
from ml.segments.formats.labels import BadLabels, LabelSet


def read(data: bytes, name: str) -> LabelSet:
    """COCO JSON, VIA JSON or a zip of PNG masks. `name` is only for messages."""
    if data.startswith(b"PK"):
        return png.from_zip(data, name)
    if data.startswith(b"\x89PNG"):
        raise BadLabels(f"{name} is a single image. Put PNG masks in a zip.")
    if not data:
        raise BadLabels(f"{name} is empty.")
    document = parse(data, name)
    if isinstance(document, dict):
        if document.keys() & {"images", "annotations", "categories"}:
            return coco.from_document(document, name)
        if via.PROJECT_KEY in document or any(
            isinstance(v, dict) and "regions" in v for v in document.values()
        ):
            return via.from_document(document, name)
    raise BadLabels(
        f"{name} is JSON, but neither COCO (with images, annotations and categories) nor the annotations "
        "or project of VIA 1 or 2."
    )
