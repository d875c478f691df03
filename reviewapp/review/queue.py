"""Leases open items to reviewers, best first, at a cost that does not grow with the project.

The statements are SQL because each one finds, locks and leases in a single step, with LATERAL joins and CTEs
that write. The ORM has neither.
"""

import random
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

from django.db.models import Count, Min
from django.utils import timezone

from reviewapp.accounts.models import User
from reviewapp.base import rows
from reviewapp.projects.models import Project
from reviewapp.review import second_review_sql
from reviewapp.review.models import Lease

LEASE = timedelta(minutes=10)
# A lease that is dated back by this much comes before whatever else the reviewer holds.
BACKDATE = 100 * LEASE
# Scopes take turns in runs of this many, because eyes need a moment to adjust to another camera.
RUN = 10
# A round is repeated when another reviewer, or a new ranking, got there in the same instant.
ROUNDS = 20
# When every item gets a second opinion, those are half of all work. In percent.
MAX_SECOND_REVIEW_SHARE = 50


@dataclass(frozen=True)
class Selection:
    """The part of a project's queue that a reviewer asked for; None means any."""

    family: str | None = None
    name: str | None = None
    source: str | None = None


EVERYTHING = Selection()


@dataclass(frozen=True)
class Held:
    item_id: int
    source: str


@dataclass(frozen=True)
class Elsewhere:
    """Open items that other people hold, and when the first comes back."""

    count: int
    back_at: datetime | None


_SCOPES = """s.project_id = %(project)s
    AND (%(family)s::text IS NULL OR s.family = %(family)s)
    AND (%(name)s::text IS NULL OR s.name = %(name)s)"""

# Subqueries rather than joins, so that no plan can do anything but walk the ranking's index.
_FREE = """(%(source)s::text IS NULL OR e.source = %(source)s)
    AND (SELECT label FROM projects_item WHERE id = e.item_id) = ''
    AND coalesce((SELECT expires_at <= %(now)s FROM review_lease WHERE item_id = e.item_id), true)"""

_RENEW = f"""
    WITH mine AS (
        SELECT l.id, i.revision FROM review_lease l
        JOIN projects_scope s ON s.id = l.scope_id JOIN projects_item i ON i.id = l.item_id
        WHERE l.reviewer_id = %(reviewer)s AND l.expires_at > %(now)s AND i.label = '' AND {_SCOPES}
          AND (%(source)s::text IS NULL OR l.source = %(source)s)
        ORDER BY l.taken_at, l.id LIMIT %(count)s FOR UPDATE OF l
    ), renewed AS (
        UPDATE review_lease l SET expires_at = %(until)s, revision = mine.revision
        FROM mine WHERE l.id = mine.id RETURNING l.item_id, l.source, l.taken_at, l.id
    ), seconds AS ({second_review_sql.RENEW.format(scopes=_SCOPES)})
    -- With the share of second opinions, in a row of its own when nothing is held.
    SELECT item_id, source, share FROM (SELECT {second_review_sql.SHARE} AS share) policy
    LEFT JOIN (TABLE renewed UNION ALL TABLE seconds) held ON true ORDER BY taken_at, id LIMIT %(count)s"""

_LEASE_SECOND_REVIEW = second_review_sql.LEASE_NEXT.format(scopes=_SCOPES)

_LEASE_NEXT = f"""
    WITH heads AS MATERIALIZED (
        SELECT s.id, s.generation FROM projects_scope s, LATERAL (
            SELECT e.position FROM review_queueentry e
            WHERE e.scope_id = s.id AND e.generation = s.generation AND {_FREE}
            ORDER BY e.position LIMIT 1
        ) head
        WHERE {_SCOPES} ORDER BY head.position / {RUN}, s.id
    ), picked AS (
        SELECT next.* FROM heads, LATERAL (
            SELECT e.item_id, e.scope_id, e.source FROM review_queueentry e
            WHERE e.scope_id = heads.id AND e.generation = heads.generation AND {_FREE}
            ORDER BY e.position LIMIT 1 FOR UPDATE SKIP LOCKED
        ) next LIMIT 1
    ), leased AS (
        INSERT INTO review_lease (item_id, scope_id, reviewer_id, source, revision, taken_at, expires_at)
        SELECT item_id, scope_id, %(reviewer)s, source,
               (SELECT revision FROM projects_item WHERE id = item_id), %(now)s, %(until)s FROM picked
        ON CONFLICT (item_id) DO UPDATE SET
            reviewer_id = excluded.reviewer_id, source = excluded.source, revision = excluded.revision,
            taken_at = excluded.taken_at, expires_at = excluded.expires_at
        WHERE review_lease.expires_at <= %(now)s
        RETURNING item_id, source
    )
    SELECT EXISTS (SELECT FROM heads), (SELECT item_id FROM leased), (SELECT source FROM leased),
           -- A lease that a crash forgets only frees its item, so nobody waits for the disk.
           set_config('synchronous_commit', 'off', true)"""

# While rankings switch, the statement above can see an entry whose item was labelled a moment ago.
_RETURN_IF_LABELLED = """
    DELETE FROM review_lease
    WHERE item_id = %(item)s AND (SELECT label FROM projects_item WHERE id = %(item)s) <> '' RETURNING id"""


def take(*, project: Project, reviewer: User, count: int = 1, among: Selection = EVERYTHING) -> list[Held]:
    """Up to `count` items leased to the reviewer: first those they hold already, then the best free ones.

    Items that want a second opinion are mixed in at random, and follow when no others are left.
    """
    asked = {"project": project.pk, "reviewer": reviewer.pk, "count": count, **vars(among)}

    def parameters() -> dict[str, Any]:
        now = timezone.now()
        return {**asked, "now": now, "until": now + LEASE}

    renewed = rows.fetch(_RENEW, parameters())
    held = [Held(item_id, source) for item_id, source, _ in renewed if item_id]
    # Someone who asks for audits only is after evidence about the model.
    share, any_free = 0 if among.source else min(renewed[0][2], MAX_SECOND_REVIEW_SHARE), True
    for _ in range(count + ROUNDS):
        if len(held) == count or not (any_free or share):
            break
        if not any_free or random.random() * 100 < share:
            if second := rows.fetch(_LEASE_SECOND_REVIEW, parameters()):
                held.append(Held(*second[0]))
            else:
                share = 0
            continue
        any_free, item_id, source, _ = rows.fetch(_LEASE_NEXT, parameters())[0]
        if item_id and not rows.fetch(_RETURN_IF_LABELLED, {"item": item_id}):
            held.append(Held(item_id, source))
    return held


def elsewhere(*, project: Project, reviewer: User, among: Selection = EVERYTHING) -> Elsewhere:
    wanted = {"scope__family": among.family, "scope__name": among.name, "source": among.source}
    leases = Lease.objects.filter(
        scope__project=project,
        expires_at__gt=timezone.now(),
        item__label="",
        **{field: value for field, value in wanted.items() if value is not None},
    )
    found = leases.exclude(reviewer=reviewer).aggregate(count=Count("pk"), back_at=Min("expires_at"))
    return Elsewhere(**found)
