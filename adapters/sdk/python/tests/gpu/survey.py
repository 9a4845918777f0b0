"""Gives assert_kernel real GPU kernels, right and wrong. docs/gpu.md has its command."""

from functools import partial

import pytest
import torch
import torch.nn.functional as F  # noqa: N812
import triton.language as tl
import triton_kernels as written
from kernelgate.testing import assert_kernel
from torch.nn.attention import SDPBackend, sdpa_kernel
from zoo import ZOO

F16, BF16, F32 = torch.float16, torch.bfloat16, torch.float32
each = pytest.mark.parametrize


def normal(dtype, *shapes, **options):
    torch.manual_seed(0)
    return [torch.randn(shape, dtype=dtype, device="cuda", **options) for shape in shapes]


def expect(bug, *arguments, **options):
    if bug:
        with pytest.raises(AssertionError, match="^fail"):
            assert_kernel(*arguments, **options)
    else:
        assert_kernel(*arguments, **options)


def causal(q, k, v):
    return F.scaled_dot_product_attention(q, k, v, is_causal=True)


def spelt_out_causal(q, k, v):
    hidden = torch.ones(q.shape[2], q.shape[2], dtype=torch.bool, device=q.device).triu(1)
    scores = (q @ k.mT * q.shape[-1] ** -0.5).masked_fill(hidden, -torch.inf)
    return scores.float().softmax(-1).to(q.dtype) @ v


@each("k", [100, 4096])
@each(
    ("dtype", "options", "allow", "bug"),
    [
        (F16, {}, [], False),
        (BF16, {}, [], False),
        (F32, {"precision": "ieee"}, [], False),
        (F32, {"precision": "tf32"}, ["tf32"], False),
        (F32, {"precision": "tf32"}, [], True),
    ],
    ids=str,
)
def test_triton_product(k, dtype, options, allow, bug):
    inputs = normal(dtype, (130, k), (k, 200))
    expect(bug, partial(written.product, **options), torch.matmul, *inputs, allow=allow)


def test_triton_product_that_sums_in_float16():
    kernel = partial(written.product, sum_dtype=tl.float16)
    expect(True, kernel, torch.matmul, *normal(F16, (130, 4096), (4096, 200)))


ROWS = {
    "softmax": lambda x: x.softmax(-1),
    "log_softmax": lambda x: x.log_softmax(-1),
    "rms_norm": lambda x: F.rms_norm(x, x.shape[1:], eps=1e-6),
    "layer_norm": lambda x: F.layer_norm(x, x.shape[1:]),
    "silu": F.silu,
    "gelu": F.gelu,
}


@each("bug", [False, True])
@each("dtype", [F32, F16, BF16], ids=str)
@each("name", ROWS)
def test_triton_rows(name, dtype, bug):
    kernel = partial(written.by_rows, getattr(written, name), bug)
    expect(bug, kernel, ROWS[name], *normal(dtype, (32, 3000)))


@each("bug", [False, True])
@each("dtype", [F16, BF16], ids=str)
@each("reference", [causal, spelt_out_causal])
def test_triton_attention(reference, dtype, bug):
    kernel = partial(written.causal_attention, bug)
    expect(bug, kernel, reference, *normal(dtype, *[(1, 2, 300, 64)] * 3))


@each("gradients", [False, True])
@each("dtype", [F16, BF16], ids=str)
@each("name", ["FLASH_ATTENTION", "EFFICIENT_ATTENTION", "CUDNN_ATTENTION"])
def test_pytorch_attention(name, dtype, gradients):
    def kernel(*inputs):
        with sdpa_kernel(getattr(SDPBackend, name)):
            return causal(*inputs)

    inputs = normal(dtype, *[(1, 2, 256, 64)] * 3, requires_grad=gradients)
    assert_kernel(kernel, causal, *inputs, gradients=gradients)


@each("fast", [False, True])
@each("k", [512, 4096])
@each(("allow", "bug"), [(["fp8-accumulate"], False), ([], True)], ids=str)
def test_float8_product(k, fast, allow, bug):
    def kernel(a, b, *scales):
        by_columns = b.mT.contiguous().mT
        return torch._scaled_mm(a, by_columns, *scales, out_dtype=F32, use_fast_accum=fast)

    operands = [x.to(torch.float8_e4m3fn) for x in normal(F32, (64, k), (k, 128))]
    scales = [x.abs() for x in normal(F32, (1, 1), (1, 1))]
    expect(bug, kernel, "scaled_matmul", *operands, *scales, allow=allow)


# Under torch.compile, these make their constants on the CPU.
NOT_COMPILED = {"rope_half_angles", "attention_two_percent", "alibi_scaled_bias"}


@each("name", sorted(ZOO.keys() - NOT_COMPILED))
def test_compiled_reference(name):
    """torch.compile makes Triton kernels of the reference."""
    entry = ZOO[name]
    compiled = torch.compile(entry.reference)

    def kernel(*inputs):  # Some references work in place.
        return compiled(*(x.clone() if torch.is_tensor(x) else x for x in inputs))

    with torch.device("cuda"):
        assert_kernel(kernel, entry.reference, *entry.arguments(), **entry.options)
