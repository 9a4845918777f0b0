"""A new clone: the README's first command, and then those of docs/installing.md."""

import unittest

from end_to_end import SOURCE
from recipes import RecipeTest, shell_block


class NewcomerTest(RecipeTest):
    def test_run_and_then_install(self):
        self.shell(f"git clone --quiet '{SOURCE}' clone")
        self.assertIn("The gate holds", self.shell("cd clone; scripts/run"))
        adapters = self.read_json("clone/build/report.json")["adapters"]
        self.assertEqual([adapter["name"] for adapter in adapters], ["reference", "eigen"])

        self.environment["HOME"] = str(self.folder)
        self.shell(f"cd clone; {shell_block('installing.md', 'cmake --install')}")
        self.shell("ls clone/build/*.deb clone/build/*.tar.gz; rm -rf clone")
        self.shell("~/.local/bin/kernelgate run --adapter eigen --op step")
        self.assertIn("--out", self.shell("~/.local/bin/kernelgate-import-onnx --help"))


if __name__ == "__main__":
    unittest.main()
