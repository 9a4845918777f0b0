"""The upstream tests, on the adapters that must pass them."""

import unittest

from end_to_end import SOURCE, ProgramTest


class UpstreamTest(ProgramTest):
    def assert_passes(self, results, sources):
        self.assertEqual({result["verdict"] for result in results}, {"pass"})
        self.assertEqual(len({result["source"] for result in results}), sources)

    def test_the_reference_passes_all(self):
        results = self.results("--adapter", "reference", "--tag", "upstream")
        self.assert_passes(results, sources=56)

    def test_tfjs_passes_its_own(self):
        results = self.results("--adapter", "tfjs", "--tag", "upstream")
        self.assert_passes([x for x in results if x["source"].startswith("tfjs")], sources=49)

    def test_the_tfjs_of_the_current_folder_comes_first(self):
        installed = SOURCE / "adapters/tfjs/node_modules/@tensorflow"
        for package, changes in ("tfjs-core", "version_core: 'mine'"), ("tfjs-backend-cpu", ""):
            self.write(
                f"node_modules/@tensorflow/{package}/index.js",
                f"module.exports = {{...require({str(installed / package)!r}), {changes}}};",
            )
        self.results("--adapter", "tfjs", "--tag", "upstream", "--op", "step")
        self.assertEqual(self.read_json("results.json")["adapters"][0]["version"], "mine")


if __name__ == "__main__":
    unittest.main()
