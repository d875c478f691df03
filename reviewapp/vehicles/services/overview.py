"""How the checks have done lately. They answered before any person did, so their answers are a fair test."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from django.contrib.postgres.aggregates import ArrayAgg
from django.db.models import Count, F, OuterRef, Q, Subquery

from ml.interval import Interval
from ml.vehicles import rates, reasons
from ml.vehicles.reasons import APPROVED, REJECTED, RETAKE, REVIEW
from reviewapp.projects.models import Item, Project
from reviewapp.vehicles.models import VERDICTS, Verification
from reviewapp.vehicles.services.assessment import is_approvable, shortfall

WINDOW = 10_000
COMMONEST = 10
# The rows and columns of the table. Its first cell holds the worst that the checks can do.
FIRST_PHOTO = "first_photo"
SAID = (APPROVED, RETAKE, REVIEW, FIRST_PHOTO)
DECIDED = (REJECTED, RETAKE, APPROVED)


class Kind(NamedTuple):
    """A group of verifications that are alike in every field that the figures use."""

    advice: str
    answer: str
    codes: list[str]
    weight: float
    label: str
    size: int
    # Their ids, if the checks would have decided alone and a person decided otherwise.
    overturned: list[int] | None

    @property
    def row(self) -> str:
        return self.advice if is_approvable(self.codes) else FIRST_PHOTO


class Row(NamedTuple):
    said: str
    # In the order of DECIDED.
    decided: list[int]
    waiting: int
    unseen: int


@dataclass(frozen=True)
class Overview:
    total: int
    automatic: int
    # Those that only shadow mode kept from being automatic.
    shadowed: int
    tpr_and_fpr: tuple[Interval, Interval] | None
    missing: str
    # Of the photos that the rates are about, those that people have judged and have yet to judge.
    sample: int
    backlog: int
    first_photos: int
    table: list[Row]
    reasons: list[tuple[str, int]]
    # Verdicts of people on photos that the checks would have decided alone: all, and those that differ.
    compared: int
    disagreeing: int
    disagreements: list[Verification]


def _kinds(project: Project) -> list[Kind]:
    """The window's verifications, counted in one pass over them."""
    live = project.verifications.filter(imported=False)
    oldest = live.order_by("-pk").values_list("pk", flat=True)[WINDOW - 1 : WINDOW].first() or 0
    # Not a join, which may be planned to read the items of all time.
    label = Subquery(Item.objects.filter(pk=OuterRef("pk")).values("label"))
    recent = live.filter(pk__gte=oldest).exclude(answer="")
    differs = ~Q(advice=REVIEW) & Q(verdict__in=VERDICTS) & ~Q(verdict=F("advice"))
    kinds = recent.values("advice", "answer", "codes", "weight", label=label).annotate(
        size=Count("pk"), overturned=ArrayAgg("pk", filter=differs)
    )
    return [Kind(**kind) for kind in kinds]


def _size(kinds: Iterable[Kind]) -> int:
    return sum(kind.size for kind in kinds)


def _rates(kinds: Sequence[Kind]) -> tuple[tuple[Interval, Interval] | None, str]:
    """The rates, or else what is missing. A photo that someone picked out is no part of the sample.

    The queue has the riskiest first, so a judged photo stands only for those of the same advice and risk.
    """
    alike: defaultdict[tuple[str, float], list[Kind]] = defaultdict(list)
    for kind in kinds:
        alike[kind.advice, reasons.risk(kind.codes) if kind.advice == REVIEW else 0].append(kind)
    strata, unjudged = [], Counter[bool]()
    for (advice, _), members in sorted(alike.items()):
        judged = [kind for kind in members if kind.weight and kind.label]
        # A spot check stands for more photos than one that was judged in shadow mode.
        covered = sum(kind.weight * kind.size for kind in judged)
        for weight in sorted({kind.weight for kind in judged}):
            seen = [kind for kind in judged if kind.weight == weight]
            good = _size(kind for kind in seen if kind.label == APPROVED)
            stands_for = weight * _size(members) / covered
            strata.append(rates.Stratum(advice == APPROVED, stands_for, good, _size(seen) - good))
        if not judged:
            unjudged[advice == APPROVED] += _size(members)
    missing = shortfall(sum(s.good for s in strata), sum(s.bad for s in strata))
    if missing or unjudged[True]:
        return None, missing or "1 or more automatically approved"
    return rates.estimate(strata, unjudged=unjudged[False]), ""


def _row(said: str, kinds: Sequence[Kind]) -> Row:
    decided = [_size(kind for kind in kinds if kind.label == label) for label in DECIDED]
    waiting = _size(kind for kind in kinds if kind.weight and not kind.label)
    return Row(said, decided, waiting, _size(kinds) - sum(decided) - waiting)


def _disagreements(kinds: Sequence[Kind]) -> list[Verification]:
    """False approvals first, and the newest first among each."""
    order = sorted((kind.advice == APPROVED, pk) for kind in kinds for pk in kind.overturned or ())
    ids = [pk for _, pk in reversed(order[-COMMONEST:])]
    found = Verification.objects.select_related("vehicle").in_bulk(ids)
    return [found[pk] for pk in ids if pk in found]


def of(project: Project) -> Overview:
    kinds = _kinds(project)
    approvable = [kind for kind in kinds if is_approvable(kind.codes)]
    tpr_and_fpr, missing = _rates(approvable)
    codes: Counter[str] = Counter()
    for kind in kinds:
        codes.update(dict.fromkeys(kind.codes, kind.size))
    return Overview(
        total=_size(kinds),
        automatic=_size(kind for kind in kinds if kind.answer != REVIEW),
        shadowed=codes["shadow_mode"],
        tpr_and_fpr=tpr_and_fpr,
        missing=missing,
        sample=_size(kind for kind in approvable if kind.weight and kind.label),
        backlog=_size(kind for kind in approvable if kind.weight and not kind.label),
        first_photos=_size(kinds) - _size(approvable),
        table=[_row(said, [kind for kind in kinds if kind.row == said]) for said in SAID],
        reasons=codes.most_common(COMMONEST),
        compared=_size(kind for kind in kinds if kind.label and kind.advice != REVIEW),
        disagreeing=sum(len(kind.overturned or ()) for kind in kinds),
        disagreements=_disagreements(kinds),
    )
