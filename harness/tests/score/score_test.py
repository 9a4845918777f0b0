"""Every faulty back end must fail a shipped case, and no correct one may.

SCORE_ONLY=GLOB,... picks back ends by name. SCORE_DETAILS=1 prints what caught each fault.
SCORE_VERSION=N leaves out the cases that later versions of the suite added.
"""

import json
import math
import os
import sys
import tempfile
import unittest
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from subprocess import check_output

from end_to_end import PROGRAM, SOURCE
from hints import assert_few_wrong_hints
from runs import CORES, is_chosen, results_of

sys.path.append(str(SOURCE / "adapters/sdk/python"))

from correct import CORRECT  # noqa: E402
from fault import BROKEN  # noqa: E402
from faulty import DISPATCH, FAULTY  # noqa: E402
from plain import KERNELS  # noqa: E402
from reported import BY_FAMILY, NARROW, REPORTED  # noqa: E402
from survey import GGML  # noqa: E402

FAILURES = ("fail", "crash", "timeout")
# They count as missed. docs/score.md says why.
KNOWN_SURVIVORS = {
    "reported/elementwise/pytorch/pytorch#167767",
    "reported/elementwise/tenstorrent/tt-metal#35971",
    "reported/matmul/ml-explore/mlx#3797",
    "reported/matmul/pytorch/pytorch#116769",
    "reported/movement/tenstorrent/tt-metal#47306",
    "reported/pooling/PaddlePaddle/Anakin#210",
    "reported/pooling/pytorch/pytorch#168246",
    "reported/pooling/pytorch/pytorch#22337",
    "reported/reduction/pytorch/pytorch#36482",
    "reported/reduction/tensorflow/tensorflow#22123",
}


def default_cases():
    files = sorted((SOURCE / "cases").rglob("*.json"))
    cases = [case for file in files for case in json.loads(file.read_bytes())["cases"]]
    version = float(os.environ.get("SCORE_VERSION", math.inf))
    return [
        case
        for case in cases
        if case.get("since", 1) <= version
        and not {"huge", "bench", "heavy-model"} & set(case.get("tags", []))
    ]


def kernels_of(case):
    ops = {step["op"] for step in case["steps"]}
    return ops | {f"{op}'" for op in ops if "gradient" in case}


def is_upstream(case):
    return "upstream" in case.get("tags", [])


def running_order(case):
    """Upstream cases first, so that one run gives their score too; then the cheap ones."""
    size = max(math.prod(entry.get("shape", [])) for entry in case["inputs"].values())
    return not is_upstream(case), max(size, 2**12)


def first_failure(results):
    return next((result for result in results if result["verdict"] in FAILURES), {})


