"""Sends what is due. Each webhook has a thread to itself, in one worker at a time."""

import logging
import threading
from datetime import timedelta

from django.db import connection, transaction
from django.db.models import Case, Exists, F, OuterRef, QuerySet, Value, When
from django.utils import timezone

from reviewapp.webhooks import sending
from reviewapp.webhooks.models import Delivery, Webhook

log = logging.getLogger(__name__)

# Between attempts: about 28 hours in all.
WAITS = [timedelta(seconds=s) for s in (5, 60, 300, 1800, 3600, 2 * 3600, 4 * 3600, 8 * 3600, 12 * 3600)]
# Statuses which say that the receiver is down, not that one message is bad. None is no answer.
UNAVAILABLE = (None, 429, 502, 503, 504)
THREADS = 8
# After a turn a webhook goes to the back of the line. The lease outlasts it, and ends if its worker dies.
TURN = timedelta(seconds=15)
LEASE = timedelta(seconds=60)
KEPT = timedelta(days=30)
PRUNED_AT_ONCE = 2000

_threads: list[threading.Thread] = []


def send_due() -> None:
    """Returns at once, so that the next call can serve other webhooks while a slow one is still busy."""
    _threads[:] = [thread for thread in _threads if thread.is_alive()]
    for webhook in lease(THREADS - len(_threads)):
        thread = threading.Thread(target=_in_thread, args=[webhook], daemon=True)
        thread.start()
        _threads.append(thread)
    prune()


def lease(count: int) -> list[Webhook]:
    """Webhooks with something due that nobody is sending to, the longest unserved first."""
    now = timezone.now()
    free = Webhook.objects.filter(busy_until__lte=now)
    wanted = list(free.filter(Exists(_due().filter(webhook=OuterRef("pk")))).order_by("busy_until")[:count])
    return [webhook for webhook in wanted if free.filter(pk=webhook.pk).update(busy_until=now + LEASE)]


def take_turn(webhook: Webhook) -> None:
    end = timezone.now() + TURN
    due = _due().filter(webhook=webhook)
    while timezone.now() < end and (delivery := due.order_by("due_at", "pk").first()):
        outcome = sending.post(webhook, delivery)
        this = Delivery.objects.filter(pk=delivery.pk)
        if outcome.delivered:
            done = {"state": Delivery.State.DONE, "finished_at": timezone.now()}
            this.update(attempts=F("attempts") + 1, reason=outcome.reason, **done)
            continue
        with transaction.atomic():
            if not Webhook.objects.select_for_update(no_key=True).filter(pk=webhook.pk):
                return
            if outcome.status in UNAVAILABLE:
                # A backlog for a dead receiver costs one timeout, not one each.
                _put_off(due.exclude(pk=delivery.pk), outcome)
            # Last, so that next time it goes behind the others, in case it is what the receiver chokes on.
            _put_off(this, outcome)
    Webhook.objects.filter(pk=webhook.pk).update(busy_until=timezone.now())


def prune() -> None:
    old = Delivery.objects.filter(finished_at__lt=timezone.now() - KEPT).order_by("finished_at")
    if found := list(old.values_list("pk", flat=True)[:PRUNED_AT_ONCE]):
        old.filter(pk__in=found).delete()


def _due() -> QuerySet[Delivery]:
    return Delivery.objects.filter(state=Delivery.State.WAITING, due_at__lte=timezone.now())


def _put_off(deliveries: QuerySet[Delivery], outcome: sending.Outcome) -> None:
    now, tried = timezone.now(), {"attempts": F("attempts") + 1, "reason": outcome.reason}
    deliveries.filter(attempts__gte=len(WAITS)).update(state=Delivery.State.FAILED, finished_at=now, **tried)
    later = Case(*(When(attempts=made, then=Value(now + wait)) for made, wait in enumerate(WAITS)))
    deliveries.filter(attempts__lt=len(WAITS)).update(due_at=later, **tried)


def _in_thread(webhook: Webhook) -> None:
    try:
        take_turn(webhook)
    except Exception as error:
        log.warning("Could not send to the webhook at %s: %r", webhook, error)
    finally:
        connection.close()
