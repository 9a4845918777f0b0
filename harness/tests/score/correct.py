"""Correct back ends, each as the kernels in which it differs from the plain one."""

import functools
import math

import gradients
import kernels
import numpy as np
from gradients import binary, gradients_in
from kernels import ARITHMETIC, KERNELS, MATHS, computed_in, per_element, sigmoid


def in_float32(formulas):
    return {op: computed_in(np.float32, formula) for op, formula in formulas.items()}


def in_groups(x, width):
    groups = max(1, -(-x.shape[-1] // width))
    filler = np.zeros((*x.shape[:-1], groups * width - x.shape[-1]), x.dtype)
    return np.concatenate([x, filler], -1).reshape(*x.shape[:-1], groups, width)


def sequential(x):
    return x.cumsum(-1, x.dtype)[..., -1] if x.shape[-1] else kernels.total(x)


def backwards(x):
    return sequential(x[..., ::-1])


def pairwise(x):
    while x.shape[-1] > 1:
        pairs = in_groups(x, 2)
        x = pairs[..., 0] + pairs[..., 1]
    return kernels.total(x)


def in_lanes(x):
    return sequential(sequential(in_groups(x, 8).swapaxes(-1, -2)))


def adding(total):
    def product(a, b):
        if max(a.size * b.shape[-1], b.size * a.shape[-2]) > 2**20:  # Too many terms to hold.
            return a @ b
        return total(a[..., :, None, :] * b.swapaxes(-1, -2)[..., None, :, :])

    return in_float32(kernels.summing(total, product))


def dividing_first(total):
    def mean(x):
        return total(x / x.dtype.type(x.shape[-1])) if x.shape[-1] else kernels.mean(x)

    def avg_pool2d(x, **attrs):
        count = total(kernels.flat_windows(np.ones_like(x[..., :1]), **attrs))
        return total(kernels.flat_windows(x, **attrs) / count[..., None])

    return in_float32({"reduce_mean": kernels.reduction(mean), "avg_pool2d": avg_pool2d})


def segment_sum_backwards(x, ids, *, num_segments):
    kernels.require(x.shape[: ids.ndim] == ids.shape)
    flipped = np.flip(x, range(ids.ndim))
    return kernels.segment_sum(flipped, np.flip(ids), num_segments=num_segments)


def doubling_scan(x):
    x = x.copy()
    for power in range(x.shape[-1].bit_length()):
        x[..., 2**power :] = x[..., 2**power :] + x[..., : -(2**power)]
    return x


def one_ulp_off(kernel):
    """Odd mantissas move outwards and even ones inwards. No zero or infinity is changed or made."""

    def off(*inputs, **attrs):
        y = np.asarray(kernel(*inputs, **attrs))
        if kernels.kind(y) != "f":
            return y
        is_odd = y.view(f"u{y.itemsize}") % 2 == 1
        moved = np.nextafter(y, np.where(is_odd, y * np.inf, 0).astype(y.dtype))
        return np.where(np.isfinite(y) & np.isfinite(moved) & (y != 0) & (moved != 0), moved, y)

    return off


def towards_zero(formula):
    def kernel(*inputs):
        y = np.asarray(formula(*inputs))
        if kernels.kind(y) != "f":
            return y
        wide = formula(*(x.astype(np.float64) for x in inputs))
        return np.where(np.isfinite(y) & (abs(y) > abs(wide)), np.nextafter(y, np.zeros_like(y)), y)

    return kernel


def other_zero(kernel):
    def flipped(*inputs, **attrs):
        y = np.asarray(kernel(*inputs, **attrs))
        return np.where(y == 0, -y, y)

    return flipped


def top_k_last_of_ties(x, *, k):
    values, positions = kernels.top_k(x[..., ::-1], k=k)
    return values, x.shape[-1] - 1 - positions


def softmax_by_reciprocal(x):
    powers = np.exp(kernels.shifted(x))
    return powers * (1 / powers.sum(-1, keepdims=True))


OTHER_FORMULAS = {
    "rsqrt": lambda x: np.power(np.sqrt(x), x.dtype.type(-1)),
    "sigmoid": lambda x: 0.5 + 0.5 * np.tanh(x / 2),
    "softplus": lambda x: np.logaddexp(x, np.zeros_like(x)),
    "elu": lambda x: np.where(x > 0, x, np.exp(x) - 1),
    "gelu": lambda x: x / 2 * (1 + per_element(math.erf, x * math.sqrt(0.5))),
    "gelu_tanh": lambda x: x / 2 * (1 + np.tanh(kernels.gelu_tanh_argument(x) / 2)),
    "silu": lambda x: x / (1 + np.exp(-x)),
    "rope": kernels.rope,
    "softmax": kernels.along_axis(softmax_by_reciprocal),
    "reduce_mean": kernels.reduction(lambda x: x.sum(-1) * (1 / x.dtype.type(x.shape[-1]))),
    "reduce_prod": kernels.reduction(lambda x: x[..., ::-1].prod(-1, dtype=x.dtype)),
    "cumsum": functools.partial(kernels.cumsum, scan=doubling_scan),
}
GRADIENTS_FROM_OUTPUTS = {
    "reciprocal": lambda dy, x: -dy * (1 / x) ** 2,
    "rsqrt": lambda dy, x: -0.5 * dy * (1 / np.sqrt(x)) ** 3,
    "tan": lambda dy, x: dy * (1 + np.tan(x) ** 2),
    "expm1": lambda dy, x: dy * (np.expm1(x) + 1),
    "tanh": lambda dy, x: dy * (1 - np.tanh(x) ** 2),
    "sigmoid": lambda dy, x: dy * sigmoid(x) * (1 - sigmoid(x)),
    "elu": lambda dy, x: np.where(x > 0, dy, dy * (np.expm1(x) + 1)),
    "div": binary(lambda dy, a, b: (dy * (1 / b), -dy * a / (b * b))),
    "step": lambda dy, x, *, alpha: -np.zeros_like(dy),
}
FREE_ZERO = """relu clip minimum maximum reduce_min reduce_max sign mod max_pool2d reduce_sum cumsum
    matmul"""

CORRECT = {
    "plain": KERNELS,
    "sequential-float32-sums": adding(sequential),
    "reversed-float32-sums": adding(backwards),
    "pairwise-float32-sums": adding(pairwise),
    "eight-lane-float32-sums": adding(in_lanes),
    "sequential-means-that-divide-first": dividing_first(sequential),
    "eight-lane-means-that-divide-first": dividing_first(in_lanes),
    "scatters-and-scans-in-their-own-dtype": {
        "unsorted_segment_sum": segment_sum_backwards,
        "scatter_nd": kernels.scatter_nd,
        "cumsum": kernels.cumsum,
    },
    "one-ulp-off": {op: one_ulp_off(KERNELS[op]) for op in MATHS},
    "rounded-towards-zero": {op: towards_zero(formula) for op, formula in ARITHMETIC.items()},
    "other-formulas-in-float32": in_float32(OTHER_FORMULAS),
    "gradients-in-float32": gradients_in(np.float32, gradients.FORMULAS),
    "gradients-from-outputs": gradients_in(np.float32, GRADIENTS_FROM_OUTPUTS),
    "other-zeros-and-ties": {
        **{op: other_zero(KERNELS[op]) for op in FREE_ZERO.split()},
        "top_k": top_k_last_of_ties,
        "top_k'": lambda dy, x, *, k: gradients.top_k(dy, x[..., ::-1], k=k)[..., ::-1],
    },
}
