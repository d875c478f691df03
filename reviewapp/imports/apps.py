from django.apps import AppConfig

from reviewapp.jobs.registry import QUICK, JobType, register


class ImportsConfig(AppConfig):
    name = "reviewapp.imports"

    def ready(self) -> None:
        register(JobType("import", "Import", QUICK, "reviewapp.imports.uploads.run"))
