"""The catalogue's ops in PyTorch's terms."""

import functools
import math
from collections.abc import Callable
from typing import Any

import torch
import torch.ao.quantization.fx._decomposed  # Registers torch.ops.quantized_decomposed.
from kernelgate import FLOAT8S, Adapter, Unsupported
from torch import Tensor
from torch.nn import functional

Pairs = list[list[int]]
Axes = list[int] | None

adapter = Adapter("torch", version=torch.__version__)
op = adapter.op

# Elementwise

SAME_NAME = """
    reciprocal clone abs neg sign ceil floor round relu clip square sqrt rsqrt sin cos tan exp
    expm1 log log1p tanh erf sigmoid add sub mul div atan2 pow minimum maximum not_equal less
    less_equal greater greater_equal logical_not logical_and logical_or
    asin acos atan sinh cosh asinh acosh atanh bitwise_and bitwise_or bitwise_xor bitwise_not
"""
RENAMED = {
    "is_nan": "isnan",
    "floor_div": "floor_divide",
    "mod": "remainder",
    "equal": "eq",
    "where": "nonzero",
    "shift_left": "bitwise_left_shift",
    "shift_right": "bitwise_right_shift",
}
for name in [*SAME_NAME.split(), *RENAMED]:
    op(name)(getattr(torch, RENAMED.get(name, name)))
    op(name, call="method")(getattr(Tensor, RENAMED.get(name, name)))

op("select")(torch.where)
op("softplus")(functional.softplus)
op("elu")(functional.elu)
op("gelu")(functional.gelu)
op("gelu_tanh")(functools.partial(functional.gelu, approximate="tanh"))
op("silu")(functional.silu)
op("hard_swish")(functional.hardswish)
op("softsign")(functional.softsign)
op("mish")(functional.mish)
op("celu")(functional.celu)
op("prelu")(torch.ops.aten._prelu_kernel)  # The public call takes only a slope for each channel.


@op("hard_sigmoid", composed="any slope but 1/6 from mul, add and clamp")
def hard_sigmoid(x: Tensor, *, alpha: float, beta: float) -> Tensor:
    if math.isclose(alpha, 1 / 6, rel_tol=1e-7) and beta == 0.5 and x.dtype != torch.float64:
        return functional.hardsigmoid(x)
    return torch.clamp(x * alpha + beta, 0, 1)


@op("selu")
def selu(x: Tensor, *, alpha: float, gamma: float) -> Any:
    return torch.ops.aten.elu(x, alpha, gamma)


@op("swiglu", composed="from silu and mul")
def swiglu(gate: Tensor, up: Tensor) -> Tensor:
    return functional.silu(gate) * up


@op("step", composed="from where and isnan")
def step(x: Tensor, *, alpha: float) -> Tensor:
    steps = torch.where(torch.gt(x, 0), x.new_ones(()), x.new_full((), alpha))
    return torch.where(torch.isnan(x), x.detach(), steps)


@op("leaky_relu")
def leaky_relu(x: Tensor, *, alpha: float) -> Tensor:
    return functional.leaky_relu(x, alpha)


@op("cast")
def cast(x: Tensor, *, dtype: str) -> Tensor:
    return x.to(getattr(torch, dtype), copy=True)


# Reductions


def reduce(function: Callable[..., Tensor], x: Tensor, axes: Axes, keep_dims: bool) -> Tensor:
    if axes == []:  # To PyTorch, an empty list means every axis.
        return x.clone()
    same_dtype = {"dtype": x.dtype} if function is torch.sum else {}
    return function(x, list(range(x.dim())) if axes is None else axes, keep_dims, **same_dtype)


REDUCTIONS = {
    "sum": "sum",
    "mean": "mean",
    "min": "amin",
    "max": "amax",
    "any": "any",
    "all": "all",
}
for name, spelling in REDUCTIONS.items():
    op(f"reduce_{name}")(functools.partial(reduce, getattr(torch, spelling)))


@op("reduce_prod", composed="several axes are first flattened into one")
def reduce_prod(x: Tensor, *, axes: Axes, keep_dims: bool) -> Tensor:
    axes = list(range(x.dim())) if axes is None else axes
    if len(axes) == 1:
        return torch.prod(x, axes[0], keep_dims, dtype=x.dtype)
    front = list(range(len(axes)))
    merged = x.movedim(axes, front).unsqueeze(0).flatten(0, len(axes))
    product = torch.prod(merged, 0, dtype=x.dtype)
    return product[(None,) * len(axes)].movedim(front, axes) if keep_dims else product


@op("arg_min")
def arg_min(x: Tensor, *, axis: int) -> Tensor:
    return torch.argmin(x, axis)


@op("arg_max")
def arg_max(x: Tensor, *, axis: int) -> Tensor:
    return torch.argmax(x, axis)


