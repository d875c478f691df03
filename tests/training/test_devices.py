"""A GPU that fails during a job, and what the Models page says about devices."""

import pytest
import torch
from django.db.models import F

from ml.runtime.device import device
from reviewapp.jobs import job_queue
from reviewapp.server import worker
from reviewapp.training import devices
from reviewapp.training.models import WorkerDevice
from tests import stand_in_gpu

PAGE = "/projects/cars/models/"
NOTICE = "using the CPU instead of its GPU"


@pytest.fixture
def train(project, stock, learner, run_jobs, monkeypatch):
    """train(failure): a training by a learner that computes on a GPU, which fails like that."""
    fit = type(learner).fit

    def fit_on_device(*arguments, **options):
        torch.ones(2, device=device())
        return fit(*arguments, **options)

    def run(failure):
        monkeypatch.setattr(stand_in_gpu, "failure", failure)
        job_queue.request(project=project, kind="train")
        job = run_jobs("train")[-1]
        worker.do_chores([])
        return job

    monkeypatch.setattr(type(learner), "fit", fit_on_device)
    stock(60, labelled=60)
    with stand_in_gpu.chosen():
        yield run


@pytest.mark.parametrize(
    ("failure", "advice"),
    [
        (torch.OutOfMemoryError("CUDA out of memory. Tried to allocate <2> GiB."), "The GPU is full"),
        (RuntimeError("cuDNN error: <2> CUDNN_STATUS_EXECUTION_FAILED"), "The GPU cannot be used"),
    ],
)
def test_a_training_goes_on_without_a_gpu_that_fails(
    train, project, owner, reviewer, signed_in, failure, advice
):
    job = train(failure)
    assert (job.state, job.crash_count, project.scopes.get().active_version.number) == ("done", 0, 1)
    page = signed_in(owner).get(PAGE).text
    assert all(words in page for words in (NOTICE, advice, "&lt;2&gt;", "run models on the CPU."))
    page = signed_in(reviewer).get(PAGE).text
    assert NOTICE in page
    assert advice not in page


def test_another_error_is_not_blamed_on_the_gpu(train, owner, signed_in):
    assert train(RuntimeError("shapes cannot be multiplied")).state == "failed"
    page = signed_in(owner).get(PAGE).text
    assert "run models on the Stand-in GPU." in page
    assert NOTICE not in page


def test_a_worker_that_has_gone_is_forgotten(db, monkeypatch):
    devices.report()
    WorkerDevice.objects.update(host="other", name="Card", problem="Full")
    devices.report()
    assert "Card" in devices.in_use().names
    WorkerDevice.objects.update(seen_at=F("seen_at") - 2 * devices.SILENCE)
    assert devices.in_use() == devices.Devices([], [])
    devices.report()
    assert WorkerDevice.objects.get().host != "other"
