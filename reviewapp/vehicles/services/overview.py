"""The checks' recent error rates. They answered before any person did, so their answers are a fair test."""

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
FIRST_PHOTO = "first_photo"
# The confusion matrix's rows (the checks) and columns (people). Its first cell holds the false approvals.
SAID = (APPROVED, RETAKE, REVIEW, FIRST_PHOTO)
DECIDED = (REJECTED, RETAKE, APPROVED)


class Tally(NamedTuple):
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


def _tallies(project: Project) -> list[Tally]:
    """The window's verifications, counted in one pass over them."""
    live = project.verifications.filter(imported=False)
    oldest = live.order_by("-pk").values_list("pk", flat=True)[WINDOW - 1 : WINDOW].first() or 0
    # Not a join, which may be planned to read the items of all time.
    label = Subquery(Item.objects.filter(pk=OuterRef("pk")).values("label"))
    recent = live.filter(pk__gte=oldest).exclude(answer="")
    differs = ~Q(advice=REVIEW) & Q(verdict__in=VERDICTS) & ~Q(verdict=F("advice"))
    tallies = recent.values("advice", "answer", "codes", "weight", label=label).annotate(
        size=Count("pk"), overturned=ArrayAgg("pk", filter=differs)
    )
    return [Tally(**tally) for tally in tallies]


def _size(tallies: Iterable[Tally]) -> int:
    return sum(tally.size for tally in tallies)


def _rates(tallies: Sequence[Tally]) -> tuple[tuple[Interval, Interval] | None, str]:
    """The rates, or else what is missing. A photo that someone picked out is no part of the sample.

    The queue has the riskiest first, so a judged photo stands only for those of the same advice and risk.
    """
    alike: defaultdict[tuple[str, float], list[Tally]] = defaultdict(list)
    for tally in tallies:
        alike[tally.advice, reasons.risk(tally.codes) if tally.advice == REVIEW else 0].append(tally)
    strata, unjudged = [], Counter[bool]()
    for (advice, _), members in sorted(alike.items()):
        judged = [tally for tally in members if tally.weight and tally.label]
        # A spot check stands for more photos than one that was judged in shadow mode.
        covered = sum(tally.weight * tally.size for tally in judged)
        for weight in sorted({tally.weight for tally in judged}):
            seen = [tally for tally in judged if tally.weight == weight]
            good = _size(tally for tally in seen if tally.label == APPROVED)
            stands_for = weight * _size(members) / covered
            strata.append(rates.Stratum(advice == APPROVED, stands_for, good, _size(seen) - good))
        if not judged:
            unjudged[advice == APPROVED] += _size(members)
    missing = shortfall(sum(s.good for s in strata), sum(s.bad for s in strata))
    if missing or unjudged[True]:
        return None, missing or "1 or more automatically approved"
    return rates.estimate(strata, unjudged=unjudged[False]), ""


def _row(said: str, tallies: Sequence[Tally]) -> Row:
    decided = [_size(tally for tally in tallies if tally.label == label) for label in DECIDED]
    waiting = _size(tally for tally in tallies if tally.weight and not tally.label)
    return Row(said, decided, waiting, _size(tallies) - sum(decided) - waiting)


def _disagreements(tallies: Sequence[Tally]) -> list[Verification]:
    """False approvals first, and the newest first among each."""
    order = sorted((tally.advice == APPROVED, pk) for tally in tallies for pk in tally.overturned or ())
    ids = [pk for _, pk in reversed(order[-COMMONEST:])]
    found = Verification.objects.select_related("vehicle").in_bulk(ids)
    return [found[pk] for pk in ids if pk in found]


def of(project: Project) -> Overview:
    tallies = _tallies(project)
    approvable = [tally for tally in tallies if is_approvable(tally.codes)]
    tpr_and_fpr, missing = _rates(approvable)
    codes: Counter[str] = Counter()
    for tally in tallies:
        codes.update(dict.fromkeys(tally.codes, tally.size))
    return Overview(
        total=_size(tallies),
        automatic=_size(tally for tally in tallies if tally.answer != REVIEW),
        shadowed=codes["shadow_mode"],
        tpr_and_fpr=tpr_and_fpr,
        missing=missing,
        sample=_size(tally for tally in approvable if tally.weight and tally.label),
        backlog=_size(tally for tally in approvable if tally.weight and not tally.label),
        first_photos=_size(tallies) - _size(approvable),
        table=[_row(said, [tally for tally in tallies if tally.row == said]) for said in SAID],
        reasons=codes.most_common(COMMONEST),
        compared=_size(tally for tally in tallies if tally.label and tally.advice != REVIEW),
        disagreeing=sum(len(tally.overturned or ()) for tally in tallies),
        disagreements=_disagreements(tallies),
    )
