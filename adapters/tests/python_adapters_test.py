"""What the adapters for Python libraries promise beyond their baselines."""

import os
import unittest
from pathlib import Path

from end_to_end import ENVIRONMENTS, ProgramTest, case, tensor


class PythonAdaptersTest(ProgramTest):
    def setUp(self):
        super().setUp()
        self.environment = dict(os.environ)  # Lets the harness find the libraries' environments.

    def test_xla_passes_the_upstream_where_tests(self):
        results = self.results("--adapter", "tensorflow:xla", "--tag", "upstream", "--op", "where")
        self.assertEqual([result["verdict"] for result in results], ["pass"] * 7)

    def test_cuda_variants_say_that_there_is_no_device(self):
        self.environment["CUDA_VISIBLE_DEVICES"] = ""
        for adapter in ["torch:cuda", "jax:cuda"]:
            output = self.kernelgate("run", "--adapter", adapter, "--tag", "upstream", status=2)
            self.assertIn("no CUDA device", output)

    def test_torch_compile_generates_kernels_for_a_call_and_its_gradient(self):
        generated = self.folder / "inductor"
        self.environment["TORCHINDUCTOR_CACHE_DIR"] = str(generated)
        ids = "rms_norm/gradient-rows-bfloat16", "attention/causal-with-cache-float32"
        flags = [word for each in ids for word in ("--filter", each)]
        results = self.results("--adapter", "torch:compile", *flags, "--timeout", 600)
        self.assertEqual([result["verdict"] for result in results], ["pass", "pass"])
        self.assertTrue(list(generated.rglob("*.so")))

    def test_onednn_takes_other_kernels_under_a_cap(self):
        self.results(
            "--adapter", "onednn:sse41", "--op", "conv2d", "--dtype", "float32", "--shard", "1/7"
        )
        (adapter,) = self.read_json("results.json")["adapters"]
        self.assertRegex(adapter["version"], r"\(sse41\)$")

    def test_a_missing_kernel_is_unsupported_with_the_librarys_reason(self):
        image = tensor("int32", [[[[1]]]])
        cases = self.write_cases(
            case("valid", "clone", {"x": image}),
            case("missing", "conv2d", {"x": image, "filter": image}),
        )
        results = {x["case"]: x for x in self.results(cases, "--adapter", "onnxruntime")}
        self.assertEqual(results["missing"]["verdict"], "unsupported")
        self.assertIn("tensor(int32)", results["missing"]["message"])

    def test_torch_on_a_device(self):
        self.environment.setdefault("KERNELGATE_PYTHON", str(ENVIRONMENTS / "libraries/bin/python"))
        x = tensor("float32", [1, 2, 3])
        copies = [
            case(f"clone/{dtype}/{layout}/{shape}", "clone", {"x": {**y, **layout}})
            for dtype in ["bool", "int64", "bfloat16", "complex64"]
            for layout in [{}, {"as": "strided"}]
            for shape in [[], [0], [3, 5]]
            for y in [{"dtype": dtype, "shape": shape, "generate": {"kind": "iota"}}]
        ]
        expected = {
            "good-index": ("pass", ""),
            "bad-index": ("pass", "rejected: CUDA error: device-side assert triggered"),
            "after-assert": ("pass", ""),
            "integer-conv": ("unsupported", "unable to find an engine"),
            "float-conv": ("unexpected_error", "unable to find an engine"),
            "overrun": ("out_of_bounds_write", "600 bytes past the end of x, at offset 612"),
            "illegal-access": ("crash", "exited"),
        }
        integers, floats = tensor("int32", [[[[1]]]]), tensor("float32", [[[[1]]]])
        cases = self.write_cases(
            case("good-index", "gather", {"x": x, "i": tensor("int32", [2])}),
            case("bad-index", "gather", {"x": x, "i": tensor("int32", [3])}, unspecified="range"),
            case("after-assert", "abs", {"x": x}),
            case("integer-conv", "conv2d", {"x": integers, "filter": integers}),
            case("float-conv", "conv2d", {"x": floats, "filter": floats}),
            *copies,
            case("overrun", "neg", {"x": x}),
            case("illegal-access", "neg", {"x": floats}),
        )
        stand_in = Path(__file__).with_name("torch_stand_in.py").resolve()
        flags = ["--adapter", stand_in, "--no-retry", "--startup-timeout", 300]
        for result in self.results(cases, *flags, status=1):
            with self.subTest(result["case"]):
                outcome, words = expected.get(result["case"], ("pass", ""))
                self.assertEqual(result.get("fault", result["verdict"]), outcome, result)
                self.assertIn(words, result.get("message", ""))


if __name__ == "__main__":
    unittest.main()
