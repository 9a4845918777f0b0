"""A vendor's CMake project that builds kernelgate from source."""

import unittest

from consumer_project import ConsumerTest
from end_to_end import SOURCE


class FetchContentTest(ConsumerTest):
    def test_fetch_content_where_eigen_is_missing(self):
        commit = self.shell("git", "-C", SOURCE, "rev-parse", "HEAD").strip()
        self.build_consumer(
            f"-DKERNELGATE_URL={SOURCE.as_uri()}",
            f"-DKERNELGATE_COMMIT={commit}",
            "-DCMAKE_DISABLE_FIND_PACKAGE_Eigen3=ON",
        )
        self.shell("cmake", "--build", "out", "--target", "kernelgate_program")
        program = self.folder / "out/_deps/kernelgate-build/kernelgate"
        run = [program, "run", "--op", "step", "--tag", "upstream", "--adapter"]
        self.shell(*run, "reference")
        self.assertIn("apt-get install libeigen3-dev", self.shell(*run, "eigen", status=2))


if __name__ == "__main__":
    unittest.main()
