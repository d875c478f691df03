"""Whether labelling can stop: each car model's quality, its probably unfound defects, and the time spent."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby

import numpy as np
from django.db.models import Count, Exists, OuterRef, Prefetch, Q, Sum

from ml.interval import Interval
from ml.renderings import cohorts
from reviewapp.base.arrays import among
from reviewapp.projects import label_counts
from reviewapp.projects.models import Project, Scope
from reviewapp.projects.workflow import Evidence
from reviewapp.renderings.labels import DEFECTIVE, OK
from reviewapp.renderings.models import TimeSpent
from reviewapp.renderings.services import inbox, metrics, wording
from reviewapp.review.models import QueueEntry, Source
from reviewapp.review.predictions import disagreements
from reviewapp.training import unchecked
from reviewapp.training.models import ModelVersion
from reviewapp.training.unchecked import Unchecked

GOOD_F2 = 0.9
# A smaller rise in F2 over the last third of the labels counts as none.
RISE = 0.02
# With fewer labels a view, a flat curve may simply not have taken off.
EARLY = 150
CURVE_POINTS = 12
SPOT_CHECKS = "Spot checks, one image in ten, measure the model."
NONE_LEFT = "Every held-out rendering has been labelled, so only importing more renderings can tell more."


@dataclass(frozen=True)
class ViewProgress:
    scope: Scope
    counts: Counter[str]
    evidence: Evidence
    forwarded: int
    unchecked: Unchecked
    # Whether the queue holds any spot check.
    checkable: bool
    # The spot checks that would bring all its renderings into the car model's figures.
    checks_due: int

    @property
    def images(self) -> int:
        return self.counts.total()

    @property
    def labelled(self) -> int:
        return self.images - self.counts[""]

    @property
    def defective(self) -> int:
        return self.counts[DEFECTIVE]


@dataclass(frozen=True)
class CarProgress:
    name: str
    views: list[ViewProgress]
    # Of the views that have a model.
    evidence: Evidence
    unfound: Interval | None
    advice: str
    time: str

    @property
    def untrained(self) -> list[str]:
        return [view.scope.name for view in self.views if not view.scope.active_version_id]

    @property
    def forwarded(self) -> int:
        return sum(view.forwarded for view in self.views)

    @property
    def unchecked(self) -> Unchecked:
        return unchecked.total(view.unchecked for view in self.views)

    @property
    def checkable(self) -> bool:
        return any(view.checkable for view in self.views)


def by_car_model(project: Project, *, only: str | None = None) -> list[CarProgress]:
    queued = QueueEntry.objects.filter(scope=OuterRef("pk"), generation=OuterRef("generation"))
    listed = project.scopes.select_related("active_version")
    checkable = set(listed.filter(Exists(queued.filter(source=Source.AUDIT))).values_list("pk", flat=True))
    scopes = list(listed if only is None else listed.filter(family=only))
    active = {scope.pk: scope.active_version for scope in scopes if scope.active_version}
    earlier = _earlier_versions(list(active.values()))
    samples = metrics.samples([*active.values(), *earlier.values()])
    counts = label_counts.by_scope(project)
    forwarded, behind = inbox.by_scope(scopes), unchecked.by_scope(project)
    caught = project.items.filter(
        among(disagreements(project).filter(label=DEFECTIVE).values("item")),
        Q(prediction__label=OK) | Q(prediction__unfamiliar=True),
        label=DEFECTIVE,
        scope__in=active,
    )
    caught_by_hand = Counter(dict(caught.values_list("scope").annotate(Count("pk"))))
    timed = TimeSpent.objects.filter(scope__in=scopes).values_list("scope")
    spent = Counter(dict(timed.annotate(ms=Sum("milliseconds"))))

    def view(scope: Scope, checks_due: int) -> ViewProgress:
        if scope.pk in active:
            evidence = metrics.evidence([samples[active[scope.pk].pk]])
        else:
            needs = project.workflow.training_needs(scope) or "there are enough labels to train one."
            evidence = Evidence(missing=f"No model yet: {needs}")
        lag, can_check = behind.get(scope.pk, Unchecked()), scope.pk in checkable
        return ViewProgress(
            scope, counts[scope.pk], evidence, forwarded[scope.pk], lag, can_check, checks_due
        )

    def car(name: str, its_scopes: list[Scope]) -> CarProgress:
        trained = [scope.pk for scope in its_scopes if scope.pk in active]
        now = [samples[active[scope].pk] for scope in trained]
        due = Counter(dict(zip(trained, cohorts.coverage(now).due, strict=True)))
        views = [view(scope, due[scope.pk]) for scope in its_scopes]
        time = wording.duration(sum(spent[scope.pk] for scope in its_scopes) / 1000)
        if not trained:
            advice = "Label on: there is no model yet. A few dozen labels a view make the first."
            return CarProgress(name, views, Evidence(), None, advice, time)
        evidence, estimate = metrics.evidence(now), metrics.estimate(now)
        lag = unchecked.total(view.unchecked for view in views)
        if lag.behind:
            what = f"{lag.count:,} not checked yet" if lag.count else "checking is not finished"
            return CarProgress(name, views, evidence, None, f"Too early to say: {what}.", time)
        can_check = not checkable.isdisjoint(trained)
        if estimate is None:
            advice = f"Too early to say. {SPOT_CHECKS if can_check else NONE_LEFT}"
            return CarProgress(name, views, evidence, None, advice, time)
        before = metrics.estimate([samples[earlier.get(scope, active[scope]).pk] for scope in trained])
        advice = advise(
            estimate.f2,
            rise=estimate.f2.value - before.f2.value if before and earlier.keys() & trained else None,
            fewest_labels=min(active[scope].label_count for scope in trained),
            all_trained=len(trained) == len(views),
            all_covered=not due.total(),
            can_check=can_check,
        )
        found, still_open = sum(caught_by_hand[s] for s in trained), sum(counts[s][""] for s in trained)
        missed = estimate.missed.value, estimate.missed.low, estimate.missed.high
        unfound = Interval(*(min(max(m - found, 0), still_open) for m in missed))
        return CarProgress(name, views, evidence, unfound, advice, time)

    return [car(name, list(its_scopes)) for name, its_scopes in groupby(scopes, lambda scope: scope.family)]


def advise(
    f2: Interval,
    *,
    rise: float | None,
    fewest_labels: int,
    all_trained: bool,
    all_covered: bool = True,
    can_check: bool = True,
) -> str:
    if not all_trained:
        return "Label on: some views have no model yet, and nothing finds their defects."
    if f2.low >= GOOD_F2 and not all_covered:
        return "The model is good where it has been measured. A few spot checks will tell about the rest."
    if f2.low >= GOOD_F2:
        return "You can stop labelling. The model is good, and more labels would add little. Clear the inbox."
    if rise is not None and rise >= RISE:
        return f"More labels will help: the last third of them raised F2 by {rise:.2f}."
    if f2.value >= GOOD_F2:
        next_step = "Spot checks will tell more than other labels." if can_check else NONE_LEFT
        return f"The model looks good, but that is not certain yet. {next_step}"
    if rise is None or fewest_labels < EARLY:
        return "More labels will probably help: the model still misses defects or forwards good images."
    return "More labels have stopped helping. Look at disputed labels, and check that cameras are fixed."


def _earlier_versions(active: Sequence[ModelVersion]) -> dict[int, ModelVersion]:
    """For each scope, its last version with at most two thirds of the active one's labels."""
    earlier = ModelVersion.objects.filter(
        scope=OuterRef("scope"), label_count__lte=OuterRef("label_count") * 2 / 3
    ).order_by("-number")
    ids = ModelVersion.objects.filter(pk__in=[v.pk for v in active]).values(earlier=earlier.values("pk")[:1])
    return {version.scope_id: version for version in ModelVersion.objects.filter(among(ids)).only("scope")}


def curves(project: Project, family: str) -> dict[str, list[tuple[int, Interval]]]:
    """For each view, the F2 of its versions by their labels, all judged by today's held-out labels."""
    shown, light = {}, ModelVersion.objects.only("scope", "number", "label_count")
    for scope in project.scopes.filter(family=family).prefetch_related(Prefetch("versions", light)):
        versions = sorted(scope.versions.all(), key=lambda version: (version.label_count, version.number))
        picks = np.unique(np.linspace(0, len(versions) - 1, min(len(versions), CURVE_POINTS)).round())
        shown[scope.name] = [versions[int(pick)] for pick in picks]
    samples = metrics.samples([version for versions in shown.values() for version in versions])
    return {
        name: [(v.label_count, found.f2) for v in versions if (found := metrics.estimate([samples[v.pk]]))]
        for name, versions in shown.items()
    }
