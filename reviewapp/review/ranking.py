"""Writes the order that the queue reads. A new ranking is built aside and switched in at once."""

import secrets
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from django.db import connection, transaction
from django.db.models import Q

from reviewapp.base import rows
from reviewapp.base.arrays import among
from reviewapp.base.batching import batched
from reviewapp.projects.models import Item, Scope, Split
from reviewapp.review.models import QueueEntry, Source

# Ranked items come first, then those that no ranking has seen yet, then the skipped.
UNRANKED = 2**40
SKIPPED = 2**50
# A ranking that leaves out more open items than this is written into the current generation.
MOST_COPIED = 20_000
AMENDED_AT_ONCE = 200

AUDIT_EVERY = 10
# Labels given in bulk say little about how far a scope's queue has come.
_ONE_BY_ONE = {Source.ACQUISITION, Source.AUDIT, Source.DRIFT, Source.IMPORTED}


@dataclass(frozen=True)
class Ranking:
    entries: Sequence[tuple[int, Source]]  # Item ids, best first, and why each is asked for.
    # Labels the scope has had so far. Starting there keeps the scopes of a project level with each other.
    start: int


# The order is random, so the held-out items among these count as an audit. The ORM has no INSERT ... SELECT.
_ENQUEUE = f"""
    INSERT INTO review_queueentry (item_id, scope_id, generation, position, source)
    SELECT i.id, i.scope_id, coalesce(%(generation)s, s.generation),
           CASE WHEN i.skipped THEN {SKIPPED} ELSE {UNRANKED} END + floor(random() * 1e9),
           CASE WHEN i.side = '{Split.HELD_OUT}' THEN '{Source.AUDIT}' ELSE '{Source.ACQUISITION}' END
    FROM projects_item i JOIN projects_scope s ON s.id = i.scope_id
    WHERE i.label = '' AND {{which}} ON CONFLICT DO NOTHING"""


def hold_generation(scope_ids: Sequence[int]) -> None:
    """Keep these scopes' rankings from being switched until this transaction ends."""
    # Django has no FOR SHARE.
    rows.execute("SELECT FROM projects_scope WHERE id = ANY(%s) ORDER BY id FOR SHARE", [list(scope_ids)])


def enqueue(item_ids: Sequence[int]) -> None:
    """Put open items in the queue until the next ranking places them. Needs `hold_generation`."""
    rows.execute(_ENQUEUE.format(which="i.id = ANY(%(ids)s)"), {"generation": None, "ids": list(item_ids)})


def put(item_id: int, *, position: int, source: str) -> None:
    """Move an item within the current ranking, or put it back in."""
    rows.execute(
        """INSERT INTO review_queueentry (item_id, scope_id, generation, position, source)
           SELECT i.id, s.id, s.generation, %s, %s
           FROM projects_item i JOIN projects_scope s ON s.id = i.scope_id WHERE i.id = %s
           ON CONFLICT (item_id, generation) DO UPDATE SET position = excluded.position""",
        [position, source, item_id],
    )


def withdraw(item_ids: Sequence[int]) -> None:
    """Take items out of the queue and end their leases, in one prepared statement for every decision."""
    # Only the current generation: a worker may be clearing out the last one, and nobody should wait.
    rows.fetch(
        f"""WITH entries AS (
               DELETE FROM review_queueentry e WHERE e.item_id = ANY({rows.array("ids")})
               AND e.generation = (SELECT generation FROM projects_scope WHERE id = e.scope_id)
           ) DELETE FROM review_lease WHERE item_id = ANY({rows.array("ids")})""",
        {"ids": list(item_ids)},
    )


