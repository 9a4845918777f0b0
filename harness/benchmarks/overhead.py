"""What the harness itself costs: cases a second, scaling and peak memory.

    python3 harness/benchmarks/overhead.py [build/kernelgate]

Every figure is of a whole `kernelgate run --json` on the reference plug-in, so reading the cases,
starting the host, judging and reporting are all included. Each is the best of three runs.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

Case = dict[str, object]
MIB = 1 << 20


@dataclass(frozen=True)
class Cost:
    seconds: float
    peak_bytes: int  # Of the harness or the host, whichever is larger.


def small_case(number: int) -> Case:
    data = [number % 7 + 1.5, -2.0, 3.25, 0.5]
    x = {"dtype": "float32", "data": data}
    op, attrs = [("reciprocal", {}), ("step", {"alpha": 0.5}), ("reduce_sum", {})][number % 3]
    step = {"op": op, "inputs": ["x"], "attrs": attrs, "outputs": ["y"]}
    return {"id": f"{op}/{number}", "inputs": {"x": x}, "steps": [step]}


def large_case(op: str, elements: int) -> Case:
    recipe = {"kind": "uniform", "low": 1, "high": 2, "seed": 1}
    x = {"dtype": "float32", "shape": [elements], "generate": recipe}
    return {"id": op, "inputs": {"x": x}, "steps": [{"op": op, "inputs": ["x"], "outputs": ["y"]}]}


def run_once(command: list[str]) -> Cost:
    start = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
        _, status, usage = os.wait4(process.pid, 0)
    if status != 0:
        sys.exit(f"{command} failed")
    return Cost(time.perf_counter() - start, usage.ru_maxrss * 1024)


def measure(program: str, cases: list[Case]) -> Cost:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "cases.json"
        path.write_text(json.dumps({"format": 1, "cases": cases}), encoding="utf-8")
        command = [program, "run", str(path), "--adapter", "reference"]
        command += ["--json", f"{folder}/results.json"]
        return min((run_once(command) for _ in range(3)), key=lambda cost: cost.seconds)


def main() -> None:
    built = Path(__file__).resolve().parents[2] / "build" / "kernelgate"
    program = sys.argv[1] if len(sys.argv) > 1 else str(built)

    # First, while this process is small: a child's peak counts from its parent's size.
    for op, tensors in (("reciprocal", 2), ("softmax", 2), ("reduce_sum", 1), ("reduce_prod", 1)):
        less, more = (measure(program, [large_case(op, n)]) for n in (1_000_000, 10_000_000))
        tensor_bytes = tensors * 4 * 10_000_000
        print(
            f"{op}, 10M float32: {more.seconds:.2f} s, {more.seconds / less.seconds:.1f}x that of "
            f"1M; peak {more.peak_bytes / MIB:.0f} MiB, {more.peak_bytes / tensor_bytes:.1f}x its "
            "tensors"
        )
    less, more = (measure(program, list(map(small_case, range(n)))) for n in (3_000, 30_000))
    print(
        f"30,000 small cases: {more.seconds:.2f} s, {more.seconds / less.seconds:.1f}x that of "
        f"3,000; {30_000 / more.seconds:,.0f} a second"
    )


if __name__ == "__main__":
    main()
