"""ONNX's own evaluator, with stand-ins for the ops in which it departs from ONNX's text."""

from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx.reference import ReferenceEvaluator
from onnx.reference.op_run import OpRun


def sliced_positions(size: int, start: int, end: int, stride: int) -> range:
    """ONNX moves a start before the first element onto it, where Python takes nothing backwards."""
    return range(size)[max(start, -size) : end : stride]


class Slice(OpRun):  # type: ignore[misc]
    """The evaluator's own slices as Python does."""

    def _run(
        self,
        data: NDArray[Any],
        starts: Any = None,
        ends: Any = None,
        axes: Any = None,
        steps: Any = None,
    ) -> tuple[NDArray[Any]]:
        axes = range(len(starts)) if axes is None else axes
        steps = [1] * len(starts) if steps is None else steps
        for axis, *bounds in zip(axes, starts, ends, steps, strict=True):
            positions = sliced_positions(data.shape[axis], *map(int, bounds))
            data = data.take(np.array(positions, "int64"), axis)
        return (data,)


class GatherElements(OpRun):  # type: ignore[misc]
    """The evaluator's own takes no indices that are smaller than the data."""

    def _run(self, data: NDArray[Any], indices: NDArray[Any], axis: int = 0) -> tuple[NDArray[Any]]:
        coordinates: list[NDArray[Any]] = list(np.indices(indices.shape, sparse=True))
        coordinates[axis] = indices
        return (data[tuple(coordinates)],)


def evaluate(model: onnx.ModelProto, feeds: dict[str, Any]) -> list[Any]:
    with np.errstate(all="ignore"):
        return list(ReferenceEvaluator(model, new_ops=[Slice, GatherElements]).run(None, feeds))
