"""The queue's SQL for second opinions. It takes the queue's parameters, and `{scopes}` is its selection."""

from reviewapp.review.models import SecondReviewState, Source

# A model that is newer than the first label may have learnt it, so its hint is withheld as in an audit.
_SOURCE = f"""CASE WHEN d.created_at < (
        SELECT v.created_at FROM training_prediction p JOIN training_modelversion v ON v.id = p.version_id
        WHERE p.item_id = d.item_id
    ) THEN '{Source.AUDIT}' ELSE d.source END"""

SHARE = "coalesce((SELECT share FROM teams_policy WHERE project_id = %(project)s), 0)"

# It waits for no lock, since a decision locks the second review and the lease in either order.
# `|| ''` keeps the planner on the holder's index, and off the index of all waiting second reviews.
RENEW = f"""
    UPDATE teams_draw d SET expires_at = %(until)s, source = {_SOURCE} WHERE id = ANY(ARRAY(
        SELECT held.id FROM teams_draw held JOIN projects_scope s ON s.id = held.scope_id
        WHERE held.holder_id = %(reviewer)s AND held.expires_at > %(now)s
          AND held.state || '' = '{SecondReviewState.WAITING}' AND {{scopes}} AND %(source)s::text IS NULL
        ORDER BY held.taken_at LIMIT %(count)s FOR UPDATE OF held SKIP LOCKED
    )) RETURNING item_id, source, taken_at, id"""

# Nobody reviews their own label. Authors with a lower id and with a higher one are two ranges of the index,
# so the reviewer's own labels are never read, however many there are. The scope that they are working on
# comes first, because an image from another would stand out. Unlike an ordinary lease, this one waits for the
# disk: if a crash lost it, an admin's second opinion would be taken as overruling the first.
LEASE_NEXT = f"""
    WITH ranges AS MATERIALIZED (
        SELECT s.id, low, high FROM projects_scope s,
            (VALUES (0, %(reviewer)s::bigint - 1), (%(reviewer)s::bigint + 1, {2**63 - 1})) AS r (low, high)
        WHERE {{scopes}} ORDER BY s.id = (
            SELECT scope_id FROM review_lease WHERE reviewer_id = %(reviewer)s ORDER BY taken_at DESC LIMIT 1
        ) DESC, random()
    )
    UPDATE teams_draw d SET
        holder_id = %(reviewer)s, taken_at = %(now)s, expires_at = %(until)s, source = {_SOURCE},
        shown_to = array_remove(shown_to, %(reviewer)s::bigint) || %(reviewer)s::bigint
    WHERE id = (
        SELECT next.id FROM ranges, LATERAL (
            SELECT id FROM teams_draw
            WHERE state = '{SecondReviewState.WAITING}' AND scope_id = ranges.id
              AND author_id BETWEEN low AND high
              AND %(reviewer)s::bigint <> ALL(barred) AND (holder_id IS NULL OR expires_at <= %(now)s)
            ORDER BY author_id, id LIMIT 1 FOR UPDATE SKIP LOCKED
        ) next LIMIT 1
    ) RETURNING item_id, source"""