class ScoreTest(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        folder = tempfile.TemporaryDirectory()
        cls.addClassCleanup(folder.cleanup)
        cls.folder = Path(folder.name)
        cls.cases = [(kernels_of(x), x) for x in sorted(default_cases(), key=running_order)]
        cls.faulty = list(filter(is_chosen, FAULTY))
        assert any(map(is_chosen, FAULTY | CORRECT)), "SCORE_ONLY picks no back end"
        pool = ThreadPoolExecutor(CORES)
        cls.addClassCleanup(pool.shutdown, cancel_futures=True)

        # The plain back end's run is also the survey of where each fault shows.
        surveyed = KERNELS if is_chosen("plain") else [FAULTY[name].kernel for name in cls.faulty]
        plain = pool.submit(cls.results, "plain", {"plain": cls.reaching(surveyed)})
        cls.correct = {"plain": plain} if is_chosen("plain") else {}
        cls.faulty_runs = pool.submit(cls.run_faults, plain)
        for name in filter(is_chosen, CORRECT.keys() - {"plain"}):
            cls.correct[name] = pool.submit(cls.results, name, {name: cls.reaching(CORRECT[name])})

    @classmethod
    def reaching(cls, kernels):
        return [case for used, case in cls.cases if not used.isdisjoint(kernels)]

    @classmethod
    def results(cls, title, cases_by_back_end, *options):
        """Each back end's results on its own cases, all from one run."""
        cases = [
            case | {"id": f"{name}::{case['id']}"}
            for name, cases in cases_by_back_end.items()
            for case in cases
        ]
        file, survey = cls.folder / f"{title}.json", cls.folder / "survey.txt"
        by_back_end = defaultdict(list)
        for result in results_of(cases, file, "adapter.py", *options, SCORE_SURVEY=str(survey)):
            name, _, case = result["case"].partition("::")
            by_back_end[name].append(result | {"case": case})
        return by_back_end

    @classmethod
    def run_faults(cls, survey):
        """Tries each fault where it shows, and one that survives there on all its op's cases.

        One that never shows can differ only in the invalid calls, which the survey does not see.
        """
        survey.result()
        (cls.folder / "survey.txt").touch()
        shows = set((cls.folder / "survey.txt").read_text(encoding="utf-8").splitlines())
        every = {name: cls.reaching([FAULTY[name].kernel]) for name in cls.faulty}
        for name in DISPATCH.keys() & every.keys():
            every[name] = [case for case in every[name] if "constructed" in case.get("tags", [])]
        likely = {
            name: [case for case in cases if is_upstream(case) or f"{name} {case['id']}" in shows]
            for name, cases in every.items()
        }
        results = cls.results("likely", likely)
        showing = {line.partition(" ")[0] for line in shows}
        for name in cls.faulty:
            if not first_failure(results[name]):
                rest = [case for case in every[name] if name in showing or "expect_error" in case]
                results |= cls.results("every", {name: rest}, "--fail-fast")
        return {name: results[name] for name in cls.faulty}

    def test_every_op_has_a_kernel_and_a_fault(self):
        ops = {
            entry["name"] for entry in json.loads(check_output([PROGRAM, "list", "ops", "--json"]))
        }
        self.assertEqual(ops, set(KERNELS))
        self.assertEqual(ops - {fault.kernel for fault in FAULTY.values()}, set())

    def test_no_correct_back_end_is_flagged(self):
        flagged = []
        for name, run in sorted(self.correct.items()):
            results = run.result()[name]
            self.assertTrue(results, name)
            passes = sum(result["verdict"] == "pass" for result in results)
            print(f"{name}: passes {passes} of {len(results)} cases", flush=True)
            flagged += [
                f"{name}: {result['case']}: {result['message']}"
                for result in results
                if result["verdict"] != "pass" and not counts_live_tensors(result)
            ]
        self.assertFalse(bool(flagged), "\n".join(["flagged:", *flagged]))

    def test_few_faults_are_told_of_an_allowance_for_another_cause(self):
        assert_few_wrong_hints(self, self.faulty_runs.result())

    def test_every_faulty_back_end_is_caught(self):
        failures = {name: first_failure(x) for name, x in self.faulty_runs.result().items()}
        for name, failure in failures.items():
            if "SCORE_DETAILS" in os.environ:
                fields = [failure.get(field, "") for field in ("case", "message", "diagnosis")]
                print(name, *fields, sep=" | ")
            with self.subTest(name):  # A slip in writing the fault must not count as catching it.
                self.assertNotIn(BROKEN, failure.get("message", ""))
                self.assertTrue(failure.get("fault") != "dtype" or name.startswith("wrong-dtype/"))
        core = {op for used, case in self.cases if is_upstream(case) for op in used}
        core |= {f"{op}'" for op in core}
        upstream = {case["id"] for _, case in self.cases if is_upstream(case)}
        for title, is_core in ("core ops", True), ("other ops", False):
            written = failures.keys() - REPORTED - DISPATCH.keys()
            names = [x for x in written if (FAULTY[x].kernel in core) == is_core]
            ids = [failures[name].get("case") for name in names]
            print(
                f"{title}: {sum(id is not None for id in ids)} of {len(ids)} faults caught,",
                f"{sum(id in upstream for id in ids)} by the upstream cases alone",
            )
        groups = {x: {name for name in REPORTED if name.split("/")[1] == x} for x in BY_FAMILY}
        groups |= {"usual dtypes": REPORTED.keys() - NARROW, "narrow formats": NARROW}
        for title, names in groups.items():
            caught = [bool(failures[name]) for name in names & failures.keys()]
            print(f"reported, {title}: {sum(caught)} of {len(caught)} bugs caught")
        survey = (self.folder / "survey.txt").read_text(encoding="utf-8")
        missed = sorted(x for x in NARROW & failures.keys() if f"{GGML}{x} " not in survey)
        print(f"of the narrow formats', ggml's tolerance misses {len(missed)}:", *missed)
        survivors = {name for name, failure in failures.items() if not failure}
        print("survivors:", ", ".join(sorted(survivors)) or "none", flush=True)
        self.assertEqual(survivors - KNOWN_SURVIVORS, set())


def counts_live_tensors(result):
    return result["verdict"] == "unsupported" and "live" in result["message"]


if __name__ == "__main__":
    unittest.main()
