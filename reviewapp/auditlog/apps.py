from django.apps import AppConfig


class AuditLogConfig(AppConfig):
    name = "reviewapp.auditlog"
    # Databases have its migrations on record under this label.
    label = "journal"
