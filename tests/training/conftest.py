import pytest

from reviewapp.jobs import job_queue
from reviewapp.training.models import ModelVersion


@pytest.fixture
def retrain(project, stock, learner, run_jobs):
    """Trains on a few more labels than the last time, and returns the newest version."""

    def train(more=4, *, automatic=False):
        if more:
            stock(more, labelled=more, start=project.items.count())
        job_queue.request(project=project, kind="train", arguments={"automatic": automatic})
        assert {job.error for job in run_jobs()} == {""}
        return ModelVersion.objects.latest("pk")

    return train
