"""Each approximation passes with its allowance and not without. What is worse still fails.

SCORE_ONLY=GLOB,... picks allowances by name. SCORE_WHOLE=1 takes every shipped case, and not
only the small written ones and a sample of the small constructed ones.
"""

import os
import re
import sys
import tempfile
import unittest
from collections import Counter, defaultdict
from pathlib import Path

import numpy as np
from end_to_end import SOURCE
from runs import is_chosen, results_of

sys.path.append(str(SOURCE / "adapters/sdk/python"))

import score_test  # noqa: E402
from approximate import APPROXIMATE, BY_NAME  # noqa: E402
from faulty import FAULTY  # noqa: E402
from model.arithmetic import BF16, F16, F32  # noqa: E402
from model.workloads import Workload  # noqa: E402

SMALL = 2**12
DATA = "normal positive constant outliers"
PRODUCT, IMAGE, ROWS = (8, 4096, 32), (14, 64, 16), (8, 4096)

# For each allowance: the graph, its sizes, dtypes and kinds of data.
MODELS = {
    "tf32": [
        ("matmul", PRODUCT, [F32], f"{DATA} alternating"),
        ("conv2d", IMAGE, [F32], DATA),
        ("matmul_gradient", (8, 32, 4096), [F32], "normal positive constant"),
        ("mlp", (4, 256, 1024), [F32], "normal positive"),
        ("attention", (1, 64, 256, 64), [F32], "normal constant"),
        ("mlp_gradient", (16, 64, 256), [F32], "normal"),
    ],
    "narrow-partial-sums": [
        ("matmul", (32, 4096, 64), [F16, BF16], f"{DATA} alternating sorted"),
        ("matmul_gradient", (8, 32, 4096), [F16], "normal"),
        ("mlp", (4, 256, 1024), [F16, BF16], "normal"),
    ],
    "fast-convolution": [("conv2d", IMAGE, [F32, F16, BF16], f"{DATA} offset")],
    "shader-maths": [
        ("softmax", ROWS, [F32, F16, BF16], "wide"),
        ("log_softmax", ROWS, [F32, F16], "wide outliers"),
        ("layer_norm", ROWS, [F32], "normal"),
        ("swiglu", ROWS, [F32, F16], "wide"),
        ("attention", (1, 64, 256, 64), [F32, F16], "normal"),
        ("softmax_gradient", (8, 2048), [F32], "wide"),
    ],
}

# Back ends that must fail every case whose id matches, with the allowance on.
WORSE = {
    "tf32": {
        "bfloat16-operands": r"(matmul|conv2d|mlp|attention|matmul_gradient)/.*-normal",
        "tf32-losing-a-term": r"(matmul|conv2d)/.*-(normal|positive)",
    },
    "narrow-partial-sums": {"16-bit-accumulator": r"matmul/.*16-(normal|positive|constant)"},
    "fast-convolution": {
        "winograd-losing-a-tap": r"conv2d/.*-(normal|positive)",
        "winograd-of-float32-in-float16": r"conv2d/.*float32-(normal|outliers)",
        "tf32-to-even": r"conv2d/.*float32-(normal|outliers)",
    },
}
SURE_FIGURES = "sin cos tan exp log tanh atan2 pow atan asin acos sinh cosh asinh acosh atanh"

# The score's faults of precision, and those among them that are within an allowance.
NEAR_KINDS = "estimate-as-result narrow-accumulator pow-through-exp rounding-or-trap offset"
WITHIN = {
    # Each is the approximation itself.
    "tf32": {f"narrow-accumulator/{name}" for name in ("matmul/2", "matmul/3", "conv2d/2")},
    "narrow-partial-sums": set(),
    "fast-convolution": set(),
    "shader-maths": {
        "pow-through-exp/pow/1",
        "estimate-as-result/sin/1",
        "estimate-as-result/log1p/1",
    },
}


def is_fine(result):
    """Nothing is promised of a transform of infinity or NaN, or of a shader's tan at its poles."""
    is_open = re.search("conv2d/.*(non-finite|infinit|nan)|tan/near-multiples", result["case"])
    return result["verdict"] == "pass" or (is_open and result["verdict"] == "inconclusive")


