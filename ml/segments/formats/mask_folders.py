"""Tells masks from photos, by where they lie and then by their pixels."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from enum import Enum, auto
from functools import cached_property

from pydantic import TypeAdapter

from ml.filenames import LONG_NAMES
from ml.segments.formats import legend, mask_sets, png, tree
from ml.segments.formats.documents import checked, from_json
from ml.segments.formats.labels import Found

_VOC = ("SegmentationClass", "SegmentationClassPNG")
# Instance masks, previews, arrays, boxes and lists of splits.
_BESIDE_VOC = re.compile(r"(Segmentation(Class|Object)\w*|ImageSets|Annotations\w*)/")
_SPLIT = r"(train|training|val|valid|validation|test|dir)"
# Claims have folders such as "Mask Ltd", "ann_smith" and "Golf GT". CamVid adds `annot` to a split's name.
_FOLDER = re.compile(
    r"(.*[\W_])?(masks?|annotations?|labels?(rgb)?|segmentations?|ground[\W_]?truths?)([_.-].*| \(?\d+\)?)?"
    rf"|({_SPLIT}[\W_])?(ann|gt)([\W_]{_SPLIT})?|.*annot",
    re.IGNORECASE,
)
# Pictures that are made from the masks, such as CarDD's outlines and Supervisely's previews.
_DERIVED = re.compile(
    r"(.*[\W_])?(edges?|boundar(y|ies)|overlays?|previews?|visuali[sz]ations?|masks_human|masks_instances?)",
    re.IGNORECASE,
)
_MARK = re.compile(r"[_.-](mask|seg|label|gt)$", re.IGNORECASE)
_MASKS = re.compile(r"(.*[\W_])?masks?([_.-].*)?", re.IGNORECASE)
_OTHER_SUFFIXES = (".jpg", ".jpeg", ".bmp", ".gif", ".tif", ".tiff")
_FULL_NAMES = TypeAdapter(dict[str, str])


class Evidence(Enum):
    """How much speaks for a file being a mask, before its pixels are seen."""

    DOUBTFUL = auto()  # It must be grey, use a palette or have its colours listed.
    LIKELY = auto()  # It must have few colours.
    CERTAIN = auto()  # It is never a photo, and is reported if it cannot be read.


@dataclass(frozen=True)
class _Group:
    folder: str  # The masks' paths in it mirror the photos'.
    paths: list[str]
    top: str  # Where the photos are looked for.
    evidence: Evidence = Evidence.LIKELY


def find(files: tree.Tree, found: Found, explicit: bool) -> None:
    """Adds a set for each folder of masks."""
    search = _Search(files, found, explicit)
    for rule in (search.ours, search.voc, search.labelme, search.marked, search.mirrored, search.others):
        for group in list(rule()):
            search.read(group)
    if not found.sets and not found.problems:
        found.problems += search.passed_over
        found.used.update(path for path, _ in search.passed_over)


def _stem(path: str) -> str:
    """A mask's path without its suffix, which may be `.damage.png`."""
    return path[: -len(png.SUFFIXES["damage"])] if _layer(path) == "damage" else tree.without_suffix(path)


def _layer(path: str) -> str:
    return "damage" if path.lower().endswith(png.SUFFIXES["damage"]) else "parts"


def _by_folder(paths: Iterable[str], wanted: re.Pattern[str]) -> dict[str, list[str]]:
    """By the nearest folder above each that has such a name."""
    groups = defaultdict(list)
    for path in paths:
        folders = (folder for folder in tree.ancestors(path) if wanted.fullmatch(tree.name(folder)))
        if (folder := next(folders, None)) is not None:
            groups[folder].append(path)
    return groups


def _is_apart(path: str, top: str) -> bool:
    """Whether it lies in no folder of masks, or of pictures made from them."""
    inner = [tree.relative(path, top)]
    return not (_by_folder(inner, _FOLDER) or _by_folder(inner, _DERIVED) or any(n in path for n in _VOC))


