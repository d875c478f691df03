"""A project's classes of part and of damage."""

import re
import unicodedata
from collections.abc import Collection, Sequence
from itertools import chain, count

from django.db import transaction

from ml.segments.arrays import BACKGROUND, UNKNOWN
from ml.segments.formats import labels
from reviewapp.accounts.models import User
from reviewapp.auditlog import entries
from reviewapp.auditlog.models import AuditAction, AuditEntry
from reviewapp.base import etags
from reviewapp.base.names import is_printable
from reviewapp.base.refusals import Refused
from reviewapp.claims.models import Category, Layer
from reviewapp.projects.models import Project

DEFAULTS = {
    Layer.PARTS: (
        "front_bumper rear_bumper hood trunk roof front_door rear_door front_fender rear_fender sill "
        "windshield rear_window side_window headlight taillight grille mirror wheel licence_plate"
    ),
    Layer.DAMAGE: "scratch dent crack broken missing",
}
_DAMAGE_WORDS = re.compile(
    r"\b(damage[sd]?|scratch(es|ed)?|dent(s|ed)?|crack(s|ed)?|broken|shatter(ed)?|missing|rust|corrosion"
    r"|chip(s|ped)?|flaking|tear|torn|smash(ed)?|scuffs?|tire flat|flat t[iy]re|deformation)\b"
)
MAX_NAME = 100


def plain(name: str) -> str:
    """Front_Door and "front door" are one class."""
    return re.sub(r"[\s_-]+", " ", unicodedata.normalize("NFKC", name).casefold()).strip()


def sounds_like_damage(name: str) -> bool:
    return bool(_DAMAGE_WORDS.search(plain(name)))


def of(project: Project) -> list[Category]:
    if found := list(Category.objects.filter(project=project)):
        return found
    defaults = [
        Category(project=project, layer=layer, value=value, name=name, placeholder=True)
        for layer, names in DEFAULTS.items()
        for value, name in enumerate(names.split(), 1)
    ]
    Category.objects.bulk_create(defaults, ignore_conflicts=True)
    return list(Category.objects.filter(project=project))


def names(project: Project, layer: str) -> dict[int, str]:
    return {**{c.value: c.name for c in of(project) if c.layer == layer}, BACKGROUND: "background"}


def active(categories: Sequence[Category], layer: str) -> list[int]:
    return [c.value for c in categories if c.layer == layer and c.value != BACKGROUND and not c.retired]


def listed(project: Project) -> list[Category]:
    """The project's classes, without the defaults that an import displaced."""
    return [c for c in of(project) if not (c.placeholder and c.retired)]


def mark_used(project: Project, layer: str, values: Collection[int]) -> None:
    project.categories.filter(layer=layer, value__in=values, placeholder=True).update(placeholder=False)


def _locked(project: Project) -> list[Category]:
    of(project)
    list(project.categories.select_for_update().values_list("pk"))
    return of(project)


def name_error(name: str) -> str:
    """Why no class can be called this, or ""."""
    if plain(name) and len(name) <= MAX_NAME and is_printable(name):
        return ""
    return f"A class's name is 1 to {MAX_NAME} printable characters, unlike {name[:120]!r}."


def _new(project: Project, known: list[Category], layer: str, name: str, *, displacing: bool) -> Category:
    """A new class with the next free mask value. If there is none, an unused default class is reused."""
    taken = {c.value for c in known if c.layer == layer}
    value = BACKGROUND if plain(name) == "background" else next(v for v in count(1) if v not in taken)
    if value < UNKNOWN:
        known.append(category := Category(project=project, layer=layer, value=value, name=name))
        return category
    for category in known:
        if category.layer == layer and category.placeholder and (displacing or category.retired):
            return category
    raise Refused(f"A project can have at most {UNKNOWN - 1} classes of {layer}, retired ones included.")


def _called(name: str, known: Sequence[Category]) -> Category | None:
    now = (c for c in known if plain(c.name) == plain(name) and not (c.placeholder and c.retired))
    once = (c for c in known if plain(name) in c.former_names)
    return next(chain(now, once, (c for c in known if plain(c.name) == plain(name))), None)


def _layer(incoming: labels.Category, known: Sequence[Category]) -> str:
    if plain(incoming.supercategory) in Layer.values:
        return plain(incoming.supercategory)
    if same := _called(incoming.name, known):
        return same.layer
    return Layer.DAMAGE if sounds_like_damage(incoming.name) else Layer.PARTS


