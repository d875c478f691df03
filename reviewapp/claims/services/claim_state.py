"""Finding claims, their status, photos and damaged parts, and how new photos and decisions change those."""

from collections import Counter
from collections.abc import Iterable, Sequence
from functools import partial
from typing import Any

from django.db import transaction
from django.db.models import QuerySet, Sum, Value
from django.db.models.functions import StrIndex, Upper

from reviewapp.base import rows
from reviewapp.base.refusals import Conflict
from reviewapp.claims.models import REVIEWED, UNUSABLE, Category, Claim, ClaimCount, Outcome, Reason, Route
from reviewapp.claims.services import classes, findings, routing
from reviewapp.projects.models import Item, Project, Split
from reviewapp.review import listing, loaded_items, schedule

MAX_PHOTOS = 100
# The filter for each status in the claims list.
STATUSES: dict[str, dict[str, str]] = {
    "open": {"route": Route.PERSON, "outcome": ""},
    "automatic": {"route": Route.AUTOMATIC, "outcome": ""},
    **{outcome: {"outcome": outcome} for outcome in Outcome.values},
}

# Every decision runs it, so it is prepared.
_CLAIM = rows.Columns(Claim, "c")
_LOCK_BY_PHOTO = f"""SELECT {_CLAIM} FROM claims_claim c
    WHERE group_id = ANY(ARRAY(SELECT group_id FROM projects_item WHERE id = ANY({rows.array("ids")})))
    ORDER BY group_id FOR NO KEY UPDATE"""


def status(claim: Claim) -> str:
    return claim.outcome or ("automatic" if claim.route == Route.AUTOMATIC else "open")


def photos(claim: Claim) -> list[Item]:
    return list(listing.with_relations(claim.group.items.all()).order_by("path"))


def parts(claim: Claim, its_photos: Sequence[Item]) -> list[dict[str, Any]]:
    if claim.settled_parts is not None:
        return list(claim.settled_parts)
    return findings.damaged_parts(claim.project, its_photos)


def admit(project: Project, items: Sequence[Item]) -> None:
    groups = sorted({item.group_id for item in items})
    Claim.objects.bulk_create(
        [Claim(project=project, group_id=g, round=0) for g in groups], ignore_conflicts=True
    )
    routing.reopen(project, project.claims.filter(group__in=groups))


def lock(project: Project, claim_id: int) -> Claim:
    # Lock the group before the claim. Erasure locks in that order, and the reverse could deadlock.
    if not project.groups.select_for_update(no_key=True).filter(pk=claim_id):
        raise Conflict("This claim has just been erased.")
    return project.claims.select_for_update(no_key=True).get(pk=claim_id)


def take_over(claim: Claim) -> None:
    """Hand an automatically settled claim back to people."""
    claim.route, claim.reason, claim.routed_by, claim.settled_parts = Route.PERSON, Reason.IN_HAND, None, None
    claim.save(update_fields=["route", "reason", "routed_by", "settled_parts"])
    routing.route_again(claim.project, claim.project.claims.filter(pk=claim.pk))
    claim.refresh_from_db(fields=["reason"])
    routing.announce(claim.project, [claim])


def follow_decisions(project: Project, item_ids: Sequence[int]) -> None:
    """Routes these photos' claims again. One stays automatic only while no person contradicts it."""
    claims = [_CLAIM.read(iter(row)) for row in rows.fetch(_LOCK_BY_PHOTO, {"ids": list(item_ids)})]
    for claim in claims:
        claim.project = project
        if status(claim) == "automatic" and _is_contradicted(claim):
            take_over(claim)
    their_photos, decided = loaded_items.of_groups([claim.pk for claim in claims]), set(item_ids)
    routing.route_locked(project, claims, their_photos)
    audited = [p for p in their_photos if p.pk in decided and p.split == Split.HELD_OUT and not p.skipped]
    for scope in {photo.scope for photo in audited if photo.scope.active_version_id}:
        # Scoring works out the evidence again, so that a failed audit switches automation off at once.
        scope.project = project
        transaction.on_commit(partial(schedule.refresh, [scope]))


def _is_contradicted(claim: Claim) -> bool:
    its_photos = photos(claim)
    labels = {photo.label for photo in its_photos}
    if REVIEWED not in labels or UNUSABLE in labels:
        return UNUSABLE in labels
    found = findings.damaged_parts(claim.project, its_photos)
    known = classes.of(claim.project)

    def pairs(listed: Sequence[dict[str, Any]]) -> set[tuple[Category | None, Category | None]]:
        # The settled list has the names of its day.
        named = ((row["part"] or "", kind) for row in listed for kind in row["damage"])
        return {(classes.called(part, known), classes.called(kind, known)) for part, kind in named}

    return pairs(found) != pairs(parts(claim, its_photos))


def search(project: Project, *, reference: str = "", status: str = "") -> QuerySet[Claim]:
    """Newest first. Only keys are selected, so that a search reads just an index. See `full_rows`."""
    found = Claim.objects.filter(project=project, **STATUSES.get(status, {}))
    if reference:
        # Not LIKE, for which PostgreSQL may expect few matches, and read the table instead of the index.
        found = found.alias(at=StrIndex("capitals", Upper(Value(reference)))).filter(at__gt=0)
    return found.only("pk").order_by("-pk")


def full_rows(found: Iterable[Claim]) -> list[Claim]:
    claims = Claim.objects.filter(pk__in=[claim.pk for claim in found])
    return list(claims.select_related("group").defer("settled_parts").order_by("-pk"))


def counts(project: Project) -> tuple[Counter[str], Counter[str]]:
    """The claims by status, and the open ones by reason."""
    statuses, reasons = Counter[str](), Counter[str]()
    kinds = ClaimCount.objects.filter(project=project).values("route", "outcome", "reason")
    for kind in kinds.annotate(claims=Sum("count")).order_by("reason"):
        name = status(Claim(route=kind["route"], outcome=kind["outcome"]))
        statuses[name] += kind["claims"]
        if name == "open" and kind["claims"]:
            reasons[kind["reason"]] += kind["claims"]
    return statuses, reasons
