"""The wheel, built from a git URL and installed in a new environment, away from the checkout."""

import sys
import unittest

from end_to_end import SOURCE, ProgramTest
from system_runtime import SYSTEM_RUNTIME, assert_uses_system_runtime

CHECK = """
import numpy
from kernelgate.testing import assert_kernel

def test_tanh():
    assert assert_kernel(numpy.tanh, "tanh", numpy.linspace(-3, 3, 99)).judged > 1
"""


class WheelTest(ProgramTest):
    def shell(self, *command, status=0):
        bare = {"PATH": "/usr/bin:/bin", "HOME": str(self.folder)}
        return self.output_of(command, status, self.folder, bare | SYSTEM_RUNTIME)

    def test_it_gives_the_programs_the_cases_and_the_assertions(self):
        offline = "--no-build-isolation", "--no-index", "--no-deps"
        build = [sys.executable, "-m", "pip", "wheel", *offline, f"git+{SOURCE.as_uri()}"]
        # With the layout and the flags of a checkout's own build, ccache finds its objects.
        build.append("--config-settings=build-dir=build")
        if self.environment.get("CI"):
            build.append("--config-settings=cmake.define.KERNELGATE_WERROR=ON")
        paths = dict.fromkeys(["TMPDIR", "CCACHE_BASEDIR"], str(self.folder.resolve()))
        self.output_of(build, 0, self.folder, self.environment | paths)
        [wheel] = self.folder.glob("kernelgate-*-py3-none-linux_*.whl")
        self.shell(
            sys.executable, "-m", "venv", "--system-site-packages", "--without-pip", "new env"
        )
        programs = self.folder / "new env/bin"
        self.shell(programs / "python", "-m", "pip", "install", *offline, wheel)

        run = [programs / "kernelgate", "run", "--op", "reciprocal", "--tag", "upstream"]
        # Only the new environment's Python has PyTorch.
        for adapter in ["reference", "eigen", "torch"]:
            self.assertIn("The gate holds", self.shell(*run, "--adapter", adapter))
        self.assertIn("--each-op", self.shell(programs / "kernelgate-import-onnx", "--help"))
        [package] = (self.folder / "new env").glob("lib/*/site-packages/kernelgate")
        assert_uses_system_runtime(self, package)
        for file in ["bin/kernelgate", "lib/kernelgate/plugins/reference.so"]:
            for line in self.shell("ldd", package / file).splitlines():
                if "libhwy" in line:
                    self.assertIn(str(package), line)

        self.write("test_mine.py", CHECK)
        output = self.shell(programs / "python", "-m", "pytest", "--kernelgate-html", "checks.html")
        self.assertIn("(checks: 1)", output)


if __name__ == "__main__":
    unittest.main()
