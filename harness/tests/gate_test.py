"""Baselines, shards and merges: every way in which the gate breaks."""

import json
import shutil
import subprocess
import unittest

import jsonschema
from end_to_end import PROGRAM, SOURCE
from faulty_backends import PLUGIN, RAW, FaultyTest, large_neg, neg, outcomes

FAULTS = "*-large-*=wrong abs/small-3=abort neg/small-4=unsupported"
SCHEMA = SOURCE / "harness/schemas/baseline.schema.json"


def suite():
    """With an op and a dtype that the plug-in lacks."""
    return [
        neg(f"{op}/{dtype}-large-{i}" if i < 3 else f"{op}/small-{i}", dtype=dtype, op=op)
        for op in ("neg", "abs", "sign")
        for dtype, numbers in (("int32", range(5)), ("float32", range(3)), ("int8", range(1)))
        for i in numbers
    ]


class GateTest(FaultyTest):
    def setUp(self):
        super().setUp()
        self.write_cases(*suite())
        self.run_plugin(FAULTS, "--write-baseline", "baseline.json")
        self.baseline = self.read_json("baseline.json")

    def save_baseline(self):
        self.write("baseline.json", json.dumps(self.baseline))

    def gate(self, faults, *arguments, status=0):
        """The last lines of the console."""
        console = self.run_plugin(faults, "--baseline", "baseline.json", *arguments, status=status)
        return console[console.index("The gate ") :]

    def entry(self, glob):
        return next(each for each in self.baseline["known_failures"] if each["case"] == glob)

    def test_a_written_baseline_is_short_and_holds(self):
        jsonschema.validate(self.baseline, json.loads(SCHEMA.read_text(encoding="utf-8")))
        scope = self.baseline["scope"]
        self.assertEqual((scope["ops"], scope["dtypes"]), (["abs", "neg"], ["int32", "float32"]))
        self.assertCountEqual(
            [(each["case"], each["verdict"]) for each in self.baseline["known_failures"]],
            [
                ("abs/*large*", "fail"),
                ("abs/small-3", "crash"),
                ("neg/*large*", "fail"),
                ("neg/small-4", "unsupported"),
            ],
        )
        self.assertIn("SIGABRT", self.entry("abs/small-3")["reason"])
        for flags in ([], ["--jobs", 3], ["--op", "neg"], ["--filter", "neg/small-3"]):
            self.assertIn("holds", self.gate(FAULTS, *flags))
        self.run_plugin(FAULTS, status=1)

    def test_shipped_baselines_fit_the_schema(self):
        schema = json.loads(SCHEMA.read_text(encoding="utf-8"))
        frozen = SOURCE / "harness/tests/baseline-format-1.json"
        for path in [frozen, *SOURCE.glob("adapters/*/baseline*.json")]:
            jsonschema.validate(json.loads(path.read_text(encoding="utf-8")), schema)
        self.run_plugin(FAULTS, "--baseline", frozen)

    def test_each_way_of_breaking_is_named(self):
        for faults, case_id, standing in [
            (FAULTS + " neg/small-3=wrong", "neg/small-3", "regression"),
            (FAULTS + " neg/small-3=segfault", "neg/small-3", "regression"),
            (FAULTS + " neg/small-3=hang", "neg/small-3", "regression"),
            (FAULTS + " neg/small-3=unsupported", "neg/small-3", "claimed_unsupported"),
            (FAULTS + " neg/int32-large-1=abort", "neg/int32-large-1", "regression"),
            (FAULTS + " neg/int32-large-1=modify", "neg/int32-large-1", "regression"),
            (FAULTS.replace("abs/small-3=abort", ""), "abs/small-3", "now_passes"),
            (FAULTS.replace("neg/small-4=unsupported", ""), "neg/small-4", "now_passes"),
        ]:
            with self.subTest(faults):
                closing = self.gate(faults, "--timeout", 1, "--no-retry", status=1)
                self.assertIn(case_id, closing)
                self.assertIn("baseline", closing)
                self.assertEqual(self.last_results()[case_id]["standing"], standing)

    def test_a_claimed_op_or_dtype_that_is_not_declared(self):
        for key, claim, case_id in (("ops", "sign", "sign/"), ("dtypes", "int8", "int8")):
            self.baseline["scope"][key].append(claim)
            self.save_baseline()
            self.assertIn(case_id, self.gate(FAULTS, status=1))
            self.baseline["scope"][key].pop()

    def test_failures_of_an_excluded_op_only_advise(self):
        self.baseline["scope"] |= {"ops": ["neg"], "excluded_ops": ["abs"]}
        self.save_baseline()
        self.gate(FAULTS + " abs/*=abort")
        self.assertEqual(self.last_results()["abs/small-4"]["standing"], "out_of_scope")

    def test_no_baseline_excuses_an_adapter_that_computes_nothing(self):
        self.run_plugin("*=reject", "--write-baseline", "baseline.json", status=1)
        self.gate("*=reject", status=1)
        self.gate("*=reject", "--shard", "1/2", status=1)

    def test_an_upgrade_alone_breaks_nothing(self):
        newer = [neg(name, since=2) for name in ("new/spoil", "new/wrong", "neg/new-large")]
        self.write_cases(*newer, *suite())
        self.baseline["suite_version"] = 1
        self.save_baseline()
        self.gate(FAULTS + " new/spoil=spoil new/wrong=wrong")
        self.assertEqual(self.last_results()["new/wrong"]["standing"], "advisory")
        self.baseline["suite_version"] = 2
        self.save_baseline()
        self.assertIn("new/wrong", self.gate(FAULTS + " new/wrong=wrong", status=1))

    def test_a_flaky_entry_admits_a_pass_and_its_own_failure(self):
        self.entry("abs/small-3")["flaky"] = True
        self.save_baseline()
        self.gate(FAULTS)
        self.gate(FAULTS.replace("small-3=abort", "small-3=none"))
        self.gate(FAULTS.replace("small-3=abort", "small-3=wrong"), status=1)

    def test_a_failure_that_needs_earlier_cases_is_written_as_flaky(self):
        self.write_cases(neg("spoil"), neg("victim"), neg("later"))
        self.run_plugin("spoil=spoil", "--write-baseline", "baseline.json")
        self.gate("spoil=spoil")
        self.gate("spoil=spoil", "--filter", "victim")

    def test_only_a_person_excuses_a_race(self):
        self.write_cases(*(neg(f"racy-{i + 1}", [2]) for i in range(20)))
        race = "racy-*=race"
        console = self.run_plugin(race, "--write-baseline", "new.json", status=1)
        self.assertIn("leaves out 1 intermittent failure", console)
        self.assertIn("--filter racy-20 --repeat 200", console)
        self.baseline = self.read_json("new.json")
        self.assertEqual(self.baseline["known_failures"], [])
        entry = {"case": "racy-*", "verdict": "fail", "flaky": True, "reason": "a race"}
        self.baseline["known_failures"] = [entry]
        self.save_baseline()
        self.rewrite(race)
        self.assertEqual(self.baseline["known_failures"], [entry])

    def test_a_flaky_case_cannot_spoil_the_next(self):
        self.write_cases(neg("spoil"), neg("victim"))
        entry = {"case": "spoil", "verdict": "crash", "flaky": True, "reason": "a stray write"}
        self.baseline["known_failures"] = [entry]
        self.save_baseline()
        self.gate("spoil=spoil")
        self.assertEqual(self.last_outcomes(), {"spoil": "pass", "victim": "pass"})

    def test_allowances_are_pinned(self):
        self.write_cases(neg("zero", [0], "float32"))
        allow = ["--allow", "unsigned-zero"]
        self.run_plugin("*=unsigned-zero", *allow, "--write-baseline", "baseline.json")
        self.gate("*=unsigned-zero")
        self.assertEqual(self.last_outcomes(), {"zero": "pass"})
        self.run_plugin("*=unsigned-zero", "--write-baseline", "baseline.json")
        self.assertEqual(self.read_json("baseline.json")["allow"], ["unsigned-zero"])

    def test_rewriting_keeps_reasons_and_what_was_not_run(self):
        self.entry("neg/*large*")["reason"] = "ticket 12: é"
        self.entry("abs/small-3")["reason"] = "ticket 13"
        self.save_baseline()
        fewer = FAULTS.replace("*-large-*=wrong", "abs/*-large-*=wrong neg/int32-*=wrong")
        self.run_plugin(fewer, "--op", "neg", "--write-baseline", "baseline.json")
        self.baseline = self.read_json("baseline.json")
        self.assertEqual(self.entry("neg/int32-large-*")["reason"], "ticket 12: é")
        self.assertEqual(self.entry("abs/small-3")["reason"], "ticket 13")
        self.gate(fewer)

    def rewrite(self, faults, *arguments):
        console = self.run_plugin(faults, "--write-baseline", "baseline.json", *arguments)
        self.baseline = self.read_json("baseline.json")
        return console

    def test_rewriting_lists_what_it_changes(self):
        self.entry("abs/small-3")["reason"] = "ticket 13"
        self.save_baseline()
        self.assertIn("Nothing to change", self.rewrite(FAULTS))
        self.assertNotIn(b"\n", (self.folder / "baseline.json").read_bytes())
        console = self.rewrite(FAULTS + " neg/small-3=abort", "--allow", "unsigned-zero")
        self.assertIn("  allows: unsigned-zero\n", console)
        self.assertIn("  adds 1 known failure:\n    1 crash: neg/small-3\n", console)
        console = self.rewrite(FAULTS.replace("abs/small-3=abort", "neg/small-3=abort"))
        self.assertIn("removes 1 known failure that passed:\n    1 was crash: abs/small-3", console)
        self.assertIn("its reason was: ticket 13", console)
        console = self.rewrite("*float32*=unsupported abs/*=unsupported")
        self.assertIn("  drops from the scope: abs, float32 (for neg)\n", console)

    def test_a_reason_outlives_another_way_of_failing_and_a_time_out_of_scope(self):
        self.entry("abs/small-3")["reason"] = "ticket 13"
        self.save_baseline()
        console = self.rewrite(FAULTS.replace("small-3=abort", "small-3=wrong"))
        self.assertIn("1 from crash to fail (value): abs/small-3", console)
        self.assertEqual(self.entry("abs/small-3")["verdict"], "fail")
        self.rewrite("abs/*=unsupported")
        self.rewrite(FAULTS)
        entry = self.entry("abs/small-3")
        self.assertEqual((entry["verdict"], entry["reason"]), ("crash", "ticket 13"))

    def test_a_known_failure_may_not_get_much_worse(self):
        self.write_cases(neg("right"), neg("small"), large_neg("large"))
        known = "small=wrong large=wrong"
        self.rewrite(known)
        self.gate(known)
        for name in ("small", "large"):
            self.assertIn(name, self.gate(f"{known} {name}=zeros", status=1))
            self.assertIn("much worse", self.last_results()[name]["reason"])
        self.assertIn(
            "accepts 1 known failure that got much worse", self.rewrite(known + " l*=zeros")
        )
        self.gate(known + " large=zeros")
        self.assertIn("1 with none before: large", self.rewrite(known))
        self.gate(known + " large=zeros", status=1)
        del self.baseline["how_wrong"]
        self.save_baseline()
        self.gate(known + " large=zeros")

    def test_a_change_during_the_run_is_kept(self):
        self.entry("abs/small-3")["reason"] = "written meanwhile"
        self.write("edited.json", json.dumps(self.baseline))
        editor = f"exec:cp edited.json baseline.json; '{PROGRAM}-host' '{PLUGIN}'"
        command = ["run", "cases.json", "--adapter", editor, "--write-baseline", "baseline.json"]
        self.kernelgate(*command)
        self.baseline = self.read_json("baseline.json")
        self.assertEqual(self.entry("abs/small-3")["reason"], "written meanwhile")
        self.write("edited.json", '{"half": ')
        self.assertIn("baseline.json: line 1", self.kernelgate(*command, status=2))
        self.assertEqual((self.folder / "baseline.json").read_text(encoding="utf-8"), '{"half": ')

    def test_runs_that_write_one_baseline_lose_no_update(self):
        count = 6
        self.write_cases(*(neg(f"{kind}-{i}") for kind in ("good", "bad") for i in range(count)))
        # None goes on until all have read the baseline.
        wait = f'touch ready-$I; until [ "$(ls ready-* | wc -l)" = {count} ]; do sleep 0.01; done'
        adapter = f"exec:{wait}; '{PROGRAM}-host' '{PLUGIN}'"
        command = [PROGRAM, "run", "cases.json", "--adapter", adapter, "--write-baseline", "b.json"]
        runs = [
            subprocess.Popen(
                [*command, "--filter", f"*-{i}"],
                cwd=self.folder,
                env={**self.environment, "FAULTS": "bad-*=wrong", "I": str(i)},
                stdout=subprocess.DEVNULL,
            )
            for i in range(count)
        ]
        self.assertEqual([run.wait() for run in runs], [0] * count)
        self.run_plugin("bad-*=wrong", "--baseline", "b.json")

    def test_another_adapters_baseline_is_not_replaced(self):
        for flags in (
            ["--write-baseline", "baseline.json"],
            ["--adapter", PLUGIN, *2 * ["--write-baseline", "new.json"]],
        ):
            console = self.kernelgate("run", "cases.json", "--adapter", RAW, *flags, status=2)
            self.assertRegex(console, "baseline of faulty|another adapter's baseline")
        self.assertEqual(self.read_json("baseline.json"), self.baseline)

    def test_a_proposal_does_not_replace_the_gate(self):
        worse = FAULTS + " neg/small-3=wrong"
        self.gate(worse, "--write-baseline", "proposal.json", status=1)
        self.run_plugin(worse, "--baseline", "proposal.json")

    def test_each_adapter_has_its_own_baseline(self):
        self.gate(FAULTS, "--adapter", RAW, "--baseline", self.raw_baseline())
        console = self.run_plugin("", "--adapter", RAW, "--write-baseline", "b.json", status=2)
        self.assertIn("one --write-baseline for each --adapter", console)
        console = self.run_plugin("", "--adapter", RAW, "--baseline", "baseline.json", status=2)
        self.assertIn("cannot tell which adapter", console)

    def raw_baseline(self):
        self.kernelgate("run", "cases.json", "--adapter", RAW, "--write-baseline", "raw.json")
        return "raw.json"

    def test_a_baseline_as_an_editor_saves_it(self):
        text = json.dumps({**self.baseline, "format": 1.0, "suite_version": 1.0}, indent=1)
        (self.folder / "baseline.json").write_bytes(
            b"\xef\xbb\xbf" + text.replace("\n", "\r\n").encode()
        )
        self.gate(FAULTS)

    def test_a_bad_baseline_is_refused_and_never_replaced(self):
        text = json.dumps(self.baseline)
        for bad, cause in [
            (text[:-20], "line 1"),
            (text.replace('"format": 1', '"format": 2'), "format"),
            (text.replace('"reason"', '"reasons"'), 'did you mean "reason"'),
            (text.replace('"float32"', '"Float32"'), "float32"),
        ]:
            path = self.write("baseline.json", bad)
            for flag in ("--baseline", "--write-baseline"):
                console = self.run_plugin(FAULTS, flag, "baseline.json", status=2)
                self.assertRegex(console, "baseline.json.*" + cause)
            self.assertEqual(path.read_text(encoding="utf-8"), bad)


