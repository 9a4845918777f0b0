"""Faults of the other ops, by kind."""

import math

import fault as when
import gradients
import kernels
import mistakes as m
import numpy as np
from correct import sequential
from fault import (
    BOOL,
    C64,
    F16,
    F32,
    F64,
    I8,
    I32,
    I64,
    U8,
    Fault,
    floats,
    given,
    larger_than,
    rank,
)
from mistakes import changes, computes, reads, reads_all, writes


def half_away(x):
    return np.where(abs(x - np.trunc(x)) == 0.5, np.trunc(x) + np.sign(x), np.rint(x))


def reduced_once(x):
    """Range reduction with a float64 pi."""
    return np.where(np.isfinite(x), np.fmod(x, math.tau), x)


def tanh_from_exp(x):
    return np.expm1(2 * x) / (np.exp(2 * x) + 1)


def gelu_from_tanh(x):
    return x / 2 * (1 + np.tanh(math.sqrt(2 / math.pi) * (x + 0.044715 * x**3)))


def pow_from_exp(a, b):
    is_ordinary = (a > 0) & np.isfinite(a) & np.isfinite(b)
    return np.where(is_ordinary, np.exp(b * np.log(a)), np.power(a, b))


def last_of_ties(call):
    return call.x.shape[call.axis] - 1 - call.right(np.flip(call.x, call.axis))


def repeats_tied_position(call):
    first = (call.x[..., None, :] == call.y[..., None]).argmax(-1)
    return call.y, first


def unshifted_softmax(x):
    return np.exp(x) / np.exp(x).sum(-1, keepdims=True)


def softmax_from_zero(x):
    return unshifted_softmax(x - x.max(-1, keepdims=True, initial=0))


def one_pass_layer_norm(x, scale, bias, *, epsilon):
    mean = x.mean(-1, keepdims=True)
    variance = (x * x).mean(-1, keepdims=True) - mean * mean
    return (x - mean) / np.sqrt(variance + epsilon) * scale + bias


def sums_in_float16(op):
    def total(x):
        return sequential(x.astype(np.float16)).astype(x.dtype)

    def product(a, b):
        return total(a[..., :, None, :] * b.swapaxes(-1, -2)[..., None, :, :])

    return computes(kernels.summing(total, product)[op])


def pairs_saturate(call):
    """As x86's 8-bit multiply-add, which holds each pair of products in 16 bits."""

    def product(a, b):
        pairs = (a[..., k : k + 2] @ b[..., k : k + 2, :] for k in range(0, a.shape[-1], 2))
        return sum(np.clip(pair, -(2**15), 2**15 - 1) for pair in pairs)

    return kernels.matmul(*call.inputs, **call.attrs, product=product)


def skips_zeros(call):
    finite = call.right(call.x, np.nan_to_num(call.inputs[1], posinf=0, neginf=0))
    return np.where(np.isnan(call.y) & (call.x == 0).any(), finite, call.y)


def max_pool_from(start):
    return writes(lambda y: np.maximum(y, y.dtype.type(start(y))))


def quantizes(to_whole):
    return lambda call: kernels.quantize(*call.inputs, **call.attrs, to_whole=to_whole)


def zero_point_before_rounding(call):
    x, scale, zero_point = call.inputs
    offset = kernels.per_channel(x, zero_point, call.axis)
    return quantizes(lambda quotient: np.rint(quotient + offset) - offset)(call)


def select_by_mask(call):
    condition, a, b = call.inputs
    y = a * condition + b * ~condition
    return np.where(np.isnan(y), y, call.y)


def compares_difference(compare):
    return lambda call: compare(call.inputs[0] - call.inputs[1], 0)


def swapped_paddings(call):
    return call.right(paddings=[pair[::-1] for pair in call.paddings])


def first_broadcast_copy(call):
    b = call.inputs[2]
    db = gradients.FORMULAS["mul"](call.x, call.inputs[1], np.broadcast_to(b, call.x.shape))[1]
    return call.y, np.resize(db, b.shape)


