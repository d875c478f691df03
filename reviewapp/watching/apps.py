from django.apps import AppConfig

from reviewapp.jobs.registry import QUICK, JobType, Priority, register


class WatchingConfig(AppConfig):
    name = "reviewapp.watching"

    def ready(self) -> None:
        register(
            JobType(
                "watch",
                "Import from a watched folder",
                QUICK,
                "reviewapp.watching.scanning.run",
                preemptible=True,
                ephemeral=True,
                priority=Priority.LOW,
            )
        )
