"""Ways to round, to add up and to multiply matrices. A sum runs along the first axis."""

import math

import ml_dtypes
import numpy as np

F16, BF16, F32, F64 = map(np.dtype, (np.float16, ml_dtypes.bfloat16, np.float32, np.float64))
MOST_TERMS = 2**21  # Held at once by a product.


def rounded(x, dtype):
    """The nearest values that the dtype has, in x's own dtype."""
    return x.astype(dtype, copy=False).astype(x.dtype, copy=False)


def to_bits(x, bits, direction=np.rint):
    fraction, exponent = np.frexp(x)
    return np.ldexp(direction(fraction * 2**bits), exponent - bits)


def erf(x):
    return np.fromiter(map(math.erf, x.ravel().tolist()), F64, x.size).reshape(x.shape)


def in_groups(terms, width):
    """[count, rest…] as [groups, width, rest…], filled up with zeros."""
    if missing := -len(terms) % width:
        terms = np.concatenate([terms, np.zeros((missing, *terms.shape[1:]), terms.dtype)])
    return terms.reshape(-1, width, *terms.shape[1:])


# Sums, in the dtype of their terms.


def numpy_sum(terms):
    return np.ascontiguousarray(np.moveaxis(terms, 0, -1)).sum(-1)


def serial(terms):
    if terms[0].size < 64:
        return np.add.accumulate(terms)[-1]
    total = terms[0].copy()
    for term in terms[1:]:
        total += term
    return total


def backwards(terms):
    return serial(terms[::-1])


def pairwise(terms):
    while len(terms) > 1:
        pairs = in_groups(terms, 2)
        terms = pairs[:, 0] + pairs[:, 1]
    return terms[0]


def halving(terms):
    """The second half is added to the first, as by a warp's shuffles."""
    while len(terms) > 1:
        terms = np.add(*in_groups(terms, -(-len(terms) // 2)))
    return terms[0]


def lanes(count, then=halving):
    return lambda terms: then(serial(in_groups(terms, count)))


def split(parts, then=serial):
    return lambda terms: then(serial(in_groups(terms, -(-len(terms) // parts)).swapaxes(0, 1)))


def shuffled(terms):
    """The order in which atomic additions might arrive."""
    return serial(terms[np.random.default_rng(0).permutation(len(terms))])


def held_in(dtype, total):
    return lambda terms: np.asarray(total(terms.astype(dtype))).astype(terms.dtype)


# Running sums.


def serial_scan(terms):
    return np.add.accumulate(terms)


def doubling_scan(terms):
    terms = terms.copy()
    for power in range(len(terms).bit_length()):
        terms[2**power :] = terms[2**power :] + terms[: -(2**power)]
    return terms


def blocked_scan(width, carry=lambda totals: totals):
    def scan(terms):
        blocks = np.add.accumulate(in_groups(terms, width), 1)
        blocks[1:] += carry(serial_scan(blocks[:-1, -1]))[:, None]
        return blocks.reshape(-1, *terms.shape[1:])[: len(terms)]

    return scan


# Matrix products.


def of_terms(total, dtype=None):
    """The product whose terms are formed in the dtype, and then given to `total`."""

    def product(a, b):
        left, right = (
            np.ascontiguousarray(np.moveaxis(x, axis, 0), dtype) for x, axis in [(a, -1), (b, -2)]
        )
        rows = max(1, MOST_TERMS * a.shape[-2] // (a.size * b.shape[-1]))
        parts = [
            total(left[..., row : row + rows, None] * right[..., None, :])
            for row in range(0, a.shape[-2], rows)
        ]
        return np.concatenate(parts, -2).astype(a.dtype)

    return product


def in_blocks(width, add):
    """Exact products go into the accumulator, a block at a time, by `add(accumulator, block)`."""

    def total(terms):
        accumulator = np.zeros_like(terms[0])
        for block in in_groups(terms, width):
            accumulator = add(accumulator, block)
        return accumulator

    return of_terms(total, F64)


def rounding_to(dtype):
    return lambda accumulator, block: rounded(accumulator + block.sum(0), dtype)


def truncating(accumulator, block):
    return to_bits(accumulator + block.sum(0), 24, np.trunc)


def aligning(bits):
    """As a tensor core: each addend is cut to so many bits of the largest, and the sum to 24."""

    def add(accumulator, block):
        _, exponent = np.frexp(np.maximum(abs(accumulator), abs(block).max(0)))
        scale = np.ldexp(1.0, bits - exponent)
        whole = np.trunc(accumulator * scale) + np.trunc(block * scale).sum(0)
        return to_bits(whole / scale, 24, np.trunc)

    return add


def split_inner(parts, product, then=serial):
    def whole(a, b):
        pairs = zip(np.array_split(a, parts, -1), np.array_split(b, parts, -2), strict=True)
        return then(np.stack([product(*pair) for pair in pairs]))

    return whole
