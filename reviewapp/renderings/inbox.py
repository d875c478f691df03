"""What waits for a QA manager's final word, and confirming it."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

from django.db import transaction
from django.db.models import Count, Exists, F, OuterRef, Q, QuerySet

from reviewapp.accounts.models import User
from reviewapp.projects.access import May
from reviewapp.projects.models import Item, Project, Scope, Side
from reviewapp.refusals import Refused
from reviewapp.renderings.labels import DEFECTIVE, OK
from reviewapp.renderings.models import Fault, Finding, Forwarded, Pile
from reviewapp.review import decisions
from reviewapp.review.models import Source
from reviewapp.training import predictions

COVERS = 4
# A label is disputed when the model gives the other class at least this probability.
DISPUTED = 0.85
WHOLE_IMAGE = [0, 0, 1, 1]


@dataclass(frozen=True)
class Stack:
    """A pile as it stands now, less what has been decided since it was laid."""

    pile: Pile
    count: int
    among: QuerySet[Forwarded]

    @cached_property
    def covers(self) -> list[Forwarded]:
        members = self.among.filter(pile=self.pile).select_related("item__image")
        return list(members.order_by("odd", "-likeness")[:COVERS])


def waiting(project: Project) -> QuerySet[Forwarded]:
    confirmed = Finding.objects.filter(item=OuterRef("item"), revision=OuterRef("revision"))
    return Forwarded.objects.filter(
        ~Exists(confirmed),
        pile__scope__project=project,
        item__revision=F("revision"),
        item__label__in=["", DEFECTIVE],
    )


def stacks(project: Project, *, family: str | None = None, view: str | None = None) -> list[Stack]:
    """The largest first, and the piles of one-offs last."""
    wanted = {"pile__scope__family": family, "pile__scope__name": view}
    members = waiting(project).filter(
        **{field: value for field, value in wanted.items() if value is not None}
    )
    counts = dict(members.values_list("pile").annotate(Count("pk")))
    piles = Pile.objects.filter(pk__in=counts).select_related("scope", "resembles")
    found = [Stack(pile, counts[pile.pk], members) for pile in piles]
    return sorted(found, key=lambda stack: (stack.pile.box is None, -stack.count, stack.pile.pk))


def unfamiliar(items: QuerySet[Item]) -> QuerySet[Item]:
    return items.filter(prediction__unfamiliar=True, label="")


def drift(project: Project) -> list[tuple[Scope, int]]:
    """The views that hold open renderings unlike anything their model knows, with their number."""
    counts = dict(unfamiliar(project.items.all()).values_list("scope").annotate(Count("pk")))
    return [(scope, counts[scope.pk]) for scope in project.scopes.filter(pk__in=counts)]


def disputed(project: Project, items: QuerySet[Item], user: User) -> QuerySet[Item]:
    """Labels that this person could change and that the model, judging without them, finds wrong.

    Never held-out ones: correcting only those that the model disputes would flatter its figures.
    """
    doubt = Q(label=OK, prediction__score__gte=DISPUTED, prediction__unfamiliar=False) | Q(
        label=DEFECTIVE, prediction__score__lte=1 - DISPUTED
    )
    found = (
        items.exclude(label="").filter(doubt, side=Side.TRAINING).exclude(decision__source=Source.SECOND_LOOK)
    )
    if May.MANAGE in project.allowed:
        return found
    return found.filter(Q(decision__reviewer=user) | Q(decision__reviewer__isnull=True))


@transaction.atomic
def confirm(
    *, project: Project, reviewer: User, revisions: Mapping[int, int], name: str, note: str
) -> tuple[Fault, decisions.Outcome]:
    """Label renderings defective, and file them under the car model's fault of this name, new or known."""
    outcome = decisions.record_many(
        project=project, reviewer=reviewer, revisions=revisions, label=DEFECTIVE, source=Source.FORWARDED
    )
    items = list(project.items.filter(pk__in=outcome.labelled).select_related("scope", "prediction"))
    families = {item.scope.family for item in items}
    if not items:
        raise Refused(
            "Nothing was confirmed: these renderings have been replaced, or labelled by someone else."
        )
    if len(families) > 1:
        raise Refused("A fault belongs to one car model.")
    fault = project.faults.filter(family__in=families, name__iexact=name).first()
    fault = fault or Fault(project=project, family=families.pop(), name=name, confirmed_by=reviewer)
    if note and note not in fault.note:
        fault.note = f"{fault.note}\n{note}".strip()
    fault.state = Fault.State.OPEN
    fault.save()
    findings = [
        Finding(fault=fault, item=item, revision=item.revision, image_id=item.image_id, box=box_of(item))
        for item in items
    ]
    Finding.objects.bulk_create(findings, ignore_conflicts=True)
    return fault, outcome


def box_of(item: Item) -> list[float]:
    prediction = predictions.of(item)
    return list(prediction.details["box"] if prediction else WHOLE_IMAGE)
