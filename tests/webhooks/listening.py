"""For the tests of what each workflow announces."""

import json

from reviewapp.webhooks import events


def listen(project):
    """Subscribe to everything. Returns heard(event): that event's data since the last call for it."""
    names = [event.name for event in events.offered(project)]
    webhook = project.webhooks.create(url="https://receiver.test/", events=names)
    told = set()

    def heard(event):
        assert event in names
        new = list(webhook.deliveries.filter(event=event).exclude(pk__in=told).order_by("pk"))
        told.update(delivery.pk for delivery in new)
        return [json.loads(delivery.body)["data"] for delivery in new]

    return heard
