"""Formats that are recognised but not read, each with the way out."""

import re
from typing import Any

from ml.segments.formats import tree

_AS_COCO = "Export the labels as COCO with polygons or masks"
_OUTLINE = "Outline them with polygons or masks, or import the photos and label them here"

ONLY_BOXES = f"it holds only boxes ({{}}), which do not say which pixels belong to a class. {_OUTLINE}"
VOC_XML = (
    "it is Pascal VOC or LabelMe XML, which is not read. "
    "Bring VOC's SegmentationClass folder of masks, or export the labels as COCO with polygons or masks"
)

# By keys that the document has, or its first entry if it is a list.
_JSON = [
    ({"objects", "size"}, "Supervisely JSON", _AS_COCO),
    ({"classes", "tags"}, "Supervisely's list of classes", _AS_COCO),
    ({"items", "categories", "info"}, "Datumaro JSON", _AS_COCO),
    ({"project", "file", "metadata"}, "a VIA 3 project", "Convert it to COCO, or label the photos in VIA 2"),
    ({"image", "annotations"}, "CreateML JSON, which has only boxes,", _AS_COCO),
    ({"imagefilename", "annotation"}, "CreateML JSON, which has only boxes,", _AS_COCO),
    ({"data_row", "projects"}, "a Labelbox export", "Convert it to COCO"),
    ({"Labeled Data", "Label"}, "a Labelbox export", "Convert it to COCO"),
    ({"item", "annotations"}, "V7 Darwin JSON", _AS_COCO),
    ({"instances", "metadata"}, "SuperAnnotate JSON", _AS_COCO),
    ({"asset", "regions"}, "VoTT JSON", "Convert it to COCO"),
    ({"imgHeight", "objects"}, "Cityscapes JSON", "Convert it to COCO, or bring its masks with a class list"),
    ({"shapes", "tracks"}, "part of a CVAT backup", 'Use Export dataset, as "CVAT for images 1.1"'),
    ({"image_id", "category_id", "score"}, "a model's COCO results", "Bring a COCO file of labels"),
]
_COCO_KINDS = {"segments_info": "panoptic segments", "caption": "captions"}
# By the file's name, and what it begins with.
_FILES = [
    (r".*\.(tfrecord|record)", b"", "a TFRecord", _AS_COCO),
    (r".*label_map\.pbtxt", b"", "a TFRecord's list of classes", _AS_COCO),
    (r".*\.(ndjson|jsonl)", b'"data_row"', "a Labelbox export", "Convert it to COCO"),
    (r".*\.ndjson", b'"class_names"', "Ultralytics NDJSON", "Export the labels as a YOLO folder"),
    (r"_annotations\.(csv|txt|jsonl)", b"", "a Roboflow export of boxes or text", _AS_COCO),
    (r"_classes\.csv", b"filename", "a Roboflow export of whole-image classes", _OUTLINE),
    (r".*_gtfine_\w+\.png", b"", "a Cityscapes mask", _AS_COCO),
    (r".*\.csv", b"annotation_id,annotator", "Label Studio's CSV", "Export the project as JSON"),
    (
        r"task-\d+-annotation-\d+-by-.*\.(png|npy)",
        b"",
        "a Label Studio brush mask, which does not name its photo,",
        "Export the project as JSON",
    ),
]
_PATTERNS = [(re.compile(pattern), start, title, way_out) for pattern, start, title, way_out in _FILES]


def _reason(title: str, way_out: str) -> str:
    return f"it is {title} and is not read. {way_out}"


def _first_keys(value: Any) -> set[str]:
    first = value[0] if isinstance(value, list) and value else value
    return set(first) if isinstance(first, dict) else set()


def document(found: Any) -> str | None:
    """Why this JSON is not read, if its format is known."""
    keys = _first_keys(found)
    if isinstance(found, dict) and "images" in keys:
        kinds = _COCO_KINDS.keys() & _first_keys(found.get("annotations"))
        return _reason(f"COCO with {_COCO_KINDS[min(kinds)]}", _AS_COCO) if kinds else None
    return next((_reason(title, way_out) for needed, title, way_out in _JSON if needed <= keys), None)


def file(path: str, files: tree.Tree) -> str | None:
    """Why this file is not read, if its name shows a known format."""
    name = tree.name(path).lower()
    for pattern, start, title, way_out in _PATTERNS:
        if pattern.fullmatch(name) and (not start or start in files.files[path]()[:2000]):
            return _reason(title, way_out)
    return None
