import threading
import time
from contextlib import suppress
from datetime import timedelta

from django.db import transaction
from django.utils import timezone
from standardwebhooks import Webhook as Verifier

from docs.examples import webhook_receiver
from reviewapp.webhooks import delivery, events, outbox, sending, subscriptions
from reviewapp.webhooks.models import Delivery, new_secret


def test_the_example_receiver_takes_a_message_once_and_only_with_our_signature(hook, serve, send):
    webhook, heard = hook(""), []
    webhook.url = serve(webhook_receiver.receiver(0, webhook.secret, heard.append))
    webhook.save()
    send()
    assert [(message["type"], message["data"]) for message in heard] == [
        ("webhook.test", {"project": "cars"})
    ]
    for secret, reason in [(webhook.secret, "204 No Content"), (new_secret(), "401 Unauthorized")]:
        webhook.secret = secret
        webhook.save()
        subscriptions.send_again(deliveries=webhook.deliveries.all())
        send()
        assert (webhook.deliveries.get().reason, len(heard)) == (reason, 1)


def test_a_message_is_retried_for_a_day_with_one_id_and_fresh_signatures(hook, receiver, send, time_machine):
    server = receiver(500)
    webhook = hook(server.url)
    while (waiting := webhook.deliveries.get()).state == "waiting":
        time_machine.move_to(waiting.due_at + timedelta(seconds=1))
        send()
        send()
        assert len(server.got) == waiting.attempts + 1
        Verifier(webhook.secret).verify(server.got[-1][1], dict(server.got[-1][0]))
    assert (waiting.state, waiting.reason) == ("failed", "500 Internal Server Error")
    assert timedelta(hours=24) < waiting.finished_at - waiting.created_at < timedelta(hours=30)
    assert len({(headers["webhook-id"], body) for headers, body in server.got}) == 1


def test_a_backlog_waits_together_but_not_behind_one_bad_message(hook, receiver, send, time_machine):
    server = receiver(lambda request: None if request.body == server.got[0][1] else 200)
    webhook = hook(server.url, waiting=4)
    send()
    assert len(server.got) == 1
    time_machine.move_to(timezone.now() + delivery.WAITS[0] * 2)
    send()
    assert [row.state for row in webhook.deliveries.order_by("pk")] == ["waiting", "done", "done", "done"]


def test_a_dripping_answer_is_cut_off(hook, receiver, send, monkeypatch):
    def drip(request):
        with suppress(OSError):
            for part in [b"HTTP/1.1 200 OK\r\nSlow: ", *[b"z"] * 300, b"\r\n\r\n"]:
                request.wfile.write(part)
                time.sleep(0.02)

    monkeypatch.setattr(sending, "SECONDS", 0.2)
    webhook = hook(receiver(drip).url)
    send()
    assert webhook.deliveries.get().reason == "No answer within 0.2 seconds."


def test_a_hanging_receiver_holds_up_no_other(transactional_db, hook, receiver):
    released = threading.Event()
    hanging = receiver(lambda _: released.wait(30) and 200)
    # Only the other's delivery, which a later call has to find, lets the first one answer.
    other = receiver(lambda _: released.set() or 200)
    for server in (hanging, other):
        hook(server.url)
        delivery.send_due()
    for thread in delivery._threads:
        thread.join()
    assert [(row.state, row.attempts) for row in Delivery.objects.all()] == [("done", 1)] * 2
    assert len(hanging.got) == 1


def test_a_dead_workers_webhook_is_taken_over(hook, receiver, send, time_machine):
    server = receiver()
    assert [hook(server.url)] == delivery.lease(1)
    send()
    assert server.got == []
    time_machine.move_to(timezone.now() + delivery.LEASE * 2)
    send()
    assert len(server.got) == 1


def test_only_old_finished_deliveries_are_pruned(hook, receiver, send, time_machine):
    done = hook(receiver().url)
    send()
    waiting = hook("https://receiver.test/")
    for age, left in [(delivery.KEPT / 2, 1), (delivery.KEPT, 0)]:
        time_machine.move_to(timezone.now() + age)
        delivery.prune()
        assert (done.deliveries.count(), waiting.deliveries.count()) == (left, 1)


def test_an_event_stands_or_falls_with_its_transaction(project):
    project.webhooks.create(url="https://receiver.test/", events=[events.MODEL_STORED.name])
    for rolled_back in (True, False):
        with transaction.atomic():
            outbox.announce(project, events.MODEL_STORED, [outbox.Notice({})])
            transaction.set_rollback(rolled_back)
    assert Delivery.objects.count() == 1


def test_an_event_that_nobody_wants_costs_one_query(project, django_assert_num_queries):
    project.webhooks.create(url="https://receiver.test/", events=[events.MODEL_STORED.name])
    with django_assert_num_queries(1):
        outbox.announce(project, events.MODEL_ACTIVATED, (1 / 0 for _ in range(1)))
