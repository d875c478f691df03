"""Finding and counting claims, without reading those that are not asked for."""

from collections import Counter
from collections.abc import Iterable

from django.db.models import QuerySet, Sum, Value
from django.db.models.functions import StrIndex, Upper

from reviewapp.claims.models import Claim, ClaimCount
from reviewapp.claims.services import claim_state
from reviewapp.projects.models import Project


def matching(project: Project, *, reference: str = "", status: str = "") -> QuerySet[Claim]:
    """Newest first. Only keys are selected, so that a search reads just an index. See `full_rows`."""
    found = Claim.objects.filter(project=project, **claim_state.STATUSES.get(status, {}))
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
        status = claim_state.status(Claim(route=kind["route"], outcome=kind["outcome"]))
        statuses[status] += kind["claims"]
        if status == "open" and kind["claims"]:
            reasons[kind["reason"]] += kind["claims"]
    return statuses, reasons
