"""A run's outputs as they are when its clock stops, and signs that they were not complete."""

import time
from collections.abc import Sequence
from typing import Any

from kernelgate.library import Library
from kernelgate.tensors import Array

_GLIMPSED_ELEMENTS = 64
_NOTICEABLE_WAIT_NS = 1_000_000


def _glimpse(array: Array) -> bytes:
    """A few elements from all over, taken faster than a kernel could finish them."""
    step = array.size // _GLIMPSED_ELEMENTS + 1
    return array.flat[(array.size - 1) % step :: step].tobytes()


class Outputs:
    def __init__(self, names: list[str], results: Sequence[Any], library: Library) -> None:
        self._results = dict(zip(names, results, strict=True))
        self._library = library
        self.arrays, self._conversion_ns = self._convert()
        self._glimpses = {name: _glimpse(array) for name, array in self.arrays.items()}
        self._changed: set[str] = set()

    def watch(self, milliseconds: int) -> None:
        """Keeps a copy, and compares the library's tensors with it after a while."""
        self.arrays = {name: array.copy() for name, array in self.arrays.items()}
        time.sleep(milliseconds / 1000)
        for name, now in self._convert()[0].items():
            if now.tobytes() != self.arrays[name].tobytes():
                self._changed.add(name)

    def detach(self) -> None:
        """Copies the arrays and drops the library's tensors, which its next call may reuse."""
        if self._results:
            self.arrays = {name: array.copy() for name, array in self.arrays.items()}
            self._results = {}

    def has_same_bits(self, other: "Outputs") -> bool:
        return all(
            (a.dtype, a.shape) == (b.dtype, b.shape) and a.tobytes() == b.tobytes()
            for a, b in zip(self.arrays.values(), other.arrays.values(), strict=True)
        )

    def changed(self) -> list[str]:
        return [
            name
            for name, array in self.arrays.items()
            if name in self._changed or _glimpse(array) != self._glimpses[name]
        ]

    def conversion_waited(self, run_ns: int) -> bool:
        """Whether it took far longer than the run, a slow copy, and a second conversion."""
        copy_ns = sum(array.nbytes for array in self.arrays.values())
        excess_ns = self._conversion_ns - _NOTICEABLE_WAIT_NS - run_ns - copy_ns
        return excess_ns > 0 and excess_ns > 10 * self._convert()[1]

    def _convert(self) -> tuple[dict[str, Array], int]:
        start = time.perf_counter_ns()
        arrays = {
            name: self._library.array_of(result, f"for {name}, the adapter")
            for name, result in self._results.items()
        }
        return arrays, time.perf_counter_ns() - start
