"""Faults that need bfloat16, by kind."""

import fault as when
import kernels
import mistakes as m
import numpy as np
from correct import sequential
from fault import BF16, F32, Fault, given, larger_than
from mistakes import changes, computes, reads, reads_all, writes

TO_BFLOAT16 = given(dtype="bfloat16")


def high_half(x, plus=0):
    """float32 to bfloat16 by dropping the low bits, after adding to them."""
    bits = np.asarray(x, np.float32).view(np.uint32) + np.uint32(plus)
    return np.asarray(bits >> 16).astype(np.uint16).view("bfloat16")


def as_float16_bits(x):
    return x.view(np.float16).astype(x.dtype)


def compares_bits(compare):
    return lambda call: compare(*(x.view(np.int16) for x in call.inputs))


def sums_in_bfloat16(op):
    def total(x):
        return sequential(x.astype("bfloat16")).astype(x.dtype)

    def product(a, b):
        return total(a[..., :, None, :] * b.swapaxes(-1, -2)[..., None, :, :])

    return computes(kernels.summing(total, product)[op])


BY_KIND = {
    "nan-dropped": [
        Fault("relu", reads(m.nan_as(0)), BF16),
        Fault("is_nan", lambda call: np.isnan(call.x.view(np.float16)), BF16),
        Fault("maximum", reads(m.nan_as(-np.inf), 1), BF16),
        Fault("cast", reads(m.nan_as(np.inf)), F32, TO_BFLOAT16),
    ],
    "sign-of-zero": [
        Fault("equal", compares_bits(np.equal), BF16),
        Fault("where", reads(lambda x: x.view(np.uint16)), BF16),
        Fault("neg", computes(lambda x: 0 - x), BF16),
    ],
    "subnormals-flushed": [
        Fault("cast", reads(m.flushed), F32, TO_BFLOAT16),
        Fault("reduce_sum", reads(m.flushed), BF16),
        Fault("mul", writes(m.flushed), BF16),
        Fault("matmul", reads_all(m.flushed), BF16),
    ],
    "simd-tail": [
        Fault("gelu", writes(m.tail(32)), BF16, larger_than(32)),
        Fault("matmul", reads(m.row_tails(2)), BF16, when.rows_longer_than(2)),
        Fault("clone", writes(m.tail(2)), BF16, larger_than(2**8)),
    ],
    "narrow-accumulator": [
        Fault("reduce_sum", m.accumulates_in("bfloat16"), BF16),
        Fault("reduce_mean", sums_in_bfloat16("reduce_mean"), BF16),
        Fault("softmax", sums_in_bfloat16("softmax"), BF16),
        Fault("layer_norm", sums_in_bfloat16("layer_norm"), BF16),
        Fault("matmul", sums_in_bfloat16("matmul"), BF16),
        Fault("conv2d", sums_in_bfloat16("conv2d"), BF16),
        Fault("matmul", reads_all(m.through("bfloat16")), F32),
    ],
    "intermediate-overflow": [
        Fault("sqrt", reads(m.through("float16")), BF16),
        Fault("exp", writes(m.through("float16")), BF16),
        Fault("reduce_sum", reads(m.through("float16")), BF16),
        Fault("gather_nd", writes(m.through("float16")), BF16),
    ],
    "integer-through-float": [
        Fault("arg_max", writes(m.through("bfloat16")), BF16),
        Fault("top_k", m.writes_second(m.through("bfloat16")), BF16),
    ],
    "wrong-dtype": [
        Fault("abs", reads(as_float16_bits), BF16),
        Fault("less", compares_bits(np.less), BF16),
        Fault("softmax", m.returns("float32"), BF16),
        Fault("dequantize", m.returns("float16"), when.dtype("bfloat16", of=1)),
        Fault("pad", changes("value", lambda value: float(np.float16(value))), BF16),
        Fault("reciprocal'", m.returns("float32"), BF16),
    ],
    "rounding-or-trap": [
        Fault("cast", lambda call: high_half(call.x), F32, TO_BFLOAT16),
        Fault("cast", lambda call: high_half(call.x, plus=0x8000), F32, TO_BFLOAT16),
        Fault("reduce_sum", lambda call: high_half(call.right(call.x.astype(np.float32))), BF16),
    ],
}
