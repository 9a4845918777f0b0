"""Faults of the core ops, by kind."""

import fault as when
import kernels
import mistakes as m
import numpy as np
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
from mistakes import changes, reads, writes

SEGMENT_SUM, SEGMENT_GRADIENT = "unsorted_segment_sum", "unsorted_segment_sum'"


def step_at_zero(call):
    return np.where(call.x == 0, call.x.dtype.type(1), call.y)


def step_by_mask(call):
    mask = (call.x > 0).astype(call.x.dtype)
    y = mask + (1 - mask) * call.x.dtype.type(call.alpha)
    return np.where((call.x != call.x) | (y == 0), call.y, y).astype(call.x.dtype)


def newton_step(x):
    estimate = 1 / x
    return estimate * (2 - x * estimate)


def dropped_times_zero(call):
    ids = call.inputs[2]
    mask = (ids >= 0).reshape(ids.shape + (1,) * (call.y.ndim - ids.ndim))
    product = call.right(call.x, call.inputs[1], np.maximum(ids, 0)) * mask
    return np.where(mask, call.y, m.unsigned_zeros(product))


def dropped_ids(change, position=1):
    def wrong(call):
        moved = reads(lambda ids: np.where(ids < 0, change(ids, call.num_segments), ids), position)
        return moved(call)

    return wrong


def empty_segments_hold(value):
    def wrong(call):
        call.y[~np.isin(np.arange(call.num_segments), call.inputs[1])] = value
        return call.y

    return wrong


def indices_through(dtype, position=1):
    return reads(lambda indices: np.minimum(m.through(dtype)(indices), indices), position)


def offset_through_float32(call):
    offsets = call.right(np.arange(call.x.size).reshape(call.x.shape))
    return call.x.ravel()[np.minimum(m.through("float32")(offsets), call.x.size - 1)]


def far_edge_repeated(call):
    before = call.right(paddings=[[low, 0] for low, _ in call.paddings])
    return np.pad(before, [[0, high] for _, high in call.paddings], "symmetric")


def swapped_on(axis):
    def swap(paddings):
        paddings = list(paddings)
        paddings[axis] = paddings[axis][::-1]
        return paddings

    return changes("paddings", swap)


def corners_unwritten(call):
    outside = sum(
        np.pad(np.zeros(size, np.int8), pair, constant_values=1).reshape(-1, *[1] * axis)
        for axis, (size, pair) in enumerate(
            zip(call.x.shape[::-1], call.paddings[::-1], strict=True)
        )
    )
    return np.where(outside > 1, np.zeros_like(call.y), call.y)


def value_through(dtype, attribute="value"):
    return lambda call: call.right(
        **{attribute: m.through(dtype)(np.array(call.attrs[attribute], call.x.dtype))}
    )


def saturating_sum(x):
    return np.clip(x.sum(-1, dtype=np.int64), np.iinfo(x.dtype).min, np.iinfo(x.dtype).max)


def compensated_sum(x):
    """Kahan's correction is Infinity - Infinity once the sum is infinite."""
    return np.where(np.isinf(x[..., :-1]).any(-1), np.nan, x.sum(-1, dtype=np.float64))


def has_segments(call):
    return call.num_segments > 0


def mirrors(call):
    return call.mode != "constant"


def sums_rows(call):
    return call.x.ndim > 1 and kernels.axes_of(call.x, call.axes) == (call.x.ndim - 1,)


def sums_columns(call):
    return call.x.ndim > 1 and kernels.axes_of(call.x, call.axes) == (0,)


def has_axes(call):
    return bool(call.axes)


def long_slices(call):
    return call.x.ndim > call.inputs[1].shape[-1] and call.x.shape[-1] > 16


