"""A kernel: a choice of arithmetic and formulas, which can run any of the workloads' graphs."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

import numpy as np

from model.arithmetic import F32, F64, numpy_sum, rounded, serial_scan
from model.formulas import FORMULAS, moments

ATTENTION = ["matmul", "mul", "add", "softmax", "matmul"]


@dataclass(frozen=True)
class Kernel:
    """By default as an eager library: each op works in float32, and stores the data's dtype."""

    precision: np.dtype = F32
    narrow: bool = False  # Rounds every intermediate inside an op to the data's dtype.
    fused: bool = False  # Rounds no step's result but the graph's outputs.
    total: Callable = numpy_sum
    scan: Callable = serial_scan
    product: Callable = np.matmul
    moments: Callable = moments
    exponential: Callable = np.exp
    misround: Callable = lambda y: y  # Applied to each result of a maths function.
    attention: Callable | None = None  # Takes the place of attention's five steps.
    formulas: dict = field(default_factory=dict)  # Those that are not the plain ones.
    dtype: np.dtype = F32  # Of the step being run.

    def hold(self, x):
        return rounded(x, self.dtype) if self.narrow else x

    def stored(self, x):
        return x if self.fused else rounded(x, self.dtype)

    def maths(self, function, x):
        return self.hold(self.misround(function(x.astype(F64)).astype(x.dtype)))

    def exp(self, x):
        return self.maths(self.exponential, x)

    def apply(self, op, *inputs, **attrs):
        return self.formulas.get(op, FORMULAS[op])(self, *inputs, **attrs)

    def run(self, graph, inputs):
        """The graph's outputs, each in its own dtype."""
        values, dtypes = self.evaluate(graph, inputs)
        return {name: values[name].astype(dtypes[name]) for name in graph["outputs"]}

    def evaluate(self, graph, inputs):
        """Every value by name, in the kernel's precision, and the dtype that it stands for."""
        dtypes = {name: x.dtype for name, x in inputs.items()}
        for step in graph["steps"]:
            dtype = step["attrs"].get("dtype", dtypes[step["inputs"][0]])
            dtypes[step["outputs"][0]] = np.dtype(dtype)
        values = {
            name: x if x.dtype.kind == "i" else x.astype(self.precision)
            for name, x in inputs.items()
        }
        self._forward(graph, values, dtypes)
        if gradient := graph.get("gradient"):
            found = self._backward(graph, values, dtypes)
            for name, result in gradient["wrt"].items():
                values[result], dtypes[result] = found[name], dtypes[name]
        return values, dtypes

    def _forward(self, graph, values, dtypes):
        steps = graph["steps"]
        while steps:
            taken = steps[:5] if self._fuses(steps[:5], graph) else steps[:1]
            made = [step["outputs"][0] for step in taken]
            arguments = [values[x] for step in taken for x in step["inputs"] if x not in made]
            k = replace(self, dtype=dtypes[made[-1]])
            if len(taken) > 1:
                result = k.attention(k, *arguments)
            else:
                result = k.apply(taken[0]["op"], *arguments, **taken[0]["attrs"])
            values[made[-1]] = k.stored(np.asarray(result))
            steps = steps[len(taken) :]

    def _fuses(self, steps, graph):
        return (
            self.attention
            and [step["op"] for step in steps] == ATTENTION
            and not any(step["outputs"][0] in graph["outputs"] for step in steps[:-1])
            and "gradient" not in graph
        )

    def _backward(self, graph, values, dtypes):
        found = {graph["gradient"]["of"]: values[graph["gradient"]["upstream"]]}
        for step in reversed(graph["steps"]):
            (output,) = step["outputs"]
            k = replace(self, dtype=dtypes[output])
            arguments = [values[name] for name in step["inputs"]]
            parts = k.apply(f"{step['op']}'", found[output], *arguments, **step["attrs"])
            for name, part in zip(step["inputs"], parts, strict=True):
                found[name] = k.stored(found.get(name, 0) + k.stored(np.asarray(part)))
        return found


PLAIN = Kernel()
EXACT = Kernel(precision=F64, fused=True)
