"""The Node SDK and its example, through kernelgate."""

import shutil
import subprocess
import unittest

from end_to_end import SOURCE, ProgramTest, case, tensor

SDK = SOURCE / "adapters/sdk/node"
X = tensor("float32", [1, 2])
CLONE = case("clone", "clone", {"x": X})


class NodeSdkTest(ProgramTest):
    def run_adapter(self, ops, *cases, hooks="", status=0):
        """The results by case, of an adapter whose `clone` is right unless `ops` replaces it."""
        adapter = self.write(
            "adapter.mjs",
            f"""import {{ Adapter, Rejected, Unsupported }} from "kernelgate";
            let live = 0;
            const copy = (x) => ({{ ...x, data: x.data.slice() }});
            const adapter = new Adapter("mylib", {{ {hooks} }});
            adapter.op("clone", copy);
            {ops}
            await adapter.serve();""",
        )
        path = self.write_cases(*cases)
        results = self.results(path, "--adapter", adapter, "--no-retry", status=status)
        return {result["case"]: result for result in results}

    def assert_all_pass(self, ops, *cases, hooks=""):
        results = self.run_adapter(ops, *cases, hooks=hooks)
        self.assertEqual([result["verdict"] for result in results.values()], ["pass"] * len(cases))

    def clone_result(self, body, hooks="", **more):
        ops = f'adapter.op("clone", (x) => {{ {body} }});'
        return self.run_adapter(ops, {**CLONE, **more}, hooks=hooks, status=1)["clone"]

    def test_the_example_runs_from_a_copy(self):
        shutil.copytree(SDK / "example", self.folder, dirs_exist_ok=True)
        results = self.results("--adapter", "adapter.mjs", "--op", "step", "--op", "reciprocal")
        passed = {op for result in results if result["verdict"] == "pass" for op in result["ops"]}
        self.assertEqual(passed, {"step", "reciprocal"})

    def test_the_sdk_uses_no_deprecated_api(self):
        self.environment["NODE_OPTIONS"] = "--throw-deprecation --pending-deprecation"
        self.assert_all_pass("", CLONE)

    def test_the_sdk_installs_from_its_folder(self):
        shutil.copytree(SDK / "example", self.folder, dirs_exist_ok=True)
        self.write("package.json", "{}")
        install = ["npm", "install", "--offline", "--install-links", "--silent", SDK]
        subprocess.run(install, cwd=self.folder, check=True)
        self.kernelgate("run", "--adapter", "exec:node adapter.mjs", "--tag", "upstream")

    def test_every_dtype_and_size_comes_back(self):
        dtypes = ["bool", "int8", "uint8", "int32", "int64"]
        dtypes += ["float16", "bfloat16", "float32", "float64", "complex64"]
        recipe = {"kind": "bits", "seed": 1}
        cases = [
            case(f"{dtype}/{n}", "clone", {"x": {"dtype": dtype, "shape": [n], "generate": recipe}})
            for dtype in dtypes
            for n in (0, 5, 1 << 19)
        ]
        self.assert_all_pass("", *cases)

    def test_element_attributes_are_exact(self):
        ops = """adapter.op("pad", (x, { value }) =>
          ({ ...x, shape: [1], data: x.data.constructor.of(...[value].flat()) }));"""
        values = [("int64", 2**53 + 1), ("float32", "-0"), ("complex64", ["NaN", "-Infinity"])]
        cases = [
            case(d, "pad", {"x": tensor(d, [], shape=[0])}, {"paddings": [[1, 0]], "value": value})
            for d, value in values
        ]
        self.assert_all_pass(ops, *cases)

    def test_ops_may_be_asynchronous_and_may_print(self):
        ops = """adapter.op("clone", async (x) => {
          console.log("@kernelgate 2 0\\n{}");
          await new Promise((resolve) => setTimeout(resolve, 1));
          return copy(x);
        });"""
        second = {"op": "clone", "inputs": ["y"], "outputs": ["z"]}
        self.assert_all_pass(ops, {**CLONE, "steps": [*CLONE["steps"], second]})

    def test_a_spelling_gets_its_own_function(self):
        ops = 'adapter.op("clone", () => { throw new Unsupported("method"); }, { call: "method" });'
        cases = [
            {**CLONE, "id": call, "steps": [{**CLONE["steps"][0], "call": call}]}
            for call in ("method", "ranked")
        ]
        results = self.run_adapter(ops, *cases)
        self.assertEqual(results["method"]["verdict"], "unsupported")
        self.assertEqual(results["ranked"]["verdict"], "pass")

    def test_a_compiled_graph_replaces_the_ops(self):
        ops = 'adapter.op("clone", () => { throw new Error("not compiled"); });'
        self.assert_all_pass(ops, CLONE, hooks="compile: (graph, [x]) => () => [copy(x)]")

    def test_the_gradient_hook_gets_the_upstream(self):
        hook = "gradient: (f, xs, dy) => ({ results: f(...xs), gradients: [copy(dy)] })"
        inputs = {"x": X, "dy": tensor("float32", [7, 8])}
        gradient = {"of": "y", "upstream": "dy", "wrt": {"x": "dx"}}
        self.assert_all_pass("", {**CLONE, "inputs": inputs, "gradient": gradient}, hooks=hook)

    def test_faults_are_found(self):
        modifies = "const y = copy(x); x.data[1] = 0; return y;"
        self.assertEqual(self.clone_result(modifies)["fault"], "input_modified")
        self.assertEqual(self.clone_result('return { ...x, dtype: "uint32" };')["fault"], "dtype")
        hooks = "liveCount: () => live, dispose: () => live--"
        leak = self.clone_result("live += 2; return copy(x);", hooks, checks=["no_leak"])
        self.assertEqual(leak["fault"], "leak")
        ops = 'adapter.op("clone", (x) => (live++, copy(x)));'
        self.assert_all_pass(ops, {**CLONE, "checks": ["no_leak"]}, hooks=hooks)

    def test_mistakes_of_the_adapter_are_named(self):
        self.assertIn("must return 1 tensor", self.clone_result("")["message"])
        self.assertIn("must be {dtype, shape, data}", self.clone_result("return 1;")["message"])

    def test_an_output_that_contradicts_itself_is_a_fault(self):
        for change, fault, message in [
            ("data: [1, 2]", "dtype", "Array, not Float32Array"),
            ("shape: [3]", "shape", "shape [3] and 2 values"),
        ]:
            result = self.clone_result(f"return {{ ...x, {change} }};")
            self.assertEqual(result["fault"], fault)
            self.assertIn(message, result["message"])

    def test_a_webassembly_trap_is_a_crash(self):
        result = self.clone_result('throw new WebAssembly.RuntimeError("unreachable");')
        self.assertEqual(result["verdict"], "crash")

    def test_a_rejection_must_name_the_right_kind(self):
        error = {"kind": "not_a_tensor", "argument": "x"}
        invalid = case("invalid", "clone", {"x": {"value": {}}}, expect_error=error)
        for kind, status in ("not_a_tensor", 0), ("invalid_shape", 1):
            hooks = f"""plain: (value) => value,
              translateError: (error) => new Rejected(error.message, {{ kind: "{kind}" }})"""
            result = self.run_adapter("", CLONE, invalid, hooks=hooks, status=status)["invalid"]
            self.assertEqual(result["verdict"], "fail" if status else "pass")


if __name__ == "__main__":
    unittest.main()