class ScaleTest(FaultyTest):
    def setUp(self):
        super().setUp()
        self.write_cases(*suite())

    def shards(self, count, *arguments, faults=""):
        for i in range(1, count + 1):
            self.run_plugin(faults, "--shard", f"{i}/{count}", *arguments)
            (self.folder / "results.json").rename(self.folder / f"{i}.json")
        return [f"{i}.json" for i in range(1, count + 1)]

    def ids(self, name):
        return sorted(each["case"] for each in self.read_json(name)["results"])

    def test_jobs_change_neither_verdicts_nor_order(self):
        self.run_plugin(FAULTS, status=1)
        alone = list(self.last_outcomes().items())
        self.run_plugin(FAULTS, "--jobs", 4, status=1)
        self.assertEqual(list(self.last_outcomes().items()), alone)
        self.run_plugin("start=count", "--jobs", 4)
        self.assert_all_gone(4)

    def test_shards_merge_into_the_whole_run(self):
        self.run_plugin(FAULTS, "--write-baseline", "baseline.json")
        whole = self.last_outcomes()
        # Most of so many shards hold no case that passes.
        files = self.shards(9, "--baseline", "baseline.json", faults=FAULTS)
        self.assertEqual({len(self.ids(name)) for name in files}, {3})
        forms = ["--json", "all.json", "--html", "a.html", "--junit", "a.xml", "--markdown", "a.md"]
        self.kernelgate("report", *reversed(files), *forms)
        self.assertEqual(outcomes(self.read_json("all.json")["results"]), whole)
        for name in forms[1::2]:
            self.assertIn("faulty", (self.folder / name).read_text(encoding="utf-8"))

    def test_a_shard_keeps_its_cases(self):
        before = [self.ids(name) for name in self.shards(3)]
        self.write_cases(neg("a-newer-case", since=2), *reversed(suite()))
        after = [[i for i in self.ids(name) if i != "a-newer-case"] for name in self.shards(3)]
        self.assertEqual(after, before)

    def test_a_merge_refuses_what_is_not_one_whole_run(self):
        one, two, three = self.shards(3)
        self.assertIn("missing", self.kernelgate("report", one, three, status=2))
        self.assertRegex(self.kernelgate("report", one, two, two, three, status=2), "shard 2")
        self.write("newer.json", json.dumps({**self.read_json(two), "suite_version": 99}))
        self.assertIn(
            "suite version", self.kernelgate("report", one, "newer.json", three, status=2)
        )
        self.run_plugin("", "--shard", "2/3", "--op", "neg")
        self.kernelgate("report", one, "results.json", three, status=2)

    def merge_with_second(self, *arguments, status):
        """Merges 1.json with a new second shard."""
        self.kernelgate("run", "cases.json", "--shard", "2/2", "--json", "2.json", *arguments)
        return self.kernelgate("report", "1.json", "2.json", status=status)

    def test_shards_must_share_their_allowances_baseline_and_cases(self):
        self.run_plugin("", "--write-baseline", "baseline.json")
        flags = ["--adapter", PLUGIN, "--baseline", "baseline.json"]
        self.shards(2, *flags[2:])
        baseline = self.read_json("baseline.json")
        self.write("baseline.json", json.dumps(baseline))
        self.merge_with_second(*flags, status=0)
        console = self.merge_with_second(*flags, "--allow", "unsigned-zero", status=2)
        self.assertIn("allowances are none and unsigned-zero", console)
        self.assertIn("baselines differ", self.merge_with_second(*flags[:2], status=2))
        self.write("baseline.json", json.dumps({**baseline, "scope": {"ops": []}}))
        self.assertIn("baselines differ", self.merge_with_second(*flags, status=2))
        self.write_cases(*suite()[1:], neg(suite()[0]["id"], [7]))
        self.assertIn("selections of cases differ", self.merge_with_second(*flags, status=2))

    def test_shards_must_share_their_run_id_or_else_their_adapter_file(self):
        self.shards(2)
        shutil.copy(PLUGIN, self.folder / "my lib.so")
        self.merge_with_second("--adapter", "my lib.so", status=0)
        with (self.folder / "my lib.so").open("ab") as rebuilt:
            rebuilt.write(b"\0")
        self.assertIn("file differs", self.merge_with_second("--adapter", "my lib.so", status=2))

        for variable in ("GITHUB_RUN_ID", "SLURM_ARRAY_JOB_ID"):
            self.shards(2, "--run-id", "41")
            self.environment[variable] = "41"
            self.merge_with_second("--adapter", "my lib.so", status=0)
            self.environment[variable] = "42"
            self.assertIn("41 and 42", self.merge_with_second("--adapter", PLUGIN, status=2))
            del self.environment[variable]
        self.assertIn("41 and none", self.merge_with_second("--adapter", PLUGIN, status=2))

        files = self.shards(2, "--run-id", "41")
        self.kernelgate("report", *files, "--run-id", "41")
        self.assertIn(
            "not of run 42", self.kernelgate("report", *files, "--run-id", "42", status=2)
        )

    def test_the_files_that_a_command_names_identify_its_run(self):
        shutil.copy(PLUGIN, self.folder / "my lib.so")
        flags = ["--adapter", f"exec:'{PROGRAM}-host' './my lib.so'"]
        self.kernelgate("run", "cases.json", *flags, "--shard", "1/2", "--json", "1.json")
        self.merge_with_second(*flags, status=0)
        with (self.folder / "my lib.so").open("ab") as rebuilt:
            rebuilt.write(b"\0")
        self.assertIn("file differs", self.merge_with_second(*flags, status=2))

    def test_a_merge_gives_the_gate_and_what_changed(self):
        (old,) = self.shards(1)
        self.run_plugin("neg/small-3=wrong", status=1)
        console = self.kernelgate("report", "results.json", "--compare", old, status=1)
        self.assertRegex(console, r"broke +neg/small-3")

    def test_a_shard_does_not_lean_on_cases_that_fail(self):
        self.write_cases(neg("a", op="sign"), neg("b"))
        self.run_plugin("", "--shard", "1/2")
        self.run_plugin("b=wrong", "--shard", "1/2", status=1)


if __name__ == "__main__":
    unittest.main()
