"""A matmul that rounds its inputs to 11 bits, as TF32 does."""

import numpy as np
from kernelgate import Adapter, Array

adapter = Adapter("mylib", version="1.0")


def shortened(x: Array) -> Array:
    return ((x.view(np.uint32) + 0x1000) >> 13 << 13).view(np.float32)


@adapter.op("matmul", dtypes=["float32"])
def matmul(a: Array, b: Array, *, transpose_a: bool, transpose_b: bool) -> Array:
    a, b = (x.swapaxes(-1, -2) if flip else x for x, flip in ((a, transpose_a), (b, transpose_b)))
    return shortened(a) @ shortened(b)


adapter.serve()