def publish(*, scope: Scope, ranking: Ranking, confirm: Callable[[], None] = lambda: None) -> bool:
    """Switch to this ranking, unless the model that made it is no longer the scope's active one.

    `confirm` is called inside the transaction, and may raise to abandon it.
    """
    unlabelled = scope.label_counts.filter(label="").values_list("count", flat=True).first() or 0
    if unlabelled > len(ranking.entries) + MOST_COPIED:
        return _amend(scope, ranking, confirm)
    generation = secrets.randbits(62)
    with transaction.atomic(), connection.cursor() as cursor:
        # COPY, since a ranking can have a row for every item of the scope.
        statement = "COPY review_queueentry (item_id, scope_id, generation, position, source) FROM STDIN"
        with connection.wrap_database_errors, cursor.copy(statement) as copy:
            for position, (item_id, source) in enumerate(ranking.entries, ranking.start):
                copy.write_row((item_id, scope.pk, generation, position, source.value))

        current = Scope.objects.select_for_update(no_key=True).get(pk=scope.pk)
        if current.active_version_id != scope.active_version_id:
            transaction.set_rollback(True)
            return False
        # Catch up with what was decided, skipped, undone or imported while the order was computed.
        closed = Item.objects.filter(~Q(label="") | Q(skipped=True), scope=scope).values("pk")
        QueueEntry.objects.filter(among(closed, "item"), generation=generation).delete()
        cursor.execute(
            _ENQUEUE.format(which="i.scope_id = %(scope)s"), {"generation": generation, "scope": scope.pk}
        )
        Scope.objects.filter(pk=scope.pk).update(generation=generation)
        confirm()
    live = Scope.objects.filter(pk=scope.pk).values("generation")
    QueueEntry.objects.filter(scope=scope).exclude(generation__in=live).delete()
    return True


# Rows that a reviewer has locked are skipped, so that nobody waits. The next ranking moves them.
_MOVE = f"""
    WITH free AS (
        SELECT e.item_id, e.generation, new.position, new.source
        FROM unnest(%s::bigint[], %s::bigint[], %s::text[]) AS new (item_id, position, source)
        JOIN review_queueentry e ON e.item_id = new.item_id AND e.generation = %s
        WHERE e.position < {SKIPPED} FOR UPDATE OF e SKIP LOCKED
    )
    UPDATE review_queueentry e SET position = free.position, source = free.source
    FROM free WHERE e.item_id = free.item_id AND e.generation = free.generation"""


def _amend(scope: Scope, ranking: Ranking, confirm: Callable[[], None]) -> bool:
    """Move the ranked items to the front, a few at a time. The queue is whole at every step."""
    current = Scope.objects.filter(pk=scope.pk, active_version=scope.active_version_id)
    generation = current.values_list("generation", flat=True).first()
    ranked = QueueEntry.objects.filter(scope=scope, generation=generation or 0, position__lt=UNRANKED)
    before = {item: rest for item, *rest in ranked.values_list("item_id", "position", "source")}
    moves: list[tuple[int, int, Any]] = []
    for position, (item_id, source) in enumerate(ranking.entries, ranking.start):
        if before.pop(item_id, None) != [position, source]:
            moves.append((item_id, position, source.value))
    moves += [
        (item_id, UNRANKED + secrets.randbelow(10**9), source) for item_id, (_, source) in before.items()
    ]
    for batch in batched(moves, AMENDED_AT_ONCE):
        columns = zip(*batch, strict=True)
        with transaction.atomic():
            if not current.exists():
                return False
            rows.execute(_MOVE, [*map(list, columns), generation])
            confirm()
    return generation is not None


def with_audits(
    items: Sequence[Item], asked: Sequence[tuple[int, Source]], audited: Sequence[int]
) -> Ranking:
    """Put an audit item at every tenth place. Both orders are indices into `items`; only open ones stay."""
    start = sum(item.decision is not None and item.decision.source in _ONE_BY_ONE for item in items)
    learning = deque((items[index].pk, source) for index, source in asked if is_open(items[index]))
    checking = deque((items[index].pk, Source.AUDIT) for index in audited if is_open(items[index]))
    entries: list[tuple[int, Source]] = []
    while learning or checking:
        audit_due = (start + len(entries) + 1) % AUDIT_EVERY == 0
        entries.append((checking if (checking and audit_due) or not learning else learning).popleft())
    return Ranking(entries, start)


def is_open(item: Item) -> bool:
    return not item.label and not item.skipped
