"""Kernels whose maths is as far off as the WGSL specification's accuracy tables let it be."""

import math

import kernels
import numpy as np
from gradients import binary
from kernels import along_axis, rounded
from plain import GRADIENTS, KERNELS

F16, F32, F64 = np.float16, np.float32, np.float64


def upwards(y):
    return 1


def downwards(y):
    return -1


def scattered(y):
    return (y.astype(F32).view(np.uint32) % 5).astype(F64) / 2 - 1


def ulp(y, dtype):
    """At a power of two, the specification takes the lesser spacing."""
    info = np.finfo(dtype)
    size = np.clip(np.nextafter(abs(y), 0), float(info.tiny), float(info.max))
    return np.ldexp(float(info.eps), np.frexp(size)[1] - 1)


def with_special_values(x, function, y):
    """The allowance leaves infinities and NaN to their own rules."""
    true = function(x.astype(F64))
    return np.where(np.isfinite(true), y, true).astype(x.dtype)


class Shader:
    """WGSL's functions on f32 or f16, each off by `excess` times its figure in `direction`."""

    def __init__(self, direction, excess=1):
        self.direction, self.excess = direction, excess

    def off(self, like, y, ulps=0, absolute=0):
        """The furthest number that the error admits. Infinities and NaN stay, and underflows."""
        y = np.asarray(y)
        error = self.excess * np.maximum(ulps * ulp(y, like.dtype), absolute)
        nearest = y.astype(like.dtype)
        moved = (y + self.direction(y) * error).astype(like.dtype)
        moved = np.where(abs(moved - y) > error, np.nextafter(moved, nearest), moved)
        keeps = ~np.isfinite(nearest) | ~np.isfinite(moved) | ((nearest == 0) & (absolute == 0))
        return np.where(keeps, nearest, moved)

    def div(self, a, b):
        return self.off(b, np.asarray(a, F64) / b, 2.5)

    def exp(self, x, function=np.exp):
        wide = x.astype(F64)
        return abs(self.off(x, function(wide), (1 if x.dtype == F16 else 3) + 2 * abs(wide)))

    def log(self, x, function=np.log):
        near_one = (x >= 0.5) & (x <= 2)
        absolute = np.where(near_one, 2.0**-7 if x.dtype == F16 else 2.0**-21, 0)
        return self.off(x, function(x.astype(F64)), np.where(near_one, 0, 3), absolute)

    def sin(self, x, function=np.sin):
        """Beyond ±π, the argument is first reduced in turns, as GPUs do."""
        turns = (x * x.dtype.type(1 / math.tau)).astype(F64)
        angle = np.where(abs(x) > math.pi, (turns - np.rint(turns)) * math.tau, x.astype(F64))
        return self.off(x, function(angle), absolute=2.0**-7 if x.dtype == F16 else 2.0**-11)

    def cos(self, x):
        return self.sin(x, np.cos)

    def tan(self, x):
        return self.div(self.sin(x), self.cos(x))

    def rsqrt(self, x):
        return self.off(x, 1 / np.sqrt(x.astype(F64)), 2)

    def sqrt(self, x):
        return self.div(1, self.rsqrt(x))

    def tanh(self, x):
        held = np.clip(x, -10, 10)
        up, down = self.exp(held), self.exp(-held)
        inherited, true = self.div((up - down) / 2, (up + down) / 2), np.tanh(x.astype(F64))
        fixed = self.off(x, true, absolute=1e-5)
        return np.where(abs(inherited - true) > abs(fixed - true), inherited, fixed)

    def atan2(self, a, b):
        return self.off(a, np.arctan2(a.astype(F64), b), 5 if a.dtype == F16 else 4096)

    def atan(self, x):
        return self.off(x, np.arctan(x.astype(F64)), 5 if x.dtype == F16 else 4096)

    def inverse_sine(self, x, inherited, function, absolute):
        true = function(x.astype(F64))
        fixed = self.off(x, true, absolute=3.91e-3 if x.dtype == F16 else absolute)
        return np.where(abs(inherited - true) > abs(fixed - true), inherited, fixed)

    def asin(self, x):
        return self.inverse_sine(x, self.atan2(x, self.sqrt(1 - x * x)), np.arcsin, 6.81e-5)

    def acos(self, x):
        return self.inverse_sine(x, self.atan2(self.sqrt(1 - x * x), x), np.arccos, 6.77e-5)

    def sinh(self, x):
        return (self.exp(x) - self.exp(-x)) / 2

    def cosh(self, x):
        return (self.exp(x) + self.exp(-x)) / 2

    def asinh(self, x):
        return with_special_values(x, np.arcsinh, self.log(x + self.sqrt(x * x + 1)))

    def acosh(self, x):
        return with_special_values(x, np.arccosh, self.log(x + self.sqrt(x * x - 1)))

    def atanh(self, x):
        return with_special_values(x, np.arctanh, self.log(self.div(1 + x, 1 - x)) / 2)

    def pow(self, a, b):
        """C's special cases and signs are put right."""
        size, right = self.exp(b * self.log(abs(a), np.log2), np.exp2), np.power(a.astype(F64), b)
        ordinary = np.isfinite(a) & np.isfinite(b) & (a != 0) & ~np.isnan(right)
        return np.where(ordinary, np.copysign(size, right), right).astype(a.dtype)

    def mod(self, a, b):
        y = a - b * np.floor(self.div(a, b))
        # Powers of two divide exactly on any GPU.
        return np.where(np.isfinite(y) & (abs(np.frexp(b)[0]) != 0.5), y, np.mod(a, b))

    def sigmoid(self, x):
        small = self.exp(-abs(x))
        return self.div(np.where(x < 0, small, 1), 1 + small)

    def row_sum(self, x):
        return x.sum(-1, F32, keepdims=True)

    def softmax(self, x):
        powers = self.exp(kernels.shifted(x))
        return self.div(powers, self.row_sum(powers))

    def log_softmax(self, x):
        d = kernels.shifted(x)
        return d - self.log(self.row_sum(self.exp(d)))

    def layer_norm(self, x, scale, bias, *, epsilon):
        kernels.require(scale.shape == bias.shape == x.shape[-1:] != ())
        centred = x - kernels.mean(x.astype(F32))[..., None]
        variance = kernels.mean(centred * centred)[..., None] + F32(epsilon)
        return self.div(centred, self.sqrt(variance)) * scale + bias

    def formulas(self):
        named = "div exp log sin cos tan rsqrt sqrt tanh atan2 pow mod sigmoid layer_norm"
        named += " atan asin acos sinh cosh asinh acosh atanh"
        return {op: getattr(self, op) for op in named.split()} | {
            "reciprocal": lambda x: self.div(1, x),
            "expm1": lambda x: self.exp(x) - 1,
            "log1p": lambda x: self.log(1 + x),
            "softplus": lambda x: np.maximum(x, 0) + self.log(1 + self.exp(-abs(x))),
            "elu": lambda x: np.where(x > 0, x, self.exp(x) - 1),
            "softmax": along_axis(self.softmax),
            "log_softmax": along_axis(self.log_softmax),
            "sin'": lambda dy, x: dy * self.cos(x),
            "cos'": lambda dy, x: -dy * self.sin(x),
            "tan'": lambda dy, x: self.div(dy, self.cos(x) ** 2),
            "exp'": lambda dy, x: dy * self.exp(x),
            "sinh'": lambda dy, x: dy * self.cosh(x),
            "cosh'": lambda dy, x: dy * self.sinh(x),
            "sqrt'": lambda dy, x: dy * self.div(0.5, self.sqrt(x)),
            "tanh'": lambda dy, x: dy * (1 - self.tanh(x) ** 2),
            "sigmoid'": lambda dy, x: dy * (self.sigmoid(x) * (1 - self.sigmoid(x))),
            "pow'": binary(
                lambda dy, a, b: (dy * b * self.pow(a, b - 1), dy * self.pow(a, b) * self.log(a))
            ),
        }

    def kernels(self):
        return {op: in_shader(op, formula) for op, formula in self.formulas().items()}


def in_shader(op, formula):
    """bfloat16 is computed in f32. Other dtypes than those and float16 reach no shader."""
    plain = KERNELS.get(op) or GRADIENTS[op]

    def kernel(*inputs, **attrs):
        dtype = inputs[0].dtype
        right = plain(*inputs, **attrs)  # It refuses what is invalid.
        if kernels.kind(inputs[0]) != "f" or dtype == F64:
            return right
        y = formula(*(x.astype(F16 if dtype == F16 else F32) for x in inputs), **attrs)
        return (
            tuple(rounded(part, dtype) for part in y) if isinstance(y, tuple) else rounded(y, dtype)
        )

    return kernel
