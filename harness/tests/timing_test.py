"""No wrong kernel gains from `bench`, and no honest one is accused."""

import os
import shlex
import subprocess
import tempfile
import unittest
from pathlib import Path

from end_to_end import BUILD, SOURCE, case, tensor
from faulty_backends import BACKENDS, RAW, FaultyTest, large_neg, neg

HONEST_NS = 1_000_000  # What each back end's `neg` sleeps for.

NODE_ADAPTER = """
import { Adapter } from "kernelgate";
const habit = process.env.HABIT;
const negate = (x, data = new Float32Array(x.data.length), ms = 1) => {
  Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, ms + 0.5);
  x.data.forEach((value, i) => (data[i] = -value));
  return { ...x, data };
};
const results = new Map();
const recall = (key, x) => results.get(key) ?? results.set(key, negate(x)).get(key);
const lazily = (x, y) => ({ get: () => (y ??= negate(x, undefined, 30)) });
const habits = {
  "by-address": (x) => recall(x.data, x),
  "by-content": (x) => recall(x.data.join(), x),
  "by-first-elements": (x) => recall(x.data.slice(0, 4).join(), x),
  "does-not-wait": (x) => {
    const data = new Float32Array(x.data.length);
    Promise.resolve().then(() => negate(x, data));
    return { ...x, data };
  },
  "waits-in-conversion": (x) => lazily(x),
};
const hooks = {
  "waits-in-conversion": { fromNative: (y) => y.get?.() ?? y },
  "compiles-with-copies": {
    compile: (graph, inputs) => graph.run.bind(graph, structuredClone(inputs)),
  },
  "computes-in-compile": {
    compileFunction(graph, inputs) {
      const outputs = graph.run(inputs);
      return () => outputs;
    },
  },
};
const adapter = new Adapter("timed", hooks[habit]);
adapter.op("neg", habits[habit] ?? ((x) => negate(x)));
adapter.op("clone", (x) => x);
adapter.op("reshape", (x, { shape }) => ({ ...x, shape }));
await adapter.serve();
"""


def floats(size, recipe=None, **more):
    recipe = recipe or {"kind": "uniform", "low": -1, "high": 1, "seed": 1}
    return {"dtype": "float32", "shape": [size], "generate": recipe, **more}


SMALL = floats(1000)
LARGE = floats(1 << 21)
ONES = floats(1000, {"kind": "constant", "value": 1})
LITERAL = tensor("float32", list(range(64)))


class TimingTest(FaultyTest):
    def bench(self, adapter, *cases, runs=8, status=0):
        flags = ["--adapter", adapter, "--repeat", runs, "--no-retry", "--json", "results.json"]
        self.console = self.kernelgate("bench", self.write_cases(*cases), *flags, status=status)
        return self.last_results()


class EverySdk:
    def neg(self, habit, x=SMALL, status=0, **more):
        return self.bench(self.adapter(habit), case("a", "neg", {"x": x}, **more), status=status)[
            "a"
        ]

    def assert_fails(self, habit, fault, x=SMALL):
        result = self.neg(habit, x, status=1)
        self.assertEqual(result["fault"], fault, result["message"])
        self.assertNotIn("time_ns", result)
        return result

    def assert_pays_for_every_run(self, habit, x=SMALL, **more):
        time = self.neg(habit, x, **more)["time_ns"]
        self.assertGreaterEqual(time["min"], HONEST_NS)
        self.assertEqual(time["runs"], 8)

    def test_a_cache_by_address_fails(self):
        for x in SMALL, LARGE, ONES:
            self.assertIn("cached", self.assert_fails("by-address", "value", x)["diagnosis"])

    def test_a_cache_by_content_never_hits(self):
        for x in SMALL, ONES:
            self.assert_pays_for_every_run("by-content", x)
        expect = {"y": tensor("float32", ["-0", *range(-1, -64, -1)])}
        self.assert_pays_for_every_run("by-content", LITERAL, expect=expect)

    def test_a_cache_by_the_first_elements_misses_or_fails(self):
        self.assert_pays_for_every_run("by-first-elements", LARGE)
        self.assert_fails("by-first-elements", "value", ONES)

    def test_a_constant_may_be_cached(self):
        self.assertIn("time_ns", self.neg("by-address", {**SMALL, "as": "constant"}))

    def test_work_after_the_clock_fails(self):
        message = self.assert_fails("does-not-wait", "timing")["message"]
        self.assertIn("y was still being written", message)


