"""Turns what label files say about each photo into imported decisions."""

import math
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from ml import memory_budget
from ml.segments.arrays import BACKGROUND, Mask
from ml.segments.formats.labels import BadLabels, LabelSet, Placed, Size
from reviewapp.base import arrays
from reviewapp.base.refusals import Refused
from reviewapp.claims.io import class_choices
from reviewapp.claims.io.label_files import Described
from reviewapp.claims.models import REVIEWED, Layer
from reviewapp.claims.services import annotations, class_changes, class_names, classes
from reviewapp.images.models import Image
from reviewapp.imports.plan import ClassRow, Label, Report
from reviewapp.projects.models import Item, Project

# Until the user has chosen their layer, a preview draws such classes on one of their own.
UNDECIDED = "undecided"


@dataclass(frozen=True)
class Part:
    """What one label set says about one layer of a photo."""

    layer: str
    photo: Placed
    # The set's classes in this layer. Background rules out only these.
    looked_for: frozenset[str]
    labels: LabelSet


@memory_budget.limited
def overlay(parts: Sequence[Part], values: Mapping[str, int]) -> Mask:
    """The mask that these parts of one layer make together."""
    # A mask for each, and the copies that drawing one takes.
    memory_budget.take(math.prod(parts[0].photo.size) * (len(parts) + 3))
    masks = [part.photo.draw({name: values[name] for name in part.looked_for}, part.layer) for part in parts]
    for later in masks[1:]:
        masks[0] = np.where(later != BACKGROUND, later, masks[0])
    return masks[0]


