"""No output replaces what is not its own, and no failed run leaves a green report."""

import json
import os
import subprocess
import unittest

import numpy as np
from end_to_end import PROGRAM, case
from faulty_backends import PLUGIN, FaultyTest, neg

FORMS = {"--json": "r.json", "--junit": "r.xml", "--markdown": "r.md", "--html": "r.html"}
ALL_FORMS = [word for pair in FORMS.items() for word in pair]
RUN = ("run", "cases", "--adapter", PLUGIN)


class FilesTest(FaultyTest):
    def setUp(self):
        super().setUp()
        self.write_cases(neg("a"), neg("b"), name="cases/a.json")

    def contents(self, pattern="**/*"):
        return {path: path.read_bytes() for path in self.folder.glob(pattern) if path.is_file()}


class ReportFiles(FilesTest):
    def test_a_report_replaces_only_a_report_of_its_form(self):
        self.kernelgate(*RUN, *ALL_FORMS, "--write-baseline", "baseline.json")
        self.write("a.py", "# an adapter")
        self.write("notes.md", "## kernelgate: my notes")
        self.write("pytest.xml", '<?xml version="1.0"?>\n<testsuites name="pytest"/>')
        (self.folder / "link.json").symlink_to("cases/a.json")
        before = self.contents()
        others = ["cases/a.json", "link.json", "a.py", "notes.md", "pytest.xml", "baseline.json"]
        for flag, own in FORMS.items():
            for path in {*others, *FORMS.values()} - {own}:
                with self.subTest(flag=flag, path=path):
                    self.assertIn(f"{flag} {path}: ", self.kernelgate(*RUN, flag, path, status=2))
        self.assertEqual(self.contents(), before)

        self.write("r.json", json.dumps(self.read_json("r.json"), sort_keys=True))
        self.write("r.md", "")
        self.kernelgate(*RUN, *ALL_FORMS)
        self.kernelgate("report", "r.json")

    def test_a_report_that_is_read_is_not_replaced(self):
        self.kernelgate(*RUN, "--json", "all.json")
        os.link(self.folder / "all.json", self.folder / "cases/report.json")
        before = self.contents()
        for command in (
            ["report", "all.json", "--html", "all.json"],
            ["report", "all.json", "--json", "./all.json"],
            ["report", "all.json", "--json", "all.json", "--frobnicate"],
            ["explore", "--adapter", PLUGIN, "--compare", "all.json", "--json", "all.json"],
            [*RUN, "--json", "cases/report.json"],
        ):
            self.kernelgate(*command, status=2)
            self.assertEqual(self.contents(), before)

    def test_a_run_that_fails_leaves_no_green_report(self):
        self.kernelgate(*RUN, *ALL_FORMS)
        green = self.contents("r.*")
        self.environment["FAULTS"] = "start=unavailable"
        for cause, command in {
            "no such device": RUN,
            "--frobnicate": [*RUN, "--frobnicate"],
            "--max-memory": [*RUN, "--max-memory", "lots"],
            "I from 1": [*RUN, "--shard", "0/2"],
            "missing.json": ["report", "missing.json"],
            "missing.so": ["sweep", "--adapter", "missing.so", "--op", "neg", "--dtype", "float16"],
            "padd": ["shrink", "cases", "--adapter", PLUGIN, "--op", "padd"],
        }.items():
            with self.subTest(cause):
                for path, content in green.items():
                    path.write_bytes(content)
                self.kernelgate(*command, *ALL_FORMS, status=2)
                for content in self.contents("r.*").values():
                    self.assertIn(b"the run did not finish", content)
                self.assertFalse(self.read_json("r.json")["gate"]["holds"])
                self.assertIn(cause, self.kernelgate("report", "r.json", status=2))

    def test_a_run_that_is_killed_leaves_no_green_report(self):
        self.kernelgate(*RUN, "--json", "r.json")
        silent = "exec:touch started; cat > /dev/null"
        command = [PROGRAM, "run", "cases", "--adapter", silent, "--json", "r.json"]
        with subprocess.Popen(command, cwd=self.folder, env=self.environment) as run:
            self.wait_until((self.folder / "started").exists)
            run.kill()
        self.assertIn("was killed", self.kernelgate("report", "r.json", status=2))

    def test_a_report_is_read_whatever_its_size(self):
        self.kernelgate(*RUN, "--json", "r.json")
        report = (self.folder / "r.json").read_text(encoding="utf-8")
        command = [PROGRAM, "report", "/dev/stdin"]
        padded = report.encode() + b" " * (257 << 20)
        done = subprocess.run(command, input=padded, capture_output=True, check=False)
        self.assertEqual(done.returncode, 0, done.stderr)
        self.assertIn("NUL", self.kernelgate("report", "/dev/zero", status=2))

    def test_a_report_of_the_deepest_case_is_read(self):
        value = json.loads("[" * 59 + "]" * 59)
        deep = case("deep", "neg", {"x": {"value": value}}, expect_error={"kind": "not_a_tensor"})
        self.write_cases(deep, name="cases/deep.json")
        self.environment["FAULTS"] = "deep=abort"
        self.kernelgate(*RUN, "--json", "r.json", status=1)
        self.kernelgate("report", "r.json", status=1)

    def test_a_report_of_two_namesakes_is_read(self):
        adapters = ["--adapter", PLUGIN, "--adapter", f"exec:'{PROGRAM}-host' '{PLUGIN}'"]
        sweep = ["sweep", "--op", "neg", "--dtype", "float32", "--every", 1 << 24]
        for command in (["shrink", "cases"], sweep):
            self.kernelgate(*command, *adapters, "--json", "r.json")
            self.kernelgate("report", "r.json")


