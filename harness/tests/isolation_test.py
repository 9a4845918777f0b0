"""Whatever a back end does costs one case."""

import signal
import subprocess
import unittest

from end_to_end import PROGRAM
from faulty_backends import BACKENDS, PLUGIN, RAW, FaultyTest, large_neg, neg, outcomes


class IsolationTest(FaultyTest):
    def write_with_sound_ones(self, cases):
        """Each case is followed by one that must pass."""
        self.write_cases(*(each for bad in cases for each in (bad, neg("after-" + bad["id"], [9]))))

    def assert_isolated(self, expected):
        results = self.last_results()
        for name, (outcome, words) in expected.items():
            with self.subTest(name):
                self.assertEqual(outcomes([results[name]]), {name: outcome})
                result = results[name]
                self.assertIn(words, result["message"] + result.get("diagnosis", ""))
                self.assertEqual(results["after-" + name]["verdict"], "pass")
                self.assertNotIn("log", results["after-" + name])

    def test_a_plugin_that_dies_or_misuses_memory(self):
        expected = {
            "segfault": ("crash", "SIGSEGV"),
            "abort": ("crash", "SIGABRT"),
            "exit": ("crash", "exited with status 0"),
            "overrun": ("out_of_bounds_write", "past"),
            "unwritten": ("value", "written"),
            "modify": ("input_modified", "x"),
            "leak": ("leak", "live count"),
            "reject": ("unexpected_error", "refused"),
            "error": ("unexpected_error", "went wrong"),
        }
        for make in (neg, large_neg):  # Through the pipe, and through shared memory.
            self.write_with_sound_ones(make(name, checks=["no_leak"]) for name in expected)
            self.run_plugin(" ".join(f"{name}={name}" for name in expected), status=1)
            self.assert_isolated(expected)
            # One to a run, since how many of an op's failures are retried depends on the clock.
            for name in expected:
                self.write_cases(make("sound"), make(name, checks=["no_leak"]))
                self.run_plugin(f"{name}={name}", status=1)
                self.assertEqual(self.last_results()[name]["isolation"], "stands_alone")

    def test_a_python_adapter_that_misbehaves(self):
        expected = {
            "segfault": ("crash", "SIGSEGV"),
            "abort": ("crash", "SIGABRT"),
            "exit": ("crash", "exited with status 0"),
            "hang": ("timeout", "within 3 s"),
            "flood": ("pass", ""),
            "forged-frame": ("pass", ""),
            "modify": ("input_modified", "x"),
            "leak": ("leak", "live count"),
        }
        self.write_with_sound_ones(
            neg(name, [number], checks=["no_leak"]) for number, name in enumerate(expected, 1)
        )
        adapter = BACKENDS / "faulty.py"
        self.results("cases.json", "--adapter", adapter, "--timeout", 3, "--no-retry", status=1)
        self.assert_isolated(expected)
        self.assertIn("faulty.py", self.last_results()["segfault"]["log"])
        self.assert_all_gone(2)

    def test_an_adapter_that_breaks_the_protocol(self):
        expected = {
            "chatter": ("pass", ""),
            "unaligned": ("pass", ""),
            "cut-header": ("crash", "cut off"),
            "cut-payload": ("crash", "cut off"),
            "closed": ("crash", "closed its output"),
            "not-json": ("crash", "not JSON"),
            "unknown-type": ("crash", "maybe"),
            "wrong-id": ("crash", "answers request 999"),
            "no-outputs": ("shape", "returned no y"),
            "huge-tensor": ("crash", "int32 [1099511627776]"),
            "overflowing-shape": ("crash", "outputs[0]"),
            "huge-payload": ("crash", "--max-memory"),
            "huge-header": ("crash", "99999999999"),
            "negative-offset": ("crash", "offset -4"),
            "not-shared": ("crash", "shared memory has 0 bytes"),
        }
        self.write_with_sound_ones(map(neg, expected))
        self.results("cases.json", "--adapter", RAW, "--no-retry", status=1)
        self.assert_isolated(expected)
        log = self.last_results()["chatter"]["log"]
        self.assertEqual(log, "\ufffd @kernelgate is mentioned\nno newline ")

    def test_endless_output_does_not_put_off_the_timeout(self):
        self.write_with_sound_ones([neg("endless")])
        self.results("cases.json", "--adapter", RAW, "--timeout", 1, status=1)
        self.assert_isolated({"endless": ("timeout", "within 1 s")})

    def test_a_hang_is_killed_with_its_children(self):
        self.write_with_sound_ones([neg("hang")])
        self.run_plugin("hang=hang", "--timeout", 1, status=1)
        self.assert_isolated({"hang": ("timeout", "within 1 s")})
        self.assert_all_gone(3)

    def test_a_child_that_left_the_group_does_not_outlive_a_crash(self):
        self.write_with_sound_ones([neg("abandon", [10])])
        self.results("cases.json", "--adapter", BACKENDS / "faulty.py", status=1)
        self.assert_isolated({"abandon": ("crash", "SIGABRT")})
        self.assert_all_gone(1)

    def test_a_hung_adapter_does_not_outlive_a_killed_harness(self):
        self.write_cases(neg("hang", [4]))
        command = [PROGRAM, "run", "cases.json", "--adapter", BACKENDS / "faulty.py"]
        with subprocess.Popen(command, cwd=self.folder, env=self.environment) as process:
            self.wait_until(lambda: len(self.recorded_pids()) == 2)
            process.kill()
        self.assert_all_gone(2)

    def test_output_is_kept_with_its_case_and_within_bounds(self):
        self.write_with_sound_ones(map(neg, ["print", "flood-stdout", "flood-stderr"]))
        console = self.run_plugin(
            "start=print print=print print=wrong flood-stdout=flood-stdout "
            "flood-stderr=flood-stderr",
            status=1,
        )
        self.assert_isolated(
            {"print": ("value", ""), "flood-stdout": ("pass", ""), "flood-stderr": ("pass", "")}
        )
        results = self.last_results()
        self.assertEqual(results["print"]["log"], "printed by print \ufffd\ufffd\x1b[31m\n")
        self.assertIn("printed by print", console)
        self.assertNotIn("\x1b", console)
        for name in ("flood-stdout", "flood-stderr"):
            log = results[name]["log"]
            self.assertLess(len(log), 9000)
            self.assertRegex(log, r"(?s)^flood line 0\n.*bytes left out.*flood line 99999\n$")

    def test_only_errors_in_every_call_cast_doubt_on_the_adapter(self):
        self.write_cases(neg("a"), neg("b"))
        doubt = "reaches its library"
        self.assertIn(doubt, self.run_plugin("a=reject b=reject", status=1))
        self.assertNotIn(doubt, self.run_plugin("a=wrong b=wrong", status=1))
        self.assertNotIn(doubt, self.run_plugin("a=reject", "--filter", "a", status=1))

    def test_a_failure_that_needs_an_earlier_case_counts_and_says_so(self):
        self.write_cases(neg("spoil"), neg("victim"), neg("later"))
        console = self.run_plugin("spoil=spoil", "--suite-version", 1, status=1)
        self.assertEqual(
            self.last_outcomes(), {"spoil": "pass", "victim": "value", "later": "pass"}
        )
        victim = self.last_results()["victim"]
        self.assertEqual(victim["isolation"], "depends_on_earlier_cases")
        self.assertNotIn("--filter", victim["rerun"])
        self.assertIn("--suite-version 1", victim["rerun"])
        self.assertIn("depends on earlier cases", console)

    def isolations(self):
        results = self.last_results().items()
        return {name: result["isolation"] for name, result in results if "isolation" in result}

    def test_a_failure_that_needs_the_case_just_before_it_says_so_too(self):
        self.write_cases(neg("first"), neg("spoil"), neg("victim"), neg("later"))
        self.run_plugin("spoil=spoil-next", status=1)
        self.assertEqual(self.isolations(), {"victim": "depends_on_earlier_cases"})

    def test_a_failure_of_one_call_in_twenty_is_intermittent(self):
        self.write_cases(*(neg(f"case-{i}", [2]) for i in range(1, 101)))
        for fault in "race", "racy-abort":
            self.run_plugin(f"*={fault}", status=1)
            self.assertEqual(list(self.isolations().values()), ["intermittent"] * 5)

    def test_a_failure_that_never_comes_back_is_intermittent(self):
        for cases in [neg("rare")], [neg("first"), neg("rare")]:
            (self.folder / "pids").unlink(missing_ok=True)
            self.write_cases(*cases)
            self.run_plugin("rare=once-ever", status=1)
            self.assertEqual(self.isolations(), {"rare": "intermittent"})

    def test_slow_starts_limit_the_retries_of_an_op(self):
        self.write_cases(neg("good"), *(neg(f"bad-{i}") for i in range(4)), neg("bad", op="abs"))
        self.environment["FAULTS"] = "bad*=wrong"
        slow = f"exec:sleep 0.5; '{PROGRAM}-host' '{PLUGIN}'"
        results = self.results("cases.json", "--adapter", slow, status=1)
        retried = [each["case"] for each in results if each.get("isolation") == "stands_alone"]
        self.assertEqual(retried, ["bad-0", "bad-1", "bad"])

    def test_an_adapter_that_does_not_start(self):
        self.write_cases(neg("a"))
        for faults, words in [
            ("start=unavailable", "no such device"),
            ("start=print start=abort", "SIGABRT"),
            ("start=print start=exit", "printed by start"),
            ("start=hang", "no handshake within 1 s"),
        ]:
            with self.subTest(faults):
                self.assertIn(words, self.run_plugin(faults, "--startup-timeout", 1, status=2))
        self.assert_all_gone(3)
        self.environment["PROTOCOL"] = "2"
        self.assertIn(
            "protocol 2", self.kernelgate("run", "cases.json", "--adapter", RAW, status=2)
        )

    def test_an_adapter_that_cannot_be_restarted_ends_the_run(self):
        self.write_cases(neg("a"), neg("b"), neg("c"))
        self.assertIn("the device is gone", self.run_plugin("start=once b=abort", status=2))
        self.assertEqual(self.last_outcomes(), {"a": "pass", "b": "crash"})

    def test_a_signal_leaves_no_process_and_a_report(self):
        self.write_cases(neg("first"), neg("hang-1"), neg("hang-2"), neg("never"))
        self.environment["FAULTS"] = "hang*=hang"
        command = [PROGRAM, "run", "cases.json", "--adapter", PLUGIN, "--json", "results.json"]
        command += ["--write-baseline", "baseline.json"]
        for number, jobs in ((signal.SIGINT, 1), (signal.SIGTERM, 2)):
            (self.folder / "pids").unlink(missing_ok=True)
            with subprocess.Popen(
                [*command, "--jobs", str(jobs)],
                cwd=self.folder,
                env=self.environment,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
            ) as process:
                self.wait_until(lambda jobs=jobs: len(self.recorded_pids()) == 3 * jobs)
                process.send_signal(number)
            self.assertEqual(process.returncode, 128 + number)
            self.assert_all_gone(3 * jobs)
            self.assertEqual(self.last_outcomes(), {"first": "pass"})
            self.assertTrue(self.read_json("results.json")["interrupted"])
            self.assertFalse((self.folder / "baseline.json").exists())


if __name__ == "__main__":
    unittest.main()
