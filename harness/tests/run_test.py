"""Verdicts, selection, and what `run` and `bench` leave behind."""

import contextlib
import json
import os
import pty
import subprocess
import unittest

import numpy as np
from end_to_end import BUILD, PROGRAM, case, tensor
from faulty_backends import PLUGIN, RAW, FaultyTest, invalid_neg, large_neg, neg, outcomes


class VerdictTest(FaultyTest):
    def test_rejections(self):
        expected = {
            "plain": "pass",
            "reject": "pass",
            "wrong-kind": "wrong_error",
            "wrong-argument": "wrong_error",
            "error": "wrong_error",
            "abort": "crash",
            "unsupported": "unsupported",
        }
        valid = neg("in-fact-valid", expect_error={"kind": "invalid_shape"})
        self.write_cases(neg("valid"), valid, *map(invalid_neg, expected))
        self.run_plugin(" ".join(f"{name}={name}" for name in expected), status=1)
        expected |= {"valid": "pass", "in-fact-valid": "missing_error"}
        self.assertEqual(self.last_outcomes(), expected)

    def test_unspecified_admits_a_result_or_a_rejection(self):
        expected = {"wrong": "pass", "reject": "pass", "abort": "crash"}
        expected |= {"error": "unexpected_error", "overrun": "out_of_bounds_write"}
        self.write_cases(neg("valid"), *(neg(name, unspecified="why") for name in expected))
        self.run_plugin(" ".join(f"{name}={name}" for name in expected), status=1)
        self.assertEqual(self.last_outcomes(), {"valid": "pass", **expected})

    def test_an_adapter_that_rejects_everything_passes_nothing(self):
        self.write_cases(invalid_neg("invalid"), neg("open", unspecified="why"), neg("valid"))
        for selection in ([], ["--filter", "invalid"], ["--jobs", 3], ["--shard", "1/3"]):
            self.run_plugin("*=reject", *selection, status=1)
            self.assertEqual(set(self.last_outcomes().values()), {"unexpected_error"})
        self.assertIn("every valid call of neg", self.last_results()["invalid"]["message"])

    def test_a_rejection_is_credited_whatever_is_selected(self):
        # The shipped cases are refused, so only the file's own valid case can vouch.
        self.write_cases(invalid_neg("invalid"), neg("valid"))
        for selection in ([], ["--filter", "invalid"], ["--jobs", 2], ["--shard", "1/2"]):
            self.run_plugin("*/*=reject", *selection)
            self.assertEqual(self.last_outcomes()["invalid"], "pass")
        self.write_cases(invalid_neg("invalid"))
        self.run_plugin("")
        self.run_plugin("*/*=reject", status=1)
        self.run_plugin("*/*=unsupported", status=1)
        self.assertEqual(self.last_outcomes(), {"invalid": "unsupported"})

    def test_what_is_not_declared_is_unsupported_and_never_green_alone(self):
        strided = case("strided", "neg", {"x": tensor("int32", [1], **{"as": "strided"})})
        self.write_cases(
            neg("op", op="sign"), neg("dtype", dtype="int8"), strided, invalid_neg("e")
        )
        self.run_plugin("", status=1)
        messages = {name: each["message"] for name, each in self.last_results().items()}
        self.assertIn("does not declare sign", messages["op"])
        self.assertIn("neg for int8", messages["dtype"])
        self.assertIn('"strided"', messages["strided"])
        self.assertEqual(list(self.last_outcomes().values()), 3 * ["unsupported"] + ["pass"])

    def test_the_case_or_the_reference_judges(self):
        self.write_cases(
            neg("right", [1], expect={"y": tensor("int32", [-1])}),
            neg("wrong-literal", [1], expect={"y": tensor("int32", [1])}),
            neg("broadcastable", [1, 1], expect={"y": tensor("int32", [-1])}),
            neg("no-literal"),
        )
        self.run_plugin("", status=1)
        results = self.last_results().values()
        self.assertEqual(list(outcomes(results).values()), ["pass", "value", "shape", "pass"])
        self.assertEqual([each["judged_by"] for each in results], 3 * ["case"] + ["reference"])
        self.assertEqual([each["time_ns"]["runs"] for each in results], [1, 1, 1, 1])

    def test_neither_nan_nor_zeros_hide_in_a_tolerance(self):
        tiny = [1e-30, 2e-30]
        self.write_cases(
            neg("right", tiny, "float32"),
            neg("zeros", tiny, "float32"),
            neg("nan", tiny, "float32", tolerance={"abs": 1e30}),
            neg("nan-for-infinity", ["Infinity"], "float32"),
        )
        self.run_plugin("zeros=zeros nan*=nan", status=1)
        self.assertEqual(list(self.last_outcomes().values()), ["pass", "value", "value", "value"])

    def test_an_adapter_cannot_choose_its_tolerance(self):
        self.write_cases(neg("own-tolerance"))
        results = self.results("cases.json", "--adapter", RAW, status=1)
        self.assertEqual(outcomes(results), {"own-tolerance": "value"})

    def test_generated_inputs_are_the_same_in_every_run(self):
        self.write_cases(large_neg("fingerprint"))
        logs = set()
        for threads in ("1", "3"):
            self.environment["OMP_NUM_THREADS"] = threads
            logs.add(self.results("cases.json", "--adapter", RAW)[0]["log"])
        self.assertEqual(len(logs), 1)

    def test_only_the_user_relaxes_a_rule(self):
        self.write_cases(neg("zero", [0], "float32"))
        self.run_plugin("*=unsigned-zero", status=1)
        self.run_plugin("*=unsigned-zero", "--allow", "unsigned-zero:abs", status=1)
        console = self.run_plugin("*=unsigned-zero", "--allow", "unsigned-zero:neg")
        self.assertIn("allowing unsigned-zero:neg", console)

    def test_repeats_are_all_judged(self):
        for make in (neg, large_neg):
            self.write_cases(make("a"))
            self.run_plugin("a=third-request", "--repeat", 2)
            self.assertEqual(self.last_results()["a"]["time_ns"]["runs"], 2)
            self.run_plugin("a=third-request", "--repeat", 3, status=1)

    def test_one_adapter_does_not_vouch_for_another(self):
        self.write_cases(neg("a"), large_neg("b"), neg("c"))
        host = f"exec:FAULTS='[ab]=wrong' '{PROGRAM}-host' '{PLUGIN}'"
        adapters = ["--adapter", RAW, "--adapter", host, "--adapter", PLUGIN]
        results = self.results("cases.json", *adapters, status=1)
        failed = [(each["adapter"], each["case"]) for each in results if each["verdict"] != "pass"]
        self.assertEqual(failed, [(host, "a"), (host, "b")])
        self.assertEqual({each["adapter"] for each in results}, {"raw", host, str(PLUGIN)})

    def test_fail_fast(self):
        self.write_cases(neg("a"), neg("b"), neg("c"))
        self.run_plugin("b=wrong", "--fail-fast", status=1)
        self.assertEqual(self.last_outcomes(), {"a": "pass", "b": "value"})


