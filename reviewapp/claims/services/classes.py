"""A project's classes of part and of damage."""

from collections.abc import Collection, Sequence
from itertools import chain, count

from django.db import transaction

from ml.segments.arrays import BACKGROUND, UNKNOWN
from ml.segments.formats import labels
from reviewapp.accounts.models import User
from reviewapp.auditlog import entries
from reviewapp.auditlog.models import AuditAction, AuditEntry
from reviewapp.base import etags, locks, rows
from reviewapp.base.names import is_printable
from reviewapp.base.refusals import Conflict, Refused
from reviewapp.claims.models import Category, Layer
from reviewapp.claims.services.class_names import guess_layer, is_background, plain
from reviewapp.projects.models import Project

DEFAULTS: dict[str, str] = {
    Layer.PARTS: (
        "front_bumper rear_bumper hood trunk roof front_door rear_door front_fender rear_fender sill "
        "windshield rear_window side_window headlight taillight grille mirror wheel licence_plate"
    ),
    Layer.DAMAGE: "scratch dent crack broken missing",
}
MAX_NAME = 100

# Every decision runs it, so it is prepared.
_CATEGORY = rows.Columns(Category, "c")
_CURRENT = (
    f"SELECT {_CATEGORY} FROM claims_category c WHERE project_id = %s AND became_id IS NULL ORDER BY id"
)


def peek(project: Project) -> list[Category]:
    """The classes that have not been merged or moved, or else the unsaved defaults. It writes nothing."""
    if project.pk and (found := [_CATEGORY.read(iter(row)) for row in rows.fetch(_CURRENT, [project.pk])]):
        return found
    return [
        Category(project=project, layer=layer, value=value, name=name, placeholder=True)
        for layer, names in DEFAULTS.items()
        for value, name in enumerate(names.split(), 1)
    ]


def of(project: Project) -> list[Category]:
    found = peek(project)
    if found[0].pk:
        return found
    Category.objects.bulk_create(found, ignore_conflicts=True)
    return peek(project)


def names(project: Project, layer: str) -> dict[int, str]:
    """Merged and moved classes are named too, for the figures of older versions."""
    return {**{c.value: c.name for c in _ever(project, of(project), layer)}, BACKGROUND: "background"}


def _ever(project: Project, known: Sequence[Category], layer: str) -> list[Category]:
    return [c for c in chain(known, project.categories.exclude(became=None)) if c.layer == layer]


def colour(category: Category) -> str:
    """ "#rrggbb", also for a class that is not saved."""
    return category.shown_colour


def active(categories: Sequence[Category], layer: str) -> list[int]:
    return [c.value for c in categories if c.layer == layer and c.value != BACKGROUND and not c.retired]


def listed(project: Project) -> list[Category]:
    """The project's classes, without displaced defaults and those of undone imports."""
    return [c for c in of(project) if not (c.placeholder and c.retired)]


def mark_used(project: Project, layer: str, values: Collection[int]) -> None:
    project.categories.filter(layer=layer, value__in=values, placeholder=True).update(placeholder=False)


def locked(project: Project) -> list[Category]:
    """The classes, for a transaction that changes them. It waits for masks that are being saved."""
    locks.for_transaction(f"classes {project.pk}")
    of(project)
    list(project.categories.select_for_update().values_list("pk"))
    return of(project)


def held(project: Project) -> list[Category]:
    """The classes, for a transaction that saves masks. None is merged or taken back before it ends."""
    locks.for_transaction(f"classes {project.pk}", shared=True)
    return of(project)


def name_error(name: str) -> str:
    """Why no class can be called this, or ""."""
    if plain(name) and len(name) <= MAX_NAME and is_printable(name):
        return ""
    return f"A class's name is 1 to {MAX_NAME} printable characters, unlike {name[:120]!r}."


def new(
    project: Project, known: list[Category], layer: str, name: str, *, displacing: bool = False
) -> Category:
    """A new class with the next free mask value. If there is none, an unused default class is reused."""
    taken = {c.value for c in _ever(project, known, layer)}
    value = BACKGROUND if is_background(name) else next(v for v in count(1) if v not in taken)
    if value < UNKNOWN:
        known.append(category := Category(project=project, layer=layer, value=value, name=name))
        return category
    for category in known:
        if category.layer == layer and category.placeholder and (displacing or category.retired):
            return category
    raise Refused(f"A project can have at most {UNKNOWN - 1} classes of {layer}, retired ones included.")


def called(name: str, known: Sequence[Category]) -> Category | None:
    """The class that has this name, or else the one that had it."""
    now = (c for c in known if plain(c.name) == plain(name) and not (c.placeholder and c.retired))
    once = (c for c in known if plain(name) in c.former_names)
    return next(chain(now, once, (c for c in known if plain(c.name) == plain(name))), None)


