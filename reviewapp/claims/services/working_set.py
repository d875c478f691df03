"""The claims that a version learns from, is judged on, reads again and ranks.

It is bounded, so that neither a new claim nor a new version costs more as the years pass. Older claims keep
the masks and the route that they have.
"""

from reviewapp.base.arrays import among
from reviewapp.claims.models import REVIEWED, UNDECIDED, Reason, Route
from reviewapp.projects.models import Item, Project, Scope, Split

RECENT = 2000
# Held-out claims are taken from this many newest. A whole span of time keeps them a random sample.
EVIDENCE = 10_000


def claim_ids(project: Project) -> set[int]:
    newest = list(project.claims.order_by("-pk").values_list("pk", "group__held_out")[:EVIDENCE])
    groups = {group for age, (group, held_out) in enumerate(newest) if age < RECENT or held_out}
    unrouted = project.claims.filter(
        route=Route.PERSON, outcome__in=UNDECIDED, reason__in=[Reason.UNPROCESSED, Reason.NO_MODEL]
    )
    groups.update(unrouted.values_list("pk", flat=True))
    # Unranked, the photos of a backlog would come after those of every recent claim, settled or not.
    older = project.claims.filter(pk__lt=min((group for group, _ in newest[:RECENT]), default=0))
    waiting = older.filter(route=Route.PERSON, outcome="", group__held_out=False)
    groups.update(waiting.order_by("-pk").values_list("pk", flat=True)[:RECENT])
    groups.update(project.items.filter(label=REVIEWED, split=Split.TRAINING).values_list("group", flat=True))
    return groups


def outdated_photos(scope: Scope) -> int:
    """How many of the recent claims' photos another version read. The whole set is too slow for a page."""
    recent = scope.project.claims.order_by("-pk").values("pk")[:RECENT]
    read = Item.objects.filter(among(recent, "group"), prediction__isnull=False)
    return read.exclude(prediction__version=scope.active_version_id).count()
