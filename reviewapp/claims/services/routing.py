"""Sends each claim to a person, with the reason, or settles it automatically, and tells webhooks."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain

from django.db.models import Case, F, QuerySet, Value, When

from ml.segments import damage, routing
from ml.segments.arrays import BACKGROUND
from reviewapp.base.arrays import among
from reviewapp.claims.models import (
    REVIEWED,
    UNDECIDED,
    UNUSABLE,
    Assessment,
    Claim,
    Closing,
    Layer,
    Outcome,
    Reason,
    Route,
)
from reviewapp.claims.services import annotations, class_changes, findings, readings
from reviewapp.projects.models import Item, Project, Split
from reviewapp.review import loaded_items, predictions
from reviewapp.training.models import ModelVersion
from reviewapp.webhooks import outbox
from reviewapp.webhooks.events import Event

ROUTED = Event("claim.routed", "A claim gets its route, or its route changes")


def policy(assessment: Assessment, tolerance: float) -> routing.Policy:
    return policies(assessment, [tolerance])[tolerance]


def policies(assessment: Assessment, tolerances: Iterable[float]) -> dict[float, routing.Policy]:
    # Photos of an undone import may come again as held-out ones, and vouch for the version that knows them.
    unfit = assessment.pk and (assessment.version.undone_imports or predates_a_move(assessment.version))
    evidence = [] if unfit else assessment.held_out_results
    training, held_out = map(routing.table, (assessment.training_results, evidence))
    return {tolerance: routing.policy(training, held_out, tolerance) for tolerance in tolerances}


def predates_a_move(version: ModelVersion) -> bool:
    """Such a version is blind to the moved class, and no audit makes up for that."""
    changes = class_changes.of(version.scope.project_id)
    return any(changes.moved(layer, version.settings.get(layer, ())) for layer in Layer.values)


def tolerance(project: Project) -> float:
    # An admin may have lowered it since a long job loaded the project.
    project.refresh_from_db(fields=["options"])
    return float(project.option("tolerance")) / 100


def _by_claim(items: Iterable[Item]) -> dict[int, list[Item]]:
    grouped = defaultdict(list)
    for item in items:
        grouped[item.group_id].append(item)
    return grouped


def evaluate_claims(
    project: Project,
    items: Sequence[Item],
    pieces: Mapping[int, damage.Predicted | None],
    unexpected: Collection[int],
    split: Split,
) -> list[routing.ClaimResult]:
    """The uncertainty of each claim that lies wholly in `split`, and whether its damaged parts were wrong.

    `pieces` is the predicted damage by item id, and `unexpected` has the items with an unexpected region. A
    photo that was sent again under another reference is no new evidence, so it counts in one claim only.
    """
    given = among(item.pk for item in items if item.split == split)
    reviewed = project.items.filter(given, split=split, label=REVIEWED)
    truth = annotations.damaged_parts(reviewed, class_changes.of(project.pk))
    judged = []
    for photos in _by_claim(items).values():
        each = [found for photo in photos if photo.split == split and (found := pieces.get(photo.pk))]
        if len(each) < len(photos):
            continue
        seen = _merged(each)
        said = [truth.get(photo.pk) for photo in photos if photo.label != UNUSABLE]
        true_parts = {part for parts in said for part in parts or []}
        wrong = None if None in said else damage.damaged_parts(seen.listed) != true_parts
        doubt = routing.NEVER if any(photo.pk in unexpected for photo in photos) else routing.doubt(*seen)
        judged.append((routing.ClaimResult(doubt, wrong), {photo.image_id for photo in photos}))
    kept, counted = [], set[int]()
    # Of claims that share a photo, a wrong one counts before a right one, and that before an unreviewed one.
    for result, images in sorted(judged, key=lambda pair: (not pair[0].wrong, pair[0].wrong is None)):
        if counted.isdisjoint(images):
            kept.append(result)
            counted |= images
    return kept


def reopen(project: Project, claims: QuerySet[Claim]) -> None:
    """Their photos have changed, so what was decided no longer holds. Only a person ends an escalation."""
    trained = project.scopes.filter(active_version__isnull=False).exists()
    reason = Reason.UNPROCESSED if trained else Reason.NO_MODEL
    # Lock in id order, as decisions do, to avoid deadlocks. An UPDATE alone locks in any order.
    list(claims.select_for_update(of=["self"], no_key=True).order_by("pk").values_list("pk"))
    # With a model, the next scoring announces the route, so only the loss of an automatic one is sent now.
    news = claims.filter(route=Route.AUTOMATIC) if trained else claims
    announce(project, _as_reopened(news, reason))
    claims.update(
        round=F("round") + 1,
        route=Route.PERSON,
        reason=reason,
        outcome=Case(When(outcome=Outcome.ESCALATED, then="outcome"), default=Value("")),
        settled_parts=None,
        routed_by=None,
    )


def _as_reopened(claims: QuerySet[Claim], reason: Reason) -> Iterator[Claim]:
    for claim in claims.select_related("group").order_by("pk"):
        claim.round, claim.route, claim.reason = claim.round + 1, Route.PERSON, reason
        yield claim


def route_open_claims(project: Project, version: ModelVersion, claim_ids: Collection[int]) -> None:
    """Call it while the scope is locked, and once the version's evidence is up to date."""
    _route(project, project.claims.filter(among(claim_ids), outcome__in=UNDECIDED), settled_by=version)


def route_again(project: Project, claims: QuerySet[Claim]) -> None:
    """Update each claim's reason after a person's action. Only scoring can make a claim automatic."""
    _route(project, claims, settled_by=None)