@transaction.atomic
def adopt(project: Project, incoming: Sequence[labels.Category]) -> list[Category]:
    """The project's class for each of a file's, created where needed. Unused defaults are then retired."""
    known, adopted = _locked(project), []
    for each in incoming:
        if fault := name_error(each.name):
            raise Refused(fault)
        layer = _layer(each, known)
        same = _called(each.name, [c for c in known if c.layer == layer])
        category = same or _new(project, known, layer, each.name, displacing=True)
        if category.placeholder or category.pk is None:
            category.name, category.retired, category.placeholder = each.name, False, False
            category.supercategory = each.supercategory[:MAX_NAME]
        if category.number is None and all(c.number != each.number for c in known):
            category.number = each.number
        category.save()
        adopted.append(category)
    layers = {category.layer for category in adopted if category.value != BACKGROUND}
    project.categories.filter(layer__in=layers, placeholder=True).update(retired=True)
    return adopted


def _check_name(known: Sequence[Category], name: str, *, but: int | None = None) -> None:
    if fault := name_error(name):
        raise Refused(fault)
    if plain(name) == "background":
        raise Refused("The background needs no class.")
    if any(plain(c.name) == plain(name) and c.pk != but and not (c.placeholder and c.retired) for c in known):
        raise Refused(f"There is a class “{name}” already.")


def _subject(category: Category) -> str:
    """How the audit log calls a class, whatever its name is at the time."""
    return f"Class {category.value} of {category.layer}: "


@transaction.atomic
def add(*, project: Project, layer: str, name: str, by: User | None = None) -> None:
    known = _locked(project)
    if any((c.layer, c.name, c.retired) == (layer, name, False) for c in known):
        return
    _check_name(known, name)
    displaced = next((c for c in known if c.layer == layer and plain(c.name) == plain(name)), None)
    category = displaced or _new(project, known, layer, name, displacing=False)
    category.name, category.retired, category.placeholder = name, False, False
    category.save()
    entries.record(AuditAction.CLASSES, f"{_subject(category)}“{name}” added", by=by, project=project)


def _last_change(category: Category) -> str:
    logged = AuditEntry.objects.filter(project=category.project_id, action=AuditAction.CLASSES)
    last = logged.filter(detail__startswith=_subject(category)).select_related("by").order_by("pk").last()
    # Only an import changes a class without an entry.
    who = last.by.username if last and last.by else "An import"
    state = "retired" if category.retired else "in use"
    return f"{who} has changed this class. It is called “{category.name}”, and is {state}."


@transaction.atomic
def edit(
    *, category: Category, name: str, retired: bool, by: User | None = None, etag: str | None = None
) -> None:
    known = _locked(category.project)
    category.refresh_from_db()
    changes = [f"renamed “{name}”"] * (name != category.name)
    changes += ["retired" if retired else "brought back"] * (retired != category.retired)
    if changes:
        etags.check(etag, category.etag, _last_change(category))
        detail = f"{_subject(category)}“{category.name}” {' and '.join(changes)}"
        entries.record(AuditAction.CLASSES, detail, by=by, project=category.project)
    _check_name(known, name, but=category.pk)
    # No file has named an unused default, and its new name may mean something else.
    if not category.placeholder:
        category.former_names = sorted({*category.former_names, plain(category.name)} - {plain(name)})
    category.name, category.retired, category.placeholder = name, retired, False
    category.save()


def in_order(project: Project) -> dict[Category, int]:
    """Classes with their ids, by id. Those that came from no file are numbered after the rest."""
    categories = listed(project)
    spare = count(max((c.number or 0 for c in categories), default=0) + 1)
    numbers = {c: next(spare) if c.number is None else c.number for c in categories}
    return dict(sorted(numbers.items(), key=lambda pair: pair[1]))


def numbered(project: Project) -> dict[tuple[str, int], labels.Category]:
    """Classes for an export, by layer and value."""

    def supercategory(c: Category) -> str:
        # Say the layer where the name alone would put it in the other one when it is imported again.
        obvious = (c.layer == Layer.DAMAGE) == sounds_like_damage(c.name)
        return c.supercategory if obvious else c.layer

    numbers = in_order(project).items()
    return {(c.layer, c.value): labels.Category(number, c.name, supercategory(c)) for c, number in numbers}
