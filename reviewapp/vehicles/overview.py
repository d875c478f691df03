"""How the checks have done lately. Each answer was given before any person's, so none has seen its label."""

from collections import Counter
from dataclasses import dataclass

from django.db.models import Count, F, Q

from ml.vehicles import rates
from ml.vehicles.reasons import APPROVED, REVIEW
from reviewapp.projects.models import Project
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


def of(project: Project) -> Overview:
    live = project.verifications.filter(imported=False)
    oldest = live.order_by("-pk").values_list("pk", flat=True)[WINDOW - 1 : WINDOW].first() or 0
    recent = live.filter(pk__gte=oldest).exclude(answer="")
    sampled = Q(weight__gt=0, item__label__in=VERDICTS)
    kinds = recent.values("advice", "answer").annotate(
        size=Count("pk"),
        good=Count("pk", filter=sampled & Q(verdict=APPROVED)),
        bad=Count("pk", filter=sampled & ~Q(verdict=APPROVED)),
    )
    strata = [
        rates.Stratum(kind["advice"] == APPROVED, kind["size"] / max(seen, 1), kind["good"], kind["bad"])
        for kind in kinds
        for seen in [kind["good"] + kind["bad"]]
    ]
    missing = shortfall(sum(s.good for s in strata), sum(s.bad for s in strata))
    if not missing and any(s.approved and not s.good + s.bad for s in strata):
        missing = "at least 1 automatically approved"
    reasons: Counter[str] = Counter()
    for codes, count in recent.values_list("codes").annotate(Count("pk")):
        reasons.update(dict.fromkeys(codes, count))
    compared = recent.filter(item__label__in=VERDICTS).exclude(advice=REVIEW)
    differing = compared.exclude(verdict=F("advice"))
    return Overview(
        total=sum(kind["size"] for kind in kinds),
        automatic=sum(kind["size"] for kind in kinds if kind["answer"] != REVIEW),
        tpr_and_fpr=None if missing else rates.estimate(strata),
        missing=missing,
        reasons=reasons.most_common(COMMONEST),
        compared=compared.count(),
        disagreeing=differing.count(),
        disagreements=list(differing.select_related("vehicle").order_by("-pk")[:COMMONEST]),
    )
