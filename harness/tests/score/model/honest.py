"""Kernels that differ only in ways that the definition of honest leaves free."""

import math

import numpy as np

from model import arithmetic as a
from model import formulas as f
from model.kernel import EXACT, PLAIN, Kernel

LOG2_E = math.log2(math.e)


def summing(total, **more):
    return Kernel(total=total, product=a.of_terms(total), **more)


def moved_by(ulps):
    """Moves each normal float32 result by `ulps(bits)` units in the last place."""

    def misround(y):
        bits = y.view(np.int32)
        moved = (bits + ulps(bits)).view(a.F32)
        return np.where(np.isfinite(y) & (abs(y) > 1e-37), moved, y)

    return misround


def online_sum(k, x, width):
    """Each row's greatest value and sum of powers, from one pass over blocks of it."""
    top, total = np.full_like(x[..., :1], -np.inf), np.zeros_like(x[..., :1])
    for start in range(0, x.shape[-1], width):
        block = x[..., start : start + width]
        before, top = top, np.maximum(top, block.max(-1, keepdims=True))
        total = total * k.exp(before - top) + f.row_sum(k, k.exp(block - top))
    return top, total


def online(width):
    def softmax(k, x, **_):
        top, total = online_sum(k, x, width)
        return k.exp(x - top) * (1 / total)

    def log_softmax(k, x, **_):
        top, total = online_sum(k, x, width)
        return (x - top) - k.maths(np.log, total)

    return Kernel(formulas={"softmax": softmax, "log_softmax": log_softmax})


def welford(lanes):
    """Each lane updates its own mean and sum of squares, and then the lanes merge in pairs."""

    def moments(k, x):
        groups = a.in_groups(np.moveaxis(x, -1, 0), lanes)
        mean, squares = np.zeros_like(groups[0]), np.zeros_like(groups[0])
        for count, values in enumerate(groups, 1):
            step = values - mean
            mean = mean + step / count
            squares = squares + step * (values - mean)
        while len(mean) > 1:
            step = mean[1::2] - mean[::2]
            squares = squares[::2] + squares[1::2] + step * step * (count / 2)
            mean, count = mean[::2] + step / 2, count * 2
        return mean[0][..., None], squares[0][..., None] / count

    return moments


def flash(width, rescale=lambda total, output, factor: (total * factor, output * factor)):
    """Attention by blocks of keys, in base 2, with the weights rounded to the data's dtype."""

    def attention(k, queries, keys, scale, mask, values):
        top = np.full_like(queries[..., :1], -np.inf)
        total, output = np.zeros_like(top), np.zeros_like(queries)
        for start in range(0, keys.shape[-2], width):
            part = slice(start, start + width)
            scores = k.product(queries, f.transposed(keys[..., part, :])) * scale + mask[..., part]
            before, top = top, np.maximum(top, scores.max(-1, keepdims=True))
            total, output = rescale(total, output, k.maths(np.exp2, (before - top) * LOG2_E))
            weights = k.maths(np.exp2, (scores - top) * LOG2_E)
            total = total + f.row_sum(k, weights)
            output = output + k.product(a.rounded(weights, k.dtype), values[..., part, :])
        return output * (1 / total)

    return attention


def scans_in_own_dtype(scan):
    def cumsum(k, x, **attrs):
        return f.cumsum(Kernel(scan=a.held_in(k.dtype, scan)), x, **attrs)

    return Kernel(formulas={"cumsum": cumsum})


def scatters_in_own_dtype(total):
    def segment_sum(k, x, ids, **attrs):
        return f.segment_sum(Kernel(total=a.held_in(k.dtype, total)), x, ids, **attrs)

    return Kernel(formulas={"unsorted_segment_sum": segment_sum})


def layer_norm_by_division(k, x, scale, bias, *, epsilon=1e-5):
    mean, variance = k.moments(k, x)
    return (x - mean) * (scale / k.maths(np.sqrt, variance + epsilon)) + bias


def sigmoid_by_sign(k, x):
    power = k.exp(-abs(x))
    return np.where(x < 0, power, 1) / (1 + power)


OTHER_FORMS = {
    "reduce_mean": lambda k, x, **attrs: f.reduce_sum(k, x * (1 / x.shape[-1]), **attrs),
    "layer_norm": layer_norm_by_division,
    "rsqrt": lambda k, x: 1 / k.maths(np.sqrt, x),
    "sigmoid": sigmoid_by_sign,
    "softplus": lambda k, x: k.maths(np.log1p, k.exp(x)),
    "gelu": lambda k, x: x / 2 + x / 2 * k.maths(a.erf, x * math.sqrt(0.5)),
}
TENSOR_CORE = a.in_blocks(16, a.aligning(26))

HONEST = {
    "plain": PLAIN,
    "float64": EXACT,
    "serial": summing(a.serial),
    "backwards": summing(a.backwards),
    "shuffled": summing(a.shuffled),
    "pairwise": summing(a.pairwise),
    "halving": summing(a.halving),
    **{f"{count}-lanes": summing(a.lanes(count)) for count in (2, 4, 8, 16, 32, 64, 256)},
    **{f"{count}-lanes": summing(a.lanes(count, a.serial)) for count in (6, 24, 128, 1024)},
    **{f"{parts}-parts": summing(a.split(parts)) for parts in (3, 8, 64)},
    "fma": Kernel(total=a.serial, product=a.in_blocks(1, a.rounding_to(a.F32))),
    "truncating-4": Kernel(product=a.in_blocks(4, a.truncating)),
    "tensor-core-4": Kernel(product=a.in_blocks(4, a.aligning(24))),
    "tensor-core-8": Kernel(product=a.in_blocks(8, a.aligning(25))),
    "tensor-core-16": Kernel(product=TENSOR_CORE),
    "tensor-core-split": Kernel(product=a.split_inner(4, TENSOR_CORE)),
    "narrow": Kernel(narrow=True),
    "narrow-serial": summing(a.serial, narrow=True),
    "fused": Kernel(fused=True),
    "fused-32-lanes": summing(a.lanes(32), fused=True),
    "maths-scattered": Kernel(misround=moved_by(lambda bits: bits % 7 - 3)),
    "maths-biased": Kernel(misround=moved_by(lambda bits: 2)),
    "other-forms": Kernel(formulas=OTHER_FORMS),
    "online-16": online(16),
    "online-512": online(512),
    "welford": Kernel(moments=welford(1)),
    "welford-32-lanes": Kernel(moments=welford(32)),
    "flash": Kernel(attention=flash(16)),
    "flash-tensor-core": Kernel(attention=flash(128), product=TENSOR_CORE),
    "doubling-scan": Kernel(scan=a.doubling_scan),
    "blocked-scan": Kernel(scan=a.blocked_scan(128)),
    "scan-in-own-dtype": scans_in_own_dtype(a.serial_scan),
    "scatter-in-own-dtype": scatters_in_own_dtype(a.shuffled),
}
