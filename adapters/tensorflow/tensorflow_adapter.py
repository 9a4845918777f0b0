"""TensorFlow on the CPU: eager, or with the argument `xla`, each case compiled as one graph."""

import itertools
import re
import sys
from collections.abc import Callable, Sequence
from typing import Any

import tensorflow as tf
from kernelgate import Graph, Unsupported, thread_count
from tensorflow_ops import adapter

MISSING_KERNEL = re.compile(
    r"Could not find device for node.*"
    r"|Value for attr '\w+' of (?!string)\w+ is not in the list of allowed values"
    r"|Value passed to parameter '\w+' has DataType (?!string)\w+ not in list of allowed values"
    r"|No registered '\w+' OpKernel.*"
    r"|Only ranks up to \d supported|Only indices.* are currently supported"
    r"|Argmax and Argmin only support up to \d input dimensions"
    r"|Current CPU implementations do not yet support .*|Gradients for .* not supported on CPU"
)

tf.config.set_visible_devices([], "GPU")
if threads := thread_count():
    tf.config.threading.set_intra_op_parallelism_threads(threads)

adapter.to_native(tf.constant)
adapter.to_numpy(lambda tensor: tensor.numpy())


@adapter.plain
def plain(value: Any, dtype: str | None) -> Any:
    return value if dtype is None else tf.convert_to_tensor(value, dtype)


@adapter.gradient
def gradient(
    function: Callable[..., Any], primals: list[tf.Tensor], upstream: tf.Tensor
) -> tuple[Sequence[tf.Tensor], Sequence[tf.Tensor]]:
    with tf.GradientTape() as tape:
        tape.watch(primals)
        results = function(*primals)
    gradients = tape.gradient(results[0], primals, upstream, tf.UnconnectedGradients.ZERO)
    return results, [tf.convert_to_tensor(sparse_or_dense) for sparse_or_dense in gradients]


@adapter.translate_error
def translate_error(error: Exception) -> Unsupported | None:
    if isinstance(error, tf.errors.UnimplementedError):
        return Unsupported(re.sub(r"{{.*?}} ", "", error.message.partition("\n")[0]))
    missing = MISSING_KERNEL.search(str(error))
    return Unsupported(missing[0][:200]) if missing else None


def compile_graph(graph: Graph, inputs: list[Any]) -> Callable[..., Sequence[tf.Tensor]]:
    is_fed = [entry.is_fed for entry in graph.inputs]
    fed = list(itertools.compress(inputs, is_fed))

    def traced(*arguments: tf.Tensor) -> list[tf.Tensor]:
        remaining = iter(arguments)
        pairs = zip(graph.inputs, inputs, strict=True)
        return graph(*(next(remaining) if entry.is_fed else baked(value) for entry, value in pairs))

    open_shapes = [tf.TensorSpec([None] * value.shape.rank, value.dtype) for value in fed]
    function = tf.function(traced, jit_compile=True, autograph=False)
    concrete = function.get_concrete_function(*open_shapes)
    concrete(*fed)  # XLA compiles on the first call.
    return lambda *values: concrete(*itertools.compress(values, is_fed))


def baked(value: Any) -> Any:
    """A captured eager tensor would be fed at run time after all."""
    return tf.constant(value.numpy()) if tf.is_tensor(value) else value


if sys.argv[1:] == ["xla"]:
    adapter.name = "tensorflow:xla"
    adapter.compile_function(compile_graph)
    # TensorFlow keeps all compiled code mapped, and Linux allows a process 65,530 mappings.
    adapter.serve(restart_after=2000)
else:
    adapter.serve()
