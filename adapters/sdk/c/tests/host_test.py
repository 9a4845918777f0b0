"""The host's checks, on a plug-in built from the frozen version-1 header."""

import json
import os
import shlex
import subprocess
import tempfile
import unittest
from pathlib import Path

from end_to_end import BUILD, ProgramTest, case, tensor

HERE = Path(__file__).resolve().parent
HOST = BUILD / "kernelgate-host"

SMALL = tensor("float32", [1, 2, 3, 4])
# Large enough to go through shared memory, and to be checked where it arrives.
LARGE = {"dtype": "float32", "shape": [1 << 21], "generate": {"kind": "iota"}}


def build(path, *flags, compiler=None):
    command = [
        compiler or os.environ.get("CC", "cc"),
        "-std=c99",
        "-pedantic",
        "-Wall",
        "-Wextra",
        "-Werror",
    ]
    command += ["-shared", "-fPIC", "-I", HERE / "version-1", *flags]
    subprocess.run([*command, HERE / "misbehaving.c", "-o", path], check=True)
    return path


class HostTest(ProgramTest):
    @classmethod
    def setUpClass(cls):
        folder = tempfile.TemporaryDirectory()
        cls.addClassCleanup(folder.cleanup)
        cls.plugin = build(Path(folder.name) / "misbehaving.so")

    def adapter(self, habit):
        return "exec:" + shlex.join([str(HOST), str(self.plugin), *habit.split()])

    def clone(self, habit, x=SMALL, *flags, status=1, **more):
        cases = self.write_cases(case("clone", "clone", {"x": x}, **more))
        [result] = self.results(cases, "--adapter", self.adapter(habit), *flags, status=status)
        return result

    def test_each_misdeed_gets_its_fault_at_both_sizes(self):
        for habit, fault, message in [
            ("skips-last", "value", "never written"),
            ("overruns-output", "out_of_bounds_write", "past the end of y"),
            ("underruns-output", "out_of_bounds_write", "before the start of y"),
            ("overruns-input", "out_of_bounds_write", "past the end of x"),
            ("negates-input", "input_modified", "its input x"),
        ]:
            for x in SMALL, LARGE:
                with self.subTest(habit, large=x is LARGE):
                    result = self.clone(habit, x)
                    self.assertEqual(result["fault"], fault)
                    self.assertIn(message, result["message"] + result.get("diagnosis", ""))

    def test_later_calls_are_verified_and_their_guards_checked(self):
        for habit, fault in [
            ("wrong-in-call", "value"),
            ("overruns-in-call", "out_of_bounds_write"),
            ("modifies-in-call", "input_modified"),
        ]:
            for x in SMALL, LARGE:
                with self.subTest(habit, large=x is LARGE):
                    self.assertEqual(self.clone(f"{habit} 2", x)["fault"], fault)
            self.assertEqual(self.clone(f"{habit} 5", SMALL, "--repeat", 5)["fault"], fault)

    def test_a_stray_access_names_its_tensor_and_offset(self):
        odd = {**LARGE, "shape": [(1 << 21) + 3]}
        for habit, fault, words, offset in [
            ("reads-input 256", "read", "read 256 bytes past the end of x", 256),
            ("reads-input -4096", "read", "read 4096 bytes before the start of x", -4096),
            ("writes-input 600", "write", "wrote 600 bytes past the end of x", 600),
            ("writes-output 0", "write", "wrote just past the end of y", 0),
            ("writes-output 600", "write", "wrote 600 bytes past the end of y", 600),
            ("writes-output 4096", "write", "wrote 4096 bytes past the end of y", 4096),
            ("writes-output -600", "write", "wrote 600 bytes before the start of y", -600),
            ("writes-output -8192", "write", "wrote 8192 bytes before the start of y", -8192),
        ]:
            for x, size in (SMALL, 16), (odd, 4 * odd["shape"][0]):
                with self.subTest(habit, size=size):
                    result = self.clone(habit, x, "--no-retry")
                    self.assertEqual(result["fault"], "out_of_bounds_" + fault)
                    place = f"offset {offset if offset < 0 else size + offset} of its {size} bytes"
                    self.assertEqual(result["message"], f"the call {words}, at {place}")

    def test_a_read_that_runs_on_is_reported_where_it_left_the_tensor(self):
        self.assertIn("read just past the end of x", self.clone("reads-on", LARGE)["message"])

    def test_an_empty_tensor_has_no_element_to_read(self):
        empty = tensor("float32", [], shape=[0])
        self.assertEqual(self.clone("reads-input", empty)["fault"], "out_of_bounds_read")

    def test_address_sanitizer_sees_the_exact_ends(self):
        if b"__asan_init" in HOST.read_bytes():
            compiler, preload = "clang-22", ""  # Which built this host, and gave it the runtime.
        else:
            compiler, preload = "gcc", "LD_PRELOAD=$(gcc -print-file-name=libasan.so)"
        plugin = build(self.folder / "sanitized.so", "-g", "-fsanitize=address", compiler=compiler)
        self.adapter = lambda habit: f"exec:{preload} '{HOST}' '{plugin}' {habit}"
        for x in SMALL, {**LARGE, "shape": [(1 << 21) + 3]}:
            self.clone("none", x, status=0)
            for habit, words in [
                ("reads-input 0", "read just past the end of x"),
                ("reads-input -4", "read 4 bytes before the start of x"),
                ("writes-output 600", "wrote 600 bytes past the end of y"),
            ]:
                result = self.clone(habit, x, "--no-retry")
                self.assertIn(words, result["message"])
                self.assertIn("(AddressSanitizer: use-after-poison", result["message"])
                self.assertIn("Shadow bytes", result["log"])

    def test_a_right_value_that_equals_the_poison_passes(self):
        self.clone("none", tensor("int32", [-1, 0, -1]), status=0)
        self.clone("none", LARGE, status=0)

    def test_an_unwritten_element_fails_even_where_the_poison_is_right(self):
        for x in tensor("int32", [-1, -1]), tensor("float32", [1, "NaN"]):
            self.assertIn("1 of 2 elements", self.clone("skips-last", x)["message"])

    def test_timed_runs_are_checked_too(self):
        cases = self.write_cases(case("clone", "clone", {"x": SMALL}))
        output = self.kernelgate("bench", cases, "--adapter", self.adapter("skips-last"), status=1)
        self.assertIn("never written", output)

    def test_a_leak_is_found(self):
        self.clone("none", checks=["no_leak"], status=0)
        self.assertEqual(self.clone("leaks", checks=["no_leak"])["fault"], "leak")

    def test_a_strided_input_is_not_contiguous(self):
        x = tensor("int32", [[1, 2, 3], [4, 5, 6]], **{"as": "strided"})
        self.clone("none", x, status=0)
        self.assertEqual(self.clone("ignores-strides", x)["fault"], "value")

    def test_what_a_kernel_prints_stays_out_of_the_protocol(self):
        self.clone("prints", status=0)

    def test_a_plugins_own_clock_is_used(self):
        self.assertEqual(self.clone("times-itself", status=0)["time_ns"]["median"], 12345)

    def test_mistakes_of_the_plugin_are_named(self):
        self.assertIn("not called for y", self.clone("forgets-output")["message"])
        self.assertIn("axes: the op has no such", self.clone("misspells-attribute")["message"])
        self.assertIn("not \ufffd today", self.clone("rejects")["message"])

    def test_an_element_attribute_arrives_in_its_dtype(self):
        values = {
            "bool": [True],
            "int8": [-128],
            "int64": [2**53 + 1, -(2**63)],
            "float16": [65504, 2**-24, 1023 * 2**-24, 2**-14, -1.5, "-0", "NaN", "-Infinity"],
            "bfloat16": [2**-133, -3, "NaN", "Infinity"],
            "float32": [0.1, "-0"],
            "float64": [0.1, 1e300],
            "complex64": [[1, "-0"]],
        }
        cases = [
            case(
                f"{dtype}/{i}",
                "pad",
                {"x": tensor(dtype, [], shape=[0])},
                {"paddings": [[1, 0]], "value": value},
                expect={"y": tensor(dtype, [value], shape=[1])},
            )
            for dtype in values
            for i, value in enumerate(values[dtype])
        ]
        results = self.results(self.write_cases(*cases), "--adapter", self.plugin)
        self.assertEqual([result["verdict"] for result in results], ["pass"] * len(cases))

    def test_an_attribute_that_c_cannot_hold_is_unsupported(self):
        error = {"kind": "invalid_attribute"}
        cases = self.write_cases(
            case("clone", "clone", {"x": SMALL}),
            case("triple", "pad", {"x": SMALL}, {"paddings": [[1, 2, 3]]}, expect_error=error),
        )
        verdicts = {x["case"]: x["verdict"] for x in self.results(cases, "--adapter", self.plugin)}
        self.assertEqual(verdicts["triple"], "unsupported")

    def test_a_plugin_that_cannot_start_says_why(self):
        for adapter, reason in [
            (self.adapter("has-no-device"), "no accelerator found"),
            (build(self.folder / "newer.so", "-DMINOR=99"), "built for version 1.99"),
            (build(self.folder / "other.so", "-Dkernelgate_plugin=other"), "does not define"),
        ]:
            output = self.kernelgate("run", "--tag", "upstream", "--adapter", adapter, status=2)
            self.assertIn(reason, output)

    def replay(self, request, habit):
        command = [HOST, "--replay", request, self.plugin, habit]
        return subprocess.run(command, capture_output=True, text=True, check=False)

    def test_a_saved_failure_replays_without_the_harness(self):
        self.clone("overruns-output", LARGE, "--save", "saved")
        [request] = self.folder.glob("saved/**/request.bin")
        failing = self.replay(request, "overruns-output")
        self.assertEqual(failing.returncode, 1)
        self.assertEqual(json.loads(failing.stdout)["faults"][0]["fault"], "out_of_bounds_write")
        self.assertEqual(self.replay(request, "none").returncode, 0)

    def test_a_damaged_request_is_refused_with_the_cause(self):
        x = {"name": "x", "dtype": "int32", "shape": [1], "offset": 0}
        step = {"op": "clone", "inputs": ["x"], "outputs": ["y"], "attrs": {}}
        good = {"type": "run", "id": 1, "inputs": [x], "steps": [step], "outputs": ["y"]}

        def frame(**changes):
            header = json.dumps({**good, **changes})
            return f"@kernelgate {len(header)} 4\n{header}abcd"

        self.assertEqual(self.replay(self.write("good", frame()), "none").returncode, 0)
        for text, cause in [
            ("{}", "holds no recorded request"),
            (frame()[:30], "header is cut off"),
            (frame()[:-1], "payload is cut off"),
            (frame(inputs=[{**x, "offset": 1}]), "beyond the bytes"),
            (frame(inputs=[{**x, "shape": [2**62, 4]}]), "bad shape"),
            (frame(inputs=[{**x, "dtype": "int"}]), "is no dtype"),
            (frame(outputs=["z"]), "is not defined"),
            (frame(steps=3), "wrong type"),
        ]:
            done = self.replay(self.write("request", text), "none")
            self.assertEqual(done.returncode, 2, cause)
            self.assertIn(cause, done.stderr)


if __name__ == "__main__":
    unittest.main()
