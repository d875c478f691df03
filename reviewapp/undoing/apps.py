from django.apps import AppConfig

from reviewapp.jobs.registry import QUICK, JobType, register

KIND = "undo"


class UndoingConfig(AppConfig):
    name = "reviewapp.undoing"

    def ready(self) -> None:
        register(JobType(KIND, "Undoing an import", QUICK, "reviewapp.undoing.undo.run"))
