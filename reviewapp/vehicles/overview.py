"""How the checks have done lately. Each answer was given before any person's, so none has seen its label."""

from collections import Counter
from dataclasses import dataclass
from typing import Any

from django.contrib.postgres.aggregates import ArrayAgg
from django.db.models import Count, F, OuterRef, Q, Subquery

from ml.vehicles import rates
from ml.vehicles.reasons import APPROVED, REVIEW
from reviewapp.projects.models import Item, Project
from reviewapp.vehicles.assessment import shortfall
from reviewapp.vehicles.models import VERDICTS, Verification

WINDOW = 10_000
COMMONEST = 10


@dataclass(frozen=True)
class Overview:
    total: int
    automatic: int
    tpr_and_fpr: tuple[rates.Rate, rates.Rate] | None
    missing: str
    reasons: list[tuple[str, int]]
    # Verdicts of people on photos that the checks would have decided alone: all, and those that differ.
    compared: int
    disagreeing: int
    disagreements: list[Verification]


def _kinds(project: Project) -> list[dict[str, Any]]:
    """The window's verifications, counted by all that the figures tell apart, in one pass over them."""
    live = project.verifications.filter(imported=False)
    oldest = live.order_by("-pk").values_list("pk", flat=True)[WINDOW - 1 : WINDOW].first() or 0
    # Not a join, which may be planned to read the items of all time.
    label = Subquery(Item.objects.filter(pk=OuterRef("pk")).values("label"))
    recent = live.filter(pk__gte=oldest).exclude(answer="")
    kinds = recent.values("advice", "answer", "verdict", "codes", label=label).annotate(
        size=Count("pk"),
        sampled=Count("pk", filter=Q(weight__gt=0)),
        changed=ArrayAgg("pk", filter=~Q(advice=REVIEW) & ~Q(verdict=F("advice"))),
    )
    return [dict(kind) for kind in kinds]


def _strata(kinds: list[dict[str, Any]]) -> list[rates.Stratum]:
    sizes, good, bad = (Counter[tuple[str, str]]() for _ in range(3))
    for kind in kinds:
        said = kind["advice"], kind["answer"]
        sizes[said] += kind["size"]
        if kind["label"] in VERDICTS:
            (good if kind["verdict"] == APPROVED else bad)[said] += kind["sampled"]
    return [
        rates.Stratum(said[0] == APPROVED, size / max(good[said] + bad[said], 1), good[said], bad[said])
        for said, size in sorted(sizes.items())
    ]


def of(project: Project) -> Overview:
    kinds = _kinds(project)
    strata = _strata(kinds)
    missing = shortfall(sum(s.good for s in strata), sum(s.bad for s in strata))
    if not missing and any(s.approved and not s.good + s.bad for s in strata):
        missing = "at least 1 automatically approved"
    reasons: Counter[str] = Counter()
    for kind in kinds:
        reasons.update(dict.fromkeys(kind["codes"], kind["size"]))
    compared = [kind for kind in kinds if kind["label"] in VERDICTS and kind["advice"] != REVIEW]
    differing = sorted(pk for kind in compared for pk in kind["changed"] or ())
    newest = Verification.objects.filter(pk__in=differing[-COMMONEST:])
    return Overview(
        total=sum(kind["size"] for kind in kinds),
        automatic=sum(kind["size"] for kind in kinds if kind["answer"] != REVIEW),
        tpr_and_fpr=None if missing else rates.estimate(strata),
        missing=missing,
        reasons=reasons.most_common(COMMONEST),
        compared=sum(kind["size"] for kind in compared),
        disagreeing=len(differing),
        disagreements=list(newest.select_related("vehicle").order_by("-pk")),
    )
