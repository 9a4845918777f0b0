"""The README's first example, and what users are told of cases that cannot tell."""

import re
import unittest

from end_to_end import SOURCE, ProgramTest, case

EXAMPLES = SOURCE / "docs/examples"


def constant(dtype, length, value):
    return {"dtype": dtype, "shape": [length], "generate": {"kind": "constant", "value": value}}


def stalling_sum(**more):
    inputs = {"x": constant("bfloat16", 4096, 1), "ids": constant("int32", 4096, 0)}
    return case("stalls", "unsorted_segment_sum", inputs, {"num_segments": 1}, **more)


class RealSizesTest(ProgramTest):
    def test_the_readme_shows_what_its_example_prints(self):
        adapters = "--adapter", "reference", "--adapter", EXAMPLES / "tf32.py"
        right, wrong = self.results(EXAMPLES / "projection.json", *adapters, status=1)
        self.assertEqual(right["verdict"], "pass")
        self.assertLess(right["noise_ratio"], 1)
        self.assertLess(right["resolution"], 1e-4)
        self.assertEqual(wrong["fault"], "precision")
        readme = re.sub(r"\s+", " ", (SOURCE / "README.md").read_text())
        self.assertIn(wrong["message"].split(";")[0], readme)
        self.assertIn(wrong["diagnosis"], readme)

    def test_check_warns_of_a_case_that_then_breaks_the_gate(self):
        cases = self.write_cases(stalling_sum())
        self.assertRegex(self.kernelgate("check", cases), "stalls.*inconclusive.*told from zeros")
        (result,) = self.results(cases, "--adapter", "reference", status=1)
        self.assertEqual(result["verdict"], "inconclusive")

    def test_a_tolerance_is_never_inconclusive(self):
        cases = self.write_cases(stalling_sum(tolerance={"abs": 1e4, "rel": 0}))
        self.assertIn("0 warnings", self.kernelgate("check", cases))
        (result,) = self.results(cases, "--adapter", "reference")
        self.assertEqual(result["verdict"], "pass")

    def test_a_verdict_does_not_depend_on_the_threads(self):
        figures = []
        for threads in "1", "3":
            self.environment["OMP_NUM_THREADS"] = threads
            selection = "--filter", "layer/rms-norm-bfloat16", "--adapter", "reference"
            (result,) = self.results(EXAMPLES / "transformer-layer.json", *selection)
            figures.append((result["noise_ratio"], result["resolution"]))
        self.assertEqual(*figures)


if __name__ == "__main__":
    unittest.main()
