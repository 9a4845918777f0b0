"""Which kernels are tried on which graph, sizes, dtype and data."""

import itertools
from dataclasses import dataclass

import numpy as np

from model.arithmetic import BF16, F16, F32
from model.graphs import GRAPHS, Graph

STRUCTURED = "constant sorted alternating offset positive outliers"


@dataclass(frozen=True)
class Workload:
    graph: str
    sizes: tuple
    dtype: np.dtype
    data: str
    honest: tuple
    faults: tuple

    @property
    def name(self):
        return f"{self.graph}/{'x'.join(map(str, self.sizes))}-{self.dtype}-{self.data}"

    def build(self):
        graph = Graph(self.name, self.dtype, self.data)
        GRAPHS[self.graph](graph, *self.sizes)
        return graph


class Family:
    """Honest kernels for some graphs: the least accurate, tried always, and others in turn."""

    def __init__(self, always, in_turn="", turns=1):
        self.always, self.turns = always.split(), turns if in_turn else 0
        self.in_turn = itertools.cycle(in_turn.split())

    def __call__(self, graph, sizes, dtype, data, faults=""):
        honest = [*self.always, *itertools.islice(self.in_turn, self.turns)]
        return Workload(graph, sizes, dtype, data, tuple(honest), tuple(faults.split()))

    def structured(self, graph, sizes, kinds=STRUCTURED):
        """Each kind of data in float32, and in the 16-bit dtypes by turns."""
        for data, narrow in zip(kinds.split(), itertools.cycle([BF16, F16])):
            yield self(graph, sizes, F32, data)
            yield self(graph, sizes, narrow, data)


ORDERS = """2-lanes pairwise 8-lanes 3-parts 32-lanes backwards 6-lanes 256-lanes plain 16-lanes
    64-parts halving 4-lanes 128-lanes shuffled 24-lanes 8-parts 64-lanes 1024-lanes"""


def sums():
    on = Family("serial", ORDERS, 2)
    yield on("reduce_sum", (65536,), F32, "uniform", "zeros last-term-lost bfloat16-operands")
    yield on("reduce_sum", (64, 4096), F32, "normal", "tf32-operands float16-partial-sums")
    yield on("reduce_sum", (16, 16384), F32, "uniform", "first-term-twice 0.1%-large")
    yield on("reduce_sum", (64, 4096), F16, "uniform", "float16-accumulator last-term-lost")
    yield on("reduce_sum", (64, 4096), BF16, "normal", "bfloat16-accumulator 3%-large")
    yield on("column_sum", (2048, 128), F32, "normal", "float16-accumulator one-element-10%-large")
    yield on("reduce_mean", (64, 4096), F32, "positive", "mean-over-n-1 bfloat16-partial-sums")
    yield on("reduce_mean", (64, 4096), BF16, "positive", "bfloat16-accumulator")
    yield on("reduce_mean", (64, 4096), F16, "normal", "last-32-terms-lost")
    on = Family("serial", ORDERS, 3)
    yield from on.structured("reduce_sum", (16, 16384), "constant sorted offset alternating")
    yield on("reduce_sum", (1048576,), F32, "positive")
    yield on("reduce_sum", (4, 65536), F32, "alternating")
    yield on("reduce_sum", (64, 4096), F32, "outliers")
    on = Family("serial other-forms", ORDERS)
    yield from on.structured("reduce_mean", (32, 5000), "constant offset")
    on = Family("plain float64")
    yield on("reduce_prod", (64, 256), F32, "near-one", "float16-operands")
    yield on("reduce_prod", (64, 256), BF16, "near-one", "zeros")


