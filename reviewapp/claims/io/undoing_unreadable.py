"""Records and takes back what an import does to the files that claims wait for, in `Claim.unreadable`."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager

from django.db.models import Exists, OuterRef, QuerySet

from reviewapp.base import arrays
from reviewapp.base.arrays import among
from reviewapp.claims.models import Claim
from reviewapp.erasure import mentions
from reviewapp.erasure.erasing import counted
from reviewapp.imports.models import Change, Import
from reviewapp.imports.plan import Plan
from reviewapp.imports.undoer import ItemChange
from reviewapp.projects.models import Item

# The kind of `Change`, for one claim and one batch of files. `before` has all the files that the claim was
# waiting for, and `after` those of the import's own that it waits for afterwards.
UNREADABLE = "unreadable"


@contextmanager
def recorded(record: Import, plan: Plan, paths: Collection[str]) -> Iterator[None]:
    """Note what the block changes for the claims of these files."""
    names = arrays.texts({plan.places[path].group for path in paths if path in plan.places})
    claims = Claim.objects.filter(group__project=record.project, group__name__in=names)
    waiting = claims.exclude(unreadable=[]).values_list("pk", "unreadable")
    before = dict(waiting.all())
    yield
    after = {pk: [path for path in files if path in plan.places] for pk, files in waiting.all()}
    Change.objects.bulk_create(
        Change(
            record=record, kind=UNREADABLE, group_id=pk, before=before.get(pk, []), after=after.get(pk, [])
        )
        for pk in before.keys() | after.keys()
    )


def _waited_for(record: Import, claim_ids: Collection[int]) -> dict[int, list[str]]:
    """By claim, the files that it was waiting for before the import."""
    rows = record.changes.filter(among(claim_ids, "group"), kind=UNREADABLE)
    # The earliest of a claim's rows comes last, and wins.
    return dict(rows.order_by("-pk").values_list("group", "before"))


def _left_waiting(changes: QuerySet[Change]) -> defaultdict[int, set[str]]:
    found = defaultdict[int, set[str]](set)
    for claim_id, paths in changes.filter(kind=UNREADABLE).values_list("group", "after"):
        found[claim_id].update(paths)
    return found


def wait_again(record: Import, changes: Sequence[ItemChange]) -> None:
    """Claims that lose these images wait once more for the files that those had mended."""
    lost = defaultdict[int, list[str]](list)
    for change in changes:
        if change.takes_image:
            lost[change.group_id].append(change.path)
    waited = _waited_for(record, lost)
    for claim in Claim.objects.filter(among(waited)):
        # A PDF's photos are named after it.
        mended = [f for f in waited[claim.pk] if any(p == f or p.startswith(f"{f}-") for p in lost[claim.pk])]
        claim.unreadable = sorted({*claim.unreadable, *mended})
        claim.save(update_fields=["unreadable"])


def added(record: Import, changes: Sequence[ItemChange]) -> dict[int, set[str]]:
    """By claim, the files that only this import made it wait for, unless its photos stay or it goes."""
    own = _left_waiting(record.changes.all())
    since = record.project.imports.filter(pk__gt=record.pk, undone_at=None)
    later = _left_waiting(Change.objects.filter(among(own, "group"), record__in=since))
    waited = _waited_for(record, own)
    staying = Item.objects.exclude(among(change.item_id for change in changes if change.takes_item))
    claims = Claim.objects.filter(among(own), Exists(staying.filter(group=OuterRef("pk"))))
    undone = claims.exclude(among({change.group_id for change in changes if change.kept}))
    found = {
        pk: own[pk].intersection(paths).difference(waited[pk], later[pk])
        for pk, paths in undone.values_list("pk", "unreadable")
    }
    return {pk: paths for pk, paths in found.items() if paths}


def stop_waiting(record: Import, files: dict[int, set[str]]) -> None:
    for claim in Claim.objects.filter(among(files)).select_for_update(no_key=True).order_by("pk"):
        claim.unreadable = [path for path in claim.unreadable if path not in files[claim.pk]]
        claim.save(update_fields=["unreadable"])
    # Erasing the claim would not know of them.
    mentions.strike_out(record.project, [path for paths in files.values() for path in paths])


def described(files: dict[int, set[str]]) -> list[str]:
    return [f"The unreadable files that it added to {counted(len(files), 'claim')}."] if files else []