class SelectionTest(FaultyTest):
    def test_flags_narrow_and_values_widen(self):
        chain = neg("chain", tags=["two"])
        chain["steps"].append({"op": "abs", "inputs": ["y"], "outputs": ["z"]})
        self.write_cases(
            neg("neg/int", tags=["one"]),
            neg("neg/float", dtype="float32"),
            neg("abs/int", op="abs", since=2),
            chain,
            neg("huge", tags=["huge", "one"]),
            neg("bench", tags=["bench"]),
        )
        for flags, ids in {
            "": "neg/int neg/float chain abs/int",
            "--op abs": "chain abs/int",
            "--suite-version 1": "neg/int neg/float chain",
            "--suite-version 2 --op abs": "chain abs/int",
            "--op neg --dtype int32": "neg/int chain",
            "--tag one --tag two": "neg/int chain",
            "--tag huge": "huge",
            "--filter */int --filter ch?in": "neg/int chain abs/int",
        }.items():
            self.run_plugin("", *flags.split())
            self.assertEqual(" ".join(self.last_results()), ids)
        self.assertIn("--tag bench", self.run_plugin("", "--filter", "bench", status=2))

    def test_shipped_cases_are_found_from_any_folder(self):
        results = self.results("--adapter", PLUGIN, "--op", "abs", "--dtype", "int32")
        self.assertIn("pass", outcomes(results).values())


