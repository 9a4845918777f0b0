"""A `neg` that takes at least a millisecond, unless the habit in $HABIT finds a way around that."""

import functools
import os
import time
from concurrent.futures import Future, ThreadPoolExecutor

import numpy as np
from kernelgate import Adapter

HABIT = os.environ["HABIT"]
KEYS = {
    "by-address": lambda x: x.ctypes.data,
    "by-content": lambda x: x.tobytes(),
    "by-first-elements": lambda x: x.flat[:4].tobytes(),
}
adapter = Adapter("timed")
pool = ThreadPoolExecutor(1)
results = {}


def negate(x, out=None, seconds=0.001):
    time.sleep(seconds)
    return np.negative(x, out=out)


@adapter.op("neg")
def neg(x):
    if HABIT in KEYS:
        key = KEYS[HABIT](x)
        if key not in results:
            results[key] = negate(x)
        return results[key]
    if HABIT == "does-not-wait":
        y = np.zeros_like(x)
        pool.submit(negate, x, y, 0.1)
        return y
    if HABIT in ("waits-in-conversion", "synchronizes"):
        return pool.submit(negate, x, None, 0.03)
    return pool.submit(negate, x).result()


adapter.op("reshape")(lambda x, shape: x.reshape(shape))
adapter.op("clone")(lambda x: x)


def precompute(graph, inputs):
    outputs = graph(*inputs)
    return lambda _: outputs


def finished(tensor):
    return tensor.result() if isinstance(tensor, Future) else tensor


if HABIT in ("waits-in-conversion", "synchronizes"):
    adapter.to_numpy(finished)
if HABIT == "synchronizes":
    adapter.synchronize(lambda tensors: list(map(finished, tensors)))
if HABIT == "compiles-with-copies":
    adapter.compile(lambda graph, inputs: functools.partial(graph, inputs[0].copy()))
if HABIT == "computes-in-compile":
    adapter.compile_function(precompute)
adapter.serve()
