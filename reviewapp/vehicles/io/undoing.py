"""Records what an import puts on file and which verifications it makes, and takes those back."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager

from django.db import transaction
from django.db.models import Exists, OuterRef, Q, QuerySet

from ml.vehicles.reasons import REVIEW
from reviewapp.base import arrays
from reviewapp.base.arrays import among
from reviewapp.base.batching import batched
from reviewapp.erasure import mentions
from reviewapp.erasure.erasing import counted
from reviewapp.imports.models import Change, Import
from reviewapp.imports.undoer import ItemChange, Reason, Summary, Undoer, groups_decided_since
from reviewapp.projects.models import Item, Revision
from reviewapp.review import ranking
from reviewapp.review.models import Source
from reviewapp.vehicles.models import ON_FILE, CaptureLink, Registration, Vehicle, Verification
from reviewapp.vehicles.services import registry, verdicts

# The kinds of `Change`: the ids of one batch's new rows, and the verification of a replaced image.
ROWS, VERIFICATION = "rows", "verification"
_DECLARED = ("vehicle_id", "driver", "declared", "reference_id")
BATCH = 1000
JUDGED = Reason("someone has decided on a photo of the vehicle")
ADDED_TO = Reason("a later import has added to the vehicle")


@contextmanager
def recorded(record: Import | None, names: Collection[str]) -> Iterator[None]:
    """Note the rows that the block adds for the vehicles of these names, in one transaction with them."""
    if record is None:
        yield
        return
    vehicles = record.project.vehicles.filter(external_id__in=names)
    tables: dict[str, QuerySet[Vehicle] | QuerySet[Registration] | QuerySet[Verification]] = {
        "vehicles": vehicles,
        "registrations": Registration.objects.filter(among(vehicles.values("pk"), "vehicle"), approved=None),
        "verifications": Verification.objects.filter(among(vehicles.values("pk"), "vehicle"), imported=True),
    }
    with transaction.atomic():
        before = {name: set(rows.values_list("pk", flat=True)) for name, rows in tables.items()}
        yield
        new = {
            name: sorted(set(rows.values_list("pk", flat=True)) - before[name])
            for name, rows in tables.items()
        }
        record.changes.create(kind=ROWS, after=new)


def _added(record: Import, table: str) -> set[int]:
    return _ids(record.changes.all(), table)


def _ids(changes: QuerySet[Change], table: str) -> set[int]:
    batches = changes.filter(kind=ROWS).values_list(f"after__{table}", flat=True)
    return {pk for ids in batches for pk in ids}


def _built_on(record: Import, names: Collection[str]) -> dict[str, Reason]:
    """Those of these vehicles whose file has to stay as it is, by name."""
    project = record.project
    groups = dict(project.groups.filter(name__in=arrays.texts(names)).values_list("pk", "name"))
    photos = Revision.objects.filter(among(groups, "item__group"), origin__gt=record.pk)
    later = _ids(Change.objects.filter(record__project=project, record__gt=record.pk), "registrations")
    registered = Registration.objects.filter(among(later), vehicle__external_id__in=arrays.texts(names))
    added_to = [
        *(groups[pk] for pk in photos.values_list("item__group", flat=True)),
        *registered.values_list("vehicle__external_id", flat=True),
    ]
    judged = [groups[pk] for pk in groups_decided_since(record, groups)]
    return dict.fromkeys(added_to, ADDED_TO) | dict.fromkeys(judged, JUDGED)


class VehiclesUndoer(Undoer):
    def replacing(self, record: Import, items: Sequence[Item]) -> None:
        going = Verification.objects.filter(among(item.pk for item in items), imported=True)
        Change.objects.bulk_create(
            Change(record=record, kind=VERIFICATION, item_id=row.pop("pk"), before=row)
            for row in map(dict, going.values("pk", *_DECLARED))
        )

    def reasons(self, record: Import, changes: Sequence[ItemChange], *, lock: bool) -> dict[int, Reason]:
        is_reference = Exists(Registration.objects.filter(reference=OuterRef("pk")))
        items = Item.objects.filter(among(change.item_id for change in changes))
        on_file = dict(items.filter(Q(label=ON_FILE) | is_reference).values_list("pk", "group__name"))
        kept = _built_on(record, set(on_file.values()))
        return {pk: kept[name] for pk, name in on_file.items() if name in kept}

    def summary(self, record: Import, changes: Sequence[ItemChange]) -> Summary:
        return _OnFile(record, changes).summary

    def names(self, changes: Sequence[ItemChange]) -> Sequence[str]:
        going = Verification.objects.filter(among(change.item_id for change in changes if change.takes_item))
        return list(going.values_list("declared", flat=True))

    def release(self, record: Import, changes: Sequence[ItemChange]) -> Sequence[int]:
        registry.release([change.item_id for change in changes if change.takes_item])
        own = _added(record, "verifications")
        going = Verification.objects.filter(
            among(change.item_id for change in changes if change.takes_image or change.item_id in own)
        )
        references = [pk for pk in going.values_list("reference", flat=True) if pk]
        going.delete()
        return references

    def restored(self, record: Import, changes: Sequence[ItemChange]) -> None:
        left = [change.item_id for change in changes if not change.takes_item]
        _verify_again(record, [change.item_id for change in changes if change.takes_image])
        verified = dict(Verification.objects.filter(among(left)).in_bulk())
        registry.follow([pk for pk in left if pk not in verified], {})
        verdicts.follow(record.project, list(verified))
        # Those that were sent to people wait for them again.
        for waiting in Verification.objects.filter(among(left), item__label="", weight__gt=0):
            source = Source.FORWARDED if waiting.answer == REVIEW else Source.AUDIT
            ranking.put(waiting.pk, position=int(waiting.created_at.timestamp() * 1000), source=source)

    def finish(self, record: Import, kept: Sequence[ItemChange]) -> Summary:
        # Locked first, so that no link or verification comes for a vehicle that is found unused.
        new = Vehicle.objects.filter(among(_added(record, "vehicles")))
        list(new.select_for_update().order_by("pk").only("pk"))
        on_file = _OnFile(record, kept)
        # Nothing will be left by which an erasure could find these names.
        plates = Registration.objects.filter(among(on_file.registrations)).values_list("plate", flat=True)
        names = Vehicle.objects.filter(among(on_file.vehicles)).values_list("external_id", flat=True)
        mentions.strike_out(record.project, [*names, *plates])
        for ids in batched(on_file.registrations, BATCH):
            registry.withdraw(Registration.objects.filter(pk__in=ids))
        for ids in batched(on_file.vehicles, BATCH):
            Vehicle.objects.filter(pk__in=ids).delete()
        return on_file.summary


def _verify_again(record: Import, item_ids: Sequence[int]) -> None:
    """The earlier images' verifications come back unchecked, and the next scoring checks them."""
    project, earlier = record.project, record.changes.filter(among(item_ids, "item"), kind=VERIFICATION)
    declared = dict(earlier.order_by("-pk").values_list("item", "before"))
    named = [row["reference_id"] for row in declared.values() if row["reference_id"]]
    # A reference may have been erased meanwhile.
    images = set(project.images.filter(among(named)).values_list("pk", flat=True))
    for row in declared.values():
        row["reference_id"] = row["reference_id"] if row["reference_id"] in images else None
    Verification.objects.bulk_create(
        Verification(item_id=pk, project=project, imported=True, **row) for pk, row in declared.items()
    )
    earlier.delete()


