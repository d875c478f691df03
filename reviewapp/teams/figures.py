"""The Team page's figures. Only an admin is shown other people one by one."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta

from django.utils import timezone

from reviewapp.accounts.models import User
from reviewapp.projects.models import Permission, Project
from reviewapp.projects.workflow import Evidence
from reviewapp.review import second_reviews, throughput
from reviewapp.review.models import SecondReview, SecondReviewState
from reviewapp.teams import agreement

USUAL_DAYS = 30
MOST_DAYS = 90
MOST_COUNTED = 10_000


@dataclass(frozen=True)
class Output:
    """The figures of one person or, without a name, of the whole team."""

    name: str
    decisions: int
    untimed: int
    median_seconds: float | None
    agreement: Evidence


@dataclass(frozen=True)
class Report:
    since: date
    share: int
    team: Output
    people: list[Output]
    kappa: Evidence
    # None for someone who is no admin: they could tell from these which of their items are second opinions.
    waiting: int | None
    disputed: int | None


def first_day(days: int) -> date:
    return timezone.localdate() - timedelta(days=days - 1)


def _visible(project: Project, viewer: User, ids: set[int]) -> list[User]:
    if Permission.MANAGE not in project.allowed:
        return [viewer]
    return sorted(User.objects.filter(pk__in=ids), key=lambda person: person.username.casefold())


def _output(name: str, paces: Counter[int], pairs: Sequence[agreement.Pairs]) -> Output:
    median = throughput.median_seconds(paces)
    return Output(name, paces.total(), paces[throughput.UNTIMED], median, agreement.rate(pairs))


def _waiting(project: Project) -> int:
    scopes = list(project.scopes.values_list("pk", flat=True))
    waiting = SecondReview.objects.filter(state=SecondReviewState.WAITING, scope__in=scopes)
    return waiting[:MOST_COUNTED].count()


def disputed(project: Project) -> int:
    return project.second_reviews.filter(state=SecondReviewState.DISPUTED)[:MOST_COUNTED].count()


def report(*, project: Project, viewer: User, days: int) -> Report:
    since, is_admin = first_day(days), Permission.MANAGE in project.allowed
    paces = throughput.by_person(project, since, "pace")
    pairs = agreement.newest(project, timezone.make_aware(datetime.combine(since, time())))
    involved = {*paces, *(person for p in pairs for person in (p.author, p.checker))}
    return Report(
        since=since,
        share=second_reviews.share_of(project),
        team=_output("", sum(paces.values(), Counter()), pairs),
        people=[
            _output(who.username, paces[who.pk], [p for p in pairs if who.pk in (p.author, p.checker)])
            for who in _visible(project, viewer, involved)
        ],
        kappa=agreement.beyond_chance(pairs),
        waiting=_waiting(project) if is_admin else None,
        disputed=disputed(project) if is_admin else None,
    )


def by_day(*, project: Project, viewer: User, days: int) -> dict[str, list[int]]:
    """Each day's decisions from `first_day` on, by name, and under "" for the whole team."""
    since = first_day(days)
    counts = throughput.by_person(project, since, "day")
    named = {who.username: counts[who.pk] for who in _visible(project, viewer, set(counts))}
    named[""] = sum(counts.values(), Counter())
    return {name: [its[since + timedelta(days=n)] for n in range(days)] for name, its in named.items()}
