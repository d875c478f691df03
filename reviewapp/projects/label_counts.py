"""Keeps the number of items with each label in each scope, so that no page has to count them."""

from collections import Counter, defaultdict
from collections.abc import Mapping

from reviewapp.base import rows
from reviewapp.projects.models import LabelCount, Project


def shift(changes: Mapping[tuple[int, str], int]) -> None:
    """Add to the count of each (scope id, label). Call it last in a transaction: these rows are shared."""
    # One order of locking for everyone, so that two writers cannot deadlock.
    changed = sorted((scope, label, change) for (scope, label), change in changes.items() if change)
    if changed:
        # The ORM's upsert can only overwrite a count, not add to it.
        rows.fetch(
            f"""INSERT INTO projects_tally (scope_id, label, count)
                VALUES {", ".join(["(%s, %s, %s)"] * len(changed))}
                ON CONFLICT (scope_id, label) DO UPDATE SET count = projects_tally.count + excluded.count""",
            [value for row in changed for value in row],
        )


def by_scope(project: Project) -> defaultdict[int, Counter[str]]:
    counts: defaultdict[int, Counter[str]] = defaultdict(Counter)
    for row in LabelCount.objects.filter(scope__project=project):
        counts[row.scope_id][row.label] = row.count
    return counts


def total(project: Project) -> Counter[str]:
    return sum(by_scope(project).values(), Counter())
