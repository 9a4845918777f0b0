"""Writes a case file, and its large tensors as .npy files."""

import contextlib
import hashlib
import io
import json
import math
import os
from pathlib import Path
from typing import Any

import numpy as np
from onnx_steps import Graph
from onnx_values import Array, require

INLINE_ELEMENTS = 32
MAX_STEPS, MAX_INPUTS = 32768, 12288


class CaseFile:
    """A tensor's file is named by its content, so one that several cases read is stored once."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.cases: list[dict[str, Any]] = []
        self._tensors: dict[str, Array] = {}

    def add(self, id: str, source: str, graph: Graph, *, of_model: bool) -> dict[str, Any]:
        require(len(graph.steps) <= MAX_STEPS, f"it takes over {MAX_STEPS:,} steps")
        require(len(graph.inputs) <= MAX_INPUTS, f"it takes over {MAX_INPUTS:,} inputs")
        inputs = self.entries(graph.inputs)
        for name in graph.constants.intersection(inputs) if of_model else ():
            inputs[name]["as"] = "constant"
        steps = [{k: v for k, v in vars(x).items() if of_model or k != "name"} for x in graph.steps]
        case = {"id": id, "source": source, "tags": ["onnx"], "inputs": inputs, "steps": steps}
        self.cases.append(case)
        return case

    def entries(self, tensors: dict[str, Array]) -> dict[str, Any]:
        return {name: self._entry(array) for name, array in tensors.items()}

    def _entry(self, array: Array) -> dict[str, Any]:
        entry = {"dtype": array.dtype.name, "shape": list(array.shape)}
        if array.size <= INLINE_ELEMENTS:
            return entry | {"data": array.ravel().tolist()}
        digest = hashlib.sha256(json.dumps(entry).encode())
        digest.update(np.ascontiguousarray(array).reshape(-1).view(np.uint8).data)
        file = f"tensors/{digest.hexdigest()[:24]}.npy"
        self._tensors[file] = array
        return entry | {"npy": file}

    def write(self) -> None:
        """Writes nothing if the case file exists and differs, as one that was edited does."""
        text = json.dumps(spelt_out({"format": 1, "cases": self.cases}), ensure_ascii=False) + "\n"
        content = text.encode()
        # A truncated copy holds nothing that would be lost.
        if self.path.exists() and not content.startswith(self.path.read_bytes()):
            raise FileExistsError(
                f"{self.path} exists and differs: remove it, or choose another --out"
            )
        for file, array in self._tensors.items():
            buffer = io.BytesIO()
            np.save(buffer, np.ascontiguousarray(array))
            write_atomically(self.path.parent / file, buffer.getvalue())
        write_atomically(self.path, content)


def write_atomically(path: Path, content: bytes) -> None:
    """Leaves the file either as it was or complete."""
    if path.exists() and path.read_bytes() == content:
        return
    partial = path.with_name(f".{os.getpid()}.partial")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        partial.write_bytes(content)
        partial.replace(path)
    except OSError as error:
        raise OSError(f"cannot write {path}: {error.strerror}") from error
    finally:
        with contextlib.suppress(OSError):
            partial.unlink()


def spelt_out(value: Any) -> Any:
    """With the case format's spellings for what JSON has no number for."""
    if isinstance(value, dict):
        return {key: spelt_out(item) for key, item in value.items()}
    if isinstance(value, complex):
        return spelt_out([value.real, value.imag])
    if isinstance(value, list | tuple):
        return [spelt_out(item) for item in value]
    if isinstance(value, float) and not math.isfinite(value):
        return json.dumps(value)  # Python's names for these are the format's.
    return value
