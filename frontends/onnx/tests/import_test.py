"""The importer, on ONNX's own tests and on a user's folder."""

import re
import shutil
import subprocess
import sys
import unittest
from pathlib import Path

import onnx
from end_to_end import BUILD, SOURCE, ProgramTest

# What onnx does from 1.23 on, which ships no folder of node tests.
COMPUTING_LOADER = """
from onnx.backend.test import loader
from onnx.backend.test.case.node import collect_testcases
loader.load_model_tests = lambda kind: collect_testcases(None)
"""


class ImportTest(ProgramTest):
    def import_onnx(self, *arguments, status=0, python=sys.executable):
        command = [BUILD / "kernelgate-import-onnx", *arguments, "--out", "cases"]
        environment = {**self.environment, "KERNELGATE_PYTHON": str(python)}
        return self.output_of(command, status, self.folder, environment)

    def copy_test(self, name, to):
        shipped = Path(onnx.__file__).parent / "backend/test/data/node"
        return shutil.copytree(shipped / name, self.folder / to)

    def test_the_reference_passes_every_test_that_maps(self):
        page = (SOURCE / "docs/onnx.md").read_text(encoding="utf-8")
        self.assertIn("{:,} of the {:,}".format(*self.import_and_run_the_shipped_tests()), page)

    def test_an_onnx_that_computes_its_tests(self):
        self.write("site/sitecustomize.py", COMPUTING_LOADER + "open('patched', 'w').close()")
        self.environment["PYTHONPATH"] = "site"
        imported, _ = self.import_and_run_the_shipped_tests()
        self.assertTrue((self.folder / "patched").exists())
        self.assertIn(f"{imported:,} of the", (SOURCE / "docs/onnx.md").read_text(encoding="utf-8"))

    def import_and_run_the_shipped_tests(self):
        output = self.import_onnx()
        imported, total = map(int, re.search(r"imported (\d+) of (\d+)", output).groups())
        self.assertEqual(len(re.findall(r"^skipped \w+: .+", output, re.M)), total - imported)
        results = self.results("cases", "--adapter", "reference")
        self.assertEqual([x["case"] for x in results if x["verdict"] != "pass"], [])
        self.assertEqual({result["judged_by"] for result in results}, {"case"})
        self.assertEqual(len(results), imported)
        return imported, total

    def test_drawn_attributes_and_hard_values(self):
        writer = Path(__file__).with_name("draw_nodes.py")
        subprocess.run([sys.executable, writer, self.folder / "drawn"], check=True)
        self.assertNotIn("skipped", self.import_onnx("drawn"))
        results = self.results("cases", "--adapter", "reference")
        self.assertEqual([x["case"] for x in results if x["verdict"] != "pass"], [])
        self.assertEqual(len(results), len(list((self.folder / "drawn").iterdir())))

    def test_a_case_file_that_was_edited_is_kept(self):
        self.copy_test("test_exp", "exp")
        self.import_onnx("exp")
        self.import_onnx("exp")
        edited = self.write("cases/exp.json", "edited")
        self.assertIn("cases/exp.json exists and differs", self.import_onnx("exp", status=2))
        self.assertEqual(edited.read_text(encoding="utf-8"), "edited")

    def test_a_users_folder(self):
        test = self.copy_test("test_sub", "mine/süß v1.0")
        wrong = shutil.copytree(test / "test_data_set_0", test / "test_data_set_1")
        shutil.copy(wrong / "input_0.pb", wrong / "output_0.pb")
        self.copy_test("test_det_2d", "mine/foreign")
        (self.copy_test("test_abs", "mine/broken") / "model.onnx").write_text("no model")
        (self.copy_test("test_abs", "mine/partial") / "test_data_set_0/output_0.pb").unlink()
        output = self.import_onnx("mine")
        self.assertIn("skipped foreign: no op for Det", output)
        self.assertIn("skipped broken: it cannot be read", output)
        self.assertRegex(output, "skipped partial: .*output_0.pb")
        self.assertIn("imported 1 of 4", output)
        results = self.results("cases", "--adapter", "reference", status=1)
        self.assertEqual(
            {result["case"]: result["verdict"] for result in results},
            {"onnx/süß v1.0/test_data_set_0": "pass", "onnx/süß v1.0/test_data_set_1": "fail"},
        )

    def test_one_test_with_its_own_tolerance(self):
        self.copy_test("test_exp", "exp")
        self.write("exp/data.json", '{"rtol": 1e-6}')
        self.import_onnx("exp")
        case = self.read_json("cases/exp.json")["cases"][0]
        self.assertEqual(case["tolerance"], {"abs": 1e-7, "rel": 1e-6})

    def test_nothing_to_import_is_an_error(self):
        self.assertIn("no model.onnx in or under absent", self.import_onnx("absent", status=2))
        self.copy_test("test_det_2d", "foreign")
        self.assertIn("imported 0 of 1", self.import_onnx("foreign", status=2))

    def test_a_python_without_onnx_is_named(self):
        python = self.write("bare", f'#!/bin/sh\nexec {sys.executable} -S "$@"\n')
        python.chmod(0o755)
        self.assertIn("set KERNELGATE_PYTHON", self.import_onnx(status=2, python=python))


if __name__ == "__main__":
    unittest.main()
