"""Takes back the classes that an import brought, by comparing the project's classes before and after it."""

import base64
from collections.abc import Sequence
from io import BytesIO
from typing import Any

from django.db.models import Q, QuerySet
from PIL import Image

from reviewapp.auditlog.models import AuditAction, AuditEntry
from reviewapp.base.arrays import among
from reviewapp.claims.models import ONNX, PROBABILITIES, Category, Layer
from reviewapp.claims.services import classes
from reviewapp.claims.services.class_names import plain
from reviewapp.imports.models import Import
from reviewapp.imports.undoer import ItemChange, Summary
from reviewapp.projects import label_counts
from reviewapp.projects.models import Project
from reviewapp.review.models import Opinion
from reviewapp.training.models import ModelVersion

# The kind of `Change`.
CLASSES = "classes"
# What an import can change of a class, and all by which a later change shows.
_FIELDS = ("name", "number", "supercategory", "retired", "placeholder")
_COMPARED = ("name", "retired", "placeholder", "colour", "became_id")
# Past this many masks, a class that was looked for counts as drawn, so that the page stays quick.
MOST_DECODED = 200
NAMED = 12

# A class's layer and value.
Key = tuple[str, int]


def _state(project: Project) -> dict[str, Any]:
    rows = {
        str(c.pk): {name: getattr(c, name) for name in {*_FIELDS, *_COMPARED}} for c in classes.of(project)
    }
    options = Project.objects.values_list("options", flat=True).get(pk=project.pk)
    return {"classes": rows, "segmenter": options.get("segmenter")}


def begin(record: Import) -> None:
    state = _state(record.project)
    record.changes.create(kind=CLASSES, before=state, after=state)


def checkpoint(record: Import) -> None:
    record.changes.filter(kind=CLASSES).update(after=_state(record.project))


def undo(record: Import, kept: Sequence[ItemChange]) -> Summary:
    project = record.project
    classes.locked(project)
    reversal = Reversal(record, kept)
    Category.objects.bulk_update(reversal.changed, _FIELDS)
    project.categories.filter(among(reversal.deleted)).delete()
    if reversal.resets_segmenter:
        project.refresh_from_db(
            fields=["options"], from_queryset=Project.objects.select_for_update(no_key=True)
        )
        project.options = {**project.options, "segmenter": reversal.before["segmenter"]}
        project.save(update_fields=["options"])
    return reversal.summary


