from django.apps import AppConfig

from reviewapp.jobs.registry import JobType, Lane, register

VERIFY = Lane(
    "verify",
    niceness=1,
    # Each worker holds the vehicle networks in memory, once there is a vehicles project.
    max_workers=4,
    # A second thread hardly shortens one photo's checks, and doubles their processor time.
    environment={"OMP_NUM_THREADS": "1", "OPENCV_FOR_THREADS_NUM": "1"},
)


class VehiclesConfig(AppConfig):
    name = "reviewapp.vehicles"

    def ready(self) -> None:
        handler = "reviewapp.vehicles.worker.checking.verify"
        register(JobType("verify", "Verifying", VERIFY, handler, ephemeral=True))
