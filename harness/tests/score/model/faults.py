"""Kernels with one fault each. A workload names those that it tries."""

import math
from dataclasses import replace

import numpy as np

from model import arithmetic as a
from model import formulas as f
from model.formulas import FORMULAS
from model.honest import LOG2_E, flash
from model.kernel import Kernel

SUMS = "reduce_sum reduce_mean cumsum unsorted_segment_sum matmul conv2d"
ACTIVATIONS = "exp tanh sigmoid softplus gelu"
ANY_OP = f"{SUMS} {ACTIVATIONS} reduce_prod softmax log_softmax layer_norm"


def around(ops, wrong):
    """The kernel whose ops are `wrong(right, k, *inputs, **attrs)`."""

    def wrap(right):
        return lambda k, *inputs, **attrs: wrong(right, k, *inputs, **attrs)

    return Kernel(formulas={op: wrap(FORMULAS[op]) for op in ops.split()})


def reads(change, ops=ANY_OP):
    def wrong(right, k, *inputs, **attrs):
        return right(k, *(x if x.dtype.kind == "i" else change(x) for x in inputs), **attrs)

    return around(ops, wrong)


def writes(change, ops=ANY_OP):
    return around(ops, lambda right, k, *x, **attrs: change(np.array(right(k, *x, **attrs))))


def only_in(ops, **changes):
    return around(ops, lambda right, k, *x, **attrs: right(replace(k, **changes), *x, **attrs))


def instead(**formulas):
    return Kernel(formulas=formulas)


def through(dtype):
    return lambda x: a.rounded(x, dtype)


def tf32(x):
    return a.to_bits(x, 11)


def operands(change):
    return lambda left, right: change(left) @ change(right)


def weighted(weight, part):
    """The terms in that part of every sum count so many times."""

    def weigh(terms):
        terms = terms.copy()
        terms[part] *= weight
        return terms

    return Kernel(
        total=lambda terms: a.numpy_sum(weigh(terms)),
        scan=lambda terms: a.serial_scan(weigh(terms)),
        product=lambda left, right: np.moveaxis(weigh(np.moveaxis(left, -1, 0)), 0, -1) @ right,
    )


def accumulator(dtype):
    return Kernel(
        total=a.held_in(dtype, a.lanes(8)),
        scan=a.held_in(dtype, a.serial_scan),
        product=a.in_blocks(16, a.rounding_to(dtype)),
    )


def partial_sums(dtype):
    def then(parts):
        return a.serial(a.rounded(parts, dtype))

    return Kernel(
        total=a.split(8, then),
        scan=a.blocked_scan(128, through(dtype)),
        product=a.split_inner(8, np.matmul, then),
    )


def in_int8_blocks(x):
    blocks = x.reshape(-1, 32)
    step = abs(blocks).max(-1, keepdims=True) / 127
    return (np.rint(blocks / step) * step).reshape(x.shape)


def in_rows(change):
    """Changes the output in place, seen as a matrix."""

    def changed(y):
        y = np.ascontiguousarray(y)
        change(y.reshape(-1, y.shape[-1]))
        return y

    return changed