class _Search:
    def __init__(self, files: tree.Tree, found: Found, explicit: bool) -> None:
        self.files, self.found, self.explicit = files, found, explicit
        self.has_other_labels = bool(found.sets)
        self.passed_over: list[tuple[str, str]] = []  # Given as labels, but more like photos.
        self.open = {path: None for path in files.ending(".png") if path not in found.used}

    @cached_property
    def _pictures(self) -> dict[str, list[str]]:
        """By their name, with and without its suffix."""
        by_name = defaultdict(list)
        for path in self.files.ending(*sorted(tree.PHOTO_SUFFIXES)):
            by_name[tree.name(path)].append(path)
            by_name[tree.without_suffix(tree.name(path))].append(path)
        return by_name

    def _list(self, folder: str, *names: str) -> str | None:
        """The nearest class list, in the folder or above it."""
        lists = (self.files.named(each, *names or legend.FILES) for each in (folder, *tree.ancestors(folder)))
        return next(filter(None, lists), None)

    def _photo(self, stem: str, group: _Group) -> str | None:
        """The one picture that a mask with this path in its folder mirrors."""
        beside = tree.join(group.folder, stem)
        if group.folder == group.top:
            return beside if beside in self.files.files or self.files.photos(beside) else None
        twins = [
            path
            for path in self._pictures.get(tree.name(stem), ())[:200]
            if tree.under(path, group.top) and path not in self.found.used and _is_apart(path, group.top)
        ]
        mirroring = [
            p
            for p in twins
            if f"/{p}".endswith(f"/{stem}") or f"/{tree.without_suffix(p)}".endswith(f"/{stem}")
        ]
        if len(chosen := mirroring or twins) > 1:
            # As train_masks/ goes with train/ or train_images/.
            words = set(re.split(r"[\W_]+", tree.name(group.folder).removesuffix("annot")))
            chosen = [
                p
                for p in chosen
                if words & set(re.split(r"[\W_]+", tree.parent(tree.relative(p, group.top))))
            ]
        if len(chosen) != 1:
            return None
        return chosen[0] if tree.name(chosen[0]) == tree.name(stem) else tree.without_suffix(chosen[0])

    def ours(self) -> Iterator[_Group]:
        groups = defaultdict(list)
        for path in self.open:
            if listed := self._list(tree.parent(path), "classes.json"):
                groups[tree.parent(listed)].append(path)
        for folder, paths in groups.items():
            # A mask of ours that has been edited has lost its mark, but not its name.
            named = {path for path in paths if tree.suffix(_stem(path)) in tree.PHOTO_SUFFIXES}
            if marked := {path for path in paths if self._is_ours(path)}:
                yield _Group(folder, sorted(marked | named), folder, Evidence.CERTAIN)

    def _is_ours(self, path: str) -> bool:
        try:
            return png.is_ours(self.files.files[path]())
        except ValueError:
            return False

    def voc(self) -> Iterator[_Group]:
        groups = _by_folder(self.open, re.compile("|".join(_VOC)))
        for top in dict.fromkeys(map(tree.parent, groups)):
            folder = next(each for name in _VOC if (each := tree.join(top, name)) in groups)
            beside = (
                p for p in self.files.files if tree.under(p, top) and _BESIDE_VOC.match(tree.relative(p, top))
            )
            unread = set(beside) - set(groups[folder])
            self.found.problems = [problem for problem in self.found.problems if problem[0] not in unread]
            self._take(unread)
            yield _Group(folder, groups[folder], top, Evidence.CERTAIN)

    def labelme(self) -> Iterator[_Group]:
        """labelme's export of one photo: img.png, label.png, label_viz.png and label_names.txt."""
        for path in list(self.open):
            if tree.name(path) == "label.png" and self.files.named(
                folder := tree.parent(path), "label_names.txt"
            ):
                self._take(
                    {tree.join(folder, name) for name in ("label_viz.png", "info.yaml")}
                    & self.files.files.keys()
                )
                self.open.pop(tree.join(folder, "img.png"), None)
                yield _Group(folder, [path], folder)

    def marked(self) -> Iterator[_Group]:
        """`a_mask.png` beside `a.jpg`, or beside Roboflow's list."""
        groups = defaultdict(list)
        for path in self.open:
            if re.search(r"[_.-]mask$", stem := _stem(path), re.IGNORECASE):
                if self.files.named(tree.parent(path), "_classes.csv"):
                    groups[tree.parent(path), Evidence.CERTAIN].append(path)
                elif self.files.photos(_MARK.sub("", stem)):
                    groups[tree.parent(path), Evidence.LIKELY].append(path)
        return (_Group(folder, paths, folder, evidence) for (folder, evidence), paths in groups.items())

    def mirrored(self) -> Iterator[_Group]:
        """A folder called masks, or one with a similar name that has a class list or mirrors the photos."""
        pngs = _by_folder(self.open, _FOLDER)
        others = _by_folder(
            (p for p in self.files.ending(*_OTHER_SUFFIXES) if p not in self.found.used), _MASKS
        )
        for folder, paths in (others | pngs).items():
            if _DERIVED.fullmatch(tree.name(folder)):
                continue
            # A folder that also holds the photos only wraps the export.
            if any(photo != path for path in paths for photo in self.files.photos(_stem(path))):
                continue
            group = _Group(folder, paths, tree.parent(folder))
            twins = (self._pictures.get(tree.name(stem), ()) for stem in self._stems(group))
            twinned = sum(any(_is_apart(each, group.top) for each in some[:200]) for some in twins)
            is_plain = tree.name(folder).lower() == "masks"
            if 2 * twinned >= len(paths):
                yield replace(group, evidence=Evidence.CERTAIN) if is_plain else group
            elif is_plain or (folder in pngs and self.files.named(folder, *legend.FILES)):
                yield group

    def others(self) -> Iterator[_Group]:
        if self.has_other_labels or not self.open:
            return
        if self.explicit and not self.found.sets:
            paths = list(self.open)
            lists = (self._list(tree.parent(path)) for path in paths[:1])
            # Without the folder that only wraps the set.
            wrappers = [*map(tree.parent, filter(None, lists)), paths[0].partition("/")[0], ""]
            wrappers = [*_by_folder(paths, _FOLDER), *wrappers]
            folder = next(each for each in wrappers if all(tree.under(path, each) for path in paths))
            yield _Group(folder, paths, folder)
            return
        groups = defaultdict(list)
        for path in self.open:
            stem, listed = _stem(path), self._list(tree.parent(path))
            twins = [each for each in self._pictures.get(tree.name(stem), ()) if tree.suffix(each) != ".png"]
            is_named_after_photo = tree.suffix(stem) in tree.PHOTO_SUFFIXES and stem in self.files.files
            # Anyone may call a note labels.txt.
            is_listed = listed and listed not in self.found.used and tree.name(listed).lower() != "labels.txt"
            if is_named_after_photo or self.explicit or (is_listed and twins):
                groups[tree.parent(listed) if listed else ""].append(path)
        yield from (_Group(folder, paths, folder, Evidence.DOUBTFUL) for folder, paths in groups.items())

    def _take(self, paths: set[str]) -> None:
        self.found.used |= paths
        for path in paths:
            self.open.pop(path, None)

    def _stems(self, group: _Group, full_names: dict[str, str] | None = None) -> list[str]:
        inner = [tree.relative(path, group.folder) for path in group.paths]
        stems = [_stem((full_names or {}).get(path, path)) for path in inner]
        if stems == ["label"] and self.files.photos(tree.join(group.folder, "img")):
            return ["img"]
        # CamVid's mark. It may also mean left, so it needs a photo without it.
        if all(stem.endswith("_L") for stem in stems) and tree.name(stems[0])[:-2] in self._pictures:
            return [stem[:-2] for stem in stems]
        # The photos may have the mark in their names too.
        twins = self._pictures.get(tree.name(stems[0]), ())
        if all(map(_MARK.search, stems)) and not any(
            tree.suffix(twin) != tree.suffix(group.paths[0])
            or (tree.under(twin, group.top) and not tree.under(twin, group.folder))
            for twin in twins
        ):
            return [_MARK.sub("", stem) for stem in stems]
        return stems

    def read(self, group: _Group) -> None:
        listed, cut = self._list(tree.parent(group.paths[0])), self.files.named(group.folder, LONG_NAMES)
        self.found.used.update(filter(None, (cut,)))
        blamed = listed or group.folder
        try:
            classes = legend.read(listed, self.files) if listed else None
            blamed = cut or blamed
            full_names = checked(_FULL_NAMES, from_json(self.files.text(cut))) if cut else {}
            blamed = listed or group.folder or group.paths[0]
            if masks := self._masks(group, classes, full_names):
                self.found.used.update(filter(None, (listed,)))
                self.found.sets.append(mask_sets.label_set(group.folder, group.top, masks, classes))
                self._take(self._derived(group))
        except ValueError as error:
            if group.evidence != Evidence.DOUBTFUL:
                self._take({*group.paths, *filter(None, (listed,))})
                self.found.problems.append((blamed, str(error)))

    def _derived(self, group: _Group) -> set[str]:
        """The pictures that have a mask's name, in a folder such as `edges` beside the masks'."""
        twins = (p for path in group.paths for p in self._pictures.get(tree.name(_stem(path)), ())[:200])
        folders = _by_folder(twins, _DERIVED)
        beside = (each for each in folders if tree.parent(each) == group.top and group.folder != group.top)
        return {path for folder in beside for path in folders[folder]}

    def _masks(
        self, group: _Group, classes: legend.Legend | None, full_names: dict[str, str]
    ) -> dict[tuple[str, str], png.Png | str]:
        masks: dict[tuple[str, str], png.Png | str] = {}
        for path, stem in zip(group.paths, self._stems(group, full_names), strict=True):
            if path in self.found.used or (mask := self._mask(path, group.evidence, classes)) is None:
                continue
            self._take({path})
            if photo := self._photo(stem, group):
                for twin in self.files.photos(photo):
                    self.open.pop(twin, None)
            layer = _layer(full_names.get(tree.relative(path, group.folder), path))
            masks[tree.relative(photo, group.top) if photo else stem, layer] = mask
        return masks

    def _mask(self, path: str, evidence: Evidence, classes: legend.Legend | None) -> png.Png | str | None:
        """Or why it cannot be read, or None if it is a photo."""
        self.open.pop(path, None)
        try:
            mask = png.look(self.files.files[path], classes)
        except ValueError as error:
            return None if evidence == Evidence.DOUBTFUL else f"{tree.name(path)}: {error}"
        if fault := mask.fault(classes):
            if self.explicit:
                self.passed_over.append((path, fault))
            return f"{tree.name(path)}: {fault}" if evidence == Evidence.CERTAIN else None
        is_unusual = mask.in_colour and not (classes and classes.colours)
        return None if is_unusual and evidence == Evidence.DOUBTFUL else mask
