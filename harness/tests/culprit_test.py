"""When a graph fails, the step that is wrong is named, or else the smallest run of steps."""

import json
import unittest

from end_to_end import ProgramTest

ADAPTER = """
import os, sys
import numpy as np
from kernelgate import Adapter

FAULT = os.environ["FAULT"]
adapter = Adapter("mine")
for name, function in dict(tanh=np.tanh, add=np.add, mul=np.multiply, neg=np.negative).items():
    adapter.op(name)(function)
adapter.op("matmul")(lambda a, b, **_: a @ b)
adapter.op("round")(np.rint)
adapter.op("sin")(lambda x: sys.exit(1) if FAULT == "crash" else np.sin(x))
adapter.op("cos")(lambda x: np.cos(x) * np.float32(1.001 if FAULT == "cos" else 1))

def zero_tail(y, count):
    y = np.nextafter(y, np.inf)
    y.flat[y.size - count :] = 0
    return y

def fragile(graph, ops):
    if 2 <= len(graph.steps) <= 16:
        os.abort() if "abort" in FAULT else 1 / 0
    scale = np.float32(1.05 if "wrong" in FAULT and "sin neg" in ops else 1)
    if len(graph.steps) == 1:
        return graph
    return lambda *inputs: [zero_tail(y * scale, 0) for y in graph(*inputs)]

@adapter.compile_function
def fuse(graph, _inputs):
    ops = " ".join(step.op for step in graph.steps)
    if FAULT == "fusion" and "sin neg cos" in ops:
        return lambda *inputs: [y + np.float32(0.01) for y in graph(*inputs)]
    if FAULT.startswith("fragile"):
        return fragile(graph, ops)
    if FAULT == "crash-alone" and ops == "neg":
        os.abort()
    if FAULT.startswith("tail") and len(graph.steps) > 100:
        return lambda *inputs: [zero_tail(y, int(FAULT.split()[1])) for y in graph(*inputs)]
    if FAULT.startswith("whole") and len(graph.steps) > 100:
        return lambda *inputs: [y * np.float32(FAULT.split()[1]) for y in graph(*inputs)]
    return graph

adapter.serve()
"""


def chain(ops, named=True):
    def drawn(*shape):
        recipe = {"kind": "uniform", "low": -1, "high": 1, "seed": sum(shape)}
        return {"dtype": "float32", "shape": shape, "generate": recipe}

    steps, others = [], {"matmul": ["w"], "add": ["v0"], "mul": ["v0"]}
    for i, op in enumerate(ops.split(), 1):
        step = {"op": op, "inputs": [f"v{i - 1}", *others.get(op, [])], "outputs": [f"v{i}"]}
        steps.append(step | ({"name": f"<{op}> {i}"} if named else {}))
    return {"id": "chain", "inputs": {"v0": drawn(4, 32), "w": drawn(32, 32)}, "steps": steps}


