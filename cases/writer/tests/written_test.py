"""cases/ is what cases/writer writes."""

import subprocess
import sys
import unittest
from pathlib import Path

TOOL = Path(__file__).resolve().parents[1] / "write_cases.py"


class WrittenTest(unittest.TestCase):
    def test_cases_are_up_to_date(self):
        done = subprocess.run(
            [sys.executable, "-B", TOOL, "--check"], capture_output=True, text=True
        )
        self.assertEqual(done.returncode, 0, done.stderr)


if __name__ == "__main__":
    unittest.main()
