"""What a baseline, a partial case or a single call could hide must break the gate."""

import json
import unittest

from end_to_end import ProgramTest, case, tensor

ADAPTER = """
import os
import numpy as np
from kernelgate import Adapter

FAULTS = os.environ["FAULTS"].split()
adapter = Adapter("mine")
functions = dict(neg=np.negative, tanh=np.tanh, sin=np.sin)
if "no-cos" not in FAULTS:
    functions["cos"] = np.cos
for name, function in functions.items():
    adapter.op(name)(np.zeros_like if name in FAULTS else function)
if "cos-aborts" in FAULTS:
    adapter.op("cos")(lambda x: os.abort())

@adapter.compile_function
def fuse(graph, _inputs):
    ops, calls = " ".join(step.op for step in graph.steps), []
    def run(*inputs):
        calls.append(None)
        is_wrong = ("fusion" in FAULTS and "sin cos" in ops) or f"call-{len(calls)}" in FAULTS
        return [y + np.float32(0.01) if is_wrong else y for y in graph(*inputs)]
    return run

adapter.serve()
"""
X = tensor("float32", [0.1 * i for i in range(1, 20)])


def make_model(ops, **more):
    steps = [
        {"op": op, "inputs": [f"v{i}"], "outputs": [f"v{i + 1}"], "name": f"{op}{i}"}
        for i, op in enumerate(ops.split())
    ]
    return {"id": "model", "inputs": {"v0": X}, "steps": steps, **more}


class HiddenFaultsTest(ProgramTest):
    def run_with(self, faults, *options, status):
        self.environment["FAULTS"] = faults
        adapter = self.write("mine.py", ADAPTER)
        options = "cases.json", "--adapter", adapter, "--json", "report.json", *options
        self.output = self.kernelgate("run", *options, status=status)
        return self.read_json("report.json")["results"]

    def write_baseline(self, faults):
        self.run_with(faults, "--write-baseline", "baseline.json", status=0)
        return self.read_json("baseline.json")

    def gate(self, faults, status):
        return self.run_with(faults, "--baseline", "baseline.json", status=status)

    def test_a_models_known_failure_holds_alone_and_hides_no_other_step(self):
        self.write_cases(make_model("tanh neg cos tanh sin cos tanh"))
        baseline = self.write_baseline("neg")
        self.assertEqual(baseline["wrong_steps"], {"model": {"culprit": ["neg1"]}})
        for has_record in True, False:
            with self.subTest(has_record=has_record):
                self.gate("neg", status=0)
                for faults, steps in ("neg cos", "cos2, cos5"), ("neg fusion", "sin4, cos5"):
                    (result,) = self.gate(faults, status=1)
                    self.assertEqual(result["standing"], "regression")
                    self.assertIn(f"not recorded: {steps}.", result["reason"])
            baseline.pop("wrong_steps", None)
            self.write("baseline.json", json.dumps(baseline))

    def test_a_known_bad_fusion_hides_no_wrong_step(self):
        self.write_cases(make_model("tanh sin cos neg"))
        self.write_baseline("fusion")
        self.gate("fusion", status=0)
        self.assertEqual(self.gate("fusion neg", status=1)[0]["standing"], "regression")

    def test_a_run_with_no_pass_names_its_cause(self):
        self.write_cases(case("a", "neg", {"x": X}), case("b", "tanh", {"x": X}))
        self.run_with("neg tanh", status=1)
        self.assertNotIn("passed no case", self.output)
        self.run_with("neg tanh", "--write-baseline", "baseline.json", status=1)
        self.assertIn("each selected one fails", self.output)
        self.write_cases(make_model("neg cos"))
        self.run_with("no-cos", status=1)
        self.assertRegex(self.output, "supports none that is selected.*cos")
        self.assertNotIn("reaches its library", self.output)

    def test_an_op_that_the_baseline_does_not_mention(self):
        self.write_cases(case("a", "neg", {"x": X}), case("b", "cos", {"x": X}))
        baseline = self.write_baseline("no-cos")
        self.gate("", status=0)
        for faults in "cos", "no-cos cos-aborts":
            self.assertEqual(self.gate(faults, status=1)[1]["standing"], "regression")
            self.assertIn("scope.excluded_ops", self.output)
        baseline["scope"]["excluded_ops"] = ["cos"]
        self.write("baseline.json", json.dumps(baseline))
        self.assertEqual(self.gate("cos", status=0)[1]["standing"], "out_of_scope")
        self.assertEqual(self.write_baseline("cos"), baseline)

    def test_left_out_nodes_are_inconclusive_in_every_form(self):
        nodes = ["/lstm (no op for LSTM)", "/fc (it reads what is left out)"]
        self.write_cases(make_model("neg tanh", left_out=nodes))
        self.assertIn("leaves out 2 nodes", self.kernelgate("check", "cases.json"))
        forms = ["--junit", "junit", "--markdown", "markdown", "--html", "html"]
        for options, status in ([], 1), (["--write-baseline", "baseline.json"], 0):
            (result,) = self.run_with("", *forms, *options, status=status)
            self.assertEqual(result["verdict"], "inconclusive")
            for text in [self.output, *((self.folder / x).read_text() for x in forms[1::2])]:
                for expected in ["2 nodes", *nodes]:
                    self.assertIn(expected, text)

    def test_a_compiled_graph_is_verified_on_later_calls(self):
        for test_case in case("a", "neg", {"x": X}), make_model("neg tanh"):
            self.write_cases(test_case)
            self.assertIn("in call 2", self.run_with("call-2", status=1)[0]["message"])
            (result,) = self.run_with("call-5", "--repeat", 5, status=1)
            self.assertIn("in call 5", result["message"])


if __name__ == "__main__":
    unittest.main()
