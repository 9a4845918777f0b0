"""Each op's plain formula, in the arithmetic of a kernel `k`. A primed op is its gradient.

`k.hold` marks every intermediate: a narrow kernel rounds it to the data's dtype.
"""

import math

import numpy as np

from model.arithmetic import erf


def transposed(x):
    return x.swapaxes(-1, -2)


def row_sum(k, x):
    return k.total(np.moveaxis(x, -1, 0))[..., None]


def row_mean(k, x):
    return k.hold(row_sum(k, x) / x.shape[-1])


def reduce_sum(k, x, *, axes, keep_dims=False):
    (axis,) = axes
    total = k.total(np.moveaxis(x, axis, 0))
    return np.expand_dims(total, axis) if keep_dims else total


def reduce_mean(k, x, *, axes, keep_dims=False):
    return reduce_sum(k, x, axes=axes, keep_dims=keep_dims) / x.shape[axes[0]]


def cumsum(k, x, *, axis, **_):
    return np.moveaxis(k.scan(np.moveaxis(x, axis, 0)), 0, axis)


def segment_sum(k, x, ids, *, num_segments):
    return np.stack([k.total(x[ids == segment]) for segment in range(num_segments)])


def matmul(k, a, b, *, transpose_b=False, **_):
    return k.product(a, transposed(b) if transpose_b else b)


def conv2d(k, x, weights, *, paddings, **_):
    padded = np.pad(x, [(0, 0), *paddings, (0, 0)])
    windows = np.lib.stride_tricks.sliding_window_view(padded, weights.shape[:2], (1, 2))
    filters = weights.reshape(-1, weights.shape[-1])
    patches = np.moveaxis(windows, 3, -1).reshape(-1, len(filters))
    return k.product(patches, filters).reshape(*windows.shape[:3], -1)


def shifted(k, x):
    return k.hold(x - x.max(-1, keepdims=True))


def softmax(k, x, **_):
    powers = k.exp(shifted(k, x))
    return powers / k.hold(row_sum(k, powers))


def log_softmax(k, x, **_):
    x = shifted(k, x)
    return x - k.maths(np.log, k.hold(row_sum(k, k.exp(x))))


def rsqrt(k, x):
    return k.maths(lambda x: 1 / np.sqrt(x), x)


def moments(k, x):
    """Each row's mean and variance."""
    mean = row_mean(k, x)
    return mean, row_mean(k, k.hold(k.hold(x - mean) ** 2))


def normalised(k, x, epsilon):
    """x's rows with mean 0 and variance 1, and what they were multiplied by."""
    mean, variance = k.moments(k, x)
    factor = rsqrt(k, k.hold(variance + epsilon))
    return k.hold(k.hold(x - mean) * factor), factor


def layer_norm(k, x, scale, bias, *, epsilon=1e-5):
    return k.hold(normalised(k, x, epsilon)[0] * scale) + bias


def sigmoid(k, x):
    return 1 / k.hold(1 + k.exp(-x))


def normal_cdf(k, x):
    return k.hold(1 + np.clip(k.maths(erf, k.hold(x * math.sqrt(0.5))), -1, 1)) / 2


def unbroadcast(k, dy, x):
    extra = dy.ndim - x.ndim
    return k.total(dy.reshape(-1, *x.shape)) if extra else dy


def matmul_gradient(k, dy, a, b, *, transpose_b=False, **_):
    if transpose_b:
        return k.product(dy, b), k.product(transposed(dy), a)
    return k.product(dy, transposed(b)), k.product(transposed(a), dy)


def softmax_gradient(k, dy, x, **_):
    y = k.stored(softmax(k, x))
    return (y * k.hold(dy - k.hold(row_sum(k, k.hold(dy * y)))),)


def layer_norm_gradient(k, dy, x, scale, bias, *, epsilon=1e-5):
    unit, factor = normalised(k, x, epsilon)
    scaled = k.hold(dy * scale)
    along = k.hold(unit * row_mean(k, k.hold(scaled * unit)))
    dx = k.hold(k.hold(scaled - row_mean(k, scaled)) - along) * factor
    return dx, unbroadcast(k, k.hold(dy * unit), scale), unbroadcast(k, dy, bias)


def gelu_gradient(k, dy, x):
    density = k.hold(k.exp(k.hold(x * x) / -2) / math.sqrt(2 * math.pi))
    return (dy * k.hold(normal_cdf(k, x) + k.hold(x * density)),)


FORMULAS = {
    "add": lambda k, a, b: a + b,
    "mul": lambda k, a, b: a * b,
    "square": lambda k, x: x * x,
    "relu": lambda k, x: np.maximum(x, 0),
    "cast": lambda k, x, *, dtype: x,  # The result of any step is stored in its dtype.
    "reshape": lambda k, x, *, shape: x.reshape(shape),
    "transpose": lambda k, x, *, perm: x.transpose(perm),
    "rsqrt": rsqrt,
    "exp": lambda k, x: k.exp(x),
    "tanh": lambda k, x: np.clip(k.maths(np.tanh, x), -1, 1),
    "sigmoid": sigmoid,
    "softplus": lambda k, x: np.maximum(x, 0) + k.maths(np.log1p, k.exp(-abs(x))),
    "gelu": lambda k, x: x * normal_cdf(k, x),
    "reduce_sum": reduce_sum,
    "reduce_mean": reduce_mean,
    "reduce_prod": lambda k, x, *, axes, **_: np.multiply.accumulate(x, axes[0]).take(-1, axes[0]),
    "cumsum": cumsum,
    "unsorted_segment_sum": segment_sum,
    "matmul": matmul,
    "conv2d": conv2d,
    "softmax": softmax,
    "log_softmax": log_softmax,
    "layer_norm": layer_norm,
    "add'": lambda k, dy, a, b: (dy, unbroadcast(k, dy, b)),
    "mul'": lambda k, dy, a, b: (dy * b, unbroadcast(k, dy * a, b)),
    "matmul'": matmul_gradient,
    "softmax'": softmax_gradient,
    "layer_norm'": layer_norm_gradient,
    "gelu'": gelu_gradient,
}
