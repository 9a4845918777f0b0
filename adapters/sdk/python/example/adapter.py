"""Copy this folder, put your library in place of mylib, and run

kernelgate run --adapter adapter.py
"""

import mylib
from kernelgate import Adapter, Array, Unsupported

adapter = Adapter("mylib", version="1.0")


@adapter.op("pad", dtypes=["float32", "int32"])  # Dtypes of the first input; left out, all.
def pad(x: Array, *, paddings: list[list[int]], value: float, mode: str) -> Array:
    if mode != "constant":
        raise Unsupported("no mirror modes")
    return mylib.pad(x, paddings, value)  # Any other exception is a rejection.


@adapter.op("reciprocal", dtypes=["float32", "float64"])
def reciprocal(x: Array) -> Array:
    return mylib.reciprocal(x)


adapter.serve()
