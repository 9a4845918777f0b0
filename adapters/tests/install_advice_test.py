"""An adapter that cannot start names the command that installs its own library."""

import unittest

from end_to_end import ProgramTest


class InstallAdviceTest(ProgramTest):
    def advice(self, adapter):
        self.environment["KERNELGATE_PYTHON"] = "/bin/false"
        output = self.kernelgate("run", "--adapter", adapter, "--tag", "upstream", status=2)
        return output.partition("To install what it needs: ")[2].splitlines()[0]

    def test_jax_for_the_cpu_and_for_cuda(self):
        self.assertEqual(self.advice("jax"), "python3 -m pip install jax")
        self.assertEqual(self.advice("jax:cuda"), "python3 -m pip install 'jax[cuda13]'")


if __name__ == "__main__":
    unittest.main()
