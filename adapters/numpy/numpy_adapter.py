"""NumPy. It has no autodiff, and no erf for erf and gelu."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np
from kernelgate import WIDER_INTEGERS, Adapter, Array, Unsupported
from numpy.lib.stride_tricks import sliding_window_view

Pairs = list[list[int]]

adapter = Adapter("numpy", version=np.__version__)
op = adapter.op
np.seterr(all="ignore")  # Warnings only: the results are the same.


def own_dtype(name: str) -> np.dtype[Any]:
    if name == "bfloat16":
        raise Unsupported("NumPy has no bfloat16; ml_dtypes would do the computing")
    return np.dtype(name)


@adapter.to_native
def to_native(array: Array) -> Array:
    own_dtype(array.dtype.name)
    return array


@adapter.plain
def plain(value: Any, dtype: str | None) -> Any:
    return value if dtype is None else np.asarray(value, own_dtype(dtype))


def widened(x: Array) -> Array:
    """A composition rounds to float16 once, at its end, as NumPy's own float16 loops do."""
    return x.astype(np.float32) if x.dtype == np.float16 else x


# Elementwise

SAME_NAME = """
    reciprocal abs sign ceil floor square sqrt sin cos tan exp expm1 log log1p tanh mod minimum
    maximum equal not_equal less less_equal greater greater_equal add logical_not logical_and
    logical_or round sinh cosh bitwise_and bitwise_or bitwise_xor bitwise_not
"""
RENAMED = {
    "neg": "negative",
    "is_nan": "isnan",
    "sub": "subtract",
    "mul": "multiply",
    "div": "divide",
    "atan2": "arctan2",
    "pow": "power",
    "floor_div": "floor_divide",
    "select": "where",
    "where": "argwhere",
    "clone": "copy",
    **{f"a{name}": f"arc{name}" for name in ["sin", "cos", "tan", "sinh", "cosh", "tanh"]},
    "shift_left": "left_shift",
    "shift_right": "right_shift",
}
for name in [*SAME_NAME.split(), *RENAMED]:
    op(name)(getattr(np, RENAMED.get(name, name)))


@op("step", composed="from where and isnan")
def step(x: Array, *, alpha: float) -> Any:
    return np.where(np.isnan(x), x, np.where(x > 0, x.dtype.type(1), x.dtype.type(alpha)))


@op("relu", composed="from maximum")
def relu(x: Array) -> Any:
    return np.maximum(x, x.dtype.type(0))


@op("leaky_relu", composed="from where and multiply")
def leaky_relu(x: Array, *, alpha: float) -> Any:
    return np.where(x >= 0, x, x * x.dtype.type(alpha))


@op("clip")
def clip(x: Array, *, min: float, max: float) -> Any:
    return np.clip(x, x.dtype.type(min), x.dtype.type(max))


@op("cast")
def cast(x: Array, *, dtype: str) -> Any:
    return x.astype(own_dtype(dtype))


@op("rsqrt", composed="from sqrt and reciprocal")
def rsqrt(x: Array) -> Any:
    return np.reciprocal(np.sqrt(x))


@op("sigmoid", composed="from exp and reciprocal")
def sigmoid(x: Array) -> Any:
    return np.reciprocal(1 + np.exp(-widened(x))).astype(x.dtype, copy=False)


@op("softplus", composed="from logaddexp")
def softplus(x: Array) -> Any:
    return np.logaddexp(x, x.dtype.type(0))


@op("elu", composed="from where and expm1")
def elu(x: Array) -> Any:
    return np.where(x > 0, x, np.expm1(x))


# Reductions


def reduce(function: Callable[..., Any], x: Array, axes: list[int] | None, keep_dims: bool) -> Any:
    same_dtype = {"dtype": x.dtype} if function in (np.sum, np.prod) else {}
    return function(x, None if axes is None else tuple(axes), keepdims=keep_dims, **same_dtype)


for name in ["sum", "mean", "prod", "min", "max", "any", "all"]:
    op(f"reduce_{name}")(functools.partial(reduce, getattr(np, name)))

op("arg_min")(np.argmin)
op("arg_max")(np.argmax)


@op("cumsum", composed="exclusive and reverse from roll and flip")
def cumsum(x: Array, *, axis: int, exclusive: bool, reverse: bool) -> Any:
    sums = np.cumsum(np.flip(x, axis) if reverse else x, axis, dtype=x.dtype)
    if exclusive:
        sums = np.roll(sums, 1, axis)
        np.moveaxis(sums, axis, 0)[:1] = 0
    return np.flip(sums, axis) if reverse else sums


