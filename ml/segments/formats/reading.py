"""Finds the labels among the files of a folder or zip. Formats are recognised by their content."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping
from functools import cached_property, partial
from typing import Any

from ml.segments.formats import (
    coco,
    cvat,
    documents,
    label_studio,
    labelme,
    legend,
    mask_folders,
    tree,
    unread,
    via,
    yolo,
)
from ml.segments.formats.labels import BOX, BadLabels, Found, LabelSet
from ml.segments.formats.regions import Drawing

Rows = via.Rows
TableReader = Callable[[bytes, str], Rows | None]

_TABLES = (".csv", ".tsv")
# A file that cannot be parsed is still a label file if it has one of these names, or holds one of these keys.
_LABEL_NAMES = re.compile(r"annotation|coco|^instances_|^via_|^labels?\.", re.IGNORECASE)
_LABEL_KEYS = re.compile(
    rb'"(segmentation|file_name|shapes|imagePath|shape_attributes|_via_\w+|original_width|completed_by)"'
    rb"|<annotations?[\s>]|region_shape_attributes"
)
# What lies in an export's own folders and is neither a photo nor its labels.
_PAPERS = re.compile(
    r"(readme|licen[cs]e|citation)([\w.-]*\.(txt|md|rst|cff))?"
    r"|(train|val|valid|validation|trainval|test|default)\.txt|notes\.json|dataset_meta\.json|obj\.data|\w+\.cache"
    rf"|{'|'.join(map(re.escape, legend.FILES))}",
    re.IGNORECASE,
)
_UNKNOWN = (
    "it is not labels in a format that is read: COCO, YOLO, CVAT XML, labelme, Label Studio, VIA or PNG masks"
)


def find(
    files: Mapping[str, Callable[[], bytes]],
    *,
    encoding: str = "",
    via_rows: TableReader | None = None,
    explicit: bool = False,
) -> Found:
    """The label sets among `files`, which are by path with forward slashes. One bad file raises nothing.

    `via_rows` gives the rows of VIA's CSV, or None for another table. `explicit` means that the user gave
    these files as labels, so a PNG needs no further evidence to be a mask. Masks are read again when drawn.
    """
    export, found = tree.Tree(files, encoding), Found()
    reader = _Documents(export, found, via_rows, explicit)
    for path in sorted(files):
        reader.read(path)
    found.sets += [labelme.label_set(folder, drawings) for folder, drawings in reader.labelme.items()]
    yolo.find(export, found, explicit)
    mask_folders.find(export, found, explicit)
    for labels in [labels for labels in found.sets if _only_boxes(labels)]:
        found.sets.remove(labels)
        found.problems.append((labels.name, unread.ONLY_BOXES.format(labels.format)))
    found.used |= _papers(export, found)
    if explicit and not found.sets and not found.problems:
        found.problems = reader.unexplained
        found.used.update(path for path, _ in found.problems)
    found.problems = _summarised(found.problems)
    return found


class _Documents:
    """Reads the formats that can be told from one file."""

    def __init__(self, files: tree.Tree, found: Found, via_rows: TableReader | None, explicit: bool) -> None:
        self.files, self.found, self.via_rows, self.explicit = files, found, via_rows, explicit
        self.labelme: defaultdict[str, list[Drawing]] = defaultdict(list)  # By folder.
        self.unexplained: list[tuple[str, str]] = []

    def read(self, path: str) -> None:
        data, ending = b"", tree.suffix(path)
        is_alone = self.explicit and len(self.files.files) == 1 and ending not in (".png", ".yaml", ".yml")
        try:
            if reason := unread.file(path, self.files):
                self.found.problems.append((path, reason))
            elif is_alone or ending in (".json", ".xml", *_TABLES):
                data = self.files.files[path]()
                if not self._document(path, data, _syntax(data, ending) if is_alone else ending):
                    if ending in (".json", ".xml"):
                        self.unexplained.append((path, _UNKNOWN))
                    return
            else:
                return
        except ValueError as error:
            has_twin = ending == ".json" and not data.strip() and self.files.photos(tree.without_suffix(path))
            if not (has_twin or _LABEL_NAMES.search(tree.name(path)) or _LABEL_KEYS.search(_start(data))):
                self.unexplained.append((path, str(error)))
                return
            self.found.problems.append((path, str(error)))
        self.found.used.add(path)

    def _document(self, path: str, data: bytes, syntax: str) -> bool:
        """Whether the file belongs to an export."""
        if syntax == ".json":
            return self._json(path, documents.from_json(self.files.decoded(data)))
        if syntax == ".xml":
            return bool(_LABEL_KEYS.search(_start(data))) and self._xml(path, self.files.decoded(data))
        is_likely = self.explicit or _LABEL_KEYS.search(_start(data))
        if self.via_rows and is_likely and (rows := self.via_rows(data, path)) is not None:
            self.found.sets.append(via.from_rows(rows, path))
            return True
        return False

    def _json(self, path: str, document: Any) -> bool:
        try:
            if labelme.recognises(document):
                self._labelme(path, document)
            elif reason := unread.document(document):
                raise BadLabels(reason)
            elif reader := next(
                (each for each in (coco, via, label_studio) if each.recognises(document)), None
            ):
                self.found.sets.append(reader.read(document, path, self.files))
            else:
                return via.is_attribute_file(document)
        except BadLabels as error:
            self.found.problems.append((path, str(error)))
        return True

    def _labelme(self, path: str, document: Any) -> None:
        folder, drawing = tree.parent(path), labelme.drawing(document, path, self.files)
        self.labelme[folder].append(drawing)
        name = tree.name(drawing.file.replace("\\", "/"))
        is_missing = name not in self._names and tree.suffix(name) in tree.PHOTO_SUFFIXES
        if document.get("imageData") and is_missing and not self.explicit:
            # Called after its label file, since several may give the same imagePath.
            photo = tree.without_suffix(path) + tree.suffix(name)
            self.found.embedded[photo] = partial(labelme.embedded_photo, path, self.files)
            drawing.file = tree.name(photo)

    @cached_property
    def _names(self) -> set[str]:
        return set(map(tree.name, self.files.files))

    def _xml(self, path: str, text: str) -> bool:
        root = documents.from_xml(text)
        if cvat.recognises(root):
            self.found.sets.append(cvat.read(root, path, self.files))
        elif root.tag == "annotation" and any(child.tag in ("object", "size", "imagesize") for child in root):
            raise BadLabels(unread.VOC_XML)
        else:
            return False
        return True


def _start(data: bytes) -> bytes:
    """Enough to search for keys in, whatever the encoding."""
    return data[:100_000].replace(b"\0", b"")


def _syntax(data: bytes, ending: str) -> str:
    """Of a file that was given by itself, whose name may be anything."""
    first = _start(data).lstrip(b"\xef\xbb\xbf\xff\xfe \t\r\n")[:1]
    return {b"{": ".json", b"[": ".json", b"<": ".xml"}.get(first, ending)


def _only_boxes(labels: LabelSet) -> bool:
    return not any(photo.counts for photo in labels.photos) and any(
        reason.endswith(BOX) for photo in labels.photos for _, reason in photo.dropped
    )


def _papers(files: tree.Tree, found: Found) -> set[str]:
    folders = {folder for own in set(map(tree.parent, found.used)) for folder in tree.ancestors(own)}
    # A file that was not read may be a claim's own, and then so is a README beside it.
    folders |= set(map(tree.parent, found.used - {path for path, _ in found.problems}))
    # CVAT lists the photos of each subset, whose name is the user's choice.
    subsets = (f for f in folders if f.endswith("annot") or tree.name(tree.parent(f)) == "labels")
    lists = {f"{tree.name(folder).removesuffix('annot')}.txt" for folder in subsets}
    papers = {
        path
        for path in files.files
        if tree.parent(path) in folders and (_PAPERS.fullmatch(tree.name(path)) or tree.name(path) in lists)
    }
    # labelme's COCO export draws the labels on copies of the photos.
    previews = tuple(
        tree.join(tree.parent(each.name), "Visualization/") for each in found.sets if each.format == "COCO"
    )
    return papers | {path for path in files.files if path.startswith(previews)}


def _summarised(problems: list[tuple[str, str]]) -> list[tuple[str, str]]:
    """One line for the files of a folder that share a reason, since there may be one for each photo."""
    problems = list(dict.fromkeys(problems))
    counts = Counter((tree.parent(path), reason) for path, reason in problems)
    lines = []
    for path, reason in problems:
        if (count := counts[key := (tree.parent(path), reason)]) > 3:
            lines.append((path, f"{reason}. The same goes for {count - 1:,} more files in its folder"))
            counts[key] = 0
        elif count:
            lines.append((path, reason))
    return lines
