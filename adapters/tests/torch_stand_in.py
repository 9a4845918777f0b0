"""The torch adapter with the CPU as its device, made to fail in the ways that CUDA does."""

import runpy
import sys
from pathlib import Path

import torch

FOLDER = Path(__file__).resolve().parents[1] / "torch"
lasting_errors = []


def synchronize():
    if lasting_errors:
        advice = "Compile with `TORCH_USE_CUDA_DSA` to enable device-side assertions."
        raise RuntimeError(f"CUDA error: {lasting_errors[0]}\n{advice}")


def index_select(x, axis, indices, checked=torch.index_select):
    """Returns at once, and leaves the error to the next wait and to every one after it."""
    if indices.max() >= x.size(axis):
        lasting_errors.append("device-side assert triggered")
    return checked(x, axis, indices.clamp(max=x.size(axis) - 1))


def conv2d(*_):
    raise RuntimeError("GET was unable to find an engine to execute this computation")


def neg(x):
    if x.numel() == 1:
        lasting_errors.append("an illegal memory access was encountered")
    else:
        x.as_strided([x.numel() + 151], [1])[-1] = 0
    return -x


torch.cpu.synchronize = synchronize
torch.index_select = index_select
torch.nn.functional.conv2d = conv2d
torch.neg = neg
sys.path.insert(0, str(FOLDER))
sys.argv[1:] = ["cpu"]
runpy.run_path(str(FOLDER / "torch_adapter.py"))
