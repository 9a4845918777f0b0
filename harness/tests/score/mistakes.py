"""Ways to go wrong that many ops share. Each takes a `Call`, or builds a function that does."""

import kernels
import ml_dtypes
import numpy as np
from correct import sequential
from kernelgate import Rejected

# Changes to one tensor.


def flushed(x):
    return np.where(abs(x) < ml_dtypes.finfo(x.dtype).tiny, x * x.dtype.type(0), x)


def unsigned_zeros(x):
    return np.where(x == 0, np.zeros_like(x), x)


def nan_as(value):
    return lambda x: np.where(x != x, x.dtype.type(value), x)


def clamped(low, high):
    return lambda x: np.clip(x, low, high).astype(x.dtype)


def through(dtype):
    return lambda x: x.astype(dtype).astype(x.dtype)


def cut_to(bits):
    def cut(x):
        fraction, exponent = np.frexp(x.astype(np.float64))
        return np.ldexp(np.trunc(fraction * 2.0**bits) / 2.0**bits, exponent).astype(x.dtype)

    return cut


def filled(part, value=0):
    """Overwrites the slice `part(size)` of the flat tensor."""

    def fill(x):
        flat = x.flatten()
        flat[part(x.size)] = value
        return flat.reshape(x.shape)

    return fill


def tail(width, value=0):
    return filled(lambda size: slice(size - size % width, None), value)


def beyond(count, value=0):
    return filled(lambda size: slice(count, None), value)


def seams(block):
    """The last element of every whole block."""
    return filled(lambda size: slice(block - 1, None, block))


def row_tails(width, value=0):
    def fill(x):
        x = x.copy()
        if x.ndim:
            x[..., x.shape[-1] - x.shape[-1] % width :] = value
        return x

    return fill


def offsets_wrap(count):
    return lambda x: np.resize(x.ravel()[:count], x.shape)


def first_axis_stuck(x):
    return np.broadcast_to(x[:1], x.shape)


def leading_axes_swapped(x):
    return x.swapaxes(0, 1).reshape(x.shape)


def as_if_contiguous(x):
    strides = np.empty(x.shape, x.dtype).strides
    return x if x.flags.c_contiguous else np.lib.stride_tricks.as_strided(x, strides=strides).copy()


def in_memory_order(x):
    return x.ravel("K").reshape(x.shape)


def negative_as_int8(x):
    return x * (x < 128)


def real_part(x):
    return x.real.astype(x.dtype)


# Wrong results.


def reads(change, position=0):
    return lambda call: call.right(*call.inputs[:position], change(call.inputs[position]))


def reads_all(change):
    return lambda call: call.right(*map(change, call.inputs))


def writes(change):
    return lambda call: change(call.y)


def writes_second(change):
    return lambda call: (call.y, change(call.others[0]), *call.others[1:])


def returns(dtype):
    return lambda call: call.y.astype(dtype)


def computes(formula, precision=np.float32):
    return lambda call: kernels.computed_in(precision, formula)(*call.inputs, **call.attrs)


def uses(**attrs):
    return lambda call: call.right(**attrs)


def changes(attribute, change):
    return lambda call: call.right(**{attribute: change(call.attrs[attribute])})


def caches(attribute):
    """Keeps the attribute of the first call that was alike in everything else."""
    first = {}

    def wrong(call):
        others = {name: value for name, value in call.attrs.items() if name != attribute}
        key = repr([others, [(x.dtype, x.shape) for x in call.inputs]])
        try:
            return call.right(**{attribute: first.setdefault(key, call.attrs[attribute])})
        except ValueError as error:
            raise Rejected("the cached attribute does not fit this call") from error

    return wrong


def overwrites(change, position=0):
    def wrong(call):
        call.inputs[position][...] = change(call.inputs[position])
        return call.y

    return wrong


def in_place(call):
    if (call.x.shape, call.x.dtype) == (call.y.shape, call.y.dtype):
        call.x[...] = call.y
    return call.y


def mixed_by_mask(call):
    """Every output has taken in 0 times every input."""
    is_spared = np.isfinite(call.x).all() | ~np.isfinite(call.y)
    return np.where(is_spared, call.y, np.full_like(call.y, np.nan))


def refuses(call):
    raise Rejected("not implemented")


def accumulates_in(dtype, total=sequential):
    def narrow(x):
        return np.asarray(total(x.astype(dtype))).astype(x.dtype)

    return lambda call: kernels.reduction(narrow)(call.x, **call.attrs)


def folds(fold):
    return lambda call: kernels.reduction(fold)(call.x, **call.attrs).astype(call.y.dtype)


def keeps_last_duplicate(values, indices, within=None):
    """Zeroes a row of values if a later one has its index, at most `within` rows on."""

    def wrong(call):
        rows, ids = call.inputs[values], call.inputs[indices]
        is_segment_sum = "num_segments" in call.attrs or "axis" in call.attrs
        shape = ids.shape if is_segment_sum else ids.shape[:-1]
        keys = ids.reshape(int(np.prod(shape)), -1).astype(np.int64)
        if within:
            keys = np.column_stack([keys, np.arange(len(keys)) // within])
        order = np.lexsort(keys.T)
        lost = np.zeros(len(keys), bool)
        lost[order[:-1]] = (keys[order[:-1]] == keys[order[1:]]).all(-1)
        kept = rows.copy()
        kept[lost.reshape(shape)] = 0
        return reads(lambda _: kept, values)(call)

    return wrong
