"""Kernels as people write them in Triton. `bug` switches the one fault of each on."""

import torch
import triton
import triton.language as tl


@triton.jit
def product_tile(a, b, y, m, n, k, precision: tl.constexpr, sum_dtype: tl.constexpr):
    rows = tl.program_id(0) * 64 + tl.arange(0, 64)[:, None]
    columns = tl.program_id(1) * 64 + tl.arange(0, 64)[None, :]
    total = tl.zeros((64, 64), sum_dtype)
    for start in range(0, k, 32):
        inner = start + tl.arange(0, 32)
        left = tl.load(a + rows * k + inner[None, :], (rows < m) & (inner[None, :] < k), 0.0)
        right = tl.load(b + inner[:, None] * n + columns, (inner[:, None] < k) & (columns < n), 0.0)
        total = tl.dot(left, right, total, input_precision=precision, out_dtype=sum_dtype)
    tl.store(y + rows * n + columns, total, (rows < m) & (columns < n))


def product(a, b, precision=None, sum_dtype=tl.float32):
    (m, k), n = a.shape, b.shape[1]
    y = a.new_empty(m, n)
    product_tile[triton.cdiv(m, 64), triton.cdiv(n, 64)](a, b, y, m, n, k, precision, sum_dtype)
    return y


@triton.jit
def softmax(x, inside, n, bug: tl.constexpr):
    x = tl.where(inside, x, 0.0 if bug else -float("inf"))
    weights = tl.exp(x - tl.max(x))
    return weights / tl.sum(weights)


@triton.jit
def log_softmax(x, inside, n, bug: tl.constexpr):
    x = tl.where(inside, x, -float("inf"))
    if not bug:
        x = x - tl.max(x)
    return x - tl.log(tl.sum(tl.exp(x)))


@triton.jit
def rms_norm(x, inside, n, bug: tl.constexpr):
    return x * tl.rsqrt(tl.sum(x * x) / n + (1e-5 if bug else 1e-6))


@triton.jit
def layer_norm(x, inside, n, bug: tl.constexpr):
    centred = x - tl.sum(x) / n
    if not bug:
        centred = tl.where(inside, centred, 0.0)
    return centred * (1 / tl.sqrt(tl.sum(centred * centred) / n + 1e-5))


@triton.jit
def silu(x, inside, n, bug: tl.constexpr):
    return x * (tl.exp(x) / (1 + tl.exp(x)) if bug else tl.sigmoid(x))


@triton.jit
def gelu(x, inside, n, bug: tl.constexpr):
    return x * tl.sigmoid(1.702 * x) if bug else 0.5 * x * (1 + tl.erf(x * 0.7071067811865476))


@triton.jit
def map_row(x, y, n, function: tl.constexpr, size: tl.constexpr, bug: tl.constexpr):
    inside = tl.arange(0, size) < n
    places = tl.program_id(0) * n + tl.arange(0, size)
    row = tl.load(x + places, inside, 0.0).to(tl.float32)
    tl.store(y + places, function(row, inside, n, bug), inside)


def by_rows(function, bug, x):
    y = torch.empty_like(x)
    map_row[(len(x),)](x, y, x.shape[1], function, triton.next_power_of_2(x.shape[1]), bug)
    return y


@triton.jit
def attend(q, k, v, y, n, scale, size: tl.constexpr, bug: tl.constexpr):
    head = tl.program_id(1) * n * size + tl.arange(0, size)[None, :]
    rows = tl.program_id(0) * 64 + tl.arange(0, 64)[:, None]
    queries = tl.load(q + head + rows * size, rows < n, 0.0)
    top = tl.full((64, 1), -float("inf"), tl.float32)
    total = tl.zeros((64, 1), tl.float32)
    mixed = tl.zeros((64, size), tl.float32)
    for start in range(0, (tl.program_id(0) + 1) * 64, 64):
        seen = start + tl.arange(0, 64)
        keys = tl.load(k + head + seen[:, None] * size, seen[:, None] < n, 0.0)
        values = tl.load(v + head + seen[:, None] * size, seen[:, None] < n, 0.0)
        scores = tl.dot(queries, tl.trans(keys)) * (scale * 1.4426950408889634)
        scores = tl.where(seen[None, :] <= rows, scores, -float("inf"))
        new_top = tl.maximum(top, tl.max(scores, 1)[:, None])
        weights, fading = tl.exp2(scores - new_top), tl.exp2(top - new_top)
        total = (total if bug else total * fading) + tl.sum(weights, 1)[:, None]
        mixed = tl.dot(weights.to(values.dtype), values, mixed * fading)
        top = new_top
    tl.store(y + head + rows * size, mixed / total, rows < n)


def causal_attention(bug, q, k, v):
    batch, heads, n, size = q.shape
    y = torch.empty_like(q)
    attend[triton.cdiv(n, 64), batch * heads](q, k, v, y, n, size**-0.5, size, bug)
    return y