@op("cumsum", composed="exclusive and reverse from cat and flip")
def cumsum(x: Tensor, *, axis: int, exclusive: bool, reverse: bool) -> Tensor:
    x = x.flip(axis) if reverse else x
    if exclusive and x.size(axis):
        first = torch.zeros_like(x.narrow(axis, 0, 1))
        x = torch.cat([first, x.narrow(axis, 0, x.size(axis) - 1)], axis)
    sums = torch.cumsum(x, axis, dtype=x.dtype)
    return sums.flip(axis) if reverse else sums


op("top_k")(torch.topk)


@op("unsorted_segment_sum", composed="from index_add")
def unsorted_segment_sum(x: Tensor, segment_ids: Tensor, *, num_segments: int) -> Tensor:
    rank = segment_ids.dim()
    if rank != 1:
        x, segment_ids = x.unsqueeze(0).flatten(0, rank), segment_ids.flatten()
    if segment_ids.numel() and segment_ids.min() < 0:  # index_add has no way to drop a row.
        x, segment_ids = x[segment_ids >= 0], segment_ids[segment_ids >= 0]
    return x.new_zeros(num_segments, *x.shape[1:]).index_add_(0, segment_ids, x)


# Normalisation


@op("softmax")
def softmax(x: Tensor, *, axis: int) -> Tensor:
    return torch.softmax(x, axis)


@op("log_softmax")
def log_softmax(x: Tensor, *, axis: int) -> Tensor:
    return torch.log_softmax(x, axis)


@op("layer_norm")
def layer_norm(x: Tensor, scale: Tensor, bias: Tensor, *, epsilon: float) -> Tensor:
    return functional.layer_norm(x, x.shape[-1:], scale, bias, epsilon)


@op("rms_norm")
def rms_norm(x: Tensor, scale: Tensor, *, epsilon: float) -> Tensor:
    return functional.rms_norm(x, x.shape[-1:], scale, epsilon)


@op("logsumexp")
def logsumexp(x: Tensor, *, axis: int) -> Tensor:
    return torch.logsumexp(x, axis)


@op("cross_entropy")
def cross_entropy(logits: Tensor, labels: Tensor) -> Tensor:
    rows = logits.reshape(labels.numel(), logits.size(-1))
    return functional.cross_entropy(rows, labels.flatten().long(), reduction="none").view_as(labels)


# Attention and experts


def seen_keys(q: Tensor, k: Tensor, causal: bool, window: int | None) -> Tensor:
    ahead = k.size(2) - q.size(2)
    seen = q.new_ones(q.size(2), k.size(2), dtype=torch.bool)
    seen = seen.tril(ahead) if causal else seen
    return seen if window is None else seen.triu(ahead - window + 1)


@op("attention", composed="a window, and causal with fewer queries than keys, from a mask")
def attention(
    q: Tensor,
    k: Tensor,
    v: Tensor,
    mask: Tensor | None = None,
    *,
    scale: float | None,
    causal: bool,
    window: int | None,
    softcap: float | None,
) -> Tensor:
    if softcap is not None:
        raise Unsupported("scaled_dot_product_attention has no softcap")
    # is_causal aligns the first query with the first key, and takes no mask beside it.
    is_causal = causal and mask is None and window is None and q.size(2) == k.size(2)
    if (causal and not is_causal) or window is not None:
        seen = seen_keys(q, k, causal, window)
        if mask is None or mask.dtype == torch.bool:
            mask = seen if mask is None else mask & seen
        else:
            mask = torch.where(seen, mask, -math.inf)
    if mask is not None:
        mask = mask[(None,) * (4 - mask.dim())]
    return functional.scaled_dot_product_attention(
        q, k, v, mask, is_causal=is_causal, scale=scale, enable_gqa=q.size(1) != k.size(1)
    )


