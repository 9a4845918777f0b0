"""Stands in for your library."""

from typing import Any

import numpy as np
import numpy.typing as npt

Tensor = npt.NDArray[Any]


def pad(x: Tensor, paddings: list[list[int]], value: float) -> Tensor:
    shape, inside = [], []
    for size, (before, after) in zip(x.shape, paddings, strict=True):
        shape.append(before + size + after)
        inside.append(slice(before, before + size))
    padded = np.full(shape, value, x.dtype)
    padded[tuple(inside)] = x
    return padded


def reciprocal(x: Tensor) -> Tensor:
    with np.errstate(all="ignore"):
        return np.divide(np.ones_like(x), x)