@op("top_k", composed="from argsort and take")
def top_k(x: Array, *, k: int) -> Any:
    indices = np.take(np.argsort(x), -1 - np.arange(k), axis=-1)
    return np.take_along_axis(x, indices, -1), indices


@op("sort", composed="descending from flip")
def sort(x: Array, *, axis: int, descending: bool, stable: bool) -> Any:
    if not descending:
        kind: Any = "stable" if stable else None
        return np.sort(x, axis, kind), np.argsort(x, axis, kind)
    values, from_end = sort(np.flip(x, axis), axis=axis, descending=False, stable=stable)
    return np.flip(values, axis), x.shape[axis] - 1 - np.flip(from_end, axis)


@op("unsorted_segment_sum", composed="from add.at")
def unsorted_segment_sum(x: Array, segment_ids: Array, *, num_segments: int) -> Any:
    sums = np.zeros((num_segments, *x.shape[segment_ids.ndim :]), x.dtype)
    if segment_ids.min(initial=0) < 0:  # NumPy would count these from the end.
        x, segment_ids = x[segment_ids >= 0], segment_ids[segment_ids >= 0]
    np.add.at(sums, segment_ids, x)
    return sums


# Normalisation


def below_maximum(x: Array, axis: int) -> Any:
    return widened(x) - np.max(x, axis, keepdims=True, initial=-np.inf)


@op("softmax", composed="from max, exp and sum")
def softmax(x: Array, *, axis: int) -> Any:
    powers = np.exp(below_maximum(x, axis))
    return (powers / np.sum(powers, axis, keepdims=True)).astype(x.dtype, copy=False)


@op("log_softmax", composed="from max, exp, sum and log")
def log_softmax(x: Array, *, axis: int) -> Any:
    shifted = below_maximum(x, axis)
    total = np.sum(np.exp(shifted), axis, keepdims=True)
    return (shifted - np.log(total)).astype(x.dtype, copy=False)


@op("layer_norm", composed="from mean and sqrt")
def layer_norm(x: Array, scale: Array, bias: Array, *, epsilon: float) -> Any:
    centred = widened(x) - np.mean(widened(x), -1, keepdims=True)
    deviation = np.sqrt(np.mean(np.square(centred), -1, keepdims=True) + epsilon)
    return (centred / deviation * scale + bias).astype(x.dtype, copy=False)


# Movement. A view is copied, because its time would otherwise leave out the work.


@op("pad")
def pad(x: Array, *, paddings: Pairs, value: float, mode: Any) -> Any:
    fill: dict[str, Any] = {"constant_values": value} if mode == "constant" else {}
    return np.pad(x, paddings, mode, **fill)


op("pad_edge")(functools.partial(pad, value=0, mode="edge"))
op("pad_wrap")(functools.partial(pad, value=0, mode="wrap"))


@op("reshape")
def reshape(x: Array, *, shape: list[int]) -> Any:
    return np.reshape(x, shape)


@op("transpose")
def transpose(x: Array, *, perm: list[int]) -> Any:
    return np.transpose(x, perm).copy()


@op("concat")
def concat(*xs: Array, axis: int) -> Any:
    return np.concatenate(xs, axis)


@op("slice")
def slice_(x: Array, *, begin: list[int], size: list[int]) -> Any:
    ranges = [slice(b, None if n == -1 else b + n) for b, n in zip(begin, size, strict=True)]
    return x[tuple(ranges)].copy()


@op("strided_slice")
def strided_slice(x: Array, *, begin: list[int], size: list[int], strides: list[int]) -> Any:
    starts = tuple(slice(b, None, step) for b, step in zip(begin, strides, strict=True))
    return x[starts][tuple(slice(n) for n in size)].copy()


@op("trilu")
def trilu(x: Array, *, upper: bool, k: int) -> Any:
    return np.triu(x, k) if upper else np.tril(x, k)


@op("tile")
def tile(x: Array, *, reps: list[int]) -> Any:
    return np.tile(x, reps)


@op("reverse")
def reverse(x: Array, *, axes: list[int]) -> Any:
    return np.flip(x, tuple(axes)).copy()


@op("broadcast_to")
def broadcast_to(x: Array, *, shape: list[int]) -> Any:
    return np.broadcast_to(x, shape).copy()


op("gather")(np.take)


def places(indices: Array, axis: int) -> Any:
    coordinates: list[Array] = list(np.indices(indices.shape, sparse=True))
    coordinates[axis] = indices
    return tuple(coordinates)


@op("gather_elements")
def gather_elements(x: Array, indices: Array, *, axis: int) -> Any:
    return x[places(indices, axis)]


