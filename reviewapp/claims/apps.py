from django.apps import AppConfig

from reviewapp.jobs.registry import JobType, Lane, register

# Someone has clicked in the editor, and waits for the outline.
CLICK = Lane("click", niceness=0, threads=4, workflow="claims", polling_seconds=0.05)
# On the machine that answers the clicks, since what it prepares lies in that machine's cache.
PREPARE = Lane(
    "prepare",
    niceness=2,
    # On a busy machine, threads that wait for each other take several times as long as one.
    threads=1,
    workflow="claims",
    comes_with=CLICK.name,
    lookout="reviewapp.claims.worker.look_ahead.request_due",
)


class ClaimsConfig(AppConfig):
    name = "reviewapp.claims"

    def ready(self) -> None:
        register(
            JobType("outline", "Outlining", CLICK, "reviewapp.claims.worker.photos.outline", ephemeral=True),
            JobType(
                "prepare",
                "Preparing",
                PREPARE,
                "reviewapp.claims.worker.photos.prepare",
                preemptible=True,
                ephemeral=True,
            ),
        )
