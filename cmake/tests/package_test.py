"""The packages, unpacked elsewhere, and a vendor's CMake project that uses kernelgate."""

import json
import re
import shutil
import unittest

from consumer_project import ConsumerTest
from end_to_end import BUILD, SOURCE
from system_runtime import SYSTEM_RUNTIME, assert_uses_system_runtime


class Packages(ConsumerTest):
    def package(self, generator, suffix):
        self.shell("cpack", "--config", BUILD / "CPackConfig.cmake", "-G", generator, "-B", "made")
        [package] = (self.folder / "made").glob(f"*{suffix}")
        return package

    def check_installed(self, prefix):
        assert_uses_system_runtime(self, prefix)
        self.environment |= SYSTEM_RUNTIME
        program, share = prefix / "bin/kernelgate", prefix / "share/kernelgate"
        examples = share / "adapters/sdk"
        adapters = [
            "reference",
            "eigen",
            "numpy",
            examples / "python/example/adapter.py",
            examples / "node/example/adapter.mjs",
        ]
        run = [program, "run", "--op", "reciprocal", "--tag", "upstream"]
        for adapter in adapters:
            self.shell(*run, "--adapter", adapter)
        in_browser = f"browser:{examples}/node/example/browser/adapter.mjs"
        self.shell(program, "run", "--filter", "square/length-64-float32", "--adapter", in_browser)
        for name in ["cases", "baseline", "report"]:
            self.assertTrue((share / f"schemas/{name}.schema.json").is_file(), name)
        self.assertTrue((prefix / "bin/kernelgate-import-onnx").is_file())
        # The source tree still has these cases, so they vanish only if it is not in use.
        shutil.rmtree(share / "cases/step")
        listed = json.loads(self.shell(program, "list", "cases", "--tag", "upstream", "--json"))
        self.assertEqual([each for each in listed if each["id"].startswith("step/")], [])

    def test_the_archive_works_from_any_folder(self):
        shutil.unpack_archive(self.package("TGZ", ".tar.gz"), self.folder / "unpacked")
        [prefix] = (self.folder / "unpacked").iterdir()
        self.check_installed(prefix.rename(self.folder / "moved here"))

    def test_the_debian_package_works_and_names_its_libraries(self):
        package = self.package("DEB", ".deb")
        dependencies = self.shell("dpkg-deb", "--field", package, "Depends")
        for name in ["libhwy1", "libgomp1"]:
            self.assertIn(name, dependencies)
        self.shell("dpkg-deb", "--extract", package, "root")
        self.check_installed(self.folder / "root/usr")

    def test_find_package(self):
        self.shell("cmake", "--install", BUILD, "--prefix", self.folder / "first")
        prefix = (self.folder / "first").rename(self.folder / "second")
        self.build_consumer(f"-DCMAKE_PREFIX_PATH={prefix}")

    def test_scripts_run_builds_all_that_is_installed(self):
        ninja = ["ninja", "-C", BUILD, "-t"]
        outputs = {
            line.split(": ")[0] for line in self.shell(*ninja, "targets", "all").splitlines()
        }
        scripts = "".join(x.read_text(encoding="utf-8") for x in BUILD.rglob("cmake_install.cmake"))
        installed = outputs & set(re.findall(rf'"{re.escape(str(BUILD))}/([^"]+)"', scripts))
        self.assertLessEqual(
            {"kernelgate", "kernelgate-import-onnx", "plugins/eigen.so"}, installed
        )
        built = set(
            re.findall('label="([^"]+)"', self.shell(*ninja, "graph", "kernelgate_program"))
        )
        # CMake itself writes the files of the package.
        self.assertEqual({name for name in installed - built if not name.endswith(".cmake")}, set())

    def test_the_node_sdk_installs_from_its_folder(self):
        self.write("package.json", "{}")
        self.shell("npm", "install", "--offline", "--install-links", SOURCE / "adapters/sdk/node")
        script = "import { Adapter } from 'kernelgate'; console.log(typeof Adapter)"
        self.assertEqual(self.shell("node", "--input-type=module", "-e", script), "function\n")


if __name__ == "__main__":
    unittest.main()
