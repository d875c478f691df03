from django.apps import AppConfig

from reviewapp.jobs.registry import LONG, QUICK, JobType, register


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
            ),
            JobType("score", "Scoring", QUICK, "reviewapp.training.pipeline.score", preemptible=True),
            JobType(
                "assist",
                "Helping to score",
                QUICK,
                "reviewapp.training.scoring.assist",
                preemptible=True,
                ephemeral=True,
                low_priority=True,
            ),
        )
