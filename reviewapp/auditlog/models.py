from django.conf import settings
from django.db import models


class AuditAction(models.TextChoices):
    SIGN_IN = "sign_in", "Sign-in"
    FAILED_SIGN_IN = "failed_sign_in", "Failed sign-in"
    ROLE = "role", "Role change"
    EXPORT = "export", "Export"
    DELETION = "deletion", "Deletion"
    RETENTION = "retention", "Retention period"
    WEBHOOK = "webhook", "Webhook"
    ACTIVATION = "activation", "Model activation"
    VERSION = "version", "Model version"
    CANCELLATION = "cancellation", "Cancelled job"
    TOKEN = "token", "API token"
    PASSWORD = "password", "Password"
    PROJECT = "project", "New project"
    SETTINGS = "settings", "Settings"
    WATCH = "watch", "Watched folder"
    CLASSES = "classes", "Classes"
    RESTORE = "restore", "Restore"
    UNDONE_IMPORT = "undone_import", "Undone import"


class AuditEntry(models.Model):
    """A line of the audit log. It outlives its project."""

    at = models.DateTimeField(auto_now_add=True)
    action = models.CharField(max_length=20, choices=AuditAction, db_column="deed")
    # Nobody, for a command or for what happened by itself.
    by = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, null=True, related_name="+")
    project = models.ForeignKey(
        "projects.Project", models.SET_NULL, null=True, related_name="+", db_index=False
    )
    slug = models.CharField(max_length=60, blank=True)
    detail = models.TextField()

    class Meta:
        db_table = "journal_entry"
        indexes = [
            models.Index(fields=["project", "id"], name="entry_by_project"),
            models.Index(fields=["action", "id"], name="entry_by_deed"),
        ]