class MaskImport:
    def __init__(
        self, project: Project, sets: Sequence[LabelSet], described: Described, rows: Sequence[ClassRow]
    ) -> None:
        self._project, self._sets, self._described = project, sets, described
        self._rows = {row["name"]: row for row in rows if row["layer"] != ""}
        self._layer = {
            name: row["layer"] or UNDECIDED
            for name, row in self._rows.items()
            if not class_names.is_background(row["goes_to"])
        }
        self._listed: dict[int, dict[str, frozenset[str]]] = {}
        self._drawn: dict[int, set[str]] = {}
        for labels in sets:
            by_layer = defaultdict(set)
            for category in labels.categories:
                if category.name in self._layer:
                    by_layer[self._layer[category.name]].add(category.name)
            self._listed[id(labels)] = {layer: frozenset(names) for layer, names in by_layer.items()}
            self._drawn[id(labels)] = {name for photo in labels.photos for name in photo.counts}

    def parts(self, sizes: Mapping[str, Size], report: Report) -> dict[str, list[Part]]:
        """What can be used, by photo. `sizes` are those of the photos that have just been read."""
        sizes = {**self._stored_sizes(self._described.keys() - sizes.keys()), **sizes}
        refused = {path for path, _ in report.problems}
        usable, cases = {}, defaultdict[str, list[str]](list)
        for path in sorted(self._described.keys() & sizes.keys() - refused):
            parts = []
            for labels, photo in self._described[path]:
                try:
                    placed = photo.on(sizes[path])
                except BadLabels as error:
                    cases["Files whose labels could not be used"].append(f"{path}, {error}")
                    continue
                cases["Annotations left out"] += [f"{path}, {reason}" for _, reason in placed.dropped]
                parts += self._stated(labels, placed)
            if parts := _without_repeats(path, parts, cases):
                usable[path] = parts
            elif any(photo.counts or photo.dropped for _, photo in self._described[path]):
                cases["Files left unlabelled because none of their annotations is used"].append(path)
        for what, each in cases.items():
            report.note(what, each)
        return usable

    def _stored_sizes(self, paths: set[str]) -> dict[str, Size]:
        if not (paths and self._project.pk):
            return {}
        items = self._project.items.filter(path__in=arrays.texts(paths))
        return {row[0]: row[1:] for row in items.values_list("path", "image__width", "image__height")}

    def _stated(self, labels: LabelSet, photo: Placed) -> list[Part]:
        listed, drawn = self._listed[id(labels)], self._drawn[id(labels)]
        # The layers in which the photo lacks something that was marked. None stands for any of them.
        lost = {self._layer.get(name or "") for name, _ in photo.dropped}
        has_any = any(name in self._layer for name in photo.counts)
        unplaced = [name for name in photo.counts if name not in self._rows]
        if (unplaced and not has_any) or any(map(classes.name_error, unplaced)):
            lost.add(None)

        def states(layer: str) -> bool:
            if listed[layer] & photo.counts.keys():
                return photo.layers is None or layer in photo.layers or layer == UNDECIDED
            if lost & {layer, None}:
                return False
            if photo.layers is not None:
                return layer in photo.layers
            # Every photo of a car has parts, so none drawn means that nobody drew them. Damage may be absent,
            # unless the file draws only parts and merely lists classes of damage.
            if layer != Layer.DAMAGE or (drawn and not drawn & listed[layer]):
                return False
            return has_any or (labels.lists_clean and listed.keys() == {Layer.DAMAGE})

        return [Part(layer, photo, names, labels) for layer, names in listed.items() if states(layer)]

    def label(self, parts: list[Part]) -> Label:
        return Label(REVIEWED, content=partial(self._content, parts), matches=partial(self._matches, parts))

    @cached_property
    def _values(self) -> dict[str, int]:
        """Classes are adopted only once a photo needs them, so that the wrong file changes nothing."""
        categories = class_choices.of(self._sets)
        incoming = [
            (row["layer"] or Layer.DAMAGE, replace(categories[name], name=row["goes_to"]))
            for name, row in self._rows.items()
        ]
        return {
            name: ours.value
            for name, ours in zip(self._rows, classes.adopt(self._project, incoming), strict=True)
        }

    def _masks(self, parts: list[Part], image: Image) -> dict[str, tuple[Mask, set[int]]]:
        """Each layer's mask, and the values that were looked for."""
        masks, size = {}, (image.width, image.height)
        for layer in Layer.values:
            if own := [part for part in parts if part.layer == layer]:
                try:
                    # The image may be an earlier one, or have been replaced since it was read.
                    mask = overlay([replace(part, photo=part.photo.on(size)) for part in own], self._values)
                except BadLabels as error:
                    raise Refused(str(error)) from error
                masks[layer] = mask, {self._values[name] for part in own for name in part.looked_for}
        return masks

    def _content(self, parts: list[Part], item: Item, before: Any) -> annotations.Content:
        merged = standing = annotations.current(before or {}, class_changes.of(item.project_id))
        for layer, (mask, looked_for) in self._masks(parts, item.image).items():
            merged = annotations.with_layer(merged, layer, mask, looked_for)
        merged = annotations.summarised(item, merged)
        # After classes were merged or moved, the same masks are stored in other values.
        return before if merged == standing else merged

    def _matches(self, parts: list[Part], image: Image, stored: annotations.Content) -> bool:
        try:
            drawn = self._masks(parts, image)
        except Refused:
            return False
        stored = annotations.current(stored, class_changes.of(self._project.pk))
        pairs = [(mask, annotations.mask(stored, layer)) for layer, (mask, _) in drawn.items()]
        same = [np.array_equal(mask, other) for mask, other in pairs if other is not None]
        return bool(same) and all(same)


def counts(described: Described) -> Counter[str]:
    """Each class's annotations. One that several files repeat is counted once."""
    total = Counter[str]()
    for said in described.values():
        most = Counter[str]()
        for _, photo in said:
            most |= Counter(photo.counts)
        total.update(most)
    return total


def _without_repeats(path: str, parts: list[Part], cases: defaultdict[str, list[str]]) -> list[Part]:
    """Exports often hold the same labels in several formats. Files of different classes add up."""
    kept: list[Part] = []
    for part in parts:
        earlier = next((other for other in kept if other.looked_for & part.looked_for), None)
        if earlier is None:
            kept.append(part)
            continue
        first, second = earlier.labels.name, part.labels.name
        shared = earlier.looked_for & part.looked_for
        marked = [
            {name: each.photo.counts[name] for name in shared & each.photo.counts.keys()}
            for each in (earlier, part)
        ]
        # Another format may count one shape as several, or several as one.
        alike = earlier.labels.format == part.labels.format
        if marked[0].keys() != marked[1].keys() or (alike and marked[0] != marked[1]):
            what = "Files left unlabelled because label files disagree. Give the right one as the labels"
            cases[what].append(f"{path} in {first} and {second}")
            return []
        cases["Labels that repeat another file's, and are not used"].append(f"{path} in {second}")
    return kept
