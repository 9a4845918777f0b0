"""Inputs placed between fences, so that a stray write shows."""

import numpy as np

from kernelgate.tensors import Array, row_major_bytes

_FENCE_BYTES = 8192  # A multiple of what any device aligns its tensors to.
_ALIGNMENT = 64  # Libraries share memory with NumPy only when it is aligned for SIMD.
_POISON = 0xA5
_INTACT_FENCE = bytes([_POISON]) * _FENCE_BYTES
_CHUNK_BYTES = 1 << 16


def fenced_memory(array: Array) -> tuple[Array, int]:
    """For `to_native`: the bytes of its array with the fences, and where the array starts."""
    assert isinstance(array.base, np.ndarray), "this array is not the one that to_native got"
    return _aligned(array.base), _FENCE_BYTES


def _aligned(allocation: Array) -> Array:
    start = -allocation.ctypes.data % _ALIGNMENT
    return allocation[start : start + allocation.size - _ALIGNMENT]


class GuardedArray:
    """A writable copy of `original`, in `array`, which lies in `memory`."""

    def __init__(self, original: Array, *, strided: bool) -> None:
        self._strided = strided
        size = original.nbytes * (2 if strided else 1)
        self.memory = _aligned(np.empty(size + 2 * _FENCE_BYTES + _ALIGNMENT, np.uint8))
        self.memory[:_FENCE_BYTES] = self.memory[-_FENCE_BYTES:] = _POISON
        body = self.memory[_FENCE_BYTES:-_FENCE_BYTES]
        if strided:
            # Column-major with gaps: wrong for code that assumes either an order or a unit stride.
            body.fill(_POISON)
            self.array = body.view(original.dtype).reshape(*original.shape[::-1], 2)[..., 0].T
        else:
            self.array = body.view(original.dtype).reshape(original.shape)
        self._elements = self.array.view()  # A library may reshape the other in place.
        self.load(original)

    def load(self, original: Array) -> None:
        self.original = original
        self._elements[...] = original

    def stray_write_in(self, memory: Array, name: str) -> str | None:
        """Says where `memory`, which is this one's or a device's copy of it, was overwritten."""
        before, body, after = (
            memory[:_FENCE_BYTES],
            memory[_FENCE_BYTES:-_FENCE_BYTES],
            memory[-_FENCE_BYTES:],
        )
        if after.tobytes() != _INTACT_FENCE:
            gap = int(np.argmax(after != _POISON))
            offset, where = body.size + gap, f"{_distance(gap)} past the end"
        elif before.tobytes() != _INTACT_FENCE:
            offset = int(np.argmax(before != _POISON)) - _FENCE_BYTES
            where = f"{_distance(-offset)} before the start"
        elif self._strided and (changed := self._gaps(body) != _POISON).any():
            element, byte = divmod(int(np.argmax(changed)), self.original.itemsize)
            offset, where = (2 * element + 1) * self.original.itemsize + byte, "between elements"
        else:
            return None
        return f"the call wrote {where} of {name}, at offset {offset} of its {body.size} bytes"

    def _gaps(self, body: Array) -> Array:
        return body.reshape(-1, 2, self.original.itemsize)[:, 1]

    def change_in(self, current: Array) -> str | None:
        """Says how the input, as the library now holds it, differs from what was sent."""
        if current.shape != self.original.shape:
            return f"its shape is now {list(current.shape)}"
        if current.dtype != self.original.dtype:
            return None  # The adapter's own conversion, so the bits cannot be compared.
        before, after = row_major_bytes(self.original), row_major_bytes(current)
        for start in range(0, before.size, _CHUNK_BYTES):
            chunk = slice(start, start + _CHUNK_BYTES)
            if before[chunk].tobytes() != after[chunk].tobytes():
                index = (start + int(np.argmax(before[chunk] != after[chunk]))) // current.itemsize
                return f"element {index} was {self.original.flat[index]}, is {current.flat[index]}"
        return None


def _distance(gap: int) -> str:
    return {0: "just", 1: "1 byte"}.get(gap, f"{gap} bytes")
