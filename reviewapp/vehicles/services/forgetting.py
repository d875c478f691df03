"""Takes erased photos and drivers out of the histories of other verifications."""

from typing import Any

from django.db import connection

from reviewapp.base.batching import batched
from reviewapp.projects.models import Project

_DRIVER = """
    NOT EXISTS (SELECT FROM vehicles_verification WHERE project_id = %(project)s AND driver = said.value)
    AND NOT EXISTS (SELECT FROM vehicles_vehicle WHERE project_id = %(project)s AND driver = said.value)"""

# For each list in a history, when one of its values names something that is gone.
_GONE = {
    "copy_of": "NOT EXISTS (SELECT FROM images_image WHERE id = said.value::bigint)",
    "look_alikes": "NOT EXISTS (SELECT FROM projects_item WHERE id = said.value::bigint)",
    "photo_drivers": _DRIVER,
    "plate_drivers": _DRIVER,
}

_STALE = """
    SELECT DISTINCT v.item_id FROM vehicles_verification v, jsonb_array_elements_text(v.history->'{key}') said
    WHERE v.project_id = %(project)s AND v.history->'{key}' <> '[]' AND {gone} ORDER BY 1"""

_MEND = """
    UPDATE vehicles_verification v SET history = jsonb_set(history, '{{{key}}}', (
        SELECT coalesce(jsonb_agg(v.history->'{key}'->(place::int - 1) ORDER BY place), '[]')
        FROM jsonb_array_elements_text(v.history->'{key}') WITH ORDINALITY said (value, place)
        WHERE NOT ({gone})
    )) WHERE item_id = ANY(%(ids)s)"""

# Batches are small because a decision on any verification in one waits for the whole batch.
BATCH = 500


def forget(project: Project) -> None:
    """Remove erased photos and drivers from the histories of other verifications.

    It looks for entries that name something which no longer exists, so no list of erased names has to be
    kept. It is SQL because the ORM cannot filter the elements of a JSON array.
    """
    with connection.cursor() as cursor:
        for key, gone in _GONE.items():
            cursor.execute(_STALE.format(key=key, gone=gone), {"project": project.pk})
            ids = [pk for (pk,) in cursor.fetchall()]
            for some in batched(ids, BATCH):
                batch: dict[str, Any] = {"project": project.pk, "ids": some}
                cursor.execute(_MEND.format(key=key, gone=gone), batch)
