"""Tracks a claim's unreadable and not yet imported files, so that it is not settled without them."""

from collections import defaultdict
from collections.abc import Mapping

from django.db import transaction

from reviewapp.accounts.models import User
from reviewapp.base.refusals import Refused
from reviewapp.claims.models import UNDECIDED, Claim, Reason
from reviewapp.claims.services import claim_state, routing
from reviewapp.imports.plan import ImportOptions, Place
from reviewapp.projects import lifecycle
from reviewapp.projects.models import Project
from reviewapp.review import schedule


def note(
    project: Project,
    options: ImportOptions,
    places: Mapping[str, Place],
    missing: defaultdict[str, set[str]],
    stored: set[str],
    refused: set[str],
) -> None:
    """Update `Claim.unreadable` after a batch of an import. `missing` has each reference's expected paths."""
    if options.group and not stored:
        return  # A request that brings no photo is refused, and changes nothing.
    lifecycle.lock(project)
    # A label file that held a photo is in no claim itself.
    stored = stored & places.keys()
    names = {places[path].group for path in stored | refused}
    for path in stored:
        missing[places[path].group].discard(path)
    # The filter on the group's project lets PostgreSQL use the index of group names.
    named = project.claims.filter(group__project=project, group__name__in=names)
    for claim in named.select_related("group").select_for_update(of=["self"], no_key=True).order_by("pk"):
        before, now = set(claim.unreadable), missing[claim.group.name]
        same = project.claims.filter(pk=claim.pk)
        if claim.outcome not in UNDECIDED:
            # It is still closed, so it got no new photo. An unreadable file does not reopen it.
            now = set()
        elif claim.reason not in (Reason.UNPROCESSED, Reason.NO_MODEL):
            # It got no new photo in this batch, and those to come may all be known ones.
            now = now & refused
        if now:
            now = now - set(claim.dismissals.filter(round=claim.round).values_list("path", flat=True))
        if (after := (before - stored) | now) != before:
            same.update(unreadable=sorted(after))
        if (now & refused) - before:
            routing.reopen(project, same)
            # Its photos are the same, so what was dismissed stays dismissed.
            claim.dismissals.filter(round=claim.round).update(round=claim.round + 1)


@transaction.atomic
def dismiss(*, project: Project, claim_id: int, reviewer: User, file: str) -> Claim:
    """The claim goes on without this file, and is routed again."""
    claim = claim_state.lock(project, claim_id)
    if file not in claim.unreadable:
        if claim.dismissals.filter(path=file).exists():
            return claim
        raise Refused("This claim is not waiting for that file.")
    claim.unreadable.remove(file)
    claim.save(update_fields=["unreadable"])
    claim.dismissals.create(round=claim.round, reviewer=reviewer, path=file)
    routing.route_again(project, project.claims.filter(pk=claim.pk))
    schedule.refresh(project.scopes.exclude(active_version=None))
    claim.refresh_from_db()
    return claim
