"""What an admin does with webhooks."""

from collections.abc import Sequence

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from reviewapp.accounts.models import User
from reviewapp.auditlog import entries
from reviewapp.auditlog.models import AuditAction
from reviewapp.base.refusals import Conflict, Refused
from reviewapp.projects.models import Project
from reviewapp.webhooks import addresses, outbox
from reviewapp.webhooks.events import TEST
from reviewapp.webhooks.models import Delivery, Webhook

MOST = 10


@transaction.atomic
def add(*, project: Project, url: str, events: Sequence[str], secret: str, by: User) -> Webhook:
    addresses.checked(url)
    # Two admins may add the same address, or the last one allowed, at once.
    Project.objects.select_for_update(no_key=True).get(pk=project.pk)
    if project.webhooks.count() >= MOST:
        raise Refused(f"A project can have at most {MOST} webhooks. Remove one first.")
    if project.webhooks.filter(url=url):
        raise Conflict("This address has a webhook already. To change it, remove it and add it again.")
    webhook = project.webhooks.create(url=url, events=list(events), secret=secret)
    entries.record(AuditAction.WEBHOOK, f"Added {webhook}: {', '.join(events)}", by=by, project=project)
    return webhook


@transaction.atomic
def remove(*, webhook: Webhook, by: User) -> None:
    this = Webhook.objects.filter(pk=webhook.pk)
    # Delete the many deliveries under a lock that blocks only senders. The second lock also blocks every
    # transaction that announces an event, so it is held briefly.
    if this.select_for_update(no_key=True):
        webhook.deliveries.all().delete()
        this.select_for_update().get().delete()
        entries.record(AuditAction.WEBHOOK, f"Removed {webhook}", by=by, project=webhook.project)


def send_test(*, webhook: Webhook) -> None:
    outbox.write(webhook.project, TEST, [outbox.Notice({})], [webhook.pk])


def send_again(*, deliveries: QuerySet[Delivery]) -> int:
    """Queue these deliveries again, with the same id and body and a full set of retries."""
    return deliveries.update(
        state=Delivery.State.WAITING, attempts=0, reason="", due_at=timezone.now(), finished_at=None
    )
