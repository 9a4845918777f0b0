"""A bench report as a table: the reference beside the fastest library and the machine's limit.

python3 harness/benchmarks/distance.py BUILD_FOLDER REPORT.json...

A limit is the time that it takes just to move the workload's bytes, or else to do its multiply-adds
at the rate of PyTorch's large float64 product, if that is longer.
"""

import json
import math
import statistics
import subprocess
import sys
import timeit
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch

CASES = Path(__file__).parents[2] / "cases"


def least_seconds(work: Callable[[], object]) -> float:
    return min(timeit.repeat(work, number=1, repeat=25))


@dataclass
class Machine:
    """The seconds that it takes to read a byte, and for a multiply-add."""

    reading: float
    arithmetic: float

    def moving(self, case: dict[str, Any], byte_count: int) -> float:
        """Copies as many bytes as are both read and written, and reads or writes the rest."""
        inputs = case["inputs"].values()
        read: int = sum(math.prod(x["shape"]) * getattr(torch, x["dtype"]).itemsize for x in inputs)
        written = byte_count - read
        source, target = torch.ones(2, min(read, written) // 4)
        rest = torch.ones(max(written - read, 0) // 4)
        writing = least_seconds(lambda: (target.copy_(source), rest.fill_(1)))
        return writing + max(read - written, 0) * self.reading


def measure_machine(build: Path) -> Machine:
    flags = ["--benchmark_format=json", "--benchmark_filter=limit/reading"]
    output = subprocess.check_output([build / "benchmarks/reference_kernels", *flags])
    square = torch.ones(1024, 1024, dtype=torch.float64)
    return Machine(
        1e-9 / json.loads(output)["benchmarks"][0]["GB/s"],
        least_seconds(lambda: square @ square) / 1024**3,
    )


def multiply_adds(case: dict[str, Any]) -> float:
    step = case["steps"][-1]
    attrs = step.get("attrs", {})
    shapes = [tensor["shape"] for tensor in case["inputs"].values()]
    match step["op"], shapes:
        case "matmul", [left, right]:
            return float(math.prod(left[:-1]) * math.prod(right[-2:]))
        case "quantized_matmul", [x, data]:
            return float(math.prod(x) * data[0])
        case "conv2d", [x, weights]:  # Each workload keeps the image's size.
            return float(math.prod(x[:-1]) * math.prod(weights))
        case "attention", [q, k, _]:
            return float(math.prod(q) * k[2] * (1 if attrs.get("causal") and q[2] > 1 else 2))
    return 0


def print_table(report: Path, cases: dict[str, Any], machine: Machine) -> None:
    results = [x for x in json.loads(report.read_bytes())["results"] if "time_ns" in x]
    print(
        "| Workload | Reference, ms | Fastest library, ms | Ratio | Limit, ms |\n"
        + "|---" * 5
        + "|"
    )
    ratios = []
    for ours in (x for x in results if x["adapter"] == "reference"):
        times = {
            x["adapter"]: x["time_ns"]["median"] / 1e6 for x in results if x["case"] == ours["case"]
        }
        own = times.pop("reference")
        if not times:
            continue
        fastest = min(times, key=times.__getitem__)
        ratios.append(times[fastest] / own)
        limit, kind = max(
            (machine.moving(cases[ours["case"]], ours["bytes"]), "bytes"),
            (multiply_adds(cases[ours["case"]]) * machine.arithmetic, "arithmetic"),
        )
        name = ours["case"].replace("bench-", "").replace("/", " ").removesuffix("-float32")
        print(
            f"| {name} | {own:.3g} | {fastest} {times[fastest]:.3g} | {ratios[-1]:.2f}"
            f" | {kind} {limit * 1e3:.2g} |"
        )
    print(f"| Geometric mean | | | **{statistics.geometric_mean(ratios):.2f}** | |\n")


if __name__ == "__main__":
    files = [json.loads(path.read_bytes()) for path in CASES.glob("*/*.json")]
    by_id = {case["id"]: case for file in files for case in file["cases"]}
    measured = measure_machine(Path(sys.argv[1]))
    for name in sys.argv[2:]:
        print_table(Path(name), by_id, measured)