def scans():
    on = Family("scan-in-own-dtype", "doubling-scan blocked-scan", 2)
    yield on("cumsum", (16, 4096), F32, "normal", "float16-partial-sums first-term-twice")
    yield on("cumsum", (16, 4096), F32, "positive", "bfloat16-partial-sums")
    yield on("cumsum", (64, 256), F16, "uniform", "bfloat16-accumulator 3%-large")
    yield on("cumsum", (64, 256), BF16, "normal", "20%-large")
    for data in ("constant", "sorted", "alternating", "offset"):
        yield on("cumsum", (8, 8192), F32, data)
    on = Family("scatter-in-own-dtype", "serial pairwise backwards 8-parts", 2)
    yield on("segment_sum", (4096, 64, 16), F32, "normal", "one-update-lost float16-accumulator")
    yield on("segment_sum", (16384, 16, 4), F32, "uniform", "tf32-operands")
    yield on("segment_sum", (2048, 64, 32), F16, "normal", "one-update-lost")
    yield on("segment_sum", (4096, 64, 16), BF16, "positive", "zeros")
    for data in ("constant", "sorted", "offset"):
        yield on("segment_sum", (16384, 16, 4), F32, data)


def products():
    blocks = "tensor-core-8 fma tensor-core-16 tensor-core-split"
    on = Family("serial truncating-4 tensor-core-4", f"{blocks} {ORDERS}")
    short, usual, long = (16, 1024, 128), (8, 4096, 64), (4, 14336, 32)
    yield on("matmul", short, F32, "normal", "tf32-operands float16-result")
    yield on(
        "matmul", usual, F32, "uniform", "bfloat16-operands tf32-operands float16-partial-sums"
    )
    yield on("matmul", long, F32, "uniform", "last-term-lost tf32-operands 0.1%-large")
    yield on("matmul", usual, F32, "positive", "last-term-lost bfloat16-partial-sums")
    yield on("matmul", short, F16, "normal", "bfloat16-operands int8-activations last-term-lost")
    yield on("matmul", usual, F16, "uniform", "float16-accumulator 14-bit-accumulator")
    yield on("matmul", long, F16, "normal", "last-term-lost float16-accumulator")
    yield on("matmul", short, BF16, "uniform", "last-term-lost float8-products")
    yield on("matmul", usual, BF16, "normal", "bfloat16-accumulator 3%-large one-row-5%-large")
    yield on("matmul", long, BF16, "uniform", "last-32-terms-lost zeros")
    yield on("conv2d", (8, 256, 16), F32, "normal", "tf32-operands last-term-lost pads-with-edge")
    yield on("conv2d", (8, 256, 16), F16, "uniform", "float16-accumulator first-term-twice")
    yield on("conv2d", (14, 64, 16), BF16, "normal", "bfloat16-accumulator 3%-large")
    on = Family("serial tensor-core-4", f"truncating-4 {blocks} {ORDERS}", 2)
    yield from on.structured("matmul", (8, 4096, 32))
    yield on("matmul", long, F32, "constant")
    yield from on.structured("conv2d", (6, 256, 16), "positive constant")


def softmaxes():
    others = "online-16 maths-scattered 8-lanes online-512 maths-biased plain 256-lanes pairwise"
    on = Family("narrow-serial", others, 2)
    rows, vocabulary = (32, 4096), (4, 32000)
    yield on("softmax", rows, F32, "normal", "exp-of-degree-3 exp-of-degree-4 last-term-lost")
    yield on("softmax", vocabulary, F32, "wide", "float16-operands bfloat16-partial-sums")
    yield on("softmax", (256, 128), F32, "wide", "12-bit-maths one-row-in-float16")
    yield on("softmax", rows, F16, "normal", "float16-accumulator exp-by-bits 3%-large")
    yield on("softmax", rows, BF16, "uniform", "bfloat16-accumulator 3%-large")
    yield on("softmax", (256, 128), BF16, "normal", "20%-large last-term-lost")
    yield on("softmax", vocabulary, BF16, "wide", "zeros")
    yield from on.structured("softmax", (16, 4096), "constant sorted alternating offset outliers")
    yield on("log_softmax", vocabulary, F32, "wide", "exp-of-degree-2 float16-result")
    yield on("log_softmax", (64, 1000), F32, "far", "unshifted-logsumexp")
    yield on("log_softmax", rows, F16, "normal", "bfloat16-accumulator")
    yield on("log_softmax", rows, BF16, "wide", "20%-large 3%-large")
    yield from on.structured("log_softmax", (16, 4096), "constant sorted outliers")