def _check_layer(name: str, layer: str, known: Sequence[Category]) -> None:
    """One name in both layers would make label files ambiguous. An unused default gives way."""
    for other in known:
        if other.layer == layer or other.value == BACKGROUND or plain(other.name) != plain(name):
            continue
        if not other.placeholder:
            raise Refused(
                f"“{other.name}” is a class of {other.layer} in this project. "
                f"Import it as that, or move it to {layer} on the Classes page first."
            )
        other.retired = True
        other.save()


@transaction.atomic
def adopt(project: Project, incoming: Sequence[tuple[str, labels.Category]]) -> list[Category]:
    """The project's class for each (layer, class), created where needed. Unused defaults are then retired."""
    known, adopted = locked(project), []
    for layer, each in incoming:
        if fault := name_error(each.name):
            raise Refused(fault)
        same = called(each.name, [c for c in known if c.layer == layer])
        if same is None or same.placeholder:
            _check_layer(each.name, layer, known)
        category = same or new(project, known, layer, each.name, displacing=True)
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


def bring_back_defaults(project: Project) -> None:
    """A layer that is left with nothing but displaced defaults offers them again."""
    known = of(project)
    in_use = [c for c in known if not c.placeholder and c.value != BACKGROUND]
    layers = {c.layer for c in in_use}
    for default in known:
        if (
            default.placeholder
            and default.layer not in layers
            and default.name in DEFAULTS[default.layer].split()
        ):
            default.retired = called(default.name, in_use) is not None
            default.save()


def check_current(category: Category) -> None:
    if category.became:
        raise Conflict(category.fate)


def _check_name(known: Sequence[Category], name: str, *, but: int | None = None) -> None:
    if fault := name_error(name):
        raise Refused(fault)
    if is_background(name):
        raise Refused("The background needs no class.")
    if any(plain(c.name) == plain(name) and c.pk != but and not (c.placeholder and c.retired) for c in known):
        raise Refused(f"There is a class “{name}” already.")


def subject(category: Category) -> str:
    """How the audit log calls a class, whatever its name is at the time."""
    return f"Class {category.value} of {category.layer}: "


@transaction.atomic
def add(*, project: Project, layer: str, name: str, by: User | None = None) -> None:
    known = locked(project)
    if any((c.layer, c.name, c.retired) == (layer, name, False) for c in known):
        return
    _check_name(known, name)
    displaced = next((c for c in known if c.layer == layer and plain(c.name) == plain(name)), None)
    category = displaced or new(project, known, layer, name)
    category.name, category.retired, category.placeholder = name, False, False
    category.save()
    entries.record(AuditAction.CLASSES, f"{subject(category)}“{name}” added", by=by, project=project)


def _last_change(category: Category) -> str:
    logged = AuditEntry.objects.filter(project=category.project_id, action=AuditAction.CLASSES)
    last = logged.filter(detail__startswith=subject(category)).select_related("by").order_by("pk").last()
    # Only an import changes a class without an entry.
    who = last.by.username if last and last.by else "An import"
    state = "retired" if category.retired else "in use"
    state += f", in the colour {category.colour}" * bool(category.colour)
    return f"{who} has changed this class. It is called “{category.name}”, and is {state}."


@transaction.atomic
def edit(
    *,
    category: Category,
    name: str,
    retired: bool,
    colour: str = "",
    by: User | None = None,
    etag: str | None = None,
) -> None:
    known = locked(category.project)
    category.refresh_from_db()
    check_current(category)
    changes = [f"renamed “{name}”"] * (name != category.name)
    changes += ["retired" if retired else "brought back"] * (retired != category.retired)
    # A page always sends a colour, which is a choice only if it differs from the one that the class has.
    recoloured = colour.lower() not in ("", category.shown_colour)
    changes += [f"coloured {colour.lower()}"] * recoloured
    if changes:
        etags.check(etag, category.etag, _last_change(category))
        detail = f"{subject(category)}“{category.name}” {' and '.join(changes)}"
        entries.record(AuditAction.CLASSES, detail, by=by, project=category.project)
    _check_name(known, name, but=category.pk)
    # No file has named an unused default, and its new name may mean something else.
    if not category.placeholder:
        category.former_names = sorted({*category.former_names, plain(category.name)} - {plain(name)})
    if recoloured:
        category.colour = colour.lower()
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
        # Say the layer wherever an import could not tell it otherwise.
        return c.supercategory if guess_layer(c.name, c.supercategory) == c.layer else c.layer

    numbers = in_order(project).items()
    return {(c.layer, c.value): labels.Category(number, c.name, supercategory(c)) for c, number in numbers}
