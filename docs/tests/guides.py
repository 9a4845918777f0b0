"""Follows each guide as it is written, and looks for what it says that the commands print."""

import os
import re
import shutil
import subprocess
import unittest

from end_to_end import BUILD, ENVIRONMENTS, SOURCE, ProgramTest


class GuidesTest(ProgramTest):
    def follow(self, guide, edited, environment="libraries"):
        programs = ENVIRONMENTS / environment / "bin"
        self.environment["PATH"] = f"{BUILD}:{programs}:{os.environ['PATH']}"
        self.environment["KERNELGATE_PYTHON"] = str(programs / "python")
        self.environment["PYTHONPATH"] = str(BUILD / "python")
        page = (SOURCE / "docs/guides" / guide).read_text(encoding="utf-8")
        blocks = re.findall(r"```(\w+)\n(.*?)```", page, re.S)
        self.assertIn("diff", dict(blocks))
        for kind, text in blocks:
            if kind == "python":
                self.write(edited, text)
            elif kind == "diff":
                old, new = (line[1:] for line in text.splitlines())
                self.write(edited, (self.folder / edited).read_text().replace(old, new))
            else:
                for session in text.split("$ ")[1:]:
                    self.expect(*session.splitlines())

    def expect(self, command, *lines):
        done = subprocess.run(
            command.split(), cwd=self.folder, env=self.environment, capture_output=True, text=True
        )
        output = done.stdout + done.stderr
        fails = any(line.lower().startswith("fail") for line in lines)
        self.assertEqual(done.returncode, int(fails), output)
        for line in lines:
            self.assertRegex(output, ".*".join(map(re.escape, line.split("…"))))

    def test_a_kernel(self):
        self.follow("kernel.md", "test_rms_norm.py")

    def test_a_back_end(self):
        self.follow("back-end.md", "mylib.py")

    def test_a_model(self):
        for file in ["make_mlp.py", "tanh_gelu.py"]:
            shutil.copy(SOURCE / "docs/examples" / file, self.folder)
        self.follow("model.md", "tanh_gelu.py", "onnx")


if __name__ == "__main__":
    unittest.main()
