"""One request, from its inputs to its reply."""

import contextlib
import gc
import os
import time
import traceback
from collections.abc import Iterator, Sequence
from typing import Any

from kernelgate.channel import Header, Request, Tensors
from kernelgate.errors import AdapterError, Rejected, Unsupported
from kernelgate.inputs import Inputs
from kernelgate.library import Compiled, Library
from kernelgate.outputs import Outputs
from kernelgate.tensors import DTYPES

_MESSAGE_LIMIT = 2000
_WAITS_TO_BE_SURE = 12  # A busy machine can stall one conversion, but not each of so many.
_CPUS = os.cpu_count()


def execute(request: Request, library: Library) -> tuple[Header, Tensors]:
    """The reply's header and its tensors. SystemExit passes through, and so counts as a crash."""
    try:
        return _Execution(request, library).reply()
    except Unsupported as error:
        return {"type": "unsupported", "message": _message(error)}, {}
    except Exception as error:
        traceback.print_exc()
        return {"type": "error", "message": _message(error)}, {}


class _Refusal(Exception):
    def __init__(self, header: Header) -> None:
        self.header = header


class _Execution:
    def __init__(self, request: Request, library: Library) -> None:
        self._header = request.header
        self._library = library
        self._graph = library.graph_of(request.header)
        self._inputs = Inputs(request, library)
        self._arguments: list[Any] = []
        self._function: Compiled = self._graph
        self._outputs: dict[str, Outputs] = {}  # By their key in the reply.
        self._faults: list[Header] = []

    def reply(self) -> tuple[Header, Tensors]:
        try:
            header: Header = {"type": "result", "times_ns": self._run_all()}
        except _Refusal as refusal:
            header, self._outputs = refusal.header, {}
        if header.get("restart"):
            return header, {}  # The device can no longer be read.
        if header["type"] == "result" and not self._library.synchronize:
            header["cpus"] = _CPUS
        for fault, message in self._inputs.faults():
            self._fault(fault, message)
        tensors = {key: self._checked(outputs) for key, outputs in self._outputs.items()}
        return {**header, "faults": self._faults}, tensors

    def _run_all(self) -> list[int]:
        self._hand_over()
        self._compile()
        if self._header.get("check_leak") and self._library.live_count is None:
            raise Unsupported("the adapter has no live_count hook")
        warmup, runs = self._header.get("warmup", 0), self._header.get("runs", 1)
        keys = {self._header.get("also_return"): "also_outputs", runs - 1: "outputs"}
        times = []
        for run in range(-warmup, runs):
            if run > -warmup and self._inputs.are_changing:
                self._arguments = []
                self._inputs.load(warmup + run)
                self._hand_over()
            times.append(self._run(keys.get(run)))
        if self._header.get("watch_ms") and not self._library.synchronize:
            self._check_conversion(times[-1])
        self._run_later_calls()
        return times[warmup:]

    def _hand_over(self) -> None:
        with self._calling_library():
            self._arguments = self._inputs.arguments()
            if self._library.synchronize:
                self._library.synchronize(self._inputs.natives())

    def _compile(self) -> None:
        with self._calling_library():
            if self._library.compile_function:
                self._function = self._library.compile_function(self._graph, self._arguments)
            elif self._library.compile:
                run = self._library.compile(self._graph, self._arguments)
                self._function = lambda *_: run()

    def _call(self) -> tuple[Sequence[Any], int]:
        function, synchronize = self._function, self._library.synchronize
        with self._calling_library():
            start = time.perf_counter_ns()
            results = function(*self._arguments)
            if synchronize:
                synchronize(results)
            return results, time.perf_counter_ns() - start

    def _run(self, key: str | None) -> int:
        """Returns the time, and keeps the outputs if the reply has a key for them."""
        results, nanoseconds = self._call()
        if key:
            self._outputs[key] = Outputs(self._graph.outputs, results, self._library)
            # A view of an input must be copied before the next run's data replaces it.
            if self._header.get("watch_ms") or key == "also_outputs":
                self._outputs[key].watch(self._header.get("watch_ms", 0))
        return nanoseconds

    def _check_conversion(self, nanoseconds: int) -> None:
        outputs = self._outputs["outputs"]
        for _ in range(_WAITS_TO_BE_SURE):
            if not outputs.conversion_waited(nanoseconds):
                return
            results, nanoseconds = self._call()
            outputs = Outputs(self._graph.outputs, results, self._library)
        self._fault(
            "timing", "the work ends in to_numpy, after the clock; wait for it in synchronize"
        )

    def _run_later_calls(self) -> None:
        """Repeats a compiled graph, and counts leaks. Outputs that differ go in the reply too."""
        checks_leak = bool(self._header.get("check_leak"))
        is_compiled = self._function is not self._graph
        call_count = max(self._header.get("calls", 1) if is_compiled else 1, 1 + checks_leak)
        first = self._outputs["outputs"]
        for call in range(2, call_count + 1):
            if any(self._inputs.faults()):
                return  # Another call could undo the change.
            first.detach()
            before = self._count_live() if checks_leak and call == 2 else None
            outputs = Outputs(self._graph.outputs, self._call()[0], self._library)
            outputs.detach()
            if before is not None and (after := self._count_live()) > before:
                self._fault("leak", f"one call raised the live count from {before} to {after}")
            if not outputs.has_same_bits(first):
                self._outputs[f"call_{call}_outputs"] = outputs
                return

    def _count_live(self) -> int:
        """The outputs are dropped before counting, so any growth is a leak, in any unit."""
        gc.collect()
        return self._library.live_count() if self._library.live_count else 0

    @contextlib.contextmanager
    def _calling_library(self) -> Iterator[None]:
        try:
            yield
        except AdapterError:
            raise
        except Exception as error:
            raise _Refusal(self._refusal(error)) from None

    def _refusal(self, error: Exception) -> Header:
        translate = self._library.translate_error
        if translate and not isinstance(error, Rejected | Unsupported):
            error = translate(error) or error
        if isinstance(error, Unsupported):
            return {"type": "unsupported", "message": _message(error)}
        traceback.print_exc()
        details: Header = {"step": self._graph.failed_step}
        if isinstance(error, Rejected):
            details |= {"kind": error.kind, "argument": error.argument}
            details |= {"restart": True} if error.restart else {}
        known = {key: value for key, value in details.items() if value is not None}
        return {"type": "rejected", "message": _message(error), **known}

    def _checked(self, outputs: Outputs) -> dict[str, Any]:
        for name in outputs.changed():
            self._fault("timing", f"{name} was still being written after the call returned")
        arrays = {}
        for name, array in outputs.arrays.items():
            if array.dtype.name in DTYPES:
                arrays[name] = array.astype(array.dtype.newbyteorder("="), copy=False)
            else:
                self._fault("dtype", f"{name} has the dtype {array.dtype}")
        return arrays

    def _fault(self, fault: str, message: str) -> None:
        self._faults.append({"fault": fault, "message": message})


def _message(error: Exception) -> str:
    is_ours = isinstance(error, Unsupported | Rejected | AdapterError)
    text = str(error) if is_ours else f"{type(error).__name__}: {error}"
    return text.strip()[:_MESSAGE_LIMIT]
