import torch

from ml.runtime.device import device
from ml.vehicles import inspection
from tests import stand_in_gpu
from tests.vehicles import staged


def test_a_verification_gets_its_verdict_although_the_gpu_is_full(
    on_file, post, standing, run_jobs, monkeypatch
):
    inspect = inspection.inspect

    def inspect_on_device(*arguments, **options):
        torch.ones(2, device=device())
        return inspect(*arguments, **options)

    monkeypatch.setattr(inspection, "inspect", inspect_on_device)
    monkeypatch.setattr(stand_in_gpu, "failure", torch.OutOfMemoryError("CUDA out of memory."))
    verification = post(staged.photo(shot=1), vehicle="V1", driver="D1").json()
    with stand_in_gpu.chosen():
        assert [job.state for job in run_jobs("verify")] == ["queued", "done"]
    assert (standing(verification)["verdict"], standing(verification)["codes"]) == ("approved", [])
