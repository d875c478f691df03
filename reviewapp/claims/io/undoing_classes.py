"""Takes back the classes that an import brought, by comparing the project's classes before and after it.

Such a class is hidden, as a displaced default is, and not deleted. A model, a mask, stored probabilities or
an open editor may still hold its value, which must not come to mean another class.
"""

from collections.abc import Sequence
from typing import Any

from django.db.models import Q, QuerySet

from reviewapp.auditlog.models import AuditAction, AuditEntry
from reviewapp.base.arrays import among
from reviewapp.claims.models import ONNX, PROBABILITIES, Category, Layer
from reviewapp.claims.services import annotations, classes
from reviewapp.claims.services.class_changes import Key
from reviewapp.claims.services.class_names import plain
from reviewapp.imports.models import Import
from reviewapp.imports.undoer import ItemChange, Summary
from reviewapp.projects import label_counts
from reviewapp.projects.models import Project
from reviewapp.review.models import Opinion

# The kind of `Change`.
CLASSES = "classes"
# What an import can change of a class, and all by which a later change shows.
_FIELDS = ("name", "number", "supercategory", "retired", "placeholder")
_COMPARED = ("name", "retired", "placeholder", "colour", "became_id")
_HIDDEN = {"number": None, "supercategory": "", "retired": True, "placeholder": True}
# Past this many masks, a class that was looked for counts as drawn, so that the page stays quick.
MOST_DECODED = 200
NAMED = 12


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
    Category.objects.bulk_update({*reversal.going, *reversal.returning}, _FIELDS)
    if reversal.resets_segmenter:
        project.refresh_from_db(
            fields=["options"], from_queryset=Project.objects.select_for_update(no_key=True)
        )
        project.options = {**project.options, "segmenter": reversal.before["segmenter"]}
        project.save(update_fields=["options"])
    return reversal.summary()


class Reversal:
    """What becomes of each class once these changes are undone. It stores nothing."""

    def __init__(self, record: Import, changes: Sequence[ItemChange]) -> None:
        self.record, project = record, record.project
        change = record.changes.filter(kind=CLASSES).first()
        # A worker may have died before it could note anything, or do anything.
        nothing: dict[str, Any] = {"classes": {}, "segmenter": None}
        self.before: dict[str, Any] = change.before if change else nothing
        self.after: dict[str, Any] = change.after if change else nothing
        self._known = list(project.categories.select_related("became"))

        segmenter = project.option("segmenter")
        photos_left = label_counts.total(project).total() > sum(change.takes_item for change in changes)
        chose = self.before["segmenter"] != self.after["segmenter"] == segmenter == PROBABILITIES
        self.resets_segmenter = chose and not photos_left
        # The stored output of the insurer's own segmenter has the values of the parts.
        parts_fixed = segmenter == ONNX or (segmenter == PROBABILITIES and photos_left)

        brought = [category for category in self._known if self._was_brought(category)]
        masks = _Masks(record, changes, {(category.layer, category.value) for category in brought})
        self.used = [
            c
            for c in brought
            if not c.became
            and ((c.layer, c.value) in masks.drawn or (parts_fixed and c.layer == Layer.PARTS))
        ]
        unused = [category for category in brought if category not in self.used]
        self.edited = self._edited(unused)
        self.going = [category for category in unused if category not in self.edited]
        # Named first, since a default gets its own spelling back.
        self._going_named = _named(self.going)
        for category in self.going:
            self._take_back(category)
        self.returning = self._bring_back_defaults(masks.layers_imported_since)

    def summary(self) -> Summary:
        taken, kept = [], []
        if self.going:
            taken.append(f"{self._going_named} that it brought.")
        if self.returning:
            come = "comes" if len(self.returning) == 1 else "come"
            taken.append(f"{_count(self.returning, 'default ')} that it displaced {come} back.")
        if self.resets_segmenter:
            taken.append("Its choice of imported probabilities as the part segmenter.")
        if self.used:
            kept.append(f"{_named(self.used)}, still used by a mask or the part segmenter.")
        # One that was merged into another has gone already. One that was moved lives on under its name.
        if edited := [c for c in self.edited if not c.became or c.became.name == c.name]:
            kept.append(f"{_named(edited)}, changed by someone since.")
        return Summary(taken, kept)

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
            or any(detail.startswith(classes.subject(category)) for detail in details)
        ]

    def _take_back(self, category: Category) -> None:
        earlier = self._rows(category)[0] or {"name": category.name, **_HIDDEN}
        for name in _FIELDS:
            setattr(category, name, earlier[name])

    def _bring_back_defaults(self, layers_imported_since: set[str]) -> list[Category]:
        """Not where a later import would have displaced them too, and always where a layer would be empty."""
        current = [category for category in self._known if category.became_id is None]
        listed = [c for c in current if not (c.placeholder and c.retired)]
        names = {plain(c.name) for c in listed}
        filled = {c.layer for c in listed if c.value and not c.placeholder}
        back = []
        for category in current:
            before, after = self._rows(category)
            if category in listed or not before or not after or plain(category.name) in names:
                continue
            displaced = not before["retired"] and after["retired"]
            is_default = category.name in classes.DEFAULTS[Layer(category.layer)].split()
            if (displaced and category.layer not in layers_imported_since) or (
                is_default and category.layer not in filled
            ):
                category.retired = False
                back.append(category)
        return back


class _Masks:
    """Which of these classes are `drawn` in the masks that were stored since the import began, and stay."""

    def __init__(self, record: Import, changes: Sequence[ItemChange], keys: set[Key]) -> None:
        self.drawn, self.layers_imported_since = set[Key](), set[str]()
        going = among(pk for change in changes if change.takes_label for pk in change.decision_ids)
        decisions = record.project.decisions.filter(created_at__gte=record.created_at).exclude(going)
        opinions = Opinion.objects.filter(item__project=record.project, created_at__gte=record.created_at)
        later = decisions.filter(reviewer=None).exclude(origin=record)
        self._keys, self._decoded = keys, 0
        for layer in Layer.values:
            lists = f"content__{layer}__classes"
            for values in later.filter(content__has_key=layer).values_list(lists, flat=True).distinct():
                self.layers_imported_since.add(layer)
                self.drawn |= keys & {(layer, value) for value in values}
            if keys:
                self._read(decisions.filter(Q(origin=record) | Q(reviewer__isnull=False)), layer)
                self._read(opinions, layer)

    def _read(self, rows: QuerySet[Any], layer: str) -> None:
        """A person's mask lists every class as looked for, so only its pixels say which were used."""
        for pk, values in rows.filter(content__has_key=layer).values_list("pk", f"content__{layer}__classes"):
            sought = (self._keys & {(layer, value) for value in values}) - self.drawn
            if sought and self._decoded < MOST_DECODED:
                self._decoded += 1
                # Its claim may have been erased meanwhile.
                mask = annotations.mask(
                    rows.filter(pk=pk).values_list("content", flat=True).first() or {}, layer
                )
                sought = {key for key in sought if mask is not None and key[1] in mask}
            self.drawn |= sought


def _count(some: Sequence[Category], kind: str = "") -> str:
    return f"{len(some):,} {kind}class{'es' * (len(some) != 1)}"


def _named(some: Sequence[Category]) -> str:
    names = [category.name for category in some[:NAMED]] + ["…"] * (len(some) > NAMED)
    return f"{_count(some)} ({', '.join(names)})"