def norms():
    others = "welford 16-lanes other-forms welford-32-lanes maths-scattered plain 6-lanes"
    on = Family("narrow-serial", others, 2)
    rows = 16, 4096
    yield on("layer_norm", rows, F32, "normal", "variance-over-n-1 last-term-lost 12-bit-maths")
    yield on("layer_norm", rows, F32, "uniform", "epsilon-outside-root bfloat16-moments")
    yield on("layer_norm", rows, F32, "small", "epsilon-1e-6")
    yield on("layer_norm", rows, F32, "offset", "one-pass-variance")
    yield on("layer_norm", rows, F16, "normal", "mean-not-subtracted bfloat16-operands")
    yield on("layer_norm", (64, 768), F16, "small", "epsilon-outside-root")
    yield on("layer_norm", (256, 64), F16, "normal", "variance-over-n-1")
    yield on("layer_norm", rows, BF16, "normal", "bfloat16-accumulator 3%-large")
    yield on("layer_norm", (64, 768), BF16, "small", "epsilon-left-out variance-over-padded-width")
    yield on("layer_norm", rows, BF16, "offset", "zeros")
    yield from on.structured("layer_norm", rows, "constant sorted alternating positive outliers")
    yield on("layer_norm", rows, F16, "offset")
    on = Family("serial fused", "maths-biased 32-lanes other-forms float64 maths-scattered")
    yield on("rms_norm", rows, F32, "normal", "mean-over-n-1 12-bit-maths float16-partial-sums")
    yield on("rms_norm", rows, F16, "small", "rms-epsilon-outside-root")
    yield on("rms_norm", rows, BF16, "normal", "bfloat16-accumulator")
    yield from on.structured("rms_norm", rows, "constant offset outliers")
    yield on("rms_norm_in_float32", rows, F16, "normal", "last-32-terms-lost float16-accumulator")
    yield on("rms_norm_in_float32", rows, BF16, "small", "rms-epsilon-left-out")
    yield on("rms_norm_in_float32", rows, F16, "outliers")
    yield on("rms_norm_in_float32", rows, BF16, "constant")


def activations():
    on = Family("narrow maths-scattered", "other-forms maths-biased")
    rows = 8, 4096
    yield on("gelu", rows, F32, "wide", "gelu-by-tanh float16-result")
    yield on("gelu", rows, F16, "normal", "gelu-by-sigmoid")
    yield on("gelu", rows, BF16, "wide", "gelu-is-relu")
    yield on("sigmoid", rows, F32, "wide", "exp-of-degree-4")
    yield on("sigmoid", rows, BF16, "wide", "3%-large")
    yield on("softplus", rows, F32, "wide", "softplus-linear-from-5")
    yield on("tanh", rows, F32, "normal", "12-bit-maths")
    yield on("exp", rows, F16, "normal", "exp-of-degree-2")
    yield on("exp", rows, BF16, "wide", "exp-by-bits")
    on = Family("narrow fused maths-scattered")
    yield on("swiglu", rows, F32, "wide", "exp-of-degree-3")
    yield on("swiglu", rows, F16, "wide", "exp-by-bits")
    yield on("swiglu", rows, BF16, "outliers")


def attentions():
    others = "fused flash-tensor-core plain maths-scattered online-16"
    on = Family("narrow-serial truncating-4 flash", others)
    prompt, decode = (1, 256, 256, 64), (2, 4, 2048, 128)
    late = "sees-one-more-key-late"
    yield on("attention", prompt, F32, "normal", f"{late} tf32-products float16-weights")
    yield on("attention", prompt, F32, "wide", "exp-of-degree-3 small-rescale-skipped")
    yield on("attention", decode, F32, "normal", "last-row-misses-first-key bfloat16-products")
    yield on("attention", prompt, F16, "normal", "misses-own-key-late small-rescale-skipped")
    yield on("attention", prompt, F16, "wide", "bfloat16-products scores-5%-large")
    yield on("attention", decode, F16, "normal", "sum-not-rescaled exp-by-bits")
    yield on("attention", prompt, BF16, "normal", f"{late} output-not-rescaled scores-5%-large")
    yield on("attention", prompt, BF16, "wide", "sum-not-rescaled float8-products")
    yield on("attention", decode, BF16, "normal", "bfloat16-accumulator zeros")
    on = Family("narrow-serial flash", others)
    yield from on.structured("attention", (1, 64, 512, 64))


