"""A transactional outbox: events are stored with the change that causes them, and sent later."""

import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from django.utils import timezone

from reviewapp.base import rows
from reviewapp.base.batching import batched
from reviewapp.projects.models import Project
from reviewapp.webhooks.events import Event
from reviewapp.webhooks.models import Delivery, Memo

BATCH = 500


@dataclass(frozen=True)
class Notice:
    """An event's data, and the group or item whose erasure must delete it too."""

    data: Mapping[str, Any]
    group_id: int | None = None
    item_id: int | None = None


def announce(project: Project, event: Event, notices: Iterable[Notice]) -> None:
    """Queue an event for its subscribers. If `notices` is a generator, it runs only when there are any."""
    # The lock keeps a webhook's removal from failing the caller's commit.
    subscribers = "SELECT id FROM webhooks_webhook WHERE project_id = %s AND events ? %s FOR KEY SHARE"
    if webhook_ids := [pk for (pk,) in rows.execute(subscribers, [project.pk, event.name])]:
        write(project, event, notices, webhook_ids)


def write(project: Project, event: Event, notices: Iterable[Notice], webhook_ids: Sequence[int]) -> None:
    deliveries = (each for notice in notices for each in _deliveries(project, event, notice, webhook_ids))
    for batch in batched(deliveries, BATCH):
        Delivery.objects.bulk_create(batch)


def _deliveries(project: Project, event: Event, notice: Notice, webhook_ids: Sequence[int]) -> list[Delivery]:
    now = timezone.now()
    message = {
        "type": event.name,
        "timestamp": now.isoformat(timespec="microseconds"),
        "data": {"project": project.slug, **notice.data},
    }
    shared = {"event": event.name, "body": json.dumps(message), "created_at": now, "due_at": now}
    return [
        Delivery(webhook_id=pk, group_id=notice.group_id, item_id=notice.item_id, **shared)
        for pk in webhook_ids
    ]


def memo(project: Project, subject: str) -> Memo:
    """The subject's memo, or a new one. The caller locks the subject, and saves any change."""
    found = Memo.objects.filter(project=project, subject=subject).first()
    return found or Memo(project=project, subject=subject, said=[])