@op("rope", composed="from pow, sin, cos and mul")
def rope(
    x: Tensor, positions: Tensor, *, base: float, interleaved: bool, rotary_size: int | None
) -> Tensor:
    size = x.size(3) if rotary_size is None else rotary_size
    wide = torch.promote_types(x.dtype, torch.float32)
    frequencies = float(base) ** (torch.arange(0, size, 2, dtype=wide, device=x.device) / -size)
    angles = (positions.to(wide).unsqueeze(-1) * frequencies).unsqueeze(-3)
    axis = -1 if interleaved else -2
    pairs = x[..., :size].unflatten(3, (size // 2, 2) if interleaved else (2, size // 2))
    a, b = pairs.to(wide).unbind(axis)
    cos, sin = angles.cos(), angles.sin()
    turned = torch.stack([a * cos - b * sin, a * sin + b * cos], axis).flatten(3)
    return torch.cat([turned.to(x.dtype), x[..., size:]], 3)


@op("grouped_matmul", composed="from one matmul for each expert")
def grouped_matmul(x: Tensor, weights: Tensor, experts: Tensor) -> Tensor:
    order = torch.argsort(experts)
    used, counts = torch.unique_consecutive(experts[order], return_counts=True)
    groups = zip(x[order].split(counts.tolist()), weights[used].unbind(), strict=False)
    products = [rows @ matrix for rows, matrix in groups]
    return torch.cat([x.new_zeros(0, weights.size(2)), *products])[torch.argsort(order)]


# Movement. A view is copied, because its time would otherwise leave out the work.


def copied(view: Tensor) -> Tensor:
    return view.clone(memory_format=torch.contiguous_format)


def last_axis_first(paddings: Pairs) -> list[int]:
    return [amount for pair in reversed(paddings) for amount in pair]


@op("pad")
def pad(x: Tensor, *, paddings: Pairs, value: Any, mode: str) -> Tensor:
    if mode == "symmetric":
        raise Unsupported("PyTorch has no symmetric padding")
    if mode == "constant":
        # functional.pad takes the value as a float, which holds no large int64 and no complex.
        return torch.constant_pad_nd(x, last_axis_first(paddings), value)
    # PyTorch extends the last one to three axes of a batch, so the padded axes are put there.
    axes = [axis for axis, pair in enumerate(paddings) if any(pair)] or [len(paddings) - 1]
    if len(axes) > 3:
        raise Unsupported("PyTorch extends at most three axes")
    last = list(range(-len(axes), 0))
    moved = x.movedim(axes, last)
    batch, image = moved.shape[: -len(axes)], moved.shape[-len(axes) :]
    amounts = last_axis_first([paddings[axis] for axis in axes])
    padded = functional.pad(moved.reshape(math.prod(batch), 1, *image), amounts, mode)
    return padded.reshape(*batch, *padded.shape[2:]).movedim(last, axes).contiguous()


op("reshape")(torch.reshape)


@op("transpose")
def transpose(x: Tensor, *, perm: list[int]) -> Tensor:
    return copied(torch.permute(x, perm))


@op("concat")
def concat(*xs: Tensor, axis: int) -> Tensor:
    return torch.cat(xs, axis)


@op("slice")
def slice_(x: Tensor, *, begin: list[int], size: list[int]) -> Tensor:
    for axis, (start, length) in enumerate(zip(begin, size, strict=True)):
        x = torch.narrow(x, axis, start, x.size(axis) - start if length == -1 else length)
    return copied(x)


@op("tile")
def tile(x: Tensor, *, reps: list[int]) -> Tensor:
    return x.repeat(reps)


@op("reverse")
def reverse(x: Tensor, *, axes: list[int]) -> Tensor:
    return torch.flip(x, axes)


@op("broadcast_to")
def broadcast_to(x: Tensor, *, shape: list[int]) -> Tensor:
    return copied(torch.broadcast_to(x, shape))


@op("gather")
def gather(x: Tensor, indices: Tensor, *, axis: int) -> Tensor:
    taken = torch.index_select(x, axis, indices.flatten())
    return taken.reshape((*x.shape[:axis], *indices.shape, *x.shape[axis:][1:]))


@op("gather_nd")
def gather_nd(x: Tensor, indices: Tensor) -> Tensor:
    return x[torch.unbind(indices, -1)]


@op("scatter_nd")
def scatter_nd(indices: Tensor, updates: Tensor, *, shape: list[int]) -> Tensor:
    return updates.new_zeros(shape).index_put_(torch.unbind(indices, -1), updates, accumulate=True)


@op("one_hot")
def one_hot(indices: Tensor, *, depth: int, dtype: str) -> Tensor:
    indices = indices.long() if indices.dtype == torch.int32 else indices
    return functional.one_hot(indices, depth).to(getattr(torch, dtype))


# Contractions and windows


def without_8_bits(x: Tensor) -> Tensor:
    if x.dtype in (torch.int8, torch.uint8):
        raise Unsupported("PyTorch has no public product of 8-bit integers that gives int32")
    return x


@op("matmul")
def matmul(a: Tensor, b: Tensor, *, transpose_a: bool, transpose_b: bool) -> Tensor:
    return torch.matmul(without_8_bits(a.mT if transpose_a else a), b.mT if transpose_b else b)


@op("scaled_matmul", dtypes=FLOAT8S)
def scaled_matmul(a: Tensor, b: Tensor, a_scale: Tensor, b_scale: Tensor, *, dtype: str) -> Tensor:
    by_tensor = a_scale.numel() == b_scale.numel() == 1
    if a.device.type == "cpu" and not by_tensor:
        raise Unsupported("on the CPU, _scaled_mm takes one scale for each tensor")
    if a.is_cuda and (b.shape[0] % 16 or b.shape[1] % 16):
        raise Unsupported("on CUDA, _scaled_mm takes k and n that are multiples of 16")
    if a.is_cuda and a.dtype == b.dtype == torch.float8_e5m2:
        raise Unsupported("on CUDA, _scaled_mm does not multiply float8_e5m2 by itself")
    by_columns = (x.mT.contiguous().mT for x in (b, a_scale, b_scale))
    return torch._scaled_mm(a.contiguous(), *by_columns, out_dtype=getattr(torch, dtype))


def channels_first(x: Tensor) -> Tensor:
    """A view, which PyTorch's kernels take as their channels_last format."""
    return x.permute(0, 3, 1, 2)


def channels_last(x: Tensor) -> Tensor:
    return x.permute(0, 2, 3, 1)


def even_padding(paddings: Pairs, window: list[int] | None = None) -> list[int] | None:
    """PyTorch's kernels pad both sides alike, and a pool by at most half its window."""
    amounts = [before for before, _ in paddings]
    fits = window is None or all(2 * n <= size for n, size in zip(amounts, window, strict=True))
    return amounts if fits and all(before == after for before, after in paddings) else None


@op("conv2d", composed="uneven padding from pad")
def conv2d(
    x: Tensor, filter: Tensor, *, strides: list[int], paddings: Pairs, dilations: Any, groups: int
) -> Tensor:
    x, padding = channels_first(without_8_bits(x)), even_padding(paddings)
    if padding is None:
        x, padding = functional.pad(x, last_axis_first(paddings)), [0, 0]
    weights = filter.permute(3, 2, 0, 1).contiguous()
    try:
        y = functional.conv2d(x, weights, None, strides, padding, dilations, groups)
    except RuntimeError as error:
        # cuDNN has no integer kernels. For floats, the same words mean a fault or a full device.
        if x.is_floating_point() or "unable to find an engine" not in str(error).lower():
            raise
        raise Unsupported(str(error).splitlines()[0]) from None
    return channels_last(y)


@op("max_pool2d", composed="uneven or wide padding from pad")
def max_pool2d(x: Tensor, *, window: list[int], strides: list[int], paddings: Pairs) -> Tensor:
    x, padding = channels_first(x), even_padding(paddings, window)
    if padding is None:
        lowest = -math.inf if x.is_floating_point() else torch.iinfo(x.dtype).min
        x, padding = torch.constant_pad_nd(x, last_axis_first(paddings), lowest), [0, 0]
    return channels_last(functional.max_pool2d(x, window, strides, padding))


@op("avg_pool2d", composed="uneven or wide padding from pad and div")
def avg_pool2d(x: Tensor, *, window: list[int], strides: list[int], paddings: Pairs) -> Tensor:
    x, padding = channels_first(x), even_padding(paddings, window)
    if padding is not None:
        return channels_last(
            functional.avg_pool2d(x, window, strides, padding, count_include_pad=False)
        )

    def sums(image: Tensor) -> Tensor:
        padded = functional.pad(image, last_axis_first(paddings))
        return functional.avg_pool2d(padded, window, strides, divisor_override=1)

    wide = x.to(torch.promote_types(x.dtype, torch.float32))
    return channels_last(sums(wide) / sums(torch.ones_like(wide[:1, :1]))).to(x.dtype)


# Quantisation

# The ops of PyTorch 2 Export and torchao, which replace the deprecated quantised tensors.
quantized = torch.ops.quantized_decomposed


def get_code_range(dtype: torch.dtype) -> tuple[int, int, torch.dtype]:
    return torch.iinfo(dtype).min, torch.iinfo(dtype).max, dtype


def only_float32(scale: Tensor) -> Tensor:
    if scale.dtype != torch.float32:
        raise Unsupported("PyTorch quantises only float32")
    return scale


def from_start(axis: int, x: Tensor) -> int:
    return axis + x.dim() if axis < 0 else axis


@op("quantize")
def quantize(x: Tensor, scale: Tensor, zero_point: Tensor, *, axis: int | None) -> Tensor:
    codes, scale = get_code_range(zero_point.dtype), only_float32(scale)
    if axis is None:
        return quantized.quantize_per_tensor(x, scale.item(), zero_point.item(), *codes)
    return quantized.quantize_per_channel(x, scale, zero_point.long(), from_start(axis, x), *codes)


@op("dequantize")
def dequantize(x: Tensor, scale: Tensor, zero_point: Tensor, *, axis: int | None) -> Tensor:
    codes, scale = get_code_range(x.dtype), only_float32(scale)
    if axis is None:
        return quantized.dequantize_per_tensor(x, scale.item(), zero_point.item(), *codes)
    # PyTorch's observers give int64 zero points, so the subtraction does not wrap.
    return quantized.dequantize_per_channel(
        x, scale, zero_point.long(), from_start(axis, x), *codes
    )