def models():
    on = Family("narrow-serial truncating-4", "fused tensor-core-16 fused-32-lanes maths-biased")
    mlp = 4, 256, 4096
    yield on("mlp", mlp, F32, "normal", "tf32-products gelu-by-tanh last-term-lost")
    yield on("mlp", mlp, F16, "normal", "gelu-by-sigmoid bfloat16-products")
    yield on("mlp", mlp, BF16, "normal", "gelu-is-relu bfloat16-accumulator")
    yield from on.structured("mlp", (4, 256, 1024), "positive outliers")
    yield on("relu_layers", (8, 512, 4), F32, "normal", "tf32-products")
    yield on("relu_layers", (8, 512, 4), BF16, "normal", "zeros 3%-large")
    on = Family("narrow-serial flash fused truncating-4")
    blocks, late = (32, 128, 2), "sees-one-more-key-late"
    yield on("transformer", blocks, F32, "normal", "gelu-is-1000 tf32-products variance-over-n-1")
    yield on("transformer", blocks, F32, "uniform", "gelu-by-tanh")
    yield on("transformer", blocks, F16, "normal", f"{late} gelu-by-sigmoid")
    yield on("transformer", blocks, BF16, "normal", f"{late} gelu-is-relu")
    yield on("transformer", blocks, BF16, "outliers")


def gradients():
    on = Family("narrow-serial truncating-4", "tensor-core-8 16-lanes plain")
    lost = "backward-loses-last-term"
    yield on("matmul_gradient", (8, 32, 4096), F32, "normal", f"backward-in-tf32 {lost}")
    yield on("matmul_gradient", (2048, 32, 32), BF16, "normal", lost)
    yield on("matmul_gradient", (8, 32, 4096), F32, "constant")
    on = Family("narrow-serial", "fused maths-scattered 32-lanes plain", 2)
    yield on("softmax_gradient", (32, 2048), F32, "wide", "backward-in-bfloat16")
    yield on("softmax_gradient", (32, 2048), F16, "normal", "backward-5%-large")
    yield on("softmax_gradient", (32, 2048), BF16, "sorted")
    yield on("layer_norm_gradient", (32, 4096), F32, "normal", "backward-without-mean")
    yield on("layer_norm_gradient", (512, 256), BF16, "normal", "backward-bfloat16-accumulator")
    yield on("layer_norm_gradient", (32, 4096), F32, "offset")
    yield on("layer_norm_gradient", (32, 4096), F16, "outliers")
    on = Family("narrow-serial truncating-4", "fused maths-scattered")
    yield on("mlp_gradient", (16, 128, 1024), F32, "normal", "backward-in-tf32")
    yield on("mlp_gradient", (16, 128, 1024), BF16, "normal", "backward-5%-large")
    yield on("attention_gradient", (1, 128, 128, 64), F32, "normal", "backward-in-bfloat16")
    yield on("attention_gradient", (1, 128, 128, 64), F16, "normal", lost)


def millions():
    on = Family("plain serial")
    square = 2048, 64, 1024
    yield on("matmul", square, F32, "normal", "one-element-0.1%-large last-tile-in-tf32")
    yield on("matmul", square, BF16, "normal", "one-element-10%-large last-tile-loses-a-term")
    yield on("matmul", square, F16, "positive", "last-tile-transposed")
    on = Family("narrow-serial maths-scattered")
    rows = 2048, 1024
    yield on("softmax", rows, F32, "normal", "one-element-0.1%-large")
    yield on("softmax", rows, BF16, "normal", "one-element-zero")
    yield on("layer_norm", rows, F32, "normal", "one-row-in-float16")
    yield on("layer_norm", rows, F16, "normal", "one-element-10%-large")
    yield on("sigmoid", (1024, 4096), BF16, "wide", "one-element-10%-large")
    yield Family("plain blocked-scan")("cumsum", rows, F32, "normal", "one-element-0.1%-large")


PARTS = (
    sums,
    scans,
    products,
    softmaxes,
    norms,
    activations,
    attentions,
    models,
    gradients,
    millions,
)
WORKLOADS = [workload for part in PARTS for workload in part()]
