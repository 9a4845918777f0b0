"""The importer on small bare models: inputs, weights, unknown ops, depth and mistakes."""

import unittest

import numpy as np
import onnx
from end_to_end import BUILD, ProgramTest
from onnx import TensorProto, helper, numpy_helper

WEIGHTS = np.random.default_rng(1).normal(0, 0.2, (16, 16)).astype("float32")


def node(op, inputs, output, **more):
    return helper.make_node(op, inputs.split(), [output], name=f"/layer/{output}", **more)


def described(name, shape=("batch", 16), dtype=TensorProto.FLOAT):
    return helper.make_tensor_value_info(name, dtype, shape)


class BareModelTest(ProgramTest):
    def setUp(self):
        super().setUp()
        self.use_each_adapters_environment()

    def save(self, *nodes, outputs=("y",), shapes=(), inputs=None, weights=WEIGHTS, **options):
        graph = helper.make_graph(
            nodes,
            "model",
            inputs or [described("x")],
            [described(name, (None, None)) for name in outputs],
            [numpy_helper.from_array(weights, "w")],
            value_info=shapes,
        )
        opsets = [helper.make_opsetid("", 20), helper.make_opsetid("vendor", 1)]
        onnx.save(helper.make_model(graph, opset_imports=opsets), self.folder / "m.onnx", **options)

    def import_model(self, *options, status=0):
        command = [BUILD / "kernelgate-import-onnx", "m.onnx", "--out", "out", *options]
        return self.output_of(command, status, self.folder, self.environment)

    def case(self):
        return self.read_json("out/m.json")["cases"][0]

    def result(self, adapter="onnxruntime", verdict="pass"):
        (result,) = self.results("out", "--adapter", adapter, status=int(verdict != "pass"))
        self.assertEqual(result["verdict"], verdict)
        return result

    def test_external_weights_are_stored_once_and_every_output_is_judged(self):
        nodes = node("MatMul", "x w", "a"), node("Relu", "a", "b"), node("MatMul", "b w", "y")
        self.save(*nodes, outputs=("a", "y"), save_as_external_data=True, size_threshold=0)
        self.import_model("--dim", "batch=2")
        self.assertEqual(self.case()["outputs"], ["a", "y"])
        self.assertEqual([step["name"] for step in self.result()["steps"]], [x.name for x in nodes])
        self.import_model("--dim", "batch=2", "--each-op")
        [file] = (self.folder / "out/tensors").iterdir()
        np.testing.assert_array_equal(np.load(file), WEIGHTS)

    def test_an_input_as_numpy_saves_it_sets_the_open_size(self):
        self.save(node("MatMul", "x w", "y"))
        given = np.asfortranarray(np.arange(48.0).reshape(3, 16))
        np.save(self.folder / "my x.npy", given)
        self.import_model("--input", "x=my x.npy")
        stored = np.load(self.folder / "out" / self.case()["inputs"]["x"]["npy"])
        np.testing.assert_array_equal(stored, given.astype("float32"), strict=True)
        self.result()

    def test_drawn_tokens_stay_in_their_table(self):
        self.save(node("Gather", "w x", "y"), inputs=[described("x", [30], TensorProto.INT64)])
        self.import_model()
        self.assertIn(max(self.case()["inputs"]["x"]["data"]), range(8, 16))
        self.result()

    def test_bfloat16_weights(self):
        inputs = [described("x", (4, 16), TensorProto.BFLOAT16)]
        nodes = node("MatMul", "x w", "a"), node("Cast", "a", "y", to=TensorProto.FLOAT)
        self.save(*nodes, inputs=inputs, weights=WEIGHTS.astype("bfloat16"))
        self.import_model()
        self.result("torch")

    def test_an_unknown_op_takes_its_outputs_from_the_evaluator(self):
        self.save(
            node("MatMul", "x w", "a"),
            node("Det", "a", "b"),
            node("Mul", "x b", "c"),
            node("Tanh", "c", "y"),
        )
        np.save(self.folder / "x.npy", np.eye(16))
        self.assertIn("/layer/b (no op for Det)", self.import_model("--input", "x=x.npy"))
        self.assertAlmostEqual(self.case()["inputs"]["b"]["data"][0] / np.linalg.det(WEIGHTS), 1, 3)
        result = self.result(verdict="inconclusive")
        self.assertEqual(result["left_out"], ["/layer/b (no op for Det)"])
        self.assertEqual([step["op"] for step in result["steps"]], ["matmul", "mul", "tanh"])
        self.import_model("--input", "x=x.npy", "--each-op", "--out", "each")
        *calls, marker = self.results("each", "--adapter", "reference", status=1)
        self.assertEqual([call["verdict"] for call in calls], ["pass"] * 3)
        self.assertEqual(
            (marker["verdict"], marker["left_out"]), ("inconclusive", result["left_out"])
        )

    def test_an_op_that_no_evaluator_has(self):
        nodes = (
            node("Relu", "x", "a"),
            node("Mine", "a", "b", domain="vendor"),
            node("Exp", "b", "y"),
        )
        self.save(*nodes)
        self.assertIn("left 2 unjudged", self.import_model("--dim", "batch=2", "--out", "lost"))
        self.save(*nodes, shapes=[described("b", (2, 16))])
        self.assertIn("left 1 unjudged", self.import_model("--dim", "batch=2"))
        self.result(verdict="inconclusive")

    def test_an_import_that_fills_the_disk_can_be_repeated(self):
        self.save(
            *(
                node("MatMul", f"{x} w", y)
                for x, y in zip("xabcdefghijk", "abcdefghijky", strict=True)
            )
        )
        command = [BUILD / "kernelgate-import-onnx", "m.onnx", "--out", "out", "--dim", "batch=2"]
        for max_bytes, name in (500, ".npy"), (1500, "m.json"):
            limited = ["prlimit", f"--fsize={max_bytes}", *command]
            output = self.output_of(limited, 2, self.folder, self.environment)
            self.assertRegex(output, f"cannot write .*{name}: File too large")
            self.assertEqual([x.name for x in (self.folder / "out").iterdir()], ["tensors"])
        self.import_model("--dim", "batch=2")
        files = {x: x.read_bytes() for x in (self.folder / "out").rglob("*.*")}
        self.assertEqual(len(files), 2)
        for file, content in files.items():
            file.write_bytes(content[:200])
        self.import_model("--dim", "batch=2")
        self.assertEqual({x: x.read_bytes() for x in files}, files)

    def test_thousands_of_nodes(self):
        ops = ["MatMul", "Tanh", "Add"] * 1000
        others = {"MatMul": " w", "Tanh": "", "Add": " x"}
        names = ["x", *(f"v{i}" for i in range(len(ops) - 1)), "y"]
        self.save(*(node(op, names[i] + others[op], names[i + 1]) for i, op in enumerate(ops)))
        self.import_model("--dim", "batch=4")
        self.assertEqual(len(self.result("reference")["steps"]), 3000)

    def test_mistakes_are_named(self):
        self.save(node("MatMul", "x w", "y"))
        np.save(self.folder / "narrow.npy", np.zeros((2, 8)))
        self.write("text.npy", "1, 2")
        for options, words in [
            ([], "give --dim batch=N"),
            (["--dim", "btach=2"], "no open size btach; it has batch"),
            (["--dim", "batch=two"], "expected NAME=N"),
            (["--input", "z=narrow.npy"], "no input z, only x"),
            (["--input", "x=narrow.npy"], "x is [2, 16], and narrow.npy [2, 8]"),
            (["--input", "x=text.npy"], "text.npy is not a .npy file"),
            (["--input", "x=absent.npy"], "absent.npy"),
        ]:
            self.assertIn(words, self.import_model(*options, status=2))
        self.write("m.onnx", "version https://git-lfs.github.com/spec/v1")
        self.assertIn("m.onnx: it cannot be read", self.import_model(status=2))
        self.assertFalse((self.folder / "out").exists())


if __name__ == "__main__":
    unittest.main()