class CaseFiles(FilesTest):
    def setUp(self):
        super().setUp()
        self.environment["FAULTS"] = "a*=wrong"

    def shrink(self, path="cases"):
        flags = ["--adapter", PLUGIN, "--out", "found", "--json", "r.json"]
        self.kernelgate("shrink", path, *flags, status=1)
        return [finding["file"] for finding in self.read_json("r.json")["findings"]]

    def edit(self, name):
        document = self.read_json(name)
        document["cases"][0]["source"] = "my notes"
        return self.write(name, json.dumps(document))

    def test_an_edited_finding_stays(self):
        self.assertEqual([self.shrink(), self.shrink()], 2 * [["found/a.json"]])
        edited = self.edit("found/a.json").read_bytes()
        self.assertEqual([self.shrink(), self.shrink()], 2 * [["found/a-2.json"]])
        self.assertCountEqual(os.listdir(self.folder / "found"), ["a.json", "a-2.json"])
        self.assertEqual(len(self.results("found", "--adapter", PLUGIN, status=1)), 2)
        self.shrink("found")
        self.assertEqual((self.folder / "found/a.json").read_bytes(), edited)

    def test_an_edited_saved_failure_stays(self):
        saved = self.folder / "saved/faulty"
        self.kernelgate(*RUN, "--save", "saved", status=1)
        self.environment["FAULTS"] = "a=zeros"
        self.kernelgate(*RUN, "--save", "saved", status=1)
        self.assertEqual(os.listdir(saved), ["a"])
        self.assertEqual(np.load(saved / "a/actual-y.npy").tolist(), [0, 0, 0])

        self.edit("saved/faulty/a/case.json")
        before = self.contents("saved/faulty/a/*")
        self.environment["FAULTS"] = "a=wrong"
        self.kernelgate(*RUN, "--save", "saved", status=1)
        self.assertEqual(self.contents("saved/faulty/a/*"), before)
        self.assertCountEqual(os.listdir(saved), ["a", "a-2"])

    def test_a_saved_output_that_a_case_reads_stays(self):
        self.kernelgate(*RUN, "--save", "saved", status=1)
        reader = case("c", "neg", {"x": {"npy": "../saved/faulty/a/actual-y.npy"}})
        self.write_cases(reader, name="cases/c.json")
        before = self.contents("saved/faulty/a/*")
        self.environment["FAULTS"] = "a=zeros"
        self.kernelgate(*RUN, "--save", "saved", status=1)
        self.assertEqual(self.contents("saved/faulty/a/*"), before)

    def test_linked_folders_are_followed_once(self):
        self.write_cases(neg("elsewhere"), name="other/deep/e.json")
        for name, target in {"one": "../other", "two": "../other/deep", "up": "."}.items():
            (self.folder / "cases" / name).symlink_to(target)
        results = self.results("cases", "other", "--adapter", "reference")
        self.assertEqual([each["case"] for each in results], ["a", "b", "elsewhere"])
        self.assertIn("3 cases", self.kernelgate("check", "cases"))
        (self.folder / "cases/gone").symlink_to("../unmounted")
        self.assertRegex(self.kernelgate(*RUN, status=2), "cases/gone.*unmounted")


if __name__ == "__main__":
    unittest.main()