@op("scatter_elements")
def scatter_elements(x: Array, indices: Array, updates: Array, *, axis: int, reduction: str) -> Any:
    y = x.copy()
    if reduction == "none":
        y[places(indices, axis)] = updates
    else:
        names = {"add": "add", "mul": "multiply", "min": "minimum", "max": "maximum"}
        getattr(np, names[reduction]).at(y, places(indices, axis), updates)
    return y


@op("gather_nd")
def gather_nd(x: Array, indices: Array) -> Any:
    return x[tuple(np.moveaxis(indices, -1, 0))]


@op("scatter_nd", composed="from add.at")
def scatter_nd(indices: Array, updates: Array, *, shape: list[int]) -> Any:
    sums = np.zeros(shape, updates.dtype)
    coordinates: Any = tuple(np.moveaxis(indices, -1, 0))
    np.add.at(sums, coordinates, updates)
    return sums


@op("one_hot", composed="from equal and arange")
def one_hot(indices: Array, *, depth: int, dtype: str) -> Any:
    return np.equal.outer(indices, np.arange(depth)).astype(own_dtype(dtype))


# Contractions and windows


def product_dtype(x: Array) -> Any:
    return np.int32 if x.dtype in (np.int8, np.uint8) else None


@op("matmul")
def matmul(a: Array, b: Array, *, transpose_a: bool, transpose_b: bool) -> Any:
    a = np.swapaxes(a, -1, -2) if transpose_a else a
    b = np.swapaxes(b, -1, -2) if transpose_b else b
    return np.matmul(a, b, dtype=product_dtype(a))


def windows(x: Array, window: list[int], strides: list[int], paddings: Pairs, fill: Any = 0) -> Any:
    """Indexed by batch, row, column, channel, and then row and column within the window."""
    padded = np.pad(x, [[0, 0], *paddings, [0, 0]], constant_values=fill)
    view: Any = sliding_window_view
    return view(padded, window, (1, 2))[:, :: strides[0], :: strides[1]]


@op("conv2d", composed="from sliding_window_view and matmul")
def conv2d(
    x: Array, filter: Array, *, strides: list[int], paddings: Pairs, dilations: Any, groups: int
) -> Any:
    reach = [(size - 1) * gap + 1 for size, gap in zip(filter.shape[:2], dilations, strict=True)]
    patches = windows(x, reach, strides, paddings)[..., :: dilations[0], :: dilations[1]]
    parts = []
    for patch, weights in zip(
        np.split(patches, groups, 3), np.split(filter, groups, 3), strict=True
    ):
        terms = np.prod(weights.shape[:3])
        rows = np.moveaxis(patch, 3, -1).reshape(np.prod(patch.shape[:3]), terms)
        part = np.matmul(rows, weights.reshape(terms, weights.shape[3]), dtype=product_dtype(x))
        parts.append(part.reshape(*patch.shape[:3], weights.shape[3]))
    return np.concatenate(parts, 3)


@op("max_pool2d", composed="from sliding_window_view and max")
def max_pool2d(x: Array, *, window: list[int], strides: list[int], paddings: Pairs) -> Any:
    lowest = -np.inf if x.dtype.kind == "f" else np.iinfo(x.dtype).min
    return windows(x, window, strides, paddings, lowest).max((4, 5))


@op("avg_pool2d", composed="from sliding_window_view and sum")
def avg_pool2d(x: Array, *, window: list[int], strides: list[int], paddings: Pairs) -> Any:
    wide = widened(x)
    sums = windows(wide, window, strides, paddings).sum((4, 5))
    counts = windows(np.ones_like(wide[:1, :, :, :1]), window, strides, paddings).sum((4, 5))
    return (sums / counts).astype(x.dtype, copy=False)


# Quantisation


def along(parameter: Array, x: Array, axis: int | None) -> Any:
    if axis is None:
        return parameter
    return np.moveaxis(parameter.reshape(-1, *[1] * (x.ndim - 1)), 0, axis)


@op("quantize", composed="from divide, rint and clip")
def quantize(x: Array, scale: Array, zero_point: Array, *, axis: int | None) -> Any:
    limits = np.iinfo(zero_point.dtype)
    steps = np.rint(widened(x) / along(scale, x, axis)) + along(zero_point, x, axis)
    return np.clip(steps, limits.min, limits.max).astype(zero_point.dtype)


@op("dequantize", composed="from subtract and multiply")
def dequantize(x: Array, scale: Array, zero_point: Array, *, axis: int | None) -> Any:
    steps = np.subtract(x, along(zero_point, x, axis), dtype=np.int64)
    return steps.astype(scale.dtype) * along(scale, x, axis)


adapter.also_takes(WIDER_INTEGERS)
adapter.serve()
