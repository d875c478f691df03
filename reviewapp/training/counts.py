"""What is known about a project's predictions without going through them."""

from collections import Counter, defaultdict

from django.db.models import QuerySet

from reviewapp.projects.models import Project
from reviewapp.training.models import Pairing, Scored


def by_scope(project: Project) -> defaultdict[int, Counter[str]]:
    """How many of each scope's predictions have each label."""
    counts: defaultdict[int, Counter[str]] = defaultdict(Counter)
    for scope, label, count in Scored.objects.filter(scope__project=project).values_list(
        "scope", "label", "count"
    ):
        counts[scope][label] += count
    return counts


def at_odds(project: Project) -> QuerySet[Pairing]:
    """Among these is every labelled item whose prediction differs from its label, or is unfamiliar."""
    return project.pairings.filter(agrees=False)