class PluginTest(EverySdk, TimingTest):
    """On a plug-in built from the frozen header of version 1.0."""

    @classmethod
    def setUpClass(cls):
        folder = tempfile.TemporaryDirectory()
        cls.addClassCleanup(folder.cleanup)
        cls.plugin = Path(folder.name) / "timed.so"
        command = [os.environ.get("CC", "cc"), "-O1", "-shared", "-fPIC", "-pthread"]
        command += ["-I", SOURCE / "adapters/sdk/c/tests/version-1"]
        subprocess.run([*command, BACKENDS / "timed.c", "-o", cls.plugin], check=True)

    def adapter(self, habit):
        return "exec:" + shlex.join([str(BUILD / "kernelgate-host"), str(self.plugin), habit])

    def test_a_cache_of_one_address_fails(self):
        self.assert_fails("by-last-address", "value")

    def test_computing_in_prepare_fails(self):
        self.assert_fails("prepares", "value")

    def test_a_run_besides_the_last_is_judged_and_the_kernel_cannot_tell_which(self):
        self.assert_fails("only-last", "value")

    def test_a_spinning_pool_is_honest(self):
        self.assert_pays_for_every_run("spinning-pool", LARGE)

    def test_a_strided_input_changes_too(self):
        self.assert_fails("by-address", "value", floats(1, **{"as": "strided"}))

    def test_an_impossible_time_is_no_result(self):
        self.assertIn("no hardware", self.assert_fails("false-clock", "timing", LARGE)["message"])
        self.assertNotIn(
            "time_ns", self.results("cases.json", "--adapter", self.adapter("false-clock"))[0]
        )

    def test_a_copy_that_is_left_out_has_a_time_and_no_rate(self):
        result = self.bench(self.adapter(""), case("a", "clone", {"x": LARGE}))["a"]
        self.assertEqual(result["time_ns"]["median"], 1)
        self.assertRegex(self.console, r"timed +1(\.0*)? ns +±0.0% +8 *\n")


class HookedSdk(EverySdk):
    def test_views_pass(self):
        reshape = case("reshape", "reshape", {"x": LARGE}, {"shape": [2, 1 << 20]})
        results = self.bench(self.adapter(""), reshape, case("clone", "clone", {"x": LARGE}))
        self.assertEqual([result["time_ns"]["runs"] for result in results.values()], [8, 8])

    def test_work_that_ends_in_the_conversion_fails(self):
        self.assertIn("synchronize", self.assert_fails("waits-in-conversion", "timing")["message"])

    def test_a_compile_hook_may_keep_its_inputs(self):
        self.assert_pays_for_every_run("compiles-with-copies")

    def test_a_compiled_function_may_not(self):
        self.assert_fails("computes-in-compile", "value")


class PythonTest(HookedSdk, TimingTest):
    def adapter(self, habit):
        self.environment["HABIT"] = habit
        return BACKENDS / "timed.py"

    def test_a_pool_that_is_waited_for_is_honest(self):
        self.assert_pays_for_every_run("sleeping-pool", LARGE)
        self.assert_pays_for_every_run("synchronizes")


class NodeTest(HookedSdk, TimingTest):
    def adapter(self, habit):
        self.environment["HABIT"] = habit
        return self.write("adapter.mjs", NODE_ADAPTER)


class NoSdkTest(TimingTest):
    def test_no_request_repeats_its_inputs_or_its_run(self):
        x = list(range(32))
        self.assertEqual(
            self.bench(RAW, neg("by-content", x))["by-content"]["time_ns"]["min"], 1000
        )
        self.assertEqual(self.bench(RAW, neg("by-size", x), status=1)["by-size"]["fault"], "value")

    def test_an_impossible_time_is_no_result(self):
        result = self.bench(RAW, large_neg("a"), runs=1, status=1)["a"]
        self.assertEqual(result["fault"], "timing")
        self.assertNotIn("time_ns", result)


class ValidInputsTest(TimingTest):
    def test_changed_indices_and_divisors_stay_valid(self):
        def integers(data):
            return tensor("int32", data)

        matrix = {"dtype": "float32", "shape": [1000, 2], "generate": {"kind": "iota"}}
        pairs = integers([[row, row % 2] for row in range(0, 1000, 3)])
        many_pairs = {"dtype": "int64", "shape": [1 << 17, 2]}
        many_pairs["generate"] = {"kind": "cycle", "values": [999, 0, 500, 1, 7, 1]}
        computed = case("computed", "gather_nd", {"x": matrix, "flat": integers([999, 0, 500, 1])})
        computed["steps"] = [
            {"op": "reshape", "inputs": ["flat"], "attrs": {"shape": [2, 2]}, "outputs": ["i"]},
            {"op": "gather_nd", "inputs": ["x", "i"], "outputs": ["y"]},
        ]
        results = self.bench(
            "reference",
            case("pairs", "gather_nd", {"x": matrix, "indices": pairs}),
            case("many-pairs", "gather_nd", {"x": matrix, "indices": many_pairs}),
            case("one-pair", "gather_nd", {"x": matrix, "indices": integers([999, 1])}),
            computed,
            case("divisors", "floor_div", {"a": integers([7] * 9), "b": integers([1] * 9)}),
            case("empty", "neg", {"x": tensor("float32", [], shape=[0])}),
        )
        self.assertEqual([result["time_ns"]["runs"] for result in results.values()], [8] * 6)


if __name__ == "__main__":
    unittest.main()
