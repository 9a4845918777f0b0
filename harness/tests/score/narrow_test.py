"""The allowances of narrow formats admit their approximations, and nothing much worse."""

import sys
import tempfile
import unittest
from pathlib import Path

from end_to_end import SOURCE
from runs import results_of

sys.path.append(str(SOURCE / "adapters/sdk/python"))

from reported.witness import case_of, random, step  # noqa: E402
from score_test import default_cases  # noqa: E402

CASES = default_cases()
PRODUCTS = [x for x in CASES if x["id"].startswith("quantized_matmul/") and len(x["steps"]) == 1]
LONG_ROWS = [x for x in PRODUCTS if "x14336-" in x["id"] and "f16-" not in x["id"]]
# Its one row of x cancels over the wrong block, to a hundredth of the usual size.
CANCELS = "q2-k-trained-1x14336-by-17-8-bit-float32"
# This one cancels to a quarter, which is within what rounding to float16 may cost.
NEARLY_CANCELS = "q4-1-trained-1x14336-by-17-8-bit-float32"


def float8_products():
    for depth in [128, 1024, 4096]:
        for low in [-4, 0]:
            a = random("float8_e4m3fn", 16, depth, low=low, high=4)
            b = random("float8_e4m3fn", depth, 24, low=low, high=4)
            for of_a, of_b in [((1, 1), (1, 1)), ((16, depth // 128), (depth // 128, 1))]:
                scales = (random("float32", *shape, low=0.5, high=2) for shape in (of_a, of_b))
                yield case_of(f"{depth}-{low}-{of_a[0]}", step("scaled_matmul", a, b, *scales))


class NarrowTest(unittest.TestCase):
    def judged(self, back_end, cases, *allowances):
        named = [case | {"id": f"{back_end}::{case['id']}"} for case in cases]
        options = [word for allowance in allowances for word in ("--allow", allowance)]
        with tempfile.TemporaryDirectory() as folder:
            results = results_of(named, Path(folder) / "cases.json", "adapter.py", *options)
        self.assertTrue(results)
        return results

    def assert_all(self, verdict, results):
        others = [f"{x['case']}: {x.get('message')}" for x in results if x["verdict"] != verdict]
        self.assertEqual(others, [])
        self.assertLessEqual({x.get("fault") for x in results}, {None, "value", "precision"})

    def test_8_bit_activations_pass_only_with_their_allowance(self):
        self.assert_all("pass", self.judged("8-bit-activations", PRODUCTS, "quantized-activations"))
        usual = [case for case in LONG_ROWS if "8-bit" not in case["id"]]
        strict = self.judged("8-bit-activations", usual)
        self.assert_all("fail", strict)
        for result in strict:
            self.assertIn("--allow quantized-activations", result["diagnosis"])
        self.assert_all("fail", self.judged("4-bit-activations", usual, "quantized-activations"))

    def test_a_wrong_scale_in_one_block_of_one_row_fails(self):
        cases = [case for case in LONG_ROWS if not case["id"].endswith(CANCELS)]
        self.assert_all("fail", self.judged("one-wrong-scale", cases))
        made_for_it = [
            case
            for case in cases
            if "8-bit" in case["id"] and not case["id"].endswith(NEARLY_CANCELS)
        ]
        back_end = "one-wrong-scale-and-8-bit-activations"
        self.assert_all("fail", self.judged(back_end, made_for_it, "quantized-activations"))

    def test_the_sums_of_tensor_cores_pass_only_with_their_allowance(self):
        cases = list(float8_products())
        shipped = [
            x for x in CASES if x["id"].startswith("scaled_matmul/") and len(x["steps"]) == 1
        ]
        small = [
            x for x in shipped if max(x["inputs"]["a"]["shape"]) < 3000 and "nan" not in x["id"]
        ]
        for back_end in ["13-bit-sums", "13-bit-sums-promoted"]:
            self.assert_all("pass", self.judged(back_end, cases + small, "fp8-accumulate"))
        strict = self.judged("13-bit-sums", cases)
        self.assert_all("fail", strict)
        # Where the errors are one scale and nothing else, they do not show their cause.
        unexplained = [x for x in strict if "--allow fp8-accumulate" not in x["diagnosis"]]
        self.assertLessEqual(len(unexplained), 1)
        for result in unexplained:
            self.assertRegex(result["diagnosis"], "^the output is .* times the right one$")
        unscaled = [case for case in cases if case["id"].endswith("-1")]
        self.assert_all("fail", self.judged("8-bit-sums", unscaled, "fp8-accumulate"))


if __name__ == "__main__":
    unittest.main()
