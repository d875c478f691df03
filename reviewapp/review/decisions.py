"""Records what people decide. Decisions are an append-only history; each item points at its current one."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from django.db import transaction
from django.utils import timezone

from reviewapp.accounts.models import User
from reviewapp.base import etags, rows
from reviewapp.base.refusals import Conflict, NotAllowed, Refused, Stale
from reviewapp.projects import label_counts
from reviewapp.projects.models import Item, Permission, Project, Split
from reviewapp.review import opinions, queue, ranking, schedule, second_reviews, throughput
from reviewapp.review.models import Action, Decision, Lease, Source

SKIP = "skip"
MAX_NOTE = 2000

_BY_KEY = "SELECT id FROM review_decision WHERE item_id = %s AND reviewer_id = %s AND key = %s AND key <> ''"


@dataclass(frozen=True)
class LockedItem:
    """All that a new decision needs to know about an item, read under its lock."""

    item_id: int
    scope_id: int
    path: str
    revision: int
    label: str
    skipped: bool
    decision_id: int | None
    decided_by: int | None
    note: str | None
    leased_to: int | None
    lease_source: str | None
    lease_revision: int | None
    predicted: str | None
    score: float | None
    version: int | None
    # The project's share of second opinions, and the item's revisions that were chosen for one.
    share: int | None
    second_reviewed: list[int]

    def new(self, project: Project, reviewer: User | None, **fields: Any) -> Decision:
        leased = reviewer is not None and self.leased_to == reviewer.pk
        revision = fields.pop("revision", None) or (self.lease_revision if leased else None) or self.revision
        if revision > self.revision:
            raise Refused(f"{self.path} has no revision {revision}.")
        fields.setdefault("source", self.lease_source if leased else Source.CHOSEN)
        if revision == self.revision:
            fields.setdefault("replaces_id", self.decision_id)
            if self.version:
                fields["model_said"] = {"label": self.predicted, "score": self.score, "version": self.version}
        return Decision(project=project, item_id=self.item_id, revision=revision, reviewer=reviewer, **fields)

    def belongs_to(self, reviewer: User, revision: int | None) -> bool:
        """Whether the image is theirs to label in the usual way: they hold it, or its label is theirs."""
        return reviewer.pk in (self.leased_to, self.decided_by) and revision in (None, self.revision)

    def open_to(self, project: Project, reviewer: User) -> bool:
        """Only an admin overrules another person."""
        return self.decided_by in (None, reviewer.pk) or Permission.MANAGE in project.allowed


def etag_of(decision_id: int | None) -> str:
    """The etag of an item that has this current decision."""
    return etags.of(decision_id)


def lock(project: Project, item_ids: Sequence[int]) -> list[LockedItem]:
    """Lock these items until the transaction ends, and read them. Erased items are left out."""
    # Two statements, so that the second sees what whoever held the lock before has written. Both are prepared
    # SQL because every decision runs them, and the second takes longer to plan than to run.
    which = f"i.id = ANY({rows.array('ids')}) AND i.project_id = %(project)s"
    named = {"ids": list(item_ids), "project": project.pk}
    rows.fetch(f"SELECT FROM projects_item i WHERE {which} ORDER BY id FOR NO KEY UPDATE", named)
    found = rows.fetch(
        f"""SELECT i.id, i.scope_id, i.path, i.revision, i.label, i.skipped, d.id, d.reviewer_id, d.note,
                  l.reviewer_id, l.source, l.revision, p.label, p.score, v.number,
                  (SELECT share FROM teams_policy WHERE project_id = i.project_id),
                  ARRAY(SELECT revision FROM teams_draw WHERE item_id = i.id)
           FROM projects_item i
           LEFT JOIN review_decision d ON d.id = i.decision_id
           LEFT JOIN review_lease l ON l.item_id = i.id
           LEFT JOIN training_prediction p ON p.item_id = i.id AND p.revision = i.revision
           LEFT JOIN training_modelversion v ON v.id = p.version_id
           WHERE {which}""",
        named,
    )
    return [LockedItem(*row) for row in found]


def lock_one(item: Item) -> LockedItem:
    if found := lock(item.project, [item.pk]):
        return found[0]
    raise Conflict("This image has just been erased.")


def apply(project: Project, changes: Sequence[tuple[LockedItem, Decision]]) -> None:
    """Store labels and make them current. A label for an image that has been replaced is only stored."""
    Decision.objects.bulk_create([decision for _, decision in changes])
    current = [(locked, decision) for locked, decision in changes if decision.revision == locked.revision]
    ranking.withdraw([locked.item_id for locked, _ in current])
    _set_current(
        project,
        [(locked, decision.pk, decision.label) for locked, decision in current],
        new=[decision for _, decision in current],
    )


def _set_current(
    project: Project, changes: Sequence[tuple[LockedItem, int | None, str]], new: Sequence[Decision] = ()
) -> None:
    """Point each item at a decision id and a label, and update everything that depends on its label."""
    if not changes:
        return
    counts: Counter[tuple[int, str]] = Counter()
    for locked, _, label in changes:
        counts[locked.scope_id, locked.label] -= 1
        counts[locked.scope_id, label] += 1
    columns: dict[str, Any] = {
        "items": [locked.item_id for locked, _, _ in changes],
        "decisions": [decision for _, decision, _ in changes],
        "labels": [label for _, _, label in changes],
    }
    # SQL, because `bulk_update` would write a CASE with a branch for each item and column.
    rows.fetch(
        f"""WITH counted AS ({throughput.COUNT})
            UPDATE projects_item i SET decision_id = new.decision, label = new.label, skipped = false
            FROM unnest({rows.array("items")}, {rows.array("decisions")}, {rows.array("labels", "text")})
                AS new (item, decision, label)
            WHERE i.id = new.item""",
        columns | throughput.counted(project, new),
    )
    for locked, decision_id, _ in changes:
        if locked.revision in locked.second_reviewed:
            second_reviews.follow(project, locked.item_id, locked.revision, decision_id)
    label_counts.shift(counts)
    project.workflow.decided(project, [locked.item_id for locked, _, _ in changes])


def check_label(project: Project, label: str) -> None:
    if label not in project.workflow.labels:
        raise Refused(f"“{label}” is not a label here. Use one of: {', '.join(project.workflow.labels)}.")


def _sent_before(item: Item, locked: LockedItem, reviewer: User, key: str, meaning: str) -> Decision | None:
    """What was stored under this idempotency key. `meaning` is the label, or for no label the action."""
    found = rows.fetch(_BY_KEY, [item.pk, reviewer.pk, key]) if key else []
    earlier = Decision.objects.get(pk=found[0][0]) if found else None
    if key and locked.second_reviewed and not earlier:
        earlier = opinions.sent_before(item, reviewer, key)
    if earlier and meaning != (earlier.label if earlier.action == Action.LABEL else earlier.action):
        raise Conflict("This key was already used for a different decision.")
    return earlier


def describe_changes(changed: Sequence[LockedItem]) -> str:
    """Who gave these items their current labels, for someone who saw earlier ones."""
    shown = changed[:5]
    current = Decision.objects.filter(pk__in=[locked.decision_id or 0 for locked in shown])
    authors = dict(current.values_list("pk", "reviewer__username"))
    lines = []
    for locked in shown:
        if locked.decision_id is None:
            lines.append(f"The label of {locked.path} has been taken back.")
            continue
        author = authors[locked.decision_id] or "An import"
        note = f", with the note “{locked.note}”" if locked.note else ""
        lines.append(f"{author} has labelled {locked.path} {locked.label}{note}.")
    if more := len(changed) - len(shown):
        lines.append(f"{more:,} more have changed.")
    return "\n".join(lines)


def _check_replacing(
    project: Project, locked: LockedItem, reviewer: User, etag: str, overrule: bool | None
) -> None:
    if not locked.open_to(project, reviewer):
        raise NotAllowed(
            f"Someone else has labelled {locked.path} {locked.label}; only an admin can change that."
        )
    by_another, current = locked.decided_by not in (None, reviewer.pk), etag_of(locked.decision_id)
    if etag not in ("", current) or (by_another and overrule is False):
        raise Stale(describe_changes([locked]), overrule_with={"etag": current, "overrule": True})


def record(
    *,
    item: Item,
    reviewer: User,
    label: str,
    note: str = "",
    duration_ms: int | None = None,
    revision: int | None = None,
    key: str = "",
    more: Mapping[str, Any] | None = None,
    etag: str = "",
    overrule: bool | None = None,
) -> Decision:
    """Label an item, or with the label "skip" send it to the back of the queue.

    `more` is whatever else was sent, for the workflow to read, and `etag` is that of the item as it was seen.
    From someone who was handed the item for a second opinion this is that opinion, unless `overrule` is
    true. If it is false, not even an admin replaces another person's label.
    """
    project = item.project
    if label != SKIP:
        check_label(project, label)
    with transaction.atomic():
        if label == SKIP:
            ranking.hold_generation([item.scope_id])
        locked = lock_one(item)
        if earlier := _sent_before(item, locked, reviewer, key, label):
            return earlier
        fields: dict[str, Any] = {"note": note, "duration_ms": duration_ms, "key": key}
        if locked.second_reviewed and not overrule and not locked.belongs_to(reviewer, revision):
            second_review = opinions.asked_for(item, reviewer, named=revision, newest=locked.revision)
            if second_review and label == SKIP:
                return opinions.skip(second_review, reviewer, **fields)
            if second_review:
                return opinions.give(
                    second_review, item, reviewer, locked.decision_id, more or {}, label=label, **fields
                )
        decision = locked.new(project, reviewer, label=label, revision=revision, **fields)
        if (
            decision.revision < locked.revision
            and not item.revisions.filter(number=decision.revision).exists()
        ):
            raise Conflict(f"That image of {locked.path} has been taken back with its import.")
        if label == SKIP:
            decision.content = project.workflow.skip_content(more or {})
            return _skip(locked, decision)
        decision.content = project.workflow.decision_content(item, decision, more or {})
        if decision.revision == locked.revision:
            repeated = (locked.decided_by, locked.label, locked.note) == (reviewer.pk, label, note)
            if repeated and decision.replaces and decision.replaces.content == decision.content:
                return decision.replaces
            _check_replacing(project, locked, reviewer, etag, overrule)
        apply(project, [(locked, decision)])
        first = decision.revision == locked.revision and not locked.label
        if locked.share and first and locked.revision not in locked.second_reviewed:
            second_reviews.sample(item, decision, locked.share)
    schedule.retrain_if_due(project)
    return decision


def _skip(locked: LockedItem, decision: Decision) -> Decision:
    decision.action, decision.label, decision.replaces_id = Action.SKIP, "", None
    decision.save()
    if not locked.label and decision.revision == locked.revision:
        Item.objects.filter(pk=locked.item_id).update(skipped=True)
        ranking.put(locked.item_id, position=ranking.SKIPPED + 2**30 + decision.pk, source=decision.source)
        Lease.objects.filter(item_id=locked.item_id, reviewer=decision.reviewer).delete()
        decision.project.workflow.decided(decision.project, [locked.item_id])
    return decision


@transaction.atomic
def undo(*, item: Item, reviewer: User, key: str = "", undoes: str = "") -> Decision:
    """Take back the item's label or skip. An item left without a label is leased to the reviewer again.

    `undoes` is the key of the decision that is meant, so that no other is taken back unseen.
    """
    project = item.project
    ranking.hold_generation([item.scope_id])
    locked = lock_one(item)
    if earlier := _sent_before(item, locked, reviewer, key, Action.UNDO):
        return earlier
    if locked.second_reviewed and (second_review := opinions.to_undo(item, reviewer)):
        return opinions.undo(second_review, item, reviewer, locked.decision_id, key)
    undone = item.decisions.filter(pk=locked.decision_id or 0).first()
    if undone is None and locked.skipped:
        undone = item.decisions.filter(action=Action.SKIP, reviewer=reviewer).last()
    if undone is None:
        raise Conflict(f"There is nothing to undo on {item.path}.")
    if not locked.open_to(project, reviewer):
        raise NotAllowed(f"Someone else has labelled {item.path}; only an admin can undo that.")
    if undoes not in ("", undone.key):
        raise Conflict(f"Nothing was undone, since another decision stands. {describe_changes([locked])}")
    own = item.decisions.filter(reviewer=reviewer).last()
    if own and own.action == Action.SKIP and undone.reviewer_id != reviewer.pk:
        # They mean their skip, and may never have seen this label.
        raise Conflict(f"{item.path} has been labelled {locked.label} since you skipped it.")

    label = undone.replaces.label if undone.replaces else ""
    fields = {"action": Action.UNDO, "source": undone.source, "revision": locked.revision, "key": key}
    decision = locked.new(project, reviewer, label=label, replaces_id=undone.pk, **fields)
    decision.save()
    if not label:
        by_split = Source.AUDIT if item.split == Split.HELD_OUT else Source.ACQUISITION
        # A workflow that fills the queue itself also chooses its own audits.
        source = by_split if project.workflow.queues_arrivals else undone.source
        ranking.put(item.pk, position=0, source=source)
        now = timezone.now()
        lease = {"scope_id": item.scope_id, "reviewer": reviewer, "revision": locked.revision}
        period = {"taken_at": now - queue.BACKDATE, "expires_at": now + queue.LEASE}
        Lease.objects.update_or_create(item=item, defaults={**lease, **period, "source": source})
    _set_current(project, [(locked, undone.replaces_id, label)])
    return decision
