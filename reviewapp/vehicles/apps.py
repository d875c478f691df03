from django.apps import AppConfig

from reviewapp.jobs.registry import JobType, Lane, register

VERIFY = Lane(
    "verify",
    niceness=1,
    # Each worker holds the vehicle networks in memory.
    max_workers=4,
    # A second thread hardly shortens one photo's checks, and doubles their processor time.
    threads=1,
    workflow="vehicles",
    polling_seconds=0.05,
)


class VehiclesConfig(AppConfig):
    name = "reviewapp.vehicles"

    def ready(self) -> None:
        handler = "reviewapp.vehicles.worker.checking.verify"
        register(JobType("verify", "Verifying", VERIFY, handler, ephemeral=True))