class EvidenceTest(FaultyTest):
    IDS = ("a*", "ab", "[ab]", "-x", "it's $(touch made) `touch made`", "é\n\x1b", "../../up", "/")

    def test_a_rerun_command_shows_its_failure_alone(self):
        cases = [neg(name, tags=["huge"]) for name in self.IDS]
        self.write_cases(*cases, name="my cases/ü.json")
        self.environment["FAULTS"] = "*=wrong"
        flags = ["--adapter", PLUGIN, "--tag", "huge", "--allow", "fast-min-max"]
        for result in self.results("my cases", *flags, status=1):
            self.assertIn("--allow fast-min-max", result["rerun"])
            done = subprocess.run(
                ["bash", "-c", result["rerun"] + " --json again.json > /dev/null"],
                cwd=self.folder,
                env=self.environment,
                check=False,
            )
            self.assertEqual(done.returncode, 1, result["rerun"])
            again = self.read_json("again.json")["results"]
            self.assertEqual(outcomes(again), {result["case"]: "value"})
        self.assertFalse((self.folder / "made").exists())

    def test_saved_failures_stay_in_their_folder(self):
        self.write_cases(*map(neg, self.IDS))
        self.run_plugin("*=wrong", "--save", "a/b/saved", status=1)
        files = [path.relative_to(self.folder) for path in self.folder.rglob("case.json")]
        self.assertEqual(len(files), len(self.IDS))
        self.assertEqual({str(path.parent.parent) for path in files}, {"a/b/saved/faulty"})

    def test_a_saved_failure_stands_alone(self):
        np.save(self.folder / "x.npy", np.array([5, 6], np.int32))
        self.write_cases(case("bad", "neg", {"x": {"npy": "x.npy"}}), neg("good"))
        self.run_plugin("bad=wrong", "--save", "saved", status=1)
        (self.folder / "x.npy").unlink()
        saved = self.folder / "saved/faulty/bad"
        self.assertEqual(np.load(saved / "input-x.npy").tolist(), [5, 6])
        self.assertEqual(np.load(saved / "expected-y.npy").tolist(), [-5, -6])
        self.assertEqual(np.load(saved / "actual-y.npy").tolist(), [-5 ^ 1 << 20, -6])
        again = self.results("saved", "--adapter", PLUGIN, status=1)
        self.assertEqual(outcomes(again), {"bad": "value"})
        replay = subprocess.run(
            [BUILD / "kernelgate-host", "--replay", saved / "request.bin", PLUGIN],
            env={**self.environment, "FAULTS": "bad=abort"},
            cwd=self.folder,
            capture_output=True,
            check=False,
        )
        self.assertEqual(replay.returncode, -6)

    def test_progress_is_for_terminals_only(self):
        self.write_cases(neg("a"))
        self.assertNotIn("\r", self.run_plugin(""))
        controller, terminal = pty.openpty()
        subprocess.run(
            [PROGRAM, "run", "cases.json", "--adapter", PLUGIN],
            cwd=self.folder,
            env={**self.environment, "TERM": "xterm"},
            stdout=subprocess.DEVNULL,
            stderr=terminal,
            check=True,
        )
        os.close(terminal)
        shown = b""
        with contextlib.suppress(OSError), open(controller, "rb", buffering=0) as screen:
            while piece := screen.read(4096):
                shown += piece
        self.assertRegex(shown, rb"0/1.*\r\x1b\[K$")


class BenchTest(FaultyTest):
    def bench(self, faults, *arguments, status=0):
        self.environment["FAULTS"] = faults
        self.kernelgate("bench", "cases.json", *arguments, "--json", "results.json", status=status)
        return self.last_results()

    def test_a_right_result_is_timed_and_a_wrong_one_is_not(self):
        self.write_cases(neg("slow", tags=["bench"]), large_neg("wrong"))
        faults = "slow=slow wrong=wrong"
        self.bench(faults, "--adapter", PLUGIN, "--repeat", 1, "--no-retry", status=1)
        results = self.last_results()
        self.assertEqual(outcomes(results.values()), {"slow": "pass", "wrong": "value"})
        self.assertEqual([name for name in results if "time_ns" in results[name]], ["slow"])
        self.assertGreaterEqual(results["slow"]["time_ns"]["min"], 20_000_000)
        self.assertEqual(results["slow"]["time_ns"]["runs"], 1)
        self.assertGreater(self.read_json("results.json")["bench"]["memory_gb_per_s"], 0)

    def test_timed_runs_are_judged_too(self):
        self.write_cases(large_neg("a"))
        result = self.bench("a=third-request", "--adapter", PLUGIN, status=1)["a"]
        self.assertEqual(result["fault"], "value")
        self.assertNotIn("time_ns", result)

    def test_adapters_get_the_same_threads_and_repeat_until_stable(self):
        self.write_cases(neg("environment"))
        results = self.bench("", "--adapter", PLUGIN, "--adapter", RAW, "--threads", 3)
        self.assertEqual(results["environment"]["log"], "3 3\n")
        report = self.read_json("results.json")
        self.assertEqual(report["bench"]["threads"], 3)
        for result in report["results"]:
            # Ten, unless the machine is so slow that the time runs out first.
            self.assertGreaterEqual(result["time_ns"]["runs"], 3)

    def test_rounds_keep_the_least_median_and_any_failure(self):
        self.write_cases(neg("drifting"), neg("wrong-once"))
        results = self.bench("", "--adapter", RAW, "--rounds", 3, "--no-retry", status=1)
        self.assertEqual(results["drifting"]["time_ns"]["median"], 1000)
        self.assertEqual(results["wrong-once"]["fault"], "value")
        self.assertNotIn("time_ns", results["wrong-once"])

    def test_binding_threads_does_not_confine_adapters_to_one_core(self):
        self.write_cases(neg("cores"))
        self.environment["OMP_PROC_BIND"] = "true"
        cores = self.bench("", "--adapter", RAW, "--repeat", 1)["cores"]["log"]
        self.assertEqual(int(cores), len(os.sched_getaffinity(0)))

    def test_the_default_is_the_shipped_workloads(self):
        listed = json.loads(
            self.kernelgate("list", "cases", "--op", "neg", "--op", "abs", "--json")
        )
        flags = ["--adapter", PLUGIN, "--op", "neg", "--op", "abs", "--repeat", 1]
        self.kernelgate("bench", *flags, "--json", "results.json")
        workloads = [each["id"] for each in listed if "bench" in each["tags"]]
        self.assertEqual(list(self.last_results()), workloads)


if __name__ == "__main__":
    unittest.main()
