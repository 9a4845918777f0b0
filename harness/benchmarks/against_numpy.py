"""The judge and a float32 sweep, each beside NumPy or PyTorch doing like work.

python3 harness/benchmarks/against_numpy.py BUILD_FOLDER
"""

import json
import os
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch

CHUNK = 1 << 20


def seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def judge_times(build: Path, pattern: str) -> dict[str, float]:
    flags = ["--benchmark_format=json", f"--benchmark_filter={pattern}"]
    rows = json.loads(subprocess.check_output([build / "benchmarks/judge", *flags]))["benchmarks"]
    return {row["name"]: row["real_time"] / 1e3 for row in rows}


def compare(build: Path) -> None:
    actual = 1 / np.random.default_rng(1).uniform(1, 2, 1 << 24).astype(np.float32)
    expected = (actual.view(np.uint32) + np.arange(actual.size, dtype=np.uint32) % 3).view("f4")
    theirs = min(
        seconds(lambda: np.testing.assert_allclose(actual, expected, rtol=1e-6)) for _ in range(5)
    )
    print(f"numpy.testing.assert_allclose, 2^24 float32: {theirs * 1e3:.0f} ms")
    for name, ours in judge_times(build, "judge_op").items():
        print(f"  {name}: {ours * 1e3:.1f} ms, {theirs / ours:.1f}x")


def contraction(build: Path, op: str, call: Callable[..., object], *shapes: list[int]) -> None:
    inputs = [torch.rand(shape, dtype=torch.float64) for shape in shapes]
    theirs = min(seconds(lambda: call(*inputs)) for _ in range(4))
    print(f"PyTorch's float64 {op} of {shapes}: {theirs:.2f} s")
    for name, ours in judge_times(build, f"judge_large/{op}").items():
        print(f"  {name}: {ours:.2f} s, {ours / theirs:.1f} times as long")


def contractions(build: Path) -> None:
    contraction(build, "matmul", torch.matmul, [2048, 4096], [4096, 4096])
    contraction(build, "conv2d", torch.conv2d, [16, 128, 58, 58], [128, 128, 3, 3])
    heads = [[1, 8, 2048, 128]] * 3
    contraction(build, "attention", torch.nn.functional.scaled_dot_product_attention, *heads)


@np.errstate(all="ignore")
def numpy_sweep() -> None:
    worst, failures = 0.0, 0
    offsets = np.arange(CHUNK, dtype=np.uint32)
    for first in range(0, 1 << 32, CHUNK):
        x = (offsets + np.uint32(first)).view(np.float32)
        true = 1 / x.astype(np.float64)
        errors = np.abs(np.reciprocal(x) - true) / np.spacing(np.abs(true).astype(np.float32))
        worst = float(np.fmax.reduce(errors, initial=worst))
        failures += int(np.count_nonzero(errors > 4))
    print(f"NumPy's worst error is {worst:.3f} ULP, with {failures} failures")


def sweep(build: Path) -> None:
    command = [f"{build}/kernelgate", "sweep", "--adapter=eigen", "--op=reciprocal"]
    command.append("--dtype=float32")
    start = time.perf_counter()
    _, status, usage = os.wait4(os.posix_spawn(command[0], command, os.environ), 0)
    ours = time.perf_counter() - start
    if os.waitstatus_to_exitcode(status) not in (0, 1):
        sys.exit("the sweep did not finish")
    theirs = seconds(numpy_sweep)
    print(f"a chunked NumPy sweep of reciprocal: {theirs:.1f} s")
    print(
        f"  kernelgate sweep: {ours:.1f} s, {theirs / ours:.1f}x, peak {usage.ru_maxrss >> 10} MiB"
    )


if __name__ == "__main__":
    sweep(Path(sys.argv[1]))
    compare(Path(sys.argv[1]))
    contractions(Path(sys.argv[1]))
