"""The example, built from a copy as a vendor would build it, for this machine and for aarch64."""

import shutil
import subprocess
import unittest

from end_to_end import ENVIRONMENTS, SOURCE, ProgramTest

SDK = SOURCE / "adapters/sdk"
TOOLCHAIN = ENVIRONMENTS / "aarch64"
CROSS_PREFIX = TOOLCHAIN / "bin/aarch64-conda-linux-gnu-"
HEADER_FLAGS = "-idirafter /usr/include"  # For DLPack and nlohmann/json.


class ExampleTest(ProgramTest):
    def setUp(self):
        super().setUp()
        shutil.copytree(SDK / "c/example", self.folder, dirs_exist_ok=True)

    def command(self, *words):
        done = subprocess.run(words, cwd=self.folder, capture_output=True, text=True, check=False)
        self.assertEqual(done.returncode, 0, done.stdout + done.stderr)

    def check(self, adapter, *selection):
        results = self.results("--adapter", adapter, *selection)
        passed = {op for result in results if result["verdict"] == "pass" for op in result["ops"]}
        self.assertEqual(passed, {"step", "reciprocal"})

    def test_on_this_machine(self):
        self.command("make", f"KERNELGATE_INCLUDE={SDK / 'c/include'}")
        self.check("./mylib.so", "--op", "step", "--op", "reciprocal")

    def test_on_aarch64_with_a_host_built_from_the_sdk_alone(self):
        for folder in "c", "codec":
            shutil.copytree(SDK / folder, self.folder / "sdk" / folder)
        system = ["-DCMAKE_SYSTEM_NAME=Linux", f"-DCMAKE_CXX_COMPILER={CROSS_PREFIX}g++"]
        system.append(f"-DCMAKE_CXX_FLAGS={HEADER_FLAGS}")
        self.command("cmake", "-S", "sdk/c", "-B", "arm", *system, "-DCMAKE_UNITY_BUILD=ON")
        self.command("cmake", "--build", "arm")
        self.command(
            "make", f"CC={CROSS_PREFIX}gcc {HEADER_FLAGS}", "KERNELGATE_INCLUDE=sdk/c/include"
        )
        qemu = f"qemu-aarch64 -L {TOOLCHAIN}/aarch64-conda-linux-gnu/sysroot"
        self.check(f"exec:{qemu} arm/kernelgate-host ./mylib.so", "--tag", "upstream")


if __name__ == "__main__":
    unittest.main()
