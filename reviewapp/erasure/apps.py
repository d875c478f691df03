from django.apps import AppConfig

from reviewapp.jobs.registry import QUICK, JobType, register


class ErasureConfig(AppConfig):
    name = "reviewapp.erasure"

    def ready(self) -> None:
        register(JobType("erase", "Erasure", QUICK, "reviewapp.erasure.purging.run"))
