"""What goes when a claim is erased, and when one is old enough."""

from collections.abc import Sequence
from datetime import datetime

from django.db.models import Exists, OuterRef, Q, QuerySet

from reviewapp.claims.models import Claim, Closing, Dismissal, Outcome
from reviewapp.claims.services.claim_state import STATUSES
from reviewapp.erasure.subjects import Erasable, Traces, Wording, untouched
from reviewapp.projects.models import Item, Project


class ErasableClaim(Erasable):
    wording = Wording(
        noun="claim",
        takes="its reference, masks, decisions, notes and all that was computed from its photos",
        title="Claims",
        ages="A claim ages from its last new photo, review or closing.",
        waits="It waits for a person while it is open or escalated.",
    )
    name_field = "group__name"
    page, list_page = "claims:claim", "claims:claims"

    def rows(self, project: Project) -> QuerySet[Claim]:
        return project.claims.all()

    def items(self, project: Project, ids: Sequence[int]) -> QuerySet[Item]:
        return Item.objects.filter(group__in=ids)

    def release(self, project: Project, ids: Sequence[int], item_ids: Sequence[int], *, aged: bool) -> Traces:
        unreadable = project.claims.filter(pk__in=ids).values_list("unreadable", flat=True)
        dismissed = Dismissal.objects.filter(claim__in=ids).values_list("path", flat=True)
        return Traces(words=[*(path for paths in unreadable for path in paths), *dismissed])

    def idle(self, project: Project, since: datetime) -> QuerySet[Claim]:
        closed = Closing.objects.filter(claim=OuterRef("pk"), created_at__gte=since)
        old = project.claims.filter(created_at__lt=since)
        return old.filter(~Exists(closed), untouched(since, item__group=OuterRef("pk")))

    def undecided(self) -> Q:
        return Q(**STATUSES["open"]) | Q(outcome=Outcome.ESCALATED)
