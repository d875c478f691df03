"""Gives one label to many items at once."""

from collections.abc import Mapping
from dataclasses import dataclass

from django.db import transaction

from reviewapp.accounts.models import User
from reviewapp.base import etags
from reviewapp.base.refusals import Refused
from reviewapp.projects.models import Project
from reviewapp.review import decisions, schedule
from reviewapp.review.models import Source

MAX_AT_ONCE = 2000


@dataclass(frozen=True)
class Outcome:
    labelled: list[int]
    # Paths that were left alone, because someone else labelled them or a newer image has arrived.
    theirs: list[str]
    replaced: list[str]
    # Those whose label had changed since it was seen, and was kept by choice.
    kept: list[str]


def record_many(
    *,
    project: Project,
    reviewer: User,
    revisions: Mapping[int, int],
    label: str,
    source: Source,
    note: str = "",
    seen: Mapping[int, str] | None = None,
    overrule: str = "",
) -> Outcome:
    """`revisions` and `seen` hold the revision and the etag that the reviewer saw, by item id.

    If a label has changed since, this raises `Stale`. The reviewer's answer comes back as `overrule`.
    """
    decisions.check_label(project, label)
    if len(revisions) > MAX_AT_ONCE:
        raise Refused(f"Label at most {MAX_AT_ONCE:,} images at once.")
    outcome, open_items, changed = Outcome([], [], [], []), [], []
    with transaction.atomic():
        for locked in decisions.lock(project, list(revisions)):
            if revisions[locked.item_id] != locked.revision:
                outcome.replaced.append(locked.path)
            elif locked.label == label and source != Source.SECOND_LOOK and note in ("", locked.note):
                outcome.labelled.append(locked.item_id)
            elif not locked.open_to(project, reviewer):
                outcome.theirs.append(locked.path)
            elif seen and seen.get(locked.item_id, "") not in ("", decisions.etag_of(locked.decision_id)):
                changed.append(locked)
            else:
                open_items.append(locked)
        if changed:
            changed.sort(key=lambda locked: locked.path)
            current = etags.of([(locked.item_id, locked.decision_id) for locked in changed])
            message, partial = decisions.describe_changes(changed), len(changed) < len(revisions)
            if etags.overruled(overrule, current, message, field="overrule", partial=partial):
                open_items += changed
            else:
                outcome.kept.extend(locked.path for locked in changed)
        fields = {"label": label, "source": source, "note": note}
        changes = [(it, it.new(project, reviewer, revision=it.revision, **fields)) for it in open_items]
        decisions.apply(project, changes)
        outcome.labelled.extend(locked.item_id for locked in open_items)
    schedule.retrain_if_due(project)
    return outcome