class _OnFile:
    """The ids of an import's registrations and vehicles that go, once these changes are undone."""

    def __init__(self, record: Import, changes: Sequence[ItemChange]) -> None:
        own = Registration.objects.filter(among(_added(record, "registrations")))
        names = dict(own.values_list("pk", "vehicle__external_id"))
        new = Vehicle.objects.filter(among(_added(record, "vehicles")))
        kept = _built_on(record, {*names.values(), *new.values_list("external_id", flat=True)})
        self.registrations = [pk for pk, name in names.items() if name not in kept]

        going = [change.item_id for change in changes if change.takes_item]
        users = [
            Registration.objects.filter(vehicle=OuterRef("pk")).exclude(among(self.registrations)),
            Verification.objects.filter(vehicle=OuterRef("pk")).exclude(among(going)),
            CaptureLink.objects.filter(vehicle=OuterRef("pk")),
        ]
        free = new.exclude(external_id__in=arrays.texts(kept))
        unused = dict(free.filter(*(~Exists(rows) for rows in users)).values_list("pk", "external_id"))
        self.vehicles = list(unused)

        changed = {names[pk] for pk in self.registrations} - set(unused.values())
        judged = sum(reason == JUDGED for reason in kept.values())
        taken = [
            (len(unused), "{} that it put on file."),
            (len(changed), "The plates, drivers and references that it put on file for {}."),
        ]
        stays = [
            (judged, "What is on file for {}, because of people's decisions."),
            (len(kept) - judged, "What is on file for {}, because of a later import."),
            (
                free.count() - len(unused),
                "Only the id of {}, because of verifications or links.",
            ),
        ]
        self.summary = Summary(
            *([line.format(counted(n, "vehicle")) for n, line in lines if n] for lines in (taken, stays))
        )
