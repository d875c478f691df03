"""What a claims project tells webhooks."""

from collections.abc import Iterable, Iterator

from reviewapp.claims.models import Claim
from reviewapp.projects.models import Project
from reviewapp.webhooks import outbox
from reviewapp.webhooks.events import Event

ROUTED = Event("claim.routed", "A claim gets its route, or its route changes")
EVENTS = [ROUTED]


def routed(project: Project, claims: Iterable[Claim]) -> None:
    outbox.announce(project, ROUTED, map(_notice, claims))


def once_a_round(project: Project, claims: Iterable[Claim]) -> Iterator[Claim]:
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
