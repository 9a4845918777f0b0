"""What the harness's own end-to-end tests share: back ends that misbehave, and cases for them."""

import shlex
import sys
import time
from pathlib import Path

from end_to_end import BUILD, ProgramTest, case, tensor

BACKENDS = Path(__file__).resolve().parent / "backends"
PLUGIN = BUILD / "plugins" / "faulty.so"
RAW = "exec:exec " + shlex.join([sys.executable, "-S", str(BACKENDS / "raw.py")])


def neg(case_id, data=(1, -2, 3), dtype="int32", op="neg", **more):
    return case(case_id, op, {"x": tensor(dtype, list(data))}, **more)


def large_neg(case_id, size=300_000, **more):
    recipe = {"kind": "integers", "low": -1000, "high": 1000, "seed": size}
    x = {"dtype": "int32", "shape": [size], "generate": recipe}
    return case(case_id, "neg", {"x": x}, **more)


def invalid_neg(case_id, **more):
    more = more or {"expect_error": {"kind": "not_a_tensor", "argument": "x"}}
    return case(case_id, "neg", {"x": {"value": "q"}}, **more)


def outcomes(results):
    """The verdict, or the fault of a fail, by case."""
    return {result["case"]: result.get("fault", result["verdict"]) for result in results}


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text(encoding="utf-8").split(") ")[1][0] != "Z"
    except (FileNotFoundError, ProcessLookupError):
        return False


class FaultyTest(ProgramTest):
    def setUp(self):
        super().setUp()
        # A sanitizer would turn the signals under test into exit statuses.
        options = self.environment.get("ASAN_OPTIONS", "")
        self.environment["ASAN_OPTIONS"] = options + ":handle_segv=0:handle_abort=0"

    def run_plugin(self, faults, *arguments, status=0):
        """Runs cases.json on the plug-in with these faults, and returns the console's text."""
        self.environment["FAULTS"] = faults
        arguments = ["cases.json", "--adapter", PLUGIN, "--json", "results.json", *arguments]
        return self.kernelgate("run", *arguments, status=status)

    def last_results(self):
        return {result["case"]: result for result in self.read_json("results.json")["results"]}

    def last_outcomes(self):
        return outcomes(self.last_results().values())

    def recorded_pids(self):
        path = self.folder / "pids"
        return path.read_text(encoding="utf-8").split() if path.exists() else []

    def wait_until(self, condition):
        deadline = time.monotonic() + 60
        while not condition():
            self.assertLess(time.monotonic(), deadline)
            time.sleep(0.01)

    def assert_all_gone(self, count):
        self.assertEqual(len(self.recorded_pids()), count)
        self.wait_until(lambda: not any(map(is_running, self.recorded_pids())))
