"""At model sizes, with no tolerance given: faulty results must fail, and honest ones must not.

SCORE_ONLY=GLOB,... picks results by name. SCORE_DETAILS=1 prints every one. SCORE_KEEP=FOLDER keeps
the cases and the results there for the next run.
"""

import hashlib
import os
import tempfile
import unittest
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from hints import assert_few_wrong_hints
from runs import CORES, HERE, ONE_THREAD, Refused, is_chosen, results_of

os.environ |= ONE_THREAD  # Each core has a job of its own. NumPy reads this as it is imported.

from model.rules import LEAST_EXCESS  # noqa: E402
from model.store import KERNELS, prepared  # noqa: E402
from model.workloads import WORKLOADS  # noqa: E402


def version():
    sources = b"".join(file.read_bytes() for file in sorted(HERE.glob("model/*.py")))
    return hashlib.sha256(sources).hexdigest()[:12]


def judged(workloads, folder):
    """The records of workloads of one graph, each with kernelgate's result."""
    cases, records = [], {}
    for workload in workloads:
        summary = prepared(workload, folder)
        chosen = {name: record for name, record in summary["records"].items() if is_chosen(name)}
        cases += [{"id": name, **summary["case"]} for name in chosen]
        records |= chosen
    file = folder / f"{workloads[0].graph}.json"
    try:
        run = results_of(cases, file, "model_adapter.py", SCORE_CASES=str(file))
        results = {result["case"]: result for result in run}
    except Refused as error:
        results = dict.fromkeys(records, {"verdict": "refused", "message": str(error)[:300]})
    return [{"name": name, **results[name], **record} for name, record in records.items()]


def describe(result):
    figures = [
        f"{key} {result[key]:.3g}" if isinstance(result[key], float) else f"{key} {result[key]}"
        for key in ("error", "excess", "noise_ratio", "resolution")
        if key in result
    ]
    words = [result[key] for key in ("message", "diagnosis") if result.get(key)]
    return "\n      ".join(
        [f"  {result['name']}: {result['verdict']}; {', '.join(figures)}", *words]
    )


def with_verdict(results, *verdicts):
    return [result for result in results if result["verdict"] in verdicts]


def print_score(faults, honest):
    print(f"\n{'':16}{f'caught of {len(faults)}':>16}{f'flagged of {len(honest)}':>16}")
    print(f"{'kernelgate':16}", *(f"{len(with_verdict(x, 'fail')):15}" for x in (faults, honest)))
    for rule in (faults + honest)[0]["rejected_by"]:
        counts = [sum(result["rejected_by"][rule] for result in x) for x in (faults, honest)]
        print(f"{rule:16}", *(f"{count:15}" for count in counts))


class ModelScoreTest(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        temporary = tempfile.TemporaryDirectory()
        cls.addClassCleanup(temporary.cleanup)
        folder = Path(os.environ.get("SCORE_KEEP", temporary.name)).resolve() / version()
        by_graph = {}
        for workload in WORKLOADS:
            if any(is_chosen(f"{workload.name}/{k}") for k in workload.honest + workload.faults):
                by_graph.setdefault(workload.graph, []).append(workload)
        assert by_graph, "SCORE_ONLY picks no result"
        cls.results = []
        with ProcessPoolExecutor(CORES) as pool:
            jobs = {graph: pool.submit(judged, them, folder) for graph, them in by_graph.items()}
            for graph, job in jobs.items():
                cls.results += job.result()
                print(f"{graph}: {len(job.result())} results judged", flush=True)
        cls.honest = [result for result in cls.results if result["honest"]]
        faulty = [result for result in cls.results if not result["honest"]]
        cls.faults = [result for result in faulty if result["excess"] >= LEAST_EXCESS]
        lists = {
            "Every result": cls.results if "SCORE_DETAILS" in os.environ else [],
            "Too near honest rounding to be faults": [x for x in faulty if x not in cls.faults],
            "Honest and inconclusive": with_verdict(cls.honest, "inconclusive"),
            "Missed": [result for result in cls.faults if result["verdict"] != "fail"],
            "Flagged": with_verdict(cls.honest, "fail"),
        }
        for title, results in lists.items():
            if results:
                print(f"\n{title} ({len(results)}):", *map(describe, results), sep="\n")
        print_score(cls.faults, cls.honest)
        print(f"Honest and inconclusive: {len(lists['Honest and inconclusive'])}\n", flush=True)

    def test_every_kernel_is_tried_and_every_name_is_unique(self):
        tried = {kernel for workload in WORKLOADS for kernel in workload.honest + workload.faults}
        self.assertEqual(tried, set(KERNELS))
        self.assertEqual(len({workload.name for workload in WORKLOADS}), len(WORKLOADS))

    def test_every_result_is_judged_by_its_values(self):
        others = [
            result
            for result in self.results
            if result["verdict"] not in ("pass", "inconclusive")
            and result.get("fault") not in ("value", "precision")
        ]
        self.assertFalse(bool(others), "\n".join(["not judged:", *map(describe, others)]))

    def test_no_honest_result_is_flagged(self):
        self.assertEqual(len(with_verdict(self.honest, "fail")), 0)

    def test_few_faults_are_told_of_an_allowance_for_another_cause(self):
        assert_few_wrong_hints(self, {result["name"]: [result] for result in self.faults})

    def test_98_percent_of_the_faults_are_caught(self):
        self.assertGreaterEqual(len(with_verdict(self.faults, "fail")), 0.98 * len(self.faults))


if __name__ == "__main__":
    unittest.main()
