"""What an admin does with webhooks."""

from collections.abc import Sequence

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from reviewapp.accounts.models import User
from reviewapp.journal import entries
from reviewapp.journal.models import Deed
from reviewapp.projects.models import Project
from reviewapp.refusals import Conflict, Refused
from reviewapp.webhooks import addresses, outbox
from reviewapp.webhooks.events import TEST
from reviewapp.webhooks.models import Delivery, Webhook

MOST = 10


def add(*, project: Project, url: str, events: Sequence[str], by: User) -> Webhook:
    if project.webhooks.count() >= MOST:
        raise Refused(f"A project can have at most {MOST} webhooks. Remove one first.")
    # Reloading the page that shows the secret sends the form again.
    if project.webhooks.filter(url=url):
        raise Conflict("This address has a webhook already. To change it, remove it and add it again.")
    addresses.checked(url)
    with transaction.atomic():
        webhook = project.webhooks.create(url=url, events=list(events))
        entries.record(Deed.EXPORT, f"A webhook to {webhook}: {', '.join(events)}", by=by, project=project)
    return webhook


def remove(*, webhook: Webhook, by: User) -> None:
    # The bulk goes before the lock is taken, because verdicts and routes wait for that.
    webhook.deliveries.exclude(state=Delivery.State.WAITING).delete()
    with transaction.atomic():
        for locked in Webhook.objects.select_for_update().filter(pk=webhook.pk):
            entries.record(Deed.DELETION, f"The webhook to {webhook}", by=by, project=webhook.project)
            locked.delete()


def send_test(*, webhook: Webhook) -> None:
    outbox.write(webhook.project, TEST, [outbox.Notice({})], [webhook.pk])


def send_again(*, deliveries: QuerySet[Delivery]) -> int:
    """With the same id and body, and all of their retries."""
    return deliveries.update(
        state=Delivery.State.WAITING, attempts=0, reason="", due_at=timezone.now(), finished_at=None
    )
