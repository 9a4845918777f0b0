"""A long run shows its progress, stops on a signal, and blames a full disk on no adapter."""

import resource
import signal
import subprocess
import unittest

from end_to_end import PROGRAM, ProgramTest, case, tensor

# It answers at once, so that all of the time is the verifier's.
ADAPTER = """
import numpy as np
from kernelgate import Adapter

adapter = Adapter("mine")
adapter.op("neg")(np.zeros_like)

@adapter.op("matmul")
def matmul(a, b, **_):
    return np.zeros_like(a)

adapter.serve()
"""
MATRIX = {"dtype": "float64", "shape": [3000, 3000], "generate": {"kind": "iota"}}


class LongRunsTest(ProgramTest):
    def start(self, *options, **more):
        command = [PROGRAM, "run", "cases.json", "--adapter", self.write("mine.py", ADAPTER)]
        process = subprocess.Popen(
            [*command, "--json", "report.json", *options],
            cwd=self.folder,
            env=self.environment | {"OMP_NUM_THREADS": "1"},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            **more,
        )
        self.enterContext(process)
        self.addCleanup(process.kill)
        return process

    def test_progress_is_logged_and_a_signal_stops_the_verifier(self):
        self.write_cases(
            case("quick", "neg", {"x": tensor("float32", [1])}),
            case("slow", "matmul", {"a": MATRIX, "b": MATRIX}),
        )
        process = self.start()
        self.assertRegex(process.stdout.readline(), r"^\[.*\] 1/2  1 failed .* slow\n")
        process.send_signal(signal.SIGTERM)
        self.assertEqual(process.wait(), 128 + signal.SIGTERM)
        # Had the verifier gone on, the exit timeout would have left no results.
        report = self.read_json("report.json")
        self.assertTrue(report["interrupted"])
        self.assertEqual([result["case"] for result in report["results"]], ["quick"])

    def test_a_failure_that_cannot_be_saved(self):
        x = {"dtype": "float32", "shape": [10_000], "generate": {"kind": "iota"}}
        self.write_cases(case("a", "neg", {"x": x}))
        process = self.start(
            "--save",
            "saved",
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (30_000, 30_000)),
        )
        output = process.communicate()[0]
        self.assertEqual(process.returncode, 2, output)
        self.assertIn("--save: cannot write", output)
        self.assertNotIn("cannot be started", output)
        self.assertEqual(self.read_json("report.json")["results"][0]["verdict"], "fail")


if __name__ == "__main__":
    unittest.main()
