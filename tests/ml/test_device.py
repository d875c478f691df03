"""Choosing a device. torch.cuda is replaced by the stand-in, so these run with or without a GPU."""

import pytest
import torch

from ml.runtime import device, gpu, loading
from tests import stand_in_gpu

NO_KERNELS = torch.AcceleratorError(
    "CUDA error: no kernel image is available for execution on the device\nMore"
)


@pytest.fixture
def cuda(monkeypatch, tmp_path):
    """cuda(requested, **functions): a new process's choice, with two GPUs and these in torch.cuda."""

    def choose(requested, **functions):
        working = {
            "is_available": lambda: True,
            "init": lambda: None,
            "device_count": lambda: 2,
            "set_device": lambda found: None,
            "mem_get_info": lambda found: (2**33, 2**34),
            "is_bf16_supported": lambda including_emulation: True,
            "get_device_name": lambda found: "Card",
        }
        for name, function in (working | functions).items():
            monkeypatch.setattr(torch.cuda, name, function)
        monkeypatch.setenv("WALKAROUND_DEVICE", requested)
        device._choice = None
        return device.choice()

    with stand_in_gpu.chosen() as stand_in, monkeypatch.context() as monkeypatch:
        ones = torch.ones
        monkeypatch.setattr(torch, "ones", lambda *shape, device: ones(*shape, device=stand_in))
        monkeypatch.setattr(gpu, "DRIVER", tmp_path / "driver")
        monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
        yield choose


def old_driver():
    raise RuntimeError("The NVIDIA driver on your system is too old")


@pytest.mark.parametrize(
    ("requested", "chosen"),
    [("", "cuda:0"), ("auto", "cuda:0"), ("CUDA ", "cuda:0"), ("cuda:1", "cuda:1"), ("cpu", "cpu")],
)
def test_the_setting_chooses(cuda, requested, chosen):
    choice = cuda(requested)
    assert (str(choice.device), choice.problem, gpu.in_use) == (chosen, "", chosen != "cpu")


@pytest.mark.parametrize("value", ["gpu", "cuda:", "cuda:-1", "cuda:0,1", "cuda:256"])
def test_a_bad_value_is_refused(cuda, value):
    with pytest.raises(ValueError, match="WALKAROUND_DEVICE must be auto, cpu, cuda or cuda:N"):
        cuda(value)


def test_a_gpu_without_bfloat16_uses_float32(cuda):
    assert cuda("auto").precision == torch.bfloat16
    assert cuda("auto", is_bf16_supported=lambda including_emulation: False).precision == torch.float32


def test_a_processor_capped_at_avx2_uses_float32(cuda, monkeypatch):
    monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: {"avx512_bf16": True})
    for cap, precision in (("AVX512", torch.bfloat16), ("AVX2", torch.float32)):
        monkeypatch.setattr(torch.backends.cpu, "get_cpu_capability", lambda cap=cap: cap)
        assert cuda("cpu").precision == precision


def test_a_gpu_is_missed_only_where_one_is_expected(cuda, monkeypatch):
    absent = {"is_available": lambda: False, "init": old_driver}
    assert cuda("auto", **absent).problem == ""
    assert "too old" in cuda("cuda", **absent).problem
    gpu.DRIVER.touch()
    assert "too old" in cuda("auto", **absent).problem
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    assert cuda("auto", **absent).problem == ""


@pytest.mark.parametrize(
    ("requested", "functions", "failure", "said"),
    [
        ("cuda:2", {}, None, "There is no cuda:2"),
        ("auto", {"mem_get_info": lambda found: (2**20, 2**34)}, None, "The GPU is full"),
        ("auto", {}, NO_KERNELS, "no kernel image"),
    ],
)
def test_a_gpu_that_fails_its_trial_is_left_alone(cuda, monkeypatch, requested, functions, failure, said):
    monkeypatch.setattr(stand_in_gpu, "failure", failure)
    choice = cuda(requested, **functions)
    assert choice.device.type == "cpu"
    assert said in choice.problem
    assert not torch.cuda.is_available(), "An optimiser would call on it at each step."


def test_after_a_failure_networks_are_loaded_again_on_the_cpu():
    network = loading.network(lambda: torch.nn.Linear(1, 1).to(device.device()))
    with stand_in_gpu.chosen():
        assert not network().weight.is_cpu
        assert gpu.failed(NO_KERNELS)
        assert not gpu.failed(RuntimeError("mat1 and mat2 shapes cannot be multiplied"))
        device.fall_back(NO_KERNELS)
        assert network().weight.is_cpu
        assert not gpu.failed(NO_KERNELS)


@pytest.mark.parametrize(
    "misuse",
    [
        lambda there: there.numpy(),
        lambda there: there + torch.ones(2),
        lambda there: torch.cat([there, torch.ones(2)]),
        lambda there: torch.ones(2)[there.long()],
        lambda there: torch.zeros(()).add_(there.sum()),
        lambda there: there.normal_(generator=torch.Generator()),
        lambda there: torch.nn.Linear(2, 2)(there),
    ],
)
def test_the_stand_in_refuses_what_cuda_refuses(misuse):
    misuse(torch.ones(2))
    with stand_in_gpu.chosen() as stand_in, pytest.raises((RuntimeError, TypeError), match=stand_in_gpu.NAME):
        misuse(torch.ones(2, device=stand_in))
