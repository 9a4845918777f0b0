"""PyTorch in eager mode. The argument is `compile`, or a device to copy the inputs to (`cuda`)."""

import re
import sys
from collections.abc import Callable, Sequence
from typing import Any

import ml_dtypes
import torch
import torch_layers  # noqa: F401
import torch_picking  # noqa: F401
from kernelgate import (
    FLOAT8S,
    WIDER_INTEGERS,
    Array,
    Rejected,
    Unsupported,
    fenced_memory,
    thread_count,
    unavailable,
)
from torch import Tensor
from torch_ops import adapter

COMPILES = sys.argv[1:] == ["compile"]
USES_DEVICE = len(sys.argv) > 1 and not COMPILES
DEVICE = sys.argv[1] if USES_DEVICE else "cpu"
MISSING_KERNEL = re.compile(
    r"not implemented for|not supported (for|on)|does not support|is not implemented"
    r"|Invalid scaling configuration"
)
# NumPy has none of these, so they cross as integers of their size.
CROSS_AS = {"bfloat16": "int16"} | dict.fromkeys(FLOAT8S, "uint8")

adapter.also_takes([*WIDER_INTEGERS, *FLOAT8S])
if threads := thread_count():
    torch.set_num_threads(threads)

if DEVICE == "cuda":
    if not torch.cuda.is_available():
        build = "" if torch.backends.cuda.is_built() else ", which was built without CUDA"
        unavailable(f"no CUDA device for PyTorch {torch.__version__}{build}")
    adapter.name = "torch:cuda"
    # These trade accuracy for speed on purpose, so a failure under them would be no fault.
    torch.backends.cudnn.allow_tf32 = False
    torch.backends.cuda.matmul.allow_tf32 = False
    torch.backends.cuda.matmul.allow_fp16_reduced_precision_reduction = False
    torch.backends.cuda.matmul.allow_bf16_reduced_precision_reduction = False
    adapter.live_count(torch.cuda.memory_allocated)


def synchronize(_: Sequence[Tensor] = ()) -> None:
    getattr(torch, DEVICE).synchronize()  # Every stream, not only the current one.


def read_fenced(tensor: Tensor) -> Any:
    memory = torch.empty(0, dtype=torch.uint8, device=DEVICE).set_(tensor.untyped_storage())
    return memory.numpy(force=True)


if USES_DEVICE:
    adapter.synchronize(synchronize)
    adapter.read_fenced(read_fenced)


@adapter.to_native
def to_native(array: Array) -> Tensor:
    if (name := array.dtype.name) in CROSS_AS:
        host = torch.from_numpy(array.view(CROSS_AS[name])).view(getattr(torch, name))
    else:
        host = torch.from_numpy(array)
    if not USES_DEVICE:
        return host
    memory, start = fenced_memory(array)
    elements = torch.from_numpy(memory).to(DEVICE, copy=True).view(host.dtype)
    return elements.as_strided(host.shape, host.stride(), start // array.itemsize)


@adapter.to_numpy
def to_numpy(tensor: Tensor) -> Any:
    if (name := str(tensor.dtype).removeprefix("torch.")) in CROSS_AS:
        bits = tensor.detach().view(getattr(torch, CROSS_AS[name]))
        return bits.numpy(force=True).view(getattr(ml_dtypes, name))
    return tensor.numpy(force=True)


@adapter.plain
def plain(value: Any, dtype: str | None) -> Any:
    return (
        value if dtype is None else torch.tensor(value, dtype=getattr(torch, dtype), device=DEVICE)
    )


@adapter.gradient
def gradient(
    function: Callable[..., Any], primals: list[Tensor], upstream: Tensor
) -> tuple[Sequence[Tensor], Sequence[Tensor]]:
    leaves = [primal.detach().requires_grad_() for primal in primals]
    results = function(*leaves)
    if not results[0].requires_grad:  # PyTorch records nothing where nothing depends on the leaves.
        return results, [torch.zeros_like(leaf) for leaf in leaves]
    return results, torch.autograd.grad(results[0], leaves, upstream, materialize_grads=True)


@adapter.translate_error
def translate_error(error: Exception) -> Rejected | Unsupported | None:
    try:
        synchronize()
    except RuntimeError as lasting:  # From now on, every call of this process would raise it.
        if "device-side assert triggered" not in str(lasting):
            sys.exit(str(lasting))  # An illegal access, say, which is a crash.
        # That is how a device refuses an index that is out of range.
        return Rejected(str(lasting).splitlines()[0], restart=True)
    is_missing = isinstance(error, RuntimeError) and MISSING_KERNEL.search(str(error))
    return Unsupported(str(error).splitlines()[0]) if is_missing else None


if COMPILES:
    from torch_compile import compile_graph

    adapter.name = "torch:compile"
    adapter.compile_function(compile_graph)

adapter.serve()
