"""The example and the package, used from outside the source tree."""

import shutil
import subprocess
import sys
import unittest

from end_to_end import SOURCE, ProgramTest, case, tensor

SDK = SOURCE / "adapters/sdk/python"


class ExampleTest(ProgramTest):
    def setUp(self):
        super().setUp()
        shutil.copytree(SDK / "example", self.folder / "mine")

    def test_a_copy_passes_the_upstream_cases_of_its_ops(self):
        results = self.results("--adapter", "mine/adapter.py", "--tag", "upstream")
        self.assertEqual({result["verdict"] for result in results}, {"pass", "unsupported"})
        passed = {op for result in results if result["verdict"] == "pass" for op in result["ops"]}
        self.assertEqual(passed, {"pad", "reciprocal"})

    def test_a_fault_in_the_copy_is_found(self):
        source = (self.folder / "mine/mylib.py").read_text(encoding="utf-8")
        self.write("mine/mylib.py", source.replace("(before, after) in", "(after, before) in"))
        results = self.results("--adapter", "mine/adapter.py", "--tag", "upstream", status=1)
        faults = {(*x["ops"], x["fault"]) for x in results if x["verdict"] == "fail"}
        self.assertEqual(faults, {("pad", "value")})

    def test_a_process_is_replaced_when_the_adapter_asks(self):
        source = (self.folder / "mine/adapter.py").read_text(encoding="utf-8")
        ending = "print(file=open('starts', 'a'), flush=True)\nadapter.serve(restart_after=2)"
        self.write("mine/adapter.py", source.replace("adapter.serve()", ending))
        cases = [case(str(n), "reciprocal", {"x": tensor("float32", [n])}) for n in range(5)]
        self.results(self.write_cases(*cases), "--adapter", "mine/adapter.py")
        self.assertEqual((self.folder / "starts").read_text(), "\n" * 3)

    def test_the_package_installs_from_its_folder(self):
        shutil.copytree(SDK, self.folder / "sdk")  # pip builds inside the folder.
        options = ["--no-build-isolation", "--no-deps", "--no-index", "--quiet", "--target", "site"]
        command = [sys.executable, "-m", "pip", "install", *options, "./sdk"]
        subprocess.run(command, cwd=self.folder, check=True)
        self.assertTrue((self.folder / "site/kernelgate/py.typed").exists())
        adapter = f"exec:env PYTHONPATH=site {sys.executable} mine/adapter.py"
        results = self.results("--adapter", adapter, "--tag", "upstream")
        self.assertIn("pass", {result["verdict"] for result in results})


if __name__ == "__main__":
    unittest.main()