def with_axis(call):
    return call.axis is not None


def nonzero_divisors(call):
    return call.inputs[1].all()


BY_KIND = {
    "comparison-at-zero": [
        Fault("sign", lambda call: np.where(call.x == 0, call.x + 1, call.y), I64),
        Fault("greater", lambda call: np.greater_equal(*call.inputs), F16, when.broadcasts),
        Fault("less_equal", lambda call: np.less(*call.inputs), U8, larger_than(64)),
        Fault(
            "mod",
            lambda call: np.where((call.y == 0) & (call.inputs[1] < 0), call.inputs[1], call.y),
            I32,
        ),
        Fault("cast", lambda call: call.x > 0, given(dtype="bool"), F32),
    ],
    "nan-dropped": [
        Fault("relu", reads(m.nan_as(0)), F32, larger_than(16)),
        Fault("clip", lambda call: m.nan_as(call.min)(call.y), F64),
        Fault("is_nan", lambda call: ~np.isfinite(call.x), F16),
        Fault("erf", writes(m.nan_as(1)), F32),
        Fault("log", reads(abs), F16),
        Fault("sigmoid", writes(m.nan_as(0)), F32),
        Fault("minimum", reads(m.nan_as(np.inf), 1), F64),
        Fault("maximum", reads(m.nan_as(-np.inf)), F32, when.broadcasts),
        Fault("greater_equal", lambda call: ~np.less(*call.inputs), F32),
        Fault("not_equal", lambda call: np.less(*call.inputs) | np.greater(*call.inputs), F16),
        Fault("reduce_max", reads(m.nan_as(-np.inf)), F32, larger_than(64)),
        Fault(
            "reduce_min",
            m.folds(lambda x: np.where(x[..., 0] != x[..., 0], np.nan, np.fmin.reduce(x, -1))),
            F64,
        ),
        Fault("softmax", reads(m.nan_as(-np.inf))),
        Fault("matmul", skips_zeros, floats),
        Fault("avg_pool2d", reads(m.nan_as(0))),
    ],
    "sign-of-zero": [
        Fault("neg", computes(lambda x: 0 - x), F32),
        Fault("abs", computes(lambda x: np.where(x < 0, -x, x)), F16),
        Fault("ceil", writes(m.unsigned_zeros), F64),
        Fault("sqrt", writes(m.unsigned_zeros), F32),
        Fault("expm1", writes(m.unsigned_zeros), F64),
        Fault("atan2", reads(m.unsigned_zeros, 1), F32),
        Fault("mul", writes(m.unsigned_zeros), F16),
        Fault(
            "equal", lambda call: call.y & (np.signbit(call.x) == np.signbit(call.inputs[1])), F16
        ),
        Fault("select", writes(m.unsigned_zeros)),
        Fault("transpose", writes(m.unsigned_zeros), F32),
    ],
    "subnormals-flushed": [
        Fault("floor", reads(m.flushed), F32),
        Fault("cast", writes(m.flushed), given(dtype="float16"), F32),
        Fault("log", reads(m.flushed), F32),
        Fault("exp", writes(m.flushed), F64),
        Fault("elu", reads(m.flushed), F32),
        Fault("add", reads_all(m.flushed), F32),
        Fault("less", reads_all(m.flushed), F64),
        Fault("reduce_max", reads(m.flushed), F32),
        Fault("concat", writes(m.flushed), F16),
        Fault("matmul", reads_all(m.flushed), F16),
        Fault("dequantize", reads(m.flushed, 1)),
    ],
    "simd-tail": [
        Fault("logical_not", writes(m.tail(64)), larger_than(64)),
        Fault("round", writes(m.tail(4)), F64, larger_than(4)),
        Fault("cos", writes(m.tail(16)), F32, larger_than(2**15)),
        Fault("softplus", writes(m.tail(8)), F16, larger_than(8)),
        Fault("sub", writes(m.row_tails(16)), when.broadcasts, when.rows_longer_than(16)),
        Fault("logical_or", writes(m.tail(32)), larger_than(2**8)),
        Fault("reduce_any", reads(m.tail(16)), larger_than(16)),
        Fault("reduce_all", reads(m.tail(64, True)), larger_than(2**8)),
        Fault("arg_max", reads(m.row_tails(8, -np.inf)), F32, when.rows_longer_than(8)),
        Fault("reduce_min", reads(m.row_tails(16, 127)), I8, when.rows_longer_than(16)),
        Fault("softmax", reads(m.row_tails(16, -np.inf)), when.rows_longer_than(2**10)),
        Fault("transpose", writes(m.row_tails(8)), U8, when.rows_longer_than(8)),
        Fault("matmul", reads(m.row_tails(4)), F32, when.rows_longer_than(2**8)),
        Fault("conv2d", writes(m.row_tails(8)), lambda call: call.y.shape[-1] > 8),
        Fault("max_pool2d", writes(m.row_tails(16)), when.rows_longer_than(16)),
        Fault("quantize", writes(m.tail(16)), larger_than(16)),
        Fault("tanh'", writes(m.tail(8)), larger_than(8)),
    ],
    "estimate-as-result": [
        Fault("rsqrt", writes(m.cut_to(14)), F32, larger_than(16)),
        Fault("sqrt", writes(m.cut_to(21)), F32),
        Fault("tan", writes(m.cut_to(44)), F64),
        Fault("erf", writes(m.cut_to(24)), F64),
        Fault(
            "sin",
            computes(lambda x: np.sin(np.where(abs(x) > 1e9, reduced_once(x), x)), np.float64),
            F32,
        ),
        Fault("log1p", computes(lambda x: np.where(x == 0, x, np.log(1 + x)), np.float64), F32),
        Fault("gelu", computes(gelu_from_tanh), F32),
        Fault("sigmoid", writes(m.cut_to(14)), F32),
        Fault("div", writes(m.cut_to(21)), F32, when.broadcasts),
        Fault("reduce_mean", writes(m.cut_to(14)), F32),
        Fault("softmax", writes(m.cut_to(14)), F32),
        Fault("layer_norm", writes(m.cut_to(12)), F32),
        Fault("avg_pool2d", writes(m.cut_to(14)), F32),
        Fault("quantize", quantizes(lambda quotient: np.rint(quotient * (1 - 2**-12)))),
    ],
    "narrow-accumulator": [
        Fault("reduce_mean", sums_in_float16("reduce_mean"), F16),
        Fault("reduce_prod", reads(m.through("float32")), F64),
        Fault("cumsum", writes(m.through("float32")), F64),
        Fault("log_softmax", sums_in_float16("log_softmax"), F16),
        Fault("layer_norm", sums_in_float16("layer_norm"), F16),
        Fault("matmul", sums_in_float16("matmul"), F16),
        Fault("matmul", reads_all(m.cut_to(11)), F32),
        Fault("matmul", reads_all(m.cut_to(11)), F32, larger_than(2**12)),
        Fault("matmul", pairs_saturate, U8, when.not_empty),
        Fault("conv2d", writes(m.through("int16")), I8),
        Fault("conv2d", reads_all(m.cut_to(11)), F32),
        Fault("avg_pool2d", sums_in_float16("avg_pool2d"), F16),
        Fault("scatter_nd", reads(m.through("float32"), 1), when.dtype("float64", of=1)),
    ],
    "intermediate-overflow": [
        Fault(
            "round",
            computes(lambda x: np.copysign(np.rint(x).astype(np.int32), x), np.float64),
            F32,
            lambda call: np.isfinite(call.x).all(),
        ),
        Fault("tanh", computes(lambda x: np.where(np.isinf(x), np.sign(x), tanh_from_exp(x))), F32),
        Fault(
            "exp", reads(lambda x: np.where(np.isfinite(x) & (x > 88), np.float32(np.inf), x)), F32
        ),
        Fault("softplus", computes(lambda x: np.log1p(np.exp(x))), F64),
        Fault("sigmoid", computes(lambda x: np.exp(x) / (1 + np.exp(x))), F32),
        Fault("div", computes(lambda a, b: a * (1 / b)), F32),
        Fault("mod", computes(lambda a, b: a - b * np.floor(a / b)), F32),
        Fault("less", compares_difference(np.less), I32),
        Fault("equal", compares_difference(np.equal), F32),
        Fault(
            "top_k",
            lambda call: call.right(np.where(call.x == kernels.lowest(call.x), ~call.x, call.x)),
            I32,
        ),
        Fault("softmax", computes(kernels.along_axis(unshifted_softmax)), F64),
        Fault(
            "log_softmax", computes(kernels.along_axis(lambda x: np.log(kernels.softmax(x)))), F32
        ),
        Fault("layer_norm", computes(one_pass_layer_norm), F32),
        Fault("quantize", quantizes(lambda quotient: np.rint(quotient).astype(np.int32))),
        Fault(
            "dequantize",
            lambda call: call.right(
                call.x - kernels.per_channel(call.x, call.inputs[2], call.axis).astype("int8"),
                call.inputs[1],
                call.inputs[2] * 0,
            ),
            I8,
        ),
    ],
    "integer-through-float": [
        Fault("abs", reads(m.through("float64")), I64),
        Fault(
            "clip",
            changes("max", lambda high: int(np.float32(high)) if abs(high) < 2**30 else high),
            I32,
        ),
        Fault("cast", reads(m.through("float32")), I32, given(dtype="int64")),
        Fault("square", writes(m.through("float32")), I32),
        Fault(
            "floor_div",
            lambda call: np.floor(call.x / call.inputs[1]).astype("int64"),
            I64,
            nonzero_divisors,
        ),
        Fault("pow", writes(m.through("float64")), I64),
        Fault("maximum", writes(m.through("float32")), I32),
        Fault("greater", reads_all(m.through("float64")), I64),
        Fault("arg_min", reads(m.through("float32")), I32),
        Fault("cumsum", writes(m.through("float64")), I64),
        Fault("tile", writes(m.through("float64")), I64),
        Fault("matmul", writes(m.through("float32")), I32),
        Fault("matmul", writes(m.through("float32")), U8),
        Fault("max_pool2d", writes(m.through("float32")), I32),
    ],
    "narrow-index": [
        Fault("neg", reads(m.offsets_wrap(2**16)), larger_than(2**16)),
        Fault("leaky_relu", writes(m.beyond(2**16)), larger_than(2**16)),
        Fault("gelu", writes(m.beyond(2**15)), larger_than(2**15)),
        Fault("add", reads(m.offsets_wrap(2**20), 1), larger_than(2**20)),
        Fault("logical_and", writes(m.beyond(2**16)), larger_than(2**16)),
        Fault("reduce_any", m.folds(lambda x: x.sum(-1, dtype=np.uint8))),
        Fault("arg_max", writes(lambda y: y % 2**16)),
        Fault("arg_min", writes(m.through("float32")), larger_than(2**24)),
        Fault("top_k", m.writes_second(m.through("int16"))),
        Fault("log_softmax", writes(m.beyond(2**16)), larger_than(2**16)),
        Fault("gather", reads(lambda indices: indices % 2**16, 1)),
        Fault("scatter_nd", reads(lambda indices: indices % 2**15)),
        Fault("one_hot", reads(lambda indices: indices % 2**8)),
        Fault("slice", changes("begin", lambda begin: [start % 2**16 for start in begin])),
        Fault("conv2d", reads(m.offsets_wrap(2**16)), larger_than(2**16)),
        Fault("dequantize", writes(m.beyond(2**16)), larger_than(2**16)),
    ],
    "wrong-dtype": [
        Fault("relu", reads(m.negative_as_int8), U8),
        Fault("leaky_relu", changes("alpha", np.float32), F64),
        Fault("elu", reads(m.through("float32")), F64),
        Fault(
            "minimum",
            lambda call: call.right(*(x.view("int8") for x in call.inputs)).view("uint8"),
            U8,
        ),
        Fault("not_equal", reads_all(m.real_part), C64),
        Fault("reduce_prod", m.returns("int64"), I32),
        Fault("layer_norm", m.returns("float32"), F16),
        Fault("one_hot", m.uses(dtype="uint8"), given(dtype="bool")),
        Fault("reverse", writes(np.conj), C64),
        Fault("conv2d", reads(lambda weights: weights.view("int8"), 1), U8),
        Fault("quantize", writes(lambda y: np.maximum(y, -127).astype(y.dtype))),
        Fault("cast'", lambda call: call.x),
    ],
    "empty-or-scalar": [
        Fault("sign", writes(np.atleast_1d)),
        Fault("exp", m.refuses, when.empty),
        Fault("gelu", writes(np.atleast_1d)),
        Fault("mul", m.refuses, when.empty, when.broadcasts),
        Fault("select", m.refuses, rank(0), rank(1, 2, 3, of=1)),
        Fault("top_k", m.refuses, given(k=0)),
        Fault("softmax", m.refuses, when.empty),
        Fault("concat", m.refuses, when.empty, lambda call: call.y.size > 0),
        Fault("reshape", writes(np.atleast_1d)),
        Fault("gather", lambda call: call.right(call.x, np.atleast_1d(call.inputs[1]))),
        Fault("tile", changes("reps", lambda reps: [max(count, 1) for count in reps])),
        Fault("conv2d", m.refuses, when.empty),
        Fault("quantize", m.refuses, when.empty),
    ],
    "output-unwritten": [
        Fault("floor", writes(m.seams(2**12)), larger_than(2**12)),
        Fault("log1p", writes(m.seams(2**15)), larger_than(2**15)),
        Fault("atan2", writes(m.seams(2**10)), larger_than(2**10)),
        Fault(
            "cumsum",
            writes(lambda y: np.where(y == 0, y + 7, y)),
            given(exclusive=True, reverse=True),
        ),
        Fault("layer_norm", writes(m.seams(2**12)), larger_than(2**12)),
        Fault("broadcast_to", writes(m.beyond(2**16)), larger_than(2**16)),
        Fault("scatter_nd", writes(m.beyond(0, 7)), when.empty),
        Fault("matmul", writes(m.beyond(0, 7)), when.empty),
        Fault("slice'", writes(lambda y: np.where(y == 0, y + 7, y))),
    ],
    "initial-value": [
        Fault("reduce_all", writes(np.zeros_like), when.empty),
        Fault("reduce_prod", writes(np.zeros_like), when.empty),
        Fault("reduce_max", max_pool_from(lambda y: np.finfo(y.dtype).min), F32),
        Fault("reduce_min", writes(lambda y: np.minimum(y, np.int64(2**31 - 1))), I64),
        Fault("arg_max", reads(lambda x: np.maximum(x, 0)), I8),
        Fault("softmax", computes(kernels.along_axis(softmax_from_zero)), F32),
        Fault("max_pool2d", max_pool_from(lambda y: np.finfo(y.dtype).min), F32),
        Fault("max_pool2d", max_pool_from(lambda y: 0), I8),
    ],
    "high-rank": [
        Fault("ceil", m.refuses, rank(7, 8)),
        Fault("square", reads(m.first_axis_stuck), rank(6, 7, 8)),
        Fault("elu", m.refuses, rank(6, 7, 8)),
        Fault("add", reads(m.first_axis_stuck, 1), when.broadcasts, rank(6, 7, 8, of=1)),
        Fault("less_equal", m.refuses, when.broadcasts, rank(5, 6, 7, 8)),
        Fault("reduce_mean", reads(m.leading_axes_swapped), rank(6, 7, 8)),
        Fault("log_softmax", reads(m.first_axis_stuck), rank(5, 6, 7, 8)),
        Fault("transpose", reads(m.leading_axes_swapped), rank(7, 8)),
        Fault("slice", changes("begin", lambda begin: [0, *begin[1:]]), rank(5, 6, 7, 8)),
        Fault("matmul", reads(m.first_axis_stuck, 1), rank(5, 6, 7, 8, of=1)),
        Fault("dequantize", m.refuses, rank(5, 6, 7, 8)),
    ],
    "strides-ignored": [
        Fault("cast", reads(m.in_memory_order)),
        Fault("sin", reads(m.as_if_contiguous)),
        Fault("softplus", reads(m.in_memory_order)),
        Fault("sub", reads(m.in_memory_order, 1)),
        Fault("select", reads(m.in_memory_order)),
        Fault("cumsum", reads(m.in_memory_order)),
        Fault("layer_norm", reads(m.as_if_contiguous, 1)),
        Fault("reshape", reads(m.in_memory_order)),
        Fault("conv2d", reads(m.in_memory_order, 1)),
        Fault("quantize", reads(m.in_memory_order)),
    ],
    "duplicates-overwrite": [
        Fault(
            "scatter_nd", m.keeps_last_duplicate(1, 0), when.dtype("int32", of=1), when.not_empty
        ),
        Fault(
            "scatter_nd", m.keeps_last_duplicate(1, 0, within=4), larger_than(2**15), when.not_empty
        ),
        Fault(
            "gather'",
            m.keeps_last_duplicate(0, 2),
            lambda call: call.axis % call.y.ndim == 0,
            when.not_empty,
        ),
    ],
    "axis-list": [
        Fault("reduce_max", m.uses(axes=None), given(axes=[]), when.not_empty),
        Fault("arg_min", m.uses(axis=-1), lambda call: call.axis < -1),
        Fault("softmax", m.uses(axis=-1), rank(3, 4)),
        Fault("reverse", m.uses(axes=None), given(axes=[])),
        Fault("concat", m.refuses, lambda call: call.axis < 0),
        Fault("dequantize", m.refuses, with_axis, lambda call: call.axis < 0),
    ],
    "offset": [
        Fault("cumsum", m.uses(exclusive=False), given(reverse=True)),
        Fault(
            "slice",
            lambda call: call.right(begin=[0] * call.x.ndim, size=call.y.shape),
            lambda call: -1 in call.attrs["size"],
        ),
        Fault(
            "concat",
            lambda call: call.right(*call.inputs[:-2], *call.inputs[:-3:-1]),
            lambda call: len(call.inputs) > 4,
        ),
        Fault(
            "tile",
            lambda call: np.repeat(call.right(reps=[1, *call.reps[1:]]), call.reps[0], 0),
            rank(3, 4),
            BOOL,
        ),
        Fault("conv2d", swapped_paddings, lambda call: max(call.strides) > 1),
        Fault(
            "conv2d",
            reads(m.first_axis_stuck, 1),
            lambda call: call.groups > 1 and max(call.dilations) > 1,
        ),
        Fault("max_pool2d", swapped_paddings, F16),
        Fault(
            "avg_pool2d",
            computes(lambda x, **attrs: kernels.windows(x, **attrs).mean((-1, -2))),
            F64,
        ),
        Fault("quantize", reads(m.first_axis_stuck, 2), with_axis),
    ],
    "gradient-misrouted": [
        Fault("abs'", lambda call: call.x, F16),
        Fault("clip'", m.uses(max=np.inf)),
        Fault("leaky_relu'", m.uses(alpha=0.2)),
        Fault("gelu'", computes(lambda dy, x: dy * kernels.normal_cdf(x)), F64),
        Fault("mul'", first_broadcast_copy, when.broadcasts),
        Fault("mod'", m.writes_second(np.zeros_like)),
        Fault("select'", reads(np.logical_not, 1), when.broadcasts),
        Fault("reduce_prod'", lambda call: np.where(call.inputs[1] == 0, np.nan, call.y)),
        Fault("cumsum'", m.uses(exclusive=False)),
        Fault("top_k'", reads(lambda dy: dy[..., ::-1])),
        Fault("softmax'", m.uses(axis=-1)),
        Fault("layer_norm'", m.uses(epsilon=1e-5)),
        Fault("transpose'", lambda call: call.x.transpose(call.perm).reshape(call.y.shape)),
        Fault(
            "matmul'",
            m.writes_second(lambda db: db.swapaxes(-1, -2).reshape(db.shape)),
            given(transpose_a=True, transpose_b=True),
        ),
        Fault("conv2d'", swapped_paddings, lambda call: max(call.dilations) > 1),
        Fault("avg_pool2d'", swapped_paddings),
    ],
    "selection-by-mask": [
        Fault("relu", computes(lambda x: x * (x > 0)), F32),
        Fault(
            "leaky_relu",
            lambda call: call.y + call.x * 0 * np.isinf(call.x),
            F32,
            lambda call: np.isinf(call.x).any(),
        ),
        Fault("elu", computes(lambda x: x * (x > 0) + np.expm1(x) * (x <= 0)), F32),
        Fault("select", select_by_mask, floats),
        Fault("gather", m.mixed_by_mask, floats),
        Fault(
            "cumsum", lambda call: call.right(exclusive=False) - call.x, given(exclusive=True), F32
        ),
    ],
    "rounding-or-trap": [
        Fault("round", computes(half_away), F16),
        Fault(
            "round",
            computes(
                lambda x: np.where(abs(x % 1) == 0.5, np.rint(x), np.copysign(np.floor(x + 0.5), x))
            ),
            F32,
        ),
        Fault("cast", reads(np.floor), F64, given(dtype="int32")),
        Fault("cast", reads(m.cut_to(11)), F32, given(dtype="float16")),
        Fault("floor_div", lambda call: (call.x - np.fmod(*call.inputs)) // call.inputs[1], I8),
        Fault(
            "floor_div",
            m.refuses,
            I32,
            lambda call: ((call.x == -(2**31)) & (call.inputs[1] == -1)).any(),
        ),
        Fault(
            "mod",
            m.refuses,
            I64,
            lambda call: ((call.x == -(2**63)) & (call.inputs[1] == -1)).any(),
        ),
        Fault("mod", computes(np.fmod), F16),
        Fault("quantize", quantizes(half_away)),
        Fault("quantize", zero_point_before_rounding),
    ],
    "pow-through-exp": [
        Fault("pow", computes(pow_from_exp), F32),
        Fault("pow", lambda call: np.where(call.x < 0, call.y * np.nan, call.y), F64),
        Fault(
            "pow",
            lambda call: np.where((call.x == 0) & (call.inputs[1] == 0), call.y * np.nan, call.y),
            F16,
        ),
    ],
    "order-of-ties": [
        Fault("arg_max", last_of_ties, F16),
        Fault("arg_min", last_of_ties, larger_than(2**15)),
        Fault("top_k", repeats_tied_position, when.not_empty, lambda call: call.size < 2**12),
    ],
    "input-modified": [
        Fault("clip", m.in_place, I32),
        Fault("tan", m.in_place, larger_than(2**8)),
        Fault("sigmoid", m.in_place, F16),
        Fault("div", m.overwrites(np.reciprocal, 1), when.broadcasts),
        Fault("logical_and", m.in_place),
        Fault("top_k", m.overwrites(np.sort), larger_than(2**8)),
        Fault("softmax", m.overwrites(kernels.shifted), F64),
        Fault("reverse", m.in_place, rank(1)),
        Fault("conv2d", m.overwrites(np.flip, 1), F64),
        Fault("quantize", m.overwrites(np.reciprocal, 1), with_axis),
    ],
    "stale-cache": [
        Fault("clip", m.caches("max")),
        Fault("leaky_relu", m.caches("alpha")),
        Fault("cumsum", m.caches("reverse")),
        Fault("top_k", m.caches("k")),
        Fault("layer_norm", m.caches("epsilon")),
        Fault("transpose", m.caches("perm")),
        Fault("matmul", m.caches("transpose_b")),
        Fault("conv2d", m.caches("dilations")),
        Fault("max_pool2d", m.caches("strides")),
        Fault("quantize", m.caches("axis")),
    ],
}
