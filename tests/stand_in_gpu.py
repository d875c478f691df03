"""A device that computes on the CPU and is as strict as CUDA, so that placement is tested without a GPU.

It is a backend of torch's own (PrivateUse1), so torch itself refuses `.numpy()` and the like. Its tensors
share their memory with CPU tensors, on which every operation runs.
"""

import functools
from contextlib import contextmanager
from unittest import mock

import torch
from torch.utils import backend_registration
from torch.utils._pytree import tree_leaves, tree_map_only

from ml.runtime import device, gpu, loading

NAME = "standin"
aten = torch.ops.aten
CPU_KERNEL = torch.DispatchKeySet(torch.DispatchKey.CPU)
# These only describe memory, so the CPU's code serves any device.
VIEWS = {"as_strided", "view", "_reshape_alias", "unfold", "view_as_real", "view_as_complex"}
# CUDA takes their indices from the CPU too.
INDEXING = {"index", "_index_put_impl_"}

# While this is set, every computation raises it.
failure = None


@contextmanager
def chosen():
    """Networks run on the stand-in inside this block."""
    _register()
    choice = device.Choice(torch.device(NAME, 0), "Stand-in GPU", torch.float32)
    loading.unload()
    with (
        mock.patch.object(device, "_choice", choice),
        mock.patch.object(gpu, "in_use", True),
        mock.patch("torch.cuda.is_available", return_value=False),
        # `deepcopy` would allocate a storage directly, which a backend in Python cannot do.
        mock.patch("torch.UntypedStorage.clone", _clone),
    ):
        yield choice.device
    loading.unload()


class Backend(backend_registration._DummyBackendModule):
    def get_amp_supported_dtype(self):
        return [torch.bfloat16]

    def get_rng_state(self, device):
        return torch.get_rng_state()

    def set_rng_state(self, state, device):
        torch.set_rng_state(state)


@functools.cache
def _register():
    backend_registration._setup_privateuseone_for_python_backend(NAME, Backend())
    # Otherwise autograd wants a thread for the device, and it starts its threads only once.
    torch.autograd.set_multithreading_enabled(False)
    library = torch.library.Library("aten", "IMPL")
    for qualified in torch._C._dispatch_get_all_op_names():
        namespace, _, full_name = qualified.partition("::")
        name, _, overload = full_name.partition(".")
        has = functools.partial(torch._C._dispatch_has_kernel_for_dispatch_key, qualified)
        # Where this build of torch can tell, the stand-in lacks the operations that CUDA lacks.
        shared = has("CPU") and (has("CUDA") or not torch.version.cuda)
        if namespace == "aten" and (shared or name in ("convolution", "convolution_backward")):
            operator = getattr(getattr(aten, name), overload or "default")
            if name in VIEWS or overload == "source_Storage_storage_offset":
                library.impl(operator, functools.partial(operator.redispatch, CPU_KERNEL), "PrivateUse1")
            elif not has("CompositeImplicitAutograd"):
                library.impl(operator, functools.partial(_run, operator), "PrivateUse1")
    library.impl("_copy_from", _copy, "PrivateUse1")
    return library


def _clone(storage):
    return (
        torch.empty(0, dtype=torch.uint8, device=storage.device)
        .set_(storage, 0, (storage.nbytes(),), (1,))
        .clone()
        .untyped_storage()
    )


def _copy(source, target, non_blocking=False):
    _on_cpu(target).copy_(_on_cpu(source))
    return target


def _run(operator, *arguments, **options):
    if failure:
        raise failure
    _refuse_mixing(operator, arguments, options)
    if "device" in options:
        options["device"] = "cpu"
    pairs = []

    def unwrap(tensor):
        pairs.append((_on_cpu(tensor), tensor))
        return pairs[-1][0]

    def wrap(result):
        # An operation that writes to an argument returns it, and may have resized it.
        given = next((tensor for twin, tensor in pairs if twin is result), None)
        if given is not None and given.is_cpu:
            raise RuntimeError(f"{operator}: a result on {NAME} cannot be written to a CPU tensor")
        return _point(
            torch._C._acc.create_empty_tensor((0,), result.dtype) if given is None else given, result
        )

    arguments, options = tree_map_only(torch.Tensor, unwrap, (arguments, options))
    # In `tensor % 2`, the 2 is a tensor to torch but arrives here as a number, which another overload takes.
    passed = zip(operator._schema.arguments, arguments, strict=False)
    if any(str(declared.type) == "Tensor" and isinstance(each, int | float) for declared, each in passed):
        operator = operator.overloadpacket
    return tree_map_only(torch.Tensor, wrap, operator(*arguments, **options))


def _refuse_mixing(operator, arguments, options):
    if operator.overloadpacket.__name__ in INDEXING:
        if arguments[0].is_cpu:
            raise RuntimeError(f"{operator}: a CPU tensor is indexed from {NAME}")
        arguments = arguments[:1] + arguments[2:]
    for each in tree_leaves((arguments, options)):
        if isinstance(each, torch.Generator):
            raise RuntimeError(f"{operator}: a CPU generator cannot draw numbers on {NAME}")
        # A tensor without dimensions passes for a number.
        if isinstance(each, torch.Tensor) and each.is_cpu and each.dim():
            raise RuntimeError(f"{operator}: expected all tensors on one device, but found {NAME} and cpu")


def _on_cpu(tensor):
    if tensor.is_cpu:
        return tensor
    memory = tensor.untyped_storage().memory
    return torch.empty(0, dtype=tensor.dtype).set_(
        memory, tensor.storage_offset(), tensor.shape, tensor.stride()
    )


def _point(tensor, twin):
    """Make this tensor of the stand-in describe the same memory as its twin on the CPU."""
    memory, storage = twin.untyped_storage(), tensor.untyped_storage()
    if getattr(storage, "memory", None) is not memory or storage.nbytes() != memory.nbytes():
        storage = torch._C._construct_storage_from_data_pointer(
            memory.data_ptr(), tensor.device, memory.nbytes()
        )
        storage.memory = memory
    place = twin.storage_offset(), twin.shape, twin.stride()
    return aten.set_.source_Storage_storage_offset.redispatch(CPU_KERNEL, tensor, storage, *place)
