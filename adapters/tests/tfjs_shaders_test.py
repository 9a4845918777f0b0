"""TensorFlow.js's shader back ends pass its own tests, and say when no shader ran."""

import unittest

from end_to_end import SOURCE, ProgramTest, case, tensor

SMALL = tensor("float32", [1, 2])
CASES = [
    case("mine/add", "add", {"a": SMALL, "b": SMALL}, tags=["upstream"]),
    case(
        "mine/tile",
        "tile",
        {"x": {**SMALL, "shape": [1, 1, 1, 1, 1, 2]}},
        {"reps": [2, 1, 1, 1, 1, 2]},
        tags=["upstream"],
    ),
]


class ShadersTest(ProgramTest):
    def check(self, adapter):
        self.environment["KERNELGATE_RENDERER"] = "swiftshader"
        self.environment["VK_DRIVER_FILES"] = str(self.folder / "another-driver.json")
        results = self.results(
            *(SOURCE / "cases", self.write_cases(*CASES), "--tag", "upstream"),
            *("--adapter", adapter, "--startup-timeout", 300),
        )
        own = [result for result in results if result["source"].startswith("tfjs")]
        self.assertEqual({result["verdict"] for result in own}, {"pass"})
        self.assertEqual(len({result["source"] for result in own}), 49)
        logs = {result["case"]: result.get("log", "") for result in results}
        self.assertEqual(logs["mine/add"], "")
        self.assertEqual(logs["mine/tile"], "tfjs computed Tile on the CPU\n")
        self.assertIn("SwiftShader", self.read_json("results.json")["adapters"][0]["version"])

    def test_webgl(self):
        self.check("tfjs:webgl")

    def test_webgpu(self):
        self.check("tfjs:webgpu")


if __name__ == "__main__":
    unittest.main()