class CulpritTest(ProgramTest):
    def judged(self, fault, case, *options, status=1):
        self.environment["FAULT"] = fault
        adapter = self.write("mine.py", ADAPTER)
        (result,) = self.results(
            self.write_cases(case), "--adapter", adapter, *options, status=status
        )
        return result

    def test_only_the_wrong_steps_are_named_and_saved(self):
        case = chain("matmul tanh cos matmul add cos mul")
        result = self.judged("cos", case, "--save", "saved")
        self.assertEqual(result["culprit"], ["<cos> 3", "<cos> 6"])
        again = self.results("saved", "--adapter", "mine.py", status=1)
        self.assertEqual([(x["ops"], x["verdict"]) for x in again], [(["cos"], "fail")] * 2)

    def test_a_step_without_a_name_goes_by_its_output(self):
        self.assertEqual(self.judged("cos", chain("tanh cos add", named=False))["culprit"], ["v2"])

    def test_a_crash_is_traced_to_its_step(self):
        result = self.judged("crash", chain("tanh sin add"))
        self.assertEqual((result["verdict"], result["culprit"]), ("crash", ["<sin> 2"]))

    def test_a_bad_fusion_is_the_smallest_run_that_fails(self):
        for named in [True, False]:
            result = self.judged("fusion", chain("tanh add " * 12 + "sin neg cos add tanh", named))
            self.assertNotIn("culprit", result)
            run = ["<sin> 25", "<neg> 26", "<cos> 27"] if named else ["v25", "v26", "v27"]
            self.assertEqual(result["failing_run"], run)
            self.assertTrue(result["failing_run_is_minimal"])

    def test_every_bad_fusion_is_named(self):
        result = self.judged("fusion", chain("sin neg cos " + "tanh add " * 20 + "sin neg cos add"))
        self.assertEqual(result["failing_run"], ["<sin> 1", "<neg> 2", "<cos> 3"])
        self.assertEqual(result["other_failing_runs"], [["<sin> 44", "<neg> 45", "<cos> 46"]])

    def test_a_window_that_aborts_or_raises_is_reported_and_is_no_evidence(self):
        case = chain("tanh add " * 15 + "sin neg " + "tanh add " * 4)
        for fault, cause in [("abort", "SIGABRT"), ("raise", "ZeroDivisionError")]:
            result = self.judged(f"fragile wrong {fault}", case)
            self.assertEqual(result["verdict"], "fail")
            self.assertIn(cause, result["unverified_runs"][0])
            self.assertLessEqual({"<sin> 31", "<neg> 32"}, set(result["failing_run"]))
            self.assertNotIn("failing_run_is_minimal", result)
            self.judged(f"fragile right {fault}", case, status=0)

    def test_a_step_that_crashes_only_alone_is_a_crash_with_its_name(self):
        result = self.judged("crash-alone", chain("tanh neg add"))
        self.assertEqual((result["verdict"], result["culprit"]), ("crash", ["<neg> 2"]))
        self.assertEqual([step["verdict"] for step in result["steps"]], ["pass", "crash", "pass"])

    def test_a_graph_too_deep_to_judge_whole_goes_by_its_steps(self):
        for named in [True, False]:
            case = chain("matmul sin " * 40 + "cos " + "matmul sin " * 40, named)
            self.assertEqual(self.judged("none", case, status=0)["verdict"], "pass")
            self.assertEqual(self.judged("cos", case)["culprit"], ["<cos> 81" if named else "v81"])

    def test_a_fused_graph_that_amplifies_rounding_is_inconclusive(self):
        for named in [True, False]:
            for factor in ["1.0001", "0"]:
                result = self.judged(f"whole {factor}", chain("matmul sin " * 80, named))
                self.assertEqual(result["verdict"], "inconclusive")
                self.assertIn("other values than its steps", result["message"])

    def test_a_deep_graph_is_verified_by_element(self):
        for named in [True, False]:
            case = chain("tanh add " * 80, named)
            self.assertLess(self.judged("tail 0", case, status=0)["resolution"], 1e-5)
            self.assertEqual(self.judged("tail 1", case)["verdict"], "fail")
            self.assertEqual(self.judged("whole 1.0001", case)["verdict"], "fail")

    def test_trial_runs_verify_what_follows_a_discontinuous_step(self):
        case = chain("matmul round " + "tanh add " * 80)
        result = self.judged("tail 0", case, status=0)
        self.assertLess(result["resolution"], 1e-5)
        self.assertNotIn("unjudged", result)
        result = self.judged("tail 1", case)
        self.assertEqual(result["verdict"], "inconclusive")
        self.assertIn("rounding may change the result of <round> 2", result["message"])

    def test_one_call_whose_errors_outgrow_its_values_is_no_pass(self):
        for depth in [16, 32, 80]:
            case = chain("matmul sin " * depth, named=False)
            last = case["steps"][-1]["outputs"]
            ops = {"deep": {"inputs": ["v0", "w"], "steps": case["steps"], "outputs": last}}
            case["steps"] = [{"op": "deep", "inputs": ["v0", "w"], "outputs": ["y"]}]
            file = self.write("deep.json", json.dumps({"format": 1, "ops": ops, "cases": [case]}))
            (result,) = self.results(file, "--adapter", "reference", status=1)
            self.assertEqual(result["verdict"], "inconclusive")

    def test_named_steps_may_round_a_rounded_result(self):
        result = self.judged("none", chain("matmul round add"), status=0)
        self.assertEqual([step["verdict"] for step in result["steps"]], ["pass"] * 3)


if __name__ == "__main__":
    unittest.main()