def one_element(change):
    def spoil(y):
        row = y[len(y) * 5 // 8]
        place = np.argsort(abs(row))[len(row) * 3 // 4]  # Of a usual size.
        row[place] = change(row[place])

    return in_rows(spoil)


def last_tile(change):
    def spoil(y):
        y[-16:, -16:] = change(y[-16:, -16:])

    return in_rows(spoil)


def one_row(change):
    def spoil(y):
        y[len(y) // 2] = change(y[len(y) // 2])

    return in_rows(spoil)


def last_tile_loses_a_term(left, right):
    y = left @ right
    y[-16:, -16:] = left[-16:, :-1] @ right[:-1, -16:]
    return y


def exp_of_degree(degree):
    """A power of two times a Taylor polynomial, where float32 needs degree 7."""

    def exp(x):
        x = np.maximum(x, -700)
        whole = np.rint(x * LOG2_E)
        rest = x - whole / LOG2_E
        return np.exp2(whole) * sum(rest**n / math.factorial(n) for n in range(degree + 1))

    return Kernel(exponential=exp)


def exp_by_bits(x):
    """Linear between powers of two, as when the argument is shifted into a float's exponent."""
    power = np.maximum(x, -700) * LOG2_E
    return np.exp2(np.floor(power)) * (1 + power % 1)


def gelu_by_tanh(k, x):
    return x / 2 * (1 + np.tanh(math.sqrt(2 / math.pi) * (x + 0.044715 * x**3)))


def variance_times(factor):
    def moments(k, x):
        mean, variance = f.moments(k, x)
        return mean, variance * factor(x.shape[-1])

    return Kernel(moments=moments)


def one_pass_moments(k, x):
    mean = f.row_mean(k, x)
    return mean, f.row_mean(k, x * x) - mean * mean


def epsilon_outside_root(k, x, scale, bias, *, epsilon=1e-5):
    mean, variance = f.moments(k, x)
    return (x - mean) / (np.sqrt(variance) + epsilon) * scale + bias


def epsilon_of(value):
    return instead(layer_norm=lambda k, *x, **_: f.layer_norm(k, *x, epsilon=value))


def unshifted_log_softmax(k, x, **_):
    top = x.max(-1, keepdims=True)
    return x - (top + np.log(f.row_sum(k, k.exp(x - top))))


def masks(change):
    """Changes attention's mask, which is the only addend with infinities."""
    return instead(add=lambda k, x, y: x + (change(y.copy()) if np.isinf(y).any() else y))


def sees_one_more_late(mask):
    late = mask[len(mask) // 2 :]
    late[:, 1:] = late[:, :-1].copy()
    return mask


def misses_own_key_late(mask):
    late = mask[len(mask) // 2 :]
    late[:, :-1], late[:, -1] = late[:, 1:].copy(), -np.inf
    return mask


def last_row_misses_first_key(mask):
    mask[-1, 0] = -np.inf
    return mask


def rescaling(rescale):
    return Kernel(attention=flash(64, rescale))


def small_rescale_skipped(total, output, factor):
    return total * factor, output * np.where(factor > 0.9, 1, factor)


def pads_with_edge(k, x, weights, *, paddings, **_):
    return f.conv2d(
        k, np.pad(x, [(0, 0), *paddings, (0, 0)], "edge"), weights, paddings=[(0, 0)] * 2
    )


def one_update_lost(k, x, ids, **attrs):
    return f.segment_sum(k, x[:-1], ids[:-1], **attrs)


def layer_norm_gradient_without_mean(right, k, dy, x, scale, bias, *, epsilon=1e-5):
    dx, *others = right(k, dy, x, scale, bias, epsilon=epsilon)
    return dx + f.row_mean(k, dy * scale) * f.normalised(k, x, epsilon)[1], *others


def first_gradient(change, ops):
    def wrong(right, k, *inputs, **attrs):
        first, *others = right(k, *inputs, **attrs)
        return change(first), *others

    return around(ops, wrong)


LAST_TERM_LOST = weighted(0, -1)

FAULTS = {
    # Precision.
    "tf32-operands": reads(tf32),
    "float16-operands": reads(through(a.F16)),
    "bfloat16-operands": reads(through(a.BF16)),
    "tf32-products": Kernel(product=operands(tf32)),
    "bfloat16-products": Kernel(product=operands(through(a.BF16))),
    "float8-products": Kernel(product=operands(lambda x: a.to_bits(x, 4))),
    "int8-activations": Kernel(product=lambda left, right: in_int8_blocks(left) @ right),
    "float16-accumulator": accumulator(a.F16),
    "bfloat16-accumulator": accumulator(a.BF16),
    "14-bit-accumulator": Kernel(product=a.in_blocks(32, a.aligning(14))),
    "float16-partial-sums": partial_sums(a.F16),
    "bfloat16-partial-sums": partial_sums(a.BF16),
    "float16-result": writes(through(a.F16)),
    "float16-weights": writes(through(a.F16), "softmax"),
    "bfloat16-moments": Kernel(moments=lambda k, x: map(through(a.BF16), f.moments(k, x))),
    "one-pass-variance": Kernel(moments=one_pass_moments),
    "unshifted-logsumexp": instead(log_softmax=unshifted_log_softmax),
    # Maths.
    "exp-of-degree-2": exp_of_degree(2),
    "exp-of-degree-3": exp_of_degree(3),
    "exp-of-degree-4": exp_of_degree(4),
    "exp-by-bits": Kernel(exponential=exp_by_bits),
    "12-bit-maths": Kernel(misround=lambda y: a.to_bits(y, 12)),
    "gelu-by-tanh": instead(gelu=gelu_by_tanh),
    "gelu-by-sigmoid": instead(gelu=lambda k, x: x * f.sigmoid(k, 1.702 * x)),
    "gelu-is-relu": instead(gelu=FORMULAS["relu"]),
    "gelu-is-1000": instead(gelu=lambda k, x: np.full_like(x, 1000)),
    "softplus-linear-from-5": instead(softplus=lambda k, x: np.where(x > 5, x, np.logaddexp(x, 0))),
    # Terms and constants.
    "last-term-lost": LAST_TERM_LOST,
    "first-term-twice": weighted(2, 0),
    "last-32-terms-lost": weighted(0, slice(-32, None)),
    "one-update-lost": instead(unsorted_segment_sum=one_update_lost),
    "mean-over-n-1": around(
        "reduce_mean", lambda right, k, x, **attrs: right(k, x, **attrs) / (1 - 1 / x.shape[-1])
    ),
    "variance-over-n-1": variance_times(lambda n: n / (n - 1)),
    "variance-over-padded-width": variance_times(lambda n: n / 2 ** n.bit_length()),
    "mean-not-subtracted": Kernel(moments=lambda k, x: (0, f.row_mean(k, x * x))),
    "epsilon-outside-root": instead(layer_norm=epsilon_outside_root),
    "epsilon-1e-6": epsilon_of(1e-6),
    "epsilon-left-out": epsilon_of(0),
    "rms-epsilon-left-out": instead(add=lambda k, x, epsilon: x),
    "rms-epsilon-outside-root": instead(
        add=lambda k, x, epsilon: (np.sqrt(x) + epsilon) ** 2,
    ),
    "pads-with-edge": instead(conv2d=pads_with_edge),
    # Attention.
    "sees-one-more-key-late": masks(sees_one_more_late),
    "misses-own-key-late": masks(misses_own_key_late),
    "last-row-misses-first-key": masks(last_row_misses_first_key),
    "output-not-rescaled": rescaling(lambda total, output, factor: (total * factor, output)),
    "sum-not-rescaled": rescaling(lambda total, output, factor: (total, output * factor)),
    "small-rescale-skipped": rescaling(small_rescale_skipped),
    "scores-5%-large": reads(lambda x: x * 1.05, "softmax"),
    # Outputs.
    "zeros": writes(np.zeros_like),
    "0.1%-large": writes(lambda y: y * 1.001),
    "3%-large": writes(lambda y: y * 1.03),
    "20%-large": writes(lambda y: y * 1.2),
    "one-element-zero": writes(one_element(lambda y: 0)),
    "one-element-10%-large": writes(one_element(lambda y: y * 1.1)),
    "one-element-0.1%-large": writes(one_element(lambda y: y * 1.001)),
    "one-row-5%-large": writes(one_row(lambda y: y * 1.05)),
    "one-row-in-float16": writes(one_row(through(a.F16))),
    "last-tile-transposed": writes(last_tile(lambda tile: tile.T.copy())),
    "last-tile-in-tf32": writes(last_tile(tf32)),
    "last-tile-loses-a-term": Kernel(product=last_tile_loses_a_term),
    # Gradients, after a right forward pass.
    "backward-in-tf32": only_in("matmul'", product=operands(tf32)),
    "backward-loses-last-term": only_in(
        "matmul' softmax' layer_norm'", total=LAST_TERM_LOST.total, product=LAST_TERM_LOST.product
    ),
    "backward-in-bfloat16": reads(through(a.BF16), "softmax' layer_norm' gelu'"),
    "backward-bfloat16-accumulator": only_in("layer_norm' add'", total=accumulator(a.BF16).total),
    "backward-without-mean": around("layer_norm'", layer_norm_gradient_without_mean),
    "backward-5%-large": first_gradient(lambda dx: dx * 1.05, "softmax' layer_norm' gelu'"),
}