class AllowancesTest(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        folder = tempfile.TemporaryDirectory()
        cls.addClassCleanup(folder.cleanup)
        cls.folder = Path(folder.name)
        cls.allowances = list(filter(is_chosen, APPROXIMATE))
        cls.shipped = [
            case
            for position, case in enumerate(score_test.default_cases())
            if "SCORE_WHOLE" in os.environ
            or (
                score_test.running_order(case)[1] <= SMALL
                and (position % 7 == 0 or "constructed" not in case.get("tags", []))
            )
        ]

    def reaching(self, kernels):
        return [x for x in self.shipped if not score_test.kernels_of(x).isdisjoint(kernels)]

    def model_cases(self, allowance):
        cases = []
        for graph, sizes, dtypes, kinds in MODELS[allowance]:
            for workload in [
                Workload(graph, sizes, dtype, data, (), ())
                for dtype in dtypes
                for data in kinds.split()
            ]:
                built, folder = workload.build(), self.folder / workload.name
                folder.mkdir(parents=True, exist_ok=True)
                for name, x in built.inputs.items():
                    np.save(folder / name, x)
                request = built.request()
                del request["outputs"]
                inputs = {name: {"npy": f"{workload.name}/{name}.npy"} for name in built.inputs}
                cases.append({"id": workload.name, "inputs": inputs, **request})
        return cases

    def results(self, cases_by_back_end, *allowances, fail_fast=False):
        cases = [
            case | {"id": f"{name}::{case['id']}"}
            for name, cases in cases_by_back_end.items()
            for case in cases
        ]
        options = [word for allowance in allowances for word in ("--allow", allowance)]
        options += ["--fail-fast"] if fail_fast else []
        by_back_end = defaultdict(list)
        for result in results_of(cases, self.folder / "cases.json", "adapter.py", *options):
            if not score_test.counts_live_tensors(result):
                by_back_end[result["case"].partition("::")[0]].append(result)
        return by_back_end

    def check_approximations(self, allowance, cases):
        every = dict.fromkeys(APPROXIMATE[allowance], cases)
        allowed, strict = self.results(every, allowance), self.results(every)
        for name in every:
            pairs = list(zip(allowed[name], strict[name], strict=True))
            failed = [y for x, y in pairs if (x["verdict"], y["verdict"]) == ("pass", "fail")]
            named = Counter(
                re.findall(r"--allow (\S+)", x.get("diagnosis", "") + "--allow none")[0]
                for x in failed
            )
            opened = sum(x.get("unjudged", 0) > y.get("unjudged", 0) for x, y in pairs)
            print(
                f"{name}: fails {len(failed)} of {len(pairs)} without {allowance}, naming",
                f"{dict(named)}; it leaves more unjudged in {opened}",
                flush=True,
            )
            with self.subTest(name):
                flagged = [f"{x['case']}: {x['message']}" for x in allowed[name] if not is_fine(x)]
                self.assertFalse(bool(flagged), "\n".join(["flagged:", *flagged]))
                # A hint needs evidence of its cause, which not every failure holds.
                self.assertGreaterEqual(2 * named[allowance], len(failed))
                self.assertLessEqual(opened, len(pairs) / 4)
            yield len(failed)

    def test_approximations_pass_the_shipped_cases_only_with_their_allowance(self):
        for allowance in self.allowances:
            cases = self.reaching(next(iter(APPROXIMATE[allowance].values())))
            self.assertGreater(min(self.check_approximations(allowance, cases)), 0)

    def test_approximations_pass_at_model_sizes_with_their_allowance(self):
        for allowance in self.allowances:
            cases = self.model_cases(allowance)
            self.assertGreater(max(self.check_approximations(allowance, cases)), 0)

    def test_the_nearest_wrong_kernels_fail_at_model_sizes_and_are_not_excused(self):
        for allowance in filter(is_chosen, WORSE):
            cases = self.model_cases(allowance)
            chosen = {
                name: [case for case in cases if re.fullmatch(pattern, case["id"])]
                for name, pattern in WORSE[allowance].items()
            }
            allowed, strict = self.results(chosen, allowance), self.results(chosen)
            for name in chosen:
                self.assertTrue(allowed[name], name)
                for result, without in zip(allowed[name], strict[name], strict=True):
                    with self.subTest(result["case"], ratio=result.get("noise_ratio")):
                        self.assertIn(result.get("fault"), ("value", "precision"))
                        self.assertNotIn(f"--allow {allowance}", without.get("diagnosis", ""))

    def test_twice_the_promised_error_fails_in_each_function(self):
        if "shader-maths" not in self.allowances:
            return
        cases = [x for x in self.reaching(SURE_FIGURES.split()) if "gradient" not in x]
        results = self.results({"twice-a-shader": cases}, "shader-maths")["twice-a-shader"]
        failed = {x["case"].partition("::")[2] for x in results if x["verdict"] == "fail"}
        ops = {x["steps"][0]["op"] for x in cases if x["id"] in failed and len(x["steps"]) == 1}
        self.assertEqual(ops, set(SURE_FIGURES.split()))

    def test_the_faults_that_are_larger_than_an_allowance_are_still_caught(self):
        for allowance in self.allowances:
            kernels = {op for name in APPROXIMATE[allowance] for op in BY_NAME[name]}
            faults = {
                name: self.reaching([fault.kernel])
                for name, fault in FAULTY.items()
                if fault.kernel in kernels and name.partition("/")[0] in NEAR_KINDS.split()
            }
            allowed = self.results(faults, allowance)
            missed = {name for name in faults if not score_test.first_failure(allowed[name])}
            print(f"{allowance}: {len(faults) - len(missed)} of {len(faults)} caught on the sample")
            for name in missed - WITHIN[allowance]:
                cases = [
                    case
                    for case in sorted(score_test.default_cases(), key=score_test.running_order)
                    if FAULTY[name].kernel in score_test.kernels_of(case)
                ]
                with self.subTest(name, allowance=allowance):
                    results = self.results({name: cases}, allowance, fail_fast=True)
                    self.assertTrue(score_test.first_failure(results[name]))


if __name__ == "__main__":
    unittest.main()
