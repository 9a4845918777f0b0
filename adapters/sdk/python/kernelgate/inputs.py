"""A request's inputs, as the library gets them."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from kernelgate.channel import Header, Request
from kernelgate.errors import Unsupported
from kernelgate.guard import GuardedArray
from kernelgate.library import Library


@dataclass
class _Place:
    guard: GuardedArray
    native: Any = None


class Inputs:
    """Starts with the data of the first run. Runs count from the first warm-up."""

    def __init__(self, request: Request, library: Library) -> None:
        self._request = request
        self._library = library
        self._entries: list[Header] = request.header["inputs"]
        self._last_run = request.header.get("warmup", 0) + request.header.get("runs", 1) - 1
        self.are_changing = any("run_offsets" in entry for entry in self._entries)
        self._run = 0
        self._places: dict[tuple[str, int], _Place] = {}
        self._current: dict[str, _Place] = {}
        for entry in self._entries:
            self._place(entry)

    def load(self, run: int) -> None:
        """Gives each input that has `run_offsets` this run's data."""
        self._run = run
        for entry in self._entries:
            if "run_offsets" in entry:
                self._place(entry)

    def natives(self) -> list[Any]:
        return [place.native for place in self._current.values()]

    def arguments(self) -> list[Any]:
        """One for each input. The library may refuse to make a plain one."""
        return [self._argument(entry) for entry in self._entries]

    def faults(self) -> Iterator[tuple[str, str]]:
        library = self._library
        for (name, _), place in self._places.items():
            guard, native = place.guard, place.native
            memory = library.read_fenced(native) if library.read_fenced else guard.memory
            if stray_write := guard.stray_write_in(memory, name):
                yield "out_of_bounds_write", stray_write
            # Without a way back from the library's tensor, only memory that it shares is seen.
            can_read_back = library.to_native and library.to_numpy
            current = library.array_of(native, "to_numpy") if can_read_back else guard.array
            if change := guard.change_in(current):
                yield "input_modified", f"the input {name} was modified: {change}"

    def _place(self, entry: Header) -> None:
        if "dtype" not in entry or entry.get("as") == "plain":
            return
        data = self._request.tensor(entry, self._run)
        # Two runs in one place and then two in the other, so that the last two share theirs.
        key = entry["name"], (self._last_run - self._run) // 2 % 2
        if place := self._places.get(key):
            place.native = None  # A device then gives the new tensor the memory of the old.
            place.guard.load(data)
        else:
            place = _Place(GuardedArray(data, strided=entry.get("as") == "strided"))
        self._places[key] = self._current[entry["name"]] = place
        to_native = self._library.to_native
        place.native = to_native(place.guard.array) if to_native else place.guard.array

    def _argument(self, entry: Header) -> Any:
        if entry["name"] in self._current:
            return self._current[entry["name"]].native
        if self._library.plain is None:
            raise Unsupported("the adapter has no plain hook")
        if "dtype" not in entry:
            return self._library.plain(entry["value"], None)
        return self._library.plain(self._request.tensor(entry, self._run).tolist(), entry["dtype"])
