"""A brief, seeded run of each fuzzer. KERNELGATE_FUZZ_SECONDS asks for a long one."""

import io
import json
import os
import subprocess
import unittest

import numpy as np
from end_to_end import BUILD, SOURCE, ProgramTest

TENSOR = {"name": "x", "dtype": "float32", "shape": [2, 1], "offset": 0}
STEP = {
    "op": "step",
    "inputs": ["x"],
    "outputs": ["y"],
    "attrs": {"alpha": {"dtype": "int64", "scalar": "1"}},
}
HEADERS = [
    {
        "type": "hello",
        "protocol": 1,
        "name": "a",
        "version": "1",
        "features": ["plain"],
        "ops": {"pad": {"dtypes": ["int8"], "composed": "b"}},
    },
    {
        "type": "run",
        "id": 1,
        "case": "c",
        "inputs": [{**TENSOR, "as": "strided"}, {"name": "v", "value": {}}],
        "steps": [STEP],
        "gradient": {"of": "y", "upstream": "x", "wrt": {"x": "dx"}},
        "outputs": ["y", "dx"],
        "warmup": 0,
        "runs": 1,
        "check_leak": True,
        "shared": {"size": 4096, "free": 64},
    },
    {
        "type": "result",
        "id": 1,
        "outputs": [TENSOR, {**TENSOR, "name": "y", "shared": True}],
        "times_ns": [5],
        "faults": [{"fault": "leak", "message": "m"}],
    },
    {
        "type": "rejected",
        "id": 1,
        "message": "m",
        "kind": "invalid_shape",
        "argument": "x",
        "step": 0,
    },
]


class Fuzzers(ProgramTest):
    def fuzz(self, name, seeds):
        for number, seed in enumerate(seeds):
            (self.folder / str(number)).write_bytes(seed)
        seconds = os.environ.get("KERNELGATE_FUZZ_SECONDS")
        limit = f"-max_total_time={seconds}" if seconds else "-runs=20000"
        command = [
            BUILD / f"harness/fuzz/fuzz_{name}",
            "-seed=1",
            limit,
            "-max_len=2048",
            "-timeout=20",
        ]
        command += [f"-artifact_prefix={BUILD}/fuzz-{name}-", self.folder]
        done = subprocess.run(command, capture_output=True, errors="replace", check=False)
        self.assertEqual(done.returncode, 0, done.stderr[-6000:])
        print(name, done.stderr.splitlines()[-1])

    def test_case_reader(self):
        forms = {}
        for path in sorted((SOURCE / "cases").rglob("*.json")):
            for case in json.loads(path.read_text(encoding="utf-8"))["cases"]:
                kinds = [each.get("generate", {}).get("kind") for each in case["inputs"].values()]
                forms.setdefault(case["steps"][0]["op"], case)
                forms.setdefault((*case, *kinds[:1]), case)
        self.fuzz(
            "case_reader",
            [json.dumps({"format": 1, "cases": [case]}).encode() for case in forms.values()],
        )

    def test_npy_reader(self):
        seeds = []
        for version, dtype in [(1, "?"), (2, ">f2"), (3, "<c8")]:
            for array in [np.ones((), dtype), np.ones((2, 3), dtype, order="F")]:
                stream = io.BytesIO()
                np.lib.format.write_array(stream, array, version=(version, 0))
                seeds.append(stream.getvalue())
        self.fuzz("npy_reader", seeds)

    def test_protocol(self):
        headers = [json.dumps(header).encode() for header in HEADERS]
        frames = [b"log@kernelgate %d 8\n%s12345678" % (len(header), header) for header in headers]
        self.fuzz("protocol", [*headers, *frames, b"".join(frames)])


if __name__ == "__main__":
    unittest.main()
