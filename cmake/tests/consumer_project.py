"""What the tests of a vendor's CMake project share."""

import shutil
import subprocess

from end_to_end import SOURCE, ProgramTest


class ConsumerTest(ProgramTest):
    def shell(self, *command, status=0):
        done = subprocess.run(
            command,
            cwd=self.folder,
            env=self.environment,
            capture_output=True,
            text=True,
            check=False,
        )
        self.assertEqual(done.returncode, status, (done.stdout + done.stderr)[-4000:])
        return done.stderr if status else done.stdout

    def build_consumer(self, *options):
        shutil.copytree(SOURCE / "cmake/tests/consumer", self.folder / "consumer")
        shutil.copy(SOURCE / "adapters/sdk/c/example/mylib.c", self.folder / "consumer")
        self.shell("cmake", "-G", "Ninja", "-S", "consumer", "-B", "out", *options)
        self.shell("cmake", "--build", "out", "--parallel", "2")
        self.assertIn("100% tests passed out of 2", self.shell("ctest", "--test-dir", "out", "-V"))
        self.assertEqual(self.read_json("out/conformance.json")["adapters"][0]["name"], "mylib")
