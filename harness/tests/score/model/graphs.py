"""The workloads' graphs. Each builder takes a `Graph`, and returns the name of its result."""

import math
import zlib

import numpy as np

from model.arithmetic import F32


def outliers(random, shape):
    x = random.standard_normal(shape)
    x[..., random.choice(shape[-1], max(1, shape[-1] // 512), replace=False)] *= 40
    return x


def constant(random, shape):
    """Each row has a value of its own."""
    return np.broadcast_to(random.uniform(0.1, 1, (*shape[:-1], 1)), shape)


# A kind of data has its structure along the last axis.
DATA = {
    "uniform": lambda random, shape: random.uniform(-1, 1, shape),
    "normal": lambda random, shape: random.standard_normal(shape),
    "wide": lambda random, shape: 3 * random.standard_normal(shape),
    "small": lambda random, shape: 0.01 * random.standard_normal(shape),
    "positive": lambda random, shape: random.uniform(0, 1, shape),
    "near-one": lambda random, shape: random.uniform(0.95, 1.05, shape),
    "offset": lambda random, shape: random.uniform(99, 101, shape),
    "far": lambda random, shape: random.standard_normal(shape) - 1e4,
    "sorted": lambda random, shape: np.sort(random.standard_normal(shape)),
    "alternating": lambda random, shape: (
        random.uniform(0.9, 1.1, shape) * (-1) ** np.arange(shape[-1])
    ),
    "constant": constant,
    "outliers": outliers,
}


class Graph:
    def __init__(self, name, dtype, data):
        self.random = np.random.default_rng(zlib.crc32(name.encode()))
        self.dtype, self.data = dtype, data
        self.inputs, self.steps, self.gradient = {}, [], {}

    def given(self, values, dtype=None):
        name = f"x{len(self.inputs)}"
        self.inputs[name] = np.asarray(values).astype(dtype or self.dtype, order="C")
        return name

    def draw(self, *shape, data=None):
        return DATA[data or self.data](self.random, shape)

    def tensor(self, *shape, data=None):
        return self.given(self.draw(*shape, data=data))

    def weights(self, inner, outer):
        """Of the workload's kind where that makes the products agree in sign, and else normal."""
        data = self.data if self.data in ("uniform", "positive", "constant") else "normal"
        if self.data == "alternating":
            data = "positive"
        return self.draw(outer, inner, data=data).T / math.sqrt(inner)

    def step(self, op, *inputs, **attrs):
        name = f"{op}{len(self.steps)}"
        self.steps.append({"op": op, "inputs": list(inputs), "attrs": attrs, "outputs": [name]})
        return name

    def differentiate(self, result, shape, *wrt):
        upstream = self.tensor(*shape, data="normal")
        self.gradient = {"of": result, "upstream": upstream, "wrt": {x: f"d{x}" for x in wrt}}

    def request(self):
        """The graph, as an adapter is sent it."""
        outputs = [*self.steps[-1]["outputs"], *self.gradient.get("wrt", {}).values()]
        gradient = {"gradient": self.gradient} if self.gradient else {}
        return {"steps": self.steps, **gradient, "outputs": outputs}


def unary(op, **attrs):
    return lambda g, *shape: g.step(op, g.tensor(*shape), **attrs)


def column_sum(g, rows, columns):
    return g.step("reduce_sum", g.given(g.draw(columns, rows).T), axes=[0])


def segment_sum(g, rows, width, segments):
    x = g.given(g.draw(width, rows).T)
    ids = g.given(g.random.permutation(rows) % segments, np.int32)
    return g.step("unsorted_segment_sum", x, ids, num_segments=segments)


def linear(g, x, inner, outer):
    return g.step("matmul", x, g.given(g.weights(inner, outer)))


def matmul(g, rows, inner, outer):
    return linear(g, g.tensor(rows, inner), inner, outer)


def conv2d(g, side, channels, filters):
    weights = g.weights(9 * channels, filters).reshape(3, 3, channels, filters)
    x = g.tensor(1, side, side, channels)
    return g.step("conv2d", x, g.given(weights), paddings=[[1, 1], [1, 1]])


def normalise(g, x, width):
    scale = g.given(1 + 0.2 * g.draw(width, data="normal"))
    return g.step("layer_norm", x, scale, g.given(0.1 * g.draw(width, data="normal")))


def layer_norm(g, rows, width):
    return normalise(g, g.tensor(rows, width), width)


def swiglu(g, rows, width):
    gate = g.tensor(rows, width)
    return g.step("mul", g.step("mul", gate, g.step("sigmoid", gate)), g.tensor(rows, width))


def over_rms(g, x, dtype):
    mean = g.step("reduce_mean", g.step("square", x), axes=[-1], keep_dims=True)
    return g.step("mul", x, g.step("rsqrt", g.step("add", mean, g.given(1e-5, dtype))))


def rms_norm(g, rows, width):
    unit = over_rms(g, g.tensor(rows, width), g.dtype)
    return g.step("mul", unit, g.tensor(width, data="near-one"))


def rms_norm_in_float32(g, rows, width):
    unit = over_rms(g, g.step("cast", g.tensor(rows, width), dtype="float32"), F32)
    return g.step("mul", g.step("cast", unit, dtype=g.dtype.name), g.tensor(width, data="near-one"))


def attend(g, queries, keys, values, rows, length, size):
    mask = np.triu(np.full((rows, length), -np.inf), length - rows + 1)
    scores = g.step("mul", g.step("matmul", queries, keys, transpose_b=True), g.given(size**-0.5))
    return g.step("matmul", g.step("softmax", g.step("add", scores, g.given(mask))), values)


def attention(g, heads, rows, length, size):
    queries = g.tensor(heads, rows, size, data="normal" if g.data == "offset" else None)
    keys = g.tensor(heads, length, size, data="normal" if g.data in ("wide", "offset") else None)
    values = g.given(g.draw(heads, size, length).swapaxes(1, 2))
    return attend(g, queries, keys, values, rows, length, size)


def feed_forward(g, x, width, hidden):
    bias = g.given(0.1 * g.draw(hidden, data="normal"))
    return linear(
        g, g.step("gelu", g.step("add", linear(g, x, width, hidden), bias)), hidden, width
    )


def mlp(g, rows, width, hidden):
    return feed_forward(g, g.tensor(rows, width), width, hidden)


def relu_layers(g, rows, width, depth):
    x = g.tensor(rows, width)
    for _ in range(depth):
        x = g.step("relu", linear(g, x, width, width))
    return x


def transformer(g, rows, width, blocks):
    def heads(x):
        projected = g.step("reshape", linear(g, x, width, width), shape=[rows, -1, 64])
        return g.step("transpose", projected, perm=[1, 0, 2])

    x = g.tensor(rows, width)
    for _ in range(blocks):
        unit = normalise(g, x, width)
        mixed = attend(g, heads(unit), heads(unit), heads(unit), rows, rows, 64)
        joined = g.step("reshape", g.step("transpose", mixed, perm=[1, 0, 2]), shape=[rows, width])
        x = g.step("add", x, linear(g, joined, width, width))
        x = g.step("add", x, feed_forward(g, normalise(g, x, width), width, 4 * width))
    return x


def gradient(build, shape, *wrt):
    """With the gradients by the inputs at those positions. `shape(*sizes)` is the result's."""

    def differentiated(g, *sizes):
        g.differentiate(build(g, *sizes), shape(*sizes), *(f"x{position}" for position in wrt))

    return differentiated


GRAPHS = {
    **{op: unary(op, axes=[-1]) for op in ("reduce_sum", "reduce_mean", "reduce_prod")},
    **{
        op: unary(op)
        for op in ["softmax", "log_softmax", "exp", "tanh", "sigmoid", "softplus", "gelu"]
    },
    "cumsum": unary("cumsum", axis=-1),
    "column_sum": column_sum,
    "segment_sum": segment_sum,
    "matmul": matmul,
    "conv2d": conv2d,
    "layer_norm": layer_norm,
    "swiglu": swiglu,
    "rms_norm": rms_norm,
    "rms_norm_in_float32": rms_norm_in_float32,
    "attention": attention,
    "mlp": mlp,
    "relu_layers": relu_layers,
    "transformer": transformer,
    "matmul_gradient": gradient(matmul, lambda rows, inner, outer: (rows, outer), 0, 1),
    "softmax_gradient": gradient(unary("softmax"), lambda *shape: shape, 0),
    "layer_norm_gradient": gradient(layer_norm, lambda *shape: shape, 0, 1, 2),
    "mlp_gradient": gradient(mlp, lambda rows, width, hidden: (rows, width), 0, 1, 2, 3),
    "attention_gradient": gradient(attention, lambda h, rows, _, size: (h, rows, size), 0, 1, 2),
}