def _route(project: Project, claims: QuerySet[Claim], *, settled_by: ModelVersion | None) -> None:
    locked = list(claims.filter(route=Route.PERSON).select_for_update(no_key=True).order_by("pk"))
    route_locked(project, locked, loaded_items.of_groups([claim.pk for claim in locked]), settled_by)


def route_locked(
    project: Project, claims: Sequence[Claim], items: Iterable[Item], settled_by: ModelVersion | None = None
) -> None:
    """For a caller that has locked the claims, and then read their photos with `loaded_items`."""
    waiting, photos = [claim for claim in claims if claim.route == Route.PERSON], _by_claim(items)
    router = _Router(project, waiting, settled_by)
    by_reason, news, unprocessed = defaultdict(list), [], []
    for claim in waiting:
        if its_photos := photos[claim.group_id]:
            claim.group = its_photos[0].group
        reason = router.reason(claim, its_photos)
        if reason == Reason.CONFIDENT:
            if settled_by is None:
                continue
            claim.route, claim.routed_by = Route.AUTOMATIC, settled_by
            claim.settled_parts = findings.damaged_parts(project, its_photos)
        if reason == Reason.CONFIDENT or claim.reason == Reason.UNPROCESSED != reason:
            news.append(claim)
        elif claim.reason == Reason.UNPROCESSED:
            unprocessed.append(claim)
        if reason != claim.reason:
            claim.reason = reason
            by_reason[reason].append(claim)
    if settled := by_reason.pop(Reason.CONFIDENT, None):
        Claim.objects.bulk_update(settled, ["route", "reason", "routed_by", "settled_parts"], batch_size=500)
    for reason, changed in by_reason.items():
        Claim.objects.filter(among(claim.pk for claim in changed)).update(reason=reason)
    # If no photo still waits to be scored, "unprocessed" is the final reason, and is announced.
    stuck = (
        c for c in unprocessed if all(predictions.of(p) or p.image.set_aside for p in photos[c.group_id])
    )
    if news or unprocessed:
        announce(project, chain(news, _once_a_round(project, stuck)))


@dataclass
class _Router:
    """Finds a claim's reason. Labels alone decide most cases, so everything else is loaded lazily."""

    project: Project
    claims: Sequence[Claim]
    # The version that must have read every photo, if any.
    version: ModelVersion | None

    @cached_property
    def _active(self) -> int | None:
        if self.version:
            return self.version.pk
        return self.project.scopes.values_list("active_version", flat=True).first()

    @cached_property
    def _policy(self) -> routing.Policy:
        return policy(Assessment.objects.get(version=self._active), tolerance(self.project))

    @cached_property
    def _changes(self) -> class_changes.Changes:
        return class_changes.of(self.project.pk)

    @cached_property
    def _closed_before(self) -> set[int]:
        return set(Closing.objects.filter(claim__in=self.claims).values_list("claim", flat=True))

    def _has_read(self, photo: Item) -> bool:
        read = readings.is_read(predictions.of(photo))
        return read and (not self.version or photo.prediction.version_id == self._active)

    def reason(self, claim: Claim, photos: Sequence[Item]) -> Reason:
        usable = [photo for photo in photos if photo.label != UNUSABLE]
        if (claim.unreadable or not all(map(self._has_read, usable))) and self._active:
            return Reason.UNPROCESSED
        if len(usable) < len(photos):
            return Reason.UNUSABLE
        if not all(readings.has_pieces(predictions.of(photo)) for photo in photos):
            return Reason.NO_MODEL
        # From here on the reasons speak of the model's masks, which a person's have replaced.
        if any(photo.label for photo in photos):
            return Reason.IN_HAND
        if any(readings.unexpected_count(photo.prediction) for photo in photos):
            return Reason.UNEXPECTED
        each = [found for photo in photos if (found := readings.pieces(photo.prediction, self._changes))]
        if doubt := _doubt(_merged(each), self._policy):
            return doubt
        if not self._policy.on:
            return Reason.OFF
        if claim.group.held_out:
            return Reason.AUDIT
        # A claim stays with people even after their decisions on it are undone.
        if claim.reason in (Reason.IN_HAND, Reason.UNUSABLE):
            return Reason.IN_HAND
        return Reason.CLOSED_BEFORE if claim.pk in self._closed_before else Reason.CONFIDENT


def _merged(photos: Sequence[damage.Predicted]) -> damage.Predicted:
    listed = [piece for photo in photos for piece in photo.listed]
    return damage.Predicted(listed, [piece for photo in photos for piece in photo.raw])


def _doubt(found: damage.Predicted, rule: routing.Policy) -> Reason | None:
    threshold = routing.HIGHEST_THRESHOLD if rule.threshold is None else rule.threshold
    if not found.listed:
        return Reason.UNLISTED if damage.sizeable(found.raw) else Reason.NO_DAMAGE
    if BACKGROUND in damage.damaged_parts(found.listed):
        return Reason.BACKGROUND
    if routing.doubt(found.listed) > threshold:
        return Reason.DOUBTFUL
    return Reason.UNLISTED if routing.doubt(*found) > threshold else None


def announce(project: Project, claims: Iterable[Claim]) -> None:
    outbox.announce(project, ROUTED, map(_notice, claims))


def _once_a_round(project: Project, claims: Iterable[Claim]) -> Iterator[Claim]:
    """Yields each claim once a round, for claims whose rows do not show whether they were announced."""
    for claim in claims:
        memo = outbox.memo(project, f"claim {claim.pk}")
        if memo.said != [claim.round]:
            memo.said = [claim.round]
            memo.save()
            yield claim


def _notice(claim: Claim) -> outbox.Notice:
    data = {
        "id": claim.pk,
        "reference": claim.group.name,
        "round": claim.round,
        "route": claim.route,
        "reason": claim.reason,
    }
    return outbox.Notice(data, group_id=claim.pk)
