from django.apps import AppConfig

from reviewapp.jobs.registry import LONG, QUICK, JobType, Priority, register


class TrainingConfig(AppConfig):
    name = "reviewapp.training"

    def ready(self) -> None:
        register(
            JobType("train", "Training", LONG, "reviewapp.training.pipeline.train"),
            JobType(
                "survey",
                "Choosing the first images",
                LONG,
                "reviewapp.training.pipeline.survey",
                preemptible=True,
                priority=Priority.LOW,
            ),
            JobType(
                "score",
                "Scoring",
                QUICK,
                "reviewapp.training.pipeline.score",
                preemptible=True,
                priority=Priority.LOW,
            ),
            JobType(
                "assist",
                "Helping to score",
                QUICK,
                "reviewapp.training.scoring.assist",
                preemptible=True,
                ephemeral=True,
                priority=Priority.IDLE,
            ),
        )
