"""Sends each claim to a person, with the reason, or settles it automatically."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from itertools import chain

from django.db.models import Case, F, QuerySet, Value, When

from ml.segments import damage, routing
from ml.segments.arrays import BACKGROUND
from reviewapp.claims import announcements, findings, readings
from reviewapp.claims.models import (
    REVIEWED,
    UNDECIDED,
    UNUSABLE,
    Assessment,
    Claim,
    Closing,
    Outcome,
    Reason,
    Route,
)
from reviewapp.idlists import among
from reviewapp.projects.models import Item, Project, Side
from reviewapp.training import predictions
from reviewapp.training.models import ModelVersion


def policy(assessment: Assessment, tolerance: float) -> routing.Policy:
    return policies(assessment, [tolerance])[tolerance]


def policies(assessment: Assessment, tolerances: Iterable[float]) -> dict[float, routing.Policy]:
    training, held_out = routing.table(assessment.training_trials), routing.table(assessment.held_out_trials)
    return {tolerance: routing.policy(training, held_out, tolerance) for tolerance in tolerances}


def tolerance(project: Project) -> float:
    # An admin may have lowered it since a long job loaded the project.
    project.refresh_from_db(fields=["options"])
    return float(project.option("tolerance")) / 100


def by_claim(items: Iterable[Item]) -> dict[int, list[Item]]:
    grouped = defaultdict(list)
    for item in items:
        grouped[item.group_id].append(item)
    return grouped


def trials(
    project: Project,
    items: Sequence[Item],
    pieces: Mapping[int, list[damage.Piece] | None],
    surprising: Collection[int],
    side: Side,
) -> list[routing.Trial]:
    """The claims that lie wholly on one side, judged by these pieces (by item id) against people's masks.

    `surprising` are the ids of the items with an unexpected region.
    A photo that was sent again under another reference is no new evidence, so it counts in one claim only.
    """
    given = among(item.pk for item in items if item.side == side)
    reviewed = project.items.filter(given, side=side, label=REVIEWED)
    truth = dict(reviewed.values_list("pk", "decision__content__damaged"))
    judged = []
    for photos in by_claim(items).values():
        if any(photo.side != side or pieces.get(photo.pk) is None for photo in photos):
            continue
        seen = [piece for photo in photos for piece in pieces[photo.pk] or []]
        said: list[list[int] | None] = [
            [] if photo.label == UNUSABLE else truth.get(photo.pk) for photo in photos
        ]
        wrong = (
            None if None in said else damage.damaged_parts(seen) != {p for parts in said for p in parts or []}
        )
        doubt = routing.NEVER if any(photo.pk in surprising for photo in photos) else routing.doubt(seen)
        judged.append((routing.Trial(doubt, wrong), {photo.image_id for photo in photos}))
    found, counted = [], set[int]()
    # Of claims that share a photo, a wrong one counts before a right one, and that before an unreviewed one.
    for trial, images in sorted(judged, key=lambda pair: (not pair[0].wrong, pair[0].wrong is None)):
        if counted.isdisjoint(images):
            found.append(trial)
            counted |= images
    return found


def reopen(project: Project, claims: QuerySet[Claim]) -> None:
    """Their photos have changed, so what was decided no longer holds. Only a person ends an escalation."""
    trained = project.scopes.filter(active_version__isnull=False).exists()
    reason = Reason.UNPROCESSED if trained else Reason.NO_MODEL
    # Where there is a model, the scoring that follows gives the route; only a change is news before that.
    news = claims.filter(route=Route.AUTOMATIC) if trained else claims
    announcements.routed(project, _as_reopened(news, reason))
    claims.update(
        round=F("round") + 1,
        route=Route.PERSON,
        reason=reason,
        outcome=Case(When(outcome=Outcome.ESCALATED, then="outcome"), default=Value("")),
        settled_parts=None,
        routed_by=None,
    )


def _as_reopened(claims: QuerySet[Claim], reason: Reason) -> Iterator[Claim]:
    for claim in claims.select_related("group").select_for_update(of=["self"], no_key=True).order_by("pk"):
        claim.round, claim.route, claim.reason = claim.round + 1, Route.PERSON, reason
        yield claim


def route_open_claims(project: Project, version: ModelVersion, claim_ids: Collection[int]) -> None:
    """Call it while the scope is locked, which keeps new photos out."""
    rule = policy(Assessment.objects.get(version=version), tolerance(project))
    waiting = project.claims.filter(among(claim_ids), route=Route.PERSON, outcome__in=UNDECIDED)
    claims = list(waiting.select_related("group").select_for_update(of=["self"], no_key=True).order_by("pk"))
    closed_before = set(Closing.objects.filter(claim__in=waiting).values_list("claim", flat=True))
    items = project.items.filter(group__claim__in=waiting).select_related("prediction")
    photos = by_claim(items.defer("prediction__heat", "prediction__signature").order_by("path"))
    changed, news, unprocessed = [], [], []
    for claim in claims:
        reason = _reason(claim, photos[claim.group_id], version, rule)
        if reason == Reason.CONFIDENT and claim.pk in closed_before:
            reason = Reason.CLOSED_BEFORE
        if reason == Reason.CONFIDENT:
            claim.route, claim.routed_by = Route.AUTOMATIC, version
            claim.settled_parts = findings.damaged_parts(project, photos[claim.group_id])
        if reason == Reason.CONFIDENT or claim.reason == Reason.UNPROCESSED != reason:
            news.append(claim)
        elif claim.reason == Reason.UNPROCESSED:
            unprocessed.append(claim)
        if reason != claim.reason:
            claim.reason = reason
            changed.append(claim)
    Claim.objects.bulk_update(changed, ["route", "reason", "routed_by", "settled_parts"], batch_size=500)
    # Where no photo is still waiting to be scored, that one could not be processed is the final word.
    stuck = (
        c for c in unprocessed if all(predictions.of(p) or p.image.set_aside for p in photos[c.group_id])
    )
    announcements.routed(project, chain(news, announcements.once_a_round(project, stuck)))


def _reason(claim: Claim, photos: Sequence[Item], version: ModelVersion, rule: routing.Policy) -> Reason:
    opinions = [predictions.of(photo) for photo in photos]
    if claim.unreadable or not all(
        p and p.version_id == version.pk and "unread" not in p.details for p in opinions
    ):
        return Reason.UNPROCESSED
    if any(photo.label == UNUSABLE for photo in photos):
        return Reason.UNUSABLE
    each = [readings.pieces(opinion) for opinion in opinions]
    if None in each:
        return Reason.NO_MODEL
    if any(map(readings.surprises, opinions)):
        return Reason.UNEXPECTED
    pieces = [piece for found in each for piece in found or []]
    if not damage.damaged_parts(pieces):
        return Reason.NO_DAMAGE
    if any(piece.part == BACKGROUND for piece in pieces):
        return Reason.BACKGROUND
    if routing.doubt(pieces) > (routing.HIGHEST_THRESHOLD if rule.threshold is None else rule.threshold):
        return Reason.DOUBTFUL
    if not rule.on:
        return Reason.OFF
    if claim.group.held_out:
        return Reason.AUDIT
    return Reason.IN_HAND if any(photo.label for photo in photos) else Reason.CONFIDENT