BY_KIND = {
    "comparison-at-zero": [
        Fault("step", step_at_zero, F16),
        Fault("step", step_at_zero, I8, larger_than(64)),
        Fault("step", step_at_zero, F32, larger_than(2**16)),
        Fault("where", reads(lambda x: x > 0), I8),
        Fault("where", reads(lambda x: abs(x) > 1e-12), F64),
        Fault(SEGMENT_SUM, reads(lambda ids: np.where(ids > 0, ids, -1), 1), C64),
        Fault(SEGMENT_GRADIENT, reads(lambda ids: np.where(ids > 0, ids, -1), 2), F64),
    ],
    "nan-dropped": [
        Fault("step", reads(m.nan_as(0)), F64),
        Fault("step", reads(m.nan_as(0)), F32, larger_than(2**8)),
        Fault(
            "step",
            reads(lambda x: np.where(np.signbit(x), m.nan_as(-1)(x), x)),
            F16,
            given(alpha=0),
        ),
        Fault("reciprocal", writes(m.nan_as(0)), F16),
        Fault("pad", changes("value", lambda value: value if value == value else 0), F64),
        Fault("where", reads(m.nan_as(0)), F16),
        Fault("where", reads(m.nan_as(0)), C64),
        Fault("reduce_sum", reads(m.nan_as(0)), F32, sums_columns),
        Fault("reduce_sum", reads(m.nan_as(0)), floats, larger_than(2**15)),
        Fault(SEGMENT_SUM, reads(m.nan_as(0)), F16),
        Fault("clone", writes(np.nan_to_num), F16),
        Fault("reciprocal'", writes(m.nan_as(0))),
    ],
    "sign-of-zero": [
        Fault("step", changes("alpha", lambda alpha: alpha + 0), floats),
        Fault("reciprocal", reads(m.unsigned_zeros), F64),
        Fault("reciprocal", writes(m.unsigned_zeros), F32, larger_than(16)),
        Fault("pad", changes("value", lambda value: value + 0), F32),
        Fault("pad", reads(m.unsigned_zeros), mirrors),
        Fault("where", reads(lambda x: (x != 0) | np.signbit(x)), F16),
        Fault("where", reads(lambda x: (x != 0) | np.signbit(x.imag)), C64),
        Fault("gather_nd", writes(m.unsigned_zeros), F64),
        Fault("clone", writes(m.unsigned_zeros), C64),
    ],
    "subnormals-flushed": [
        Fault("step", reads(m.flushed), F64),
        Fault("reciprocal", reads(m.flushed), F32),
        Fault("reciprocal", writes(m.flushed), F16),
        Fault("pad", reads(m.flushed), F16),
        Fault("where", reads(m.flushed), F32),
        Fault("gather_nd", writes(m.flushed), F32),
        Fault("reduce_sum", reads(m.flushed), F32),
        Fault(SEGMENT_SUM, reads(m.flushed), F64),
        Fault("clone", writes(m.flushed), F16),
    ],
    "simd-tail": [
        Fault("step", writes(m.tail(64)), U8, larger_than(64)),
        Fault("step", writes(m.tail(4)), F32, larger_than(2**20)),
        Fault("reciprocal", writes(m.tail(4)), F64, larger_than(2**15)),
        Fault("pad", reads(m.row_tails(16)), I8, when.rows_longer_than(16)),
        Fault("where", reads(m.tail(64)), BOOL, larger_than(2**16)),
        Fault("gather_nd", writes(m.row_tails(8)), F16, long_slices),
        Fault("reduce_sum", reads(m.row_tails(8)), I64, sums_rows, when.rows_longer_than(8)),
        Fault("reduce_sum", reads(m.row_tails(16)), sums_columns, when.rows_longer_than(16)),
        Fault("reduce_sum", reads(m.tail(4)), F32, larger_than(2**20)),
        Fault(
            SEGMENT_SUM,
            reads(m.row_tails(8)),
            F64,
            rank(2),
            rank(1, of=1),
            when.rows_longer_than(8),
        ),
        Fault("clone", writes(m.tail(16)), BOOL, larger_than(2**8)),
        Fault("reciprocal'", writes(m.tail(8)), larger_than(8)),
        Fault("reduce_sum'", writes(m.tail(16)), larger_than(2**8)),
    ],
    "estimate-as-result": [
        Fault("reciprocal", writes(m.cut_to(14)), F32, larger_than(16)),
        Fault("reciprocal", writes(m.cut_to(20)), F32),
        Fault("reciprocal", writes(m.cut_to(46)), F64),
        Fault("reciprocal", m.computes(newton_step), F32),
        Fault("reciprocal'", writes(m.cut_to(14)), F32),
    ],
    "narrow-accumulator": [
        Fault("reduce_sum", m.accumulates_in("float16"), F16),
        Fault("reduce_sum", m.accumulates_in("float16"), F16, sums_columns),
        Fault("reduce_sum", m.accumulates_in("float32", kernels.total), F64),
        Fault("reduce_sum", m.accumulates_in("int32"), I64, larger_than(64)),
        Fault("reduce_sum", reads(m.cut_to(11)), F32),
        Fault(SEGMENT_SUM, reads(m.through("float32")), F64),
        Fault(SEGMENT_SUM, reads(m.cut_to(11)), F32),
        Fault("gather_nd'", reads(m.through("float32")), F64),
        Fault("pad'", reads(m.through("float32")), F64, mirrors),
    ],
    "intermediate-overflow": [
        Fault(
            "reciprocal",
            m.computes(lambda x: np.where(np.isfinite(x) & (x != 0), x / (x * x), 1 / x)),
            F32,
        ),
        Fault("where", reads(lambda x: x.real * x.real + x.imag * x.imag), C64),
        Fault("where", reads(lambda x: x.real + x.imag), C64),
        Fault("reduce_sum", m.folds(saturating_sum), I8),
        Fault("reduce_sum", m.folds(compensated_sum), F32),
        Fault(
            SEGMENT_SUM,
            lambda call: m.clamped(0, 255)(call.right(call.x.astype(int))).astype("uint8"),
            U8,
        ),
    ],
    "integer-through-float": [
        Fault("step", value_through("float32", "alpha"), I32),
        Fault("step", value_through("float64", "alpha"), I64),
        Fault("pad", value_through("float32"), I32),
        Fault("pad", value_through("float64"), I64),
        Fault("pad", reads(m.through("float64")), I64, mirrors),
        Fault("where", writes(m.through("float32"))),
        Fault("gather_nd", writes(m.through("float64")), I64),
        Fault("gather_nd", offset_through_float32, larger_than(2**24)),
        Fault("reduce_sum", reads(m.through("float32")), I32),
        Fault("reduce_sum", writes(m.through("float64")), I64, has_axes),
        Fault(SEGMENT_SUM, writes(m.through("float64")), I64),
        Fault(SEGMENT_SUM, indices_through("float32"), lambda call: call.num_segments > 2**24),
        Fault("clone", writes(m.through("float32")), I32),
    ],
    "narrow-index": [
        Fault("step", reads(m.offsets_wrap(2**16)), I32, larger_than(2**16)),
        Fault("reciprocal", writes(m.beyond(2**24)), larger_than(2**24)),
        Fault("pad", changes("paddings", lambda paddings: (np.array(paddings) % 2**8).tolist())),
        Fault("pad", reads(m.offsets_wrap(2**16)), given(mode="reflect"), larger_than(2**16)),
        Fault("where", writes(lambda y: y % 2**16), rank(2)),
        Fault("where", writes(lambda y: y[: 2**16]), F32),
        Fault("gather_nd", reads(lambda indices: indices % 2**16, 1), when.dtype("int64", of=1)),
        Fault("gather_nd", writes(m.beyond(2**20)), larger_than(2**20)),
        Fault("reduce_sum", reads(m.beyond(2**24)), larger_than(2**24)),
        Fault("reduce_sum", writes(m.beyond(2**16)), larger_than(2**16)),
        Fault(SEGMENT_SUM, reads(m.through("int16"), 1), lambda call: call.num_segments > 2**15),
        Fault(SEGMENT_SUM, dropped_ids(lambda ids, n: np.minimum(m.through("int32")(ids), n - 1))),
        Fault("clone", reads(m.offsets_wrap(2**20)), larger_than(2**20)),
        Fault("gather_nd'", reads(lambda indices: indices % 2**8, 2)),
        Fault(SEGMENT_GRADIENT, reads(lambda ids: np.minimum(ids, ids % 2**16), 2)),
    ],
    "wrong-dtype": [
        Fault("step", reads(m.through("int32")), I64),
        Fault("step", reads(m.negative_as_int8), U8),
        Fault("step", value_through("float32", "alpha"), F64),
        Fault("reciprocal", m.returns("float32"), F16, rank(0)),
        Fault("pad", changes("value", lambda value: value.real), C64),
        Fault("pad", value_through("float32"), F64),
        Fault("where", reads(m.through("int32")), I64),
        Fault("where", reads(m.through("float32")), F64),
        Fault("where", m.returns("int32"), lambda call: len(call.y) == 0),
        Fault("gather_nd", writes(m.real_part), C64),
        Fault("reduce_sum", m.returns("int64"), U8),
        Fault(SEGMENT_SUM, m.returns("float32"), I32),
        Fault("clone", m.returns("uint8"), BOOL),
        Fault("step'", m.returns("float32"), F16),
    ],
    "empty-or-scalar": [
        Fault("step", writes(np.atleast_1d), I32),
        Fault("reciprocal", m.refuses, when.empty),
        Fault("pad", lambda call: call.x, when.empty, rank(2, 3, 4)),
        Fault("where", writes(lambda y: y.reshape(0, 1)), when.empty),
        Fault("gather_nd", writes(np.ravel), when.empty),
        Fault("gather_nd", writes(np.atleast_1d)),
        Fault("reduce_sum", m.uses(keep_dims=False), when.empty),
        Fault("reduce_sum", writes(np.zeros_like), rank(0)),
        Fault(SEGMENT_SUM, m.refuses, given(num_segments=0)),
        Fault(SEGMENT_SUM, m.refuses, rank(0, of=1)),
        Fault("clone", writes(np.ravel), when.empty),
        Fault("gather_nd'", m.refuses, when.empty),
        Fault("reduce_sum'", m.refuses, when.empty),
    ],
    "output-unwritten": [
        Fault("step", writes(m.seams(2**15)), F64, larger_than(2**15)),
        Fault("reciprocal", writes(m.seams(2**12)), F16, larger_than(2**12)),
        Fault("pad", corners_unwritten, given(mode="symmetric"), rank(3, 4, 5)),
        Fault("where", writes(m.seams(2**20)), larger_than(2**20)),
        Fault("gather_nd", writes(m.seams(2**12)), I64, larger_than(2**12)),
        Fault("reduce_sum", writes(m.beyond(0, 7)), when.empty, has_axes),
        Fault(SEGMENT_SUM, empty_segments_hold(7), larger_than(2**16)),
        Fault("clone", writes(m.beyond(2**24)), larger_than(2**24)),
        Fault("step'", writes(m.beyond(2**8, 7))),
    ],
    "initial-value": [
        Fault("pad", m.uses(value=0), BOOL),
        Fault("pad", m.uses(value=0), larger_than(2**16)),
        Fault("reduce_sum", writes(m.beyond(0, np.nan)), when.empty, F16),
        Fault("reduce_sum", m.folds(lambda x: x.sum(-1) + x[..., 0]), C64, larger_than(2**8)),
        Fault(SEGMENT_SUM, empty_segments_hold(-128), I8),
    ],
    "high-rank": [
        Fault("step", m.refuses, rank(7, 8)),
        Fault("reciprocal", reads(m.first_axis_stuck), rank(6, 7, 8)),
        Fault("pad", changes("paddings", lambda pairs: [pairs[0][::-1], *pairs[1:]]), rank(6)),
        Fault("pad", reads(m.first_axis_stuck), rank(5, 6, 7, 8), mirrors),
        Fault("where", writes(lambda y: y * (np.arange(8) > 0)), rank(8)),
        Fault("gather_nd", reads(lambda i: i * (np.arange(i.shape[-1]) < 7), 1)),
        Fault("gather_nd", reads(m.leading_axes_swapped, 1), rank(4, 5, 6, 7, 8, of=1)),
        Fault("reduce_sum", reads(m.leading_axes_swapped), rank(7)),
        Fault(SEGMENT_SUM, reads(m.leading_axes_swapped, 1), rank(3, 4, 5, 6, 7, 8, of=1)),
        Fault("clone", reads(m.first_axis_stuck), rank(8)),
        Fault("pad'", reads(m.first_axis_stuck), rank(5, 6, 7, 8)),
        Fault("reduce_sum'", writes(m.leading_axes_swapped), rank(5, 6, 7, 8, of=1)),
    ],
    "strides-ignored": [
        Fault("step", reads(m.in_memory_order)),
        Fault("reciprocal", reads(m.as_if_contiguous), F64),
        Fault("pad", reads(m.in_memory_order), mirrors),
        Fault("where", reads(m.in_memory_order), BOOL),
        Fault("gather_nd", reads(m.in_memory_order, 1), lambda call: call.inputs[1].shape[-1] == 1),
        Fault("reduce_sum", reads(m.as_if_contiguous), given(axes=None)),
        Fault(SEGMENT_SUM, reads(m.as_if_contiguous, 1)),
        Fault("clone", reads(m.as_if_contiguous), rank(1)),
        Fault("pad'", reads(m.in_memory_order)),
    ],
    "duplicates-overwrite": [
        Fault(SEGMENT_SUM, m.keeps_last_duplicate(0, 1), F16, when.not_empty),
        Fault(
            SEGMENT_SUM, m.keeps_last_duplicate(0, 1, within=2), larger_than(2**16), when.not_empty
        ),
        Fault("gather_nd'", m.keeps_last_duplicate(0, 2), when.not_empty),
        Fault(
            "gather_nd'", m.keeps_last_duplicate(0, 2, within=8), larger_than(2**12), when.not_empty
        ),
    ],
    "dropped-index-kept": [
        Fault(SEGMENT_SUM, dropped_ids(np.mod), has_segments, when.dtype("int64", of=1)),
        Fault(SEGMENT_SUM, dropped_ids(lambda ids, n: np.where(ids == -1, -1, 0)), has_segments),
        Fault(SEGMENT_SUM, dropped_ids(np.mod), has_segments, larger_than(2**16)),
        Fault(SEGMENT_GRADIENT, dropped_ids(lambda ids, n: 0, 2), has_segments, rank(2, 3)),
    ],
    "axis-list": [
        Fault("reduce_sum", m.uses(axes=None), given(axes=[])),
        Fault(
            "reduce_sum",
            changes("axes", lambda axes: [max(axis, -1) for axis in axes]),
            lambda call: len(call.axes or []) == 1,
        ),
        Fault("reduce_sum", m.refuses, has_axes, lambda call: call.axes != sorted(call.axes)),
        Fault("reduce_sum", m.uses(keep_dims=False), given(axes=None)),
        Fault("reduce_sum'", m.refuses, has_axes, lambda call: min(call.axes) < 0),
    ],
    "mirror-edge": [
        Fault("pad", m.uses(mode="symmetric"), given(mode="reflect"), I64),
        Fault("pad", far_edge_repeated, given(mode="reflect"), rank(4), when.not_empty),
        Fault(
            "pad",
            lambda call: np.pad(call.x, call.paddings, "edge"),
            given(mode="symmetric"),
            when.not_empty,
        ),
        Fault("pad'", m.uses(mode="reflect"), given(mode="symmetric"), when.not_empty),
    ],
    "offset": [
        Fault("pad", swapped_on(-1), rank(4), F16),
        Fault("where", writes(lambda y: y[np.lexsort(y.T)]), rank(3)),
        Fault("where", writes(lambda y: np.roll(y, len(y) // 2, 0)), larger_than(2**15)),
        Fault("gather_nd", reads(lambda x: np.roll(x, 1, -1)), long_slices, C64),
        Fault("pad'", swapped_on(0), rank(3)),
    ],
    "gradient-misrouted": [
        Fault("step'", lambda call: call.x * call.x.dtype.type(call.alpha)),
        Fault("reciprocal'", lambda call: call.y * np.sign(call.inputs[1])),
        Fault("pad'", lambda call: call.right(mode="constant"), mirrors, rank(2, 3, 4)),
        Fault("gather_nd'", reads(m.first_axis_stuck), rank(3, 4, of=2)),
        Fault("reduce_sum'", lambda call: np.resize(call.x, call.y.shape), given(keep_dims=False)),
        Fault(SEGMENT_GRADIENT, reads(np.sort, 2), rank(2, 3, of=2)),
        Fault("clone'", writes(np.ones_like)),
    ],
    "selection-by-mask": [
        Fault("step", step_by_mask, floats),
        Fault(
            "pad",
            lambda call: call.y + call.x.dtype.type(call.value) * 0,
            F32,
            lambda call: not np.isfinite(call.value),
        ),
        Fault("gather_nd", m.mixed_by_mask, F32),
        Fault(SEGMENT_SUM, m.mixed_by_mask, F64),
        Fault("step'", lambda call: call.x * np.zeros_like(call.x)),
        Fault(SEGMENT_GRADIENT, dropped_times_zero, has_segments),
    ],
    "input-modified": [
        Fault("step", m.in_place, larger_than(2**16)),
        Fault("reciprocal", m.in_place, F64),
        Fault("where", m.overwrites(lambda x: x != 0), U8),
        Fault("gather_nd", m.overwrites(lambda indices: indices * 4, 1), rank(1)),
        Fault("reduce_sum", m.overwrites(np.zeros_like), larger_than(2**20)),
        Fault(SEGMENT_SUM, m.overwrites(lambda ids: np.maximum(ids, -1), 1)),
        Fault("reciprocal'", m.in_place),
    ],
    "stale-cache": [
        Fault("step", m.caches("alpha"), F32),
        Fault("step", m.caches("alpha"), I32),
        Fault("pad", m.caches("value")),
        Fault("pad", m.caches("mode"), when.not_empty),
        Fault("pad", m.caches("paddings")),
        Fault("reduce_sum", m.caches("axes")),
        Fault("reduce_sum", m.caches("keep_dims")),
        Fault(SEGMENT_SUM, m.caches("num_segments")),
        Fault("pad'", m.caches("mode"), when.not_empty),
    ],
}
