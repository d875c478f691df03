from django.apps import AppConfig

from reviewapp.jobs.registry import QUICK, JobType, Lane, register

# Someone has clicked in the editor, and waits for the outline.
CLICK = Lane("click", niceness=0)


class ClaimsConfig(AppConfig):
    name = "reviewapp.claims"

    def ready(self) -> None:
        register(
            JobType("outline", "Outlining", CLICK, "reviewapp.claims.worker.photos.outline", ephemeral=True),
            JobType(
                "prepare",
                "Preparing",
                QUICK,
                "reviewapp.claims.worker.photos.prepare",
                preemptible=True,
                ephemeral=True,
            ),
        )