class Reversal:
    """What becomes of each class once these changes are undone. It stores nothing."""

    def __init__(self, record: Import, changes: Sequence[ItemChange]) -> None:
        self.record, project = record, record.project
        change = record.changes.filter(kind=CLASSES).first()
        # A worker may have died before it could note anything, or do anything.
        nothing: dict[str, Any] = {"classes": {}, "segmenter": None}
        self.before: dict[str, Any] = change.before if change else nothing
        self.after: dict[str, Any] = change.after if change else nothing
        self.changed: list[Category] = []
        self.deleted: list[int] = []
        self._known = list(project.categories.all())

        segmenter = project.option("segmenter")
        photos_left = label_counts.total(project).total() > sum(change.takes_item for change in changes)
        chose = self.before["segmenter"] != self.after["segmenter"] == segmenter == PROBABILITIES
        self.resets_segmenter = chose and not photos_left
        # The stored output of the insurer's own segmenter has the values of the parts.
        parts_fixed = segmenter == ONNX or (segmenter == PROBABILITIES and photos_left)

        brought = [category for category in self._known if self._was_brought(category)]
        masks = _Masks(record, changes, {(category.layer, category.value) for category in brought})
        edited = self._edited(brought)
        used = [
            c
            for c in brought
            if (c.layer, c.value) in masks.drawn or (parts_fixed and c.layer == Layer.PARTS)
        ]
        going = [category for category in brought if category not in used and category not in edited]
        names = _named(going)
        trained = ModelVersion.objects.filter(
            scope__project=project, created_at__gte=record.created_at
        ).exists()
        for category in going:
            self._take_back(category, remembered=trained or (category.layer, category.value) in masks.sought)
        back = self._bring_back_defaults(masks.imported_since)

        taken = [f"{names} that it brought."] * bool(going)
        taken += [f"{_count(back, 'default ')} that it displaced come{'s' * (len(back) == 1)} back."] * bool(
            back
        )
        taken += ["Its choice of imported probabilities as the part segmenter."] * self.resets_segmenter
        stays = [
            (used, "still used by a mask or the part segmenter"),
            ([category for category in edited if category not in used], "changed by someone since"),
        ]
        self.summary = Summary(taken, [f"{_named(some)}, {why}." for some, why in stays if some])

    def _rows(self, category: Category) -> tuple[dict[str, Any] | None, dict[str, Any] | None]:
        return self.before["classes"].get(str(category.pk)), self.after["classes"].get(str(category.pk))

    def _was_brought(self, category: Category) -> bool:
        """Whether the import made it, or made a class of an unused default, and that still stands."""
        before, after = self._rows(category)
        is_new = after is not None and not after["placeholder"] and (before is None or before["placeholder"])
        return is_new and not category.placeholder

    def _edited(self, brought: Sequence[Category]) -> list[Category]:
        # The log also has what people did while the import ran, which the comparison would take for its work.
        logged = AuditEntry.objects.filter(project=self.record.project, action=AuditAction.CLASSES)
        details = list(logged.filter(at__gte=self.record.created_at).values_list("detail", flat=True))
        merged_into = {category.became_id for category in self._known}
        return [
            category
            for category in brought
            if category.pk in merged_into
            or any(
                getattr(category, name) != self.after["classes"][str(category.pk)][name] for name in _COMPARED
            )
            or any(f"“{category.name}”" in detail for detail in details)
        ]

    def _take_back(self, category: Category, *, remembered: bool) -> None:
        before = self._rows(category)[0]
        if before is None and not remembered:
            self.deleted.append(category.pk)
            self._known.remove(category)
            return
        # Hidden as a displaced default is, so that its value goes on meaning this to a model or a mask.
        hidden = {
            "name": category.name,
            "number": None,
            "supercategory": "",
            "retired": True,
            "placeholder": True,
        }
        for name in _FIELDS:
            setattr(category, name, (before or hidden)[name])
        self.changed.append(category)

    def _bring_back_defaults(self, imported_since: set[str]) -> list[Category]:
        """Not where a later import would have displaced them too, and always where a layer would be empty."""
        current = [category for category in self._known if category.became_id is None]
        listed = [c for c in current if not (c.placeholder and c.retired)]
        names, filled = (
            {plain(c.name) for c in listed},
            {c.layer for c in listed if c.value and not c.placeholder},
        )
        back = []
        for category in current:
            before, after = self._rows(category)
            if category in listed or not before or not after or plain(category.name) in names:
                continue
            displaced = not before["retired"] and after["retired"] and category.layer not in imported_since
            is_default = category.name in classes.DEFAULTS[Layer(category.layer)].split()
            if displaced or (is_default and category.layer not in filled):
                category.retired = False
                back.append(category)
        self.changed += [category for category in back if category not in self.changed]
        return back


class _Masks:
    """What the masks that were stored since the import began, and that stay, say of these classes."""

    def __init__(self, record: Import, changes: Sequence[ItemChange], keys: set[Key]) -> None:
        self.drawn, self.sought, self.imported_since = set[Key](), set[Key](), set[str]()
        going = among(pk for change in changes if change.takes_label for pk in change.decision_ids)
        decisions = record.project.decisions.filter(created_at__gte=record.created_at).exclude(going)
        opinions = Opinion.objects.filter(item__project=record.project, created_at__gte=record.created_at)
        later = decisions.filter(reviewer=None).exclude(origin=record)
        self._keys, self._decoded = keys, 0
        for layer in Layer.values:
            lists = f"content__{layer}__classes"
            for values in later.filter(content__has_key=layer).values_list(lists, flat=True).distinct():
                self.imported_since.add(layer)
                self.drawn |= keys & {(layer, value) for value in values}
            if keys:
                self._read(decisions.filter(Q(origin=record) | Q(reviewer__isnull=False)), layer)
                self._read(opinions, layer)

    def _read(self, rows: QuerySet[Any], layer: str) -> None:
        """A person's mask lists every class as looked for, so only its pixels say which were used."""
        for pk, values in rows.filter(content__has_key=layer).values_list("pk", f"content__{layer}__classes"):
            sought = self._keys & {(layer, value) for value in values}
            self.sought |= sought
            if sought - self.drawn and self._decoded < MOST_DECODED:
                self._decoded += 1
                png = rows.values_list(f"content__{layer}__png", flat=True).get(pk=pk)
                pixels = Image.open(BytesIO(base64.b64decode(png))).histogram()
                sought = {key for key in sought if pixels[key[1]]}
            self.drawn |= sought


def _count(some: Sequence[Category], kind: str = "") -> str:
    return f"{len(some):,} {kind}class{'es' * (len(some) != 1)}"


def _named(some: Sequence[Category]) -> str:
    names = [category.name for category in some[:NAMED]] + ["…"] * (len(some) > NAMED)
    return f"{_count(some)} ({', '.join(names)})"
