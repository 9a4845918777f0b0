"""Real architectures and a trained model, imported whole, with and without a planted fault."""

import json
import subprocess
import tempfile
import unittest
from pathlib import Path

from end_to_end import BUILD, ENVIRONMENTS, ProgramTest

HERE = Path(__file__).resolve().parent
EXPORTER = ENVIRONMENTS / "models/bin/python"
SIZES = {
    "bert": ["tokens=37"],
    "llama": ["tokens=37"],
    "deep_llama": ["tokens=16"],
    "magika": ["unk__214=1"],
}
# The fault, and the op of the steps that can have it.
PLANTED = {
    "resnet18": [("padding", "conv2d")],
    "mobilenet_v3": [("16-bit-operands", "conv2d")],
    "vit": [("tanh-gelu", "gelu")],
    "bert": [("tanh-gelu", "gelu"), ("16-bit-operands", "matmul")],
    "llama": [("16-bit-operands", "matmul")],
    "magika": [("16-bit-operands", "conv2d")],
}


class ModelsTest(ProgramTest):
    @classmethod
    def setUpClass(cls):
        folder = tempfile.TemporaryDirectory()
        cls.addClassCleanup(folder.cleanup)
        cls.models = Path(folder.name)
        subprocess.run([EXPORTER, "-B", HERE / "export_models.py", cls.models], check=True)

    def setUp(self):
        super().setUp()
        self.use_each_adapters_environment()

    def imported(self, name, *options):
        sizes = [word for size in SIZES.get(name, []) for word in ("--dim", size)]
        command = [BUILD / "kernelgate-import-onnx", self.models / f"{name}.onnx", "--out", name]
        output = self.output_of([*command, *sizes, *options], 0, self.folder, self.environment)
        self.assertNotIn("unjudged", output)
        return json.loads(next((self.folder / name).glob("*.json")).read_bytes())["cases"]

    def test_each_passes_whole_and_a_planted_fault_is_named(self):
        for name, faults in PLANTED.items():
            (case,) = self.imported(name)
            self.assertNotIn("tolerance", case)
            for result in self.results(name, "--adapter", "torch", "--adapter", "onnxruntime"):
                self.assertEqual(result["verdict"], "pass", name)
                # Magika takes a variance as E[x²] - E[x]², so the order of its sums matters.
                self.assertLess(result["resolution"], 0.1 if name == "magika" else 1e-3)
            for fault, op in faults:
                steps = [step for step in case["steps"] if step["op"] == op]
                target = steps[len(steps) // 2]
                self.environment |= {"PLANTED_FAULT": fault, "PLANTED_IN": target["outputs"][0]}
                with self.subTest(name, fault=fault):
                    run = [
                        name,
                        "--adapter",
                        f"exec:'{ENVIRONMENTS}/libraries/bin/python' '{HERE}/planted_adapter.py'",
                        "--save",
                        f"{name}-saved",
                    ]
                    (result,) = self.results(*run, status=1)
                    self.assertEqual(result["culprit"], [target["name"]])
            saved = self.results(f"{name}-saved", "--adapter", "reference")
            self.assertEqual([result["verdict"] for result in saved], ["pass"] * len(faults))

    def test_a_deep_float16_model_is_verified_whole_and_bad_fusions_fail(self):
        (case,) = self.imported("deep_llama")
        (result,) = self.results("deep_llama", "--adapter", "onnxruntime")
        self.assertLess(result["resolution"], 0.03)
        ops = {step["name"]: step["op"] for step in case["steps"]}
        adapter = f"exec:'{ENVIRONMENTS}/libraries/bin/python' '{HERE}/fusing_adapter.py'"
        for fault, op in ("logits", "matmul"), ("softmax", "softmax"), ("swish", "sigmoid"):
            self.environment["FUSION_FAULT"] = fault
            with self.subTest(fault):
                (result,) = self.results("deep_llama", "--adapter", adapter, status=1)
                self.assertEqual(result["verdict"], "fail")
                self.assertIn(op, [ops[name] for name in result["failing_run"]])
                self.assertEqual("SIGABRT" in str(result.get("unverified_runs")), fault == "swish")

    def test_each_op_has_the_distinct_calls_with_their_real_shapes(self):
        cases = self.imported("resnet18", "--each-op")
        convolutions = [case for case in cases if case["steps"][0]["op"] == "conv2d"]
        # The stem, four stages of 3×3, and three that halve the image by a 3×3 and by a 1×1.
        self.assertEqual(len(convolutions), 11)
        self.assertIn("Conv/1x224x224x3-by-7x7x3x64-float32", convolutions[0]["id"])
        results = self.results("resnet18", "--adapter", "onnxruntime")
        self.assertEqual([result["verdict"] for result in results], ["pass"] * len(cases))
        timed = self.kernelgate("bench", "resnet18", "--adapter", "reference", "--filter", "*Gemm*")
        self.assertIn("Gemm/1x512-by-1000x512", timed)


if __name__ == "__main__":
    unittest.main()
