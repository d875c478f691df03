import base64
import secrets
import uuid
from urllib.parse import urlsplit

from django.db import models
from django.utils import timezone

MAX_URL = 2000
SECRET_PREFIX = "whsec_"


def new_secret() -> str:
    return SECRET_PREFIX + base64.b64encode(secrets.token_bytes(32)).decode()


class Webhook(models.Model):
    project = models.ForeignKey("projects.Project", models.CASCADE, related_name="webhooks")
    url = models.CharField(max_length=MAX_URL)
    # The names of the events that it wants.
    events = models.JSONField()
    # Signing needs the secret itself, so a hash will not do.
    secret = models.CharField(max_length=100, default=new_secret)
    # In the future while a worker is sending to it; otherwise when the last one stopped.
    busy_until = models.DateTimeField(default=timezone.now)
    created_at = models.DateTimeField(auto_now_add=True)

    def __str__(self) -> str:
        """The host alone, since many receivers keep a secret in the path."""
        return urlsplit(self.url).netloc


class Delivery(models.Model):
    """One event for one webhook, written in the transaction that makes the event true."""

    class State(models.TextChoices):
        WAITING = "waiting", "Waiting"
        DONE = "done", "Delivered"
        FAILED = "failed", "Failed"

    webhook = models.ForeignKey(Webhook, models.CASCADE, related_name="deliveries", db_index=False)
    # The same in every attempt, so that a receiver can tell a repeat.
    message_id = models.UUIDField(default=uuid.uuid4)
    event = models.CharField(max_length=50)
    body = models.TextField()
    # The group or item that the event is about. Erasing it deletes the delivery.
    group = models.ForeignKey("projects.Group", models.CASCADE, null=True, related_name="+")
    item = models.ForeignKey("projects.Item", models.CASCADE, null=True, related_name="+")
    state = models.CharField(max_length=10, choices=State, default=State.WAITING)
    attempts = models.PositiveSmallIntegerField(default=0)
    # How the last attempt went.
    reason = models.TextField(blank=True)
    created_at = models.DateTimeField()
    due_at = models.DateTimeField()
    finished_at = models.DateTimeField(null=True, db_index=True)

    class Meta:
        indexes = [
            models.Index(fields=["webhook", "id"], name="delivery_by_webhook"),
            models.Index(fields=["webhook", "state", "due_at", "id"], name="delivery_by_turn"),
        ]


class Memo(models.Model):
    """What was announced about data that each scoring rebuilds, to avoid repeats. It holds only numbers."""

    project = models.ForeignKey("projects.Project", models.CASCADE, related_name="+", db_index=False)
    subject = models.CharField(max_length=50)
    said = models.JSONField()

    class Meta:
        constraints = [models.UniqueConstraint("project", "subject", name="one_memo_a_subject")]
