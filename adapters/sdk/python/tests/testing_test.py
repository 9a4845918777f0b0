"""kernelgate.testing, as a built checkout gives it, on PyTorch and JAX."""

import importlib
import inspect
import re
import subprocess
import sys
import unittest

import torch
import torch.nn.functional as F  # noqa: N812
from end_to_end import BUILD, SOURCE, ProgramTest
from torch import nn
from zoo import ZOO

sys.path.insert(0, str(BUILD / "python"))
testing = importlib.import_module("kernelgate.testing")
assert_kernel, assert_result = testing.assert_kernel, testing.assert_result
torch.set_num_threads(1)


def in_float32(function):
    """For a kernel of PyTorch's that sums in 16 bits on some CPUs."""
    return lambda *inputs: function(*(x.float() for x in inputs)).to(inputs[0].dtype)


LABELS = torch.tensor([3, 0, 9, 4])
LENGTHS = torch.tensor([3, 5])
# PyTorch's own result stands for a right kernel.
FUNCTIONS = [
    (lambda x, w: F.conv_transpose1d(x, w, None, 3, 4, 1, groups=2), (2, 4, 9), (4, 3, 3)),
    (
        in_float32(lambda *x: F.conv_transpose2d(*x, 2, 1, dilation=2)),
        (2, 4, 5, 6),
        (4, 3, 3, 2),
        3,
    ),
    (lambda x, w: F.conv3d(x, w, None, (1, 2, 1), 1, groups=2), (1, 4, 4, 5, 6), (6, 2, 3, 2, 3)),
    (lambda x: F.max_pool1d(x, 3, 2, 1, dilation=2, ceil_mode=True), (2, 3, 20)),
    (lambda x: F.max_pool3d(x, 2), (1, 2, 4, 5, 6)),
    (lambda x: F.avg_pool1d(x, 3, 2, 1, count_include_pad=False), (2, 3, 20)),
    (lambda x: F.adaptive_avg_pool2d(x, (3, 4)), (2, 3, 7, 8)),
    (lambda x: F.interpolate(x, scale_factor=2, mode="bilinear"), (1, 2, 4, 4)),
    (lambda x: F.pad(x, (1, 2), value=3.0).flip(0).tril(), (4, 5)),
    (lambda w: F.embedding(LABELS, w).std(1), (10, 8)),
    (lambda x: F.cross_entropy(x, LABELS, label_smoothing=0.1), (4, 10)),
    (lambda a, b: F.kl_div(a.log_softmax(-1), b.softmax(-1), reduction="sum"), (8, 9), (8, 9)),
    (lambda x: F.avg_pool2d(x, 3, 2, 1, ceil_mode=True), (3, 8, 9)),
    (lambda x: x.tanh().asin() + x.sinh() + x.atan(), 300),
    (lambda x, y: x.scatter_add(1, LABELS.expand(3, 4), y), (3, 10), (3, 4)),
    (lambda x: x.topk(3).values.softmax(-1), (4, 10)),
    (lambda x, y: y.gather(0, x.sort(dim=0, stable=True).indices), (9, 4), (9, 4)),
    (F.huber_loss, (8, 16), (8, 16)),
    (F.cosine_similarity, (8, 16), (8, 16)),
    (lambda x: F.selu(x) + F.logsigmoid(x) + F.softplus(x, 2), 300),
    (lambda x: torch.where(x > 0.1, x, 2 * x), 300),
    (lambda x: torch.stack([part.sum() for part in x.abs().split((LENGTHS * 1).tolist())]), 8),
    (
        lambda q, k, v: F.scaled_dot_product_attention(q, k, v, is_causal=True),
        *[(1, 2, length, 16) for length in (8, 12, 12)],
    ),
]


def rms_norm(x, weight, *, epsilon=1e-6):
    return x * torch.rsqrt(x.square().mean(-1, keepdim=True) + epsilon) * weight


class ZooTest(unittest.TestCase):
    def test_right_kernels_pass_and_wrong_ones_fail(self):
        for name, entry in ZOO.items():
            with self.subTest(name):
                call = [entry.reference, *entry.arguments()]
                assert_kernel(entry.kernel(bug=False), *call, **entry.options)
                with self.assertRaisesRegex(AssertionError, "^fail"):
                    assert_kernel(entry.kernel(bug=True), *call, **entry.options)

    def test_the_manual_gives_what_assert_close_does(self):
        def is_flagged(entry, bug):
            result = entry.kernel(bug)(*entry.arguments())
            try:
                torch.testing.assert_close(result, entry.reference(*entry.arguments()))
            except AssertionError:
                return True
            return False

        right, wrong = (sum(is_flagged(x, bug) for x in ZOO.values()) for bug in [False, True])
        page = (SOURCE / "docs/python.md").read_text(encoding="utf-8")
        stated = re.search(rf"assert_close.*\| (\d+) of {len(ZOO)} \| (\d+) of", page)
        # Another CPU sums in another order, which may move a kernel across the tolerance.
        self.assertAlmostEqual(int(stated[1]), right, delta=2)
        self.assertAlmostEqual(int(stated[2]), wrong, delta=2)


class TracingTest(unittest.TestCase):
    def setUp(self):
        torch.manual_seed(1)

    def test_functions_pass_and_fail_when_scaled(self):
        for position, (function, *shapes) in enumerate(FUNCTIONS):
            for dtype, factor in [(torch.float32, 1.0005), (torch.bfloat16, 1.15)]:
                with self.subTest(position=position, dtype=dtype):
                    inputs = [torch.randn(shape).to(dtype) for shape in shapes]
                    assert_result(function(*inputs), function, *inputs)
                    with self.assertRaisesRegex(AssertionError, "^fail"):
                        assert_result(function(*inputs) * factor, function, *inputs)

    def test_a_module_with_parameters(self):
        module, x = nn.TransformerEncoderLayer(16, 2, 32, batch_first=True), torch.randn(2, 6, 16)
        assert_result(module.eval()(x), module, x)
        with self.assertRaisesRegex(AssertionError, "^fail"):
            assert_result(module(x) * 1.001, module, x)

    def test_a_python_number_is_not_rounded_to_the_data(self):
        x = torch.ones(4, dtype=torch.float16)  # As a float16, 1.0004 is 1.
        with self.assertRaisesRegex(AssertionError, "expected -0.0004,"):
            assert_result(x, lambda x: x - 1.0004, x)

    def test_a_factored_sum_passes_and_a_few_more_ulps_do_not(self):
        def reference(x, gain):
            return x * gain + x

        x, gain = torch.randn(999), torch.randn(999) / 1000
        assert_result(x * (gain + 1), reference, x, gain)
        with self.assertRaisesRegex(AssertionError, "^fail"):
            assert_result(reference(x, gain) * (1 + 2**-21), reference, x, gain)

    def test_float8_in_and_out(self):
        def quantise(x):
            return (x.float() * 7).clamp(-448, 448).to(torch.float8_e4m3fn)

        def product(a, b):
            return (a.float() @ b.float() * 0.25).bfloat16()

        def kernel(a, b):
            half = torch.tensor(0.5)
            return torch._scaled_mm(a, b, half, half, out_dtype=torch.bfloat16)

        x = torch.randn(32, 64)
        a, b = quantise(x), quantise(torch.randn(48, 64)).T
        assert_kernel(quantise, quantise, x)
        assert_kernel(kernel, product, a, b)
        assert_result(product(a, b), kernel, a, b)
        with self.assertRaisesRegex(AssertionError, "^fail"):
            assert_result(quantise(x * 1.3), quantise, x)
        with self.assertRaisesRegex(AssertionError, "^fail"):
            assert_result(kernel(a, b) * 1.03, product, a, b)

    def test_what_pytorch_documents_is_followed(self):
        def attention(q):
            return F.scaled_dot_product_attention(q, q, q, torch.ones(6, 6).tril(-1).bool())

        q, x = torch.randn(2, 6, 8), torch.linspace(15, 25, 40, dtype=torch.float64)
        assert_result(attention(q), attention, q)
        assert_result(F.softplus(x), F.softplus, x)

    def test_what_cannot_be_traced_names_the_op_and_the_line(self):
        x = torch.randn(8)
        for words, reference in [
            ("aten.cumprod", lambda x: x.cumprod(0)),
            ("reads a tensor into Python", lambda x: x / x.max().item()),
            ("numpy", lambda x: torch.from_numpy(x.numpy() * 2)),
            ("tolist", lambda x: torch.tensor(x.exp().tolist())),
            ("random", lambda x: x + torch.randn_like(x)),
            ("round is discontinuous", lambda x: (x * 7.3).round()),
        ]:
            with self.subTest(words), self.assertRaises(testing.Untraceable) as raised:
                assert_result(x, reference, x)
            self.assertIn(words, str(raised.exception))
            self.assertIn(
                f"{__file__}:{inspect.getsourcelines(reference)[1]}", str(raised.exception)
            )


class KernelTest(ProgramTest):
    def setUp(self):
        super().setUp()
        torch.manual_seed(2)
        self.x, self.weight = torch.randn(8, 64), torch.ones(64)

    def assert_fails(self, words, kernel, reference, *arguments, **options):
        with self.assertRaisesRegex(AssertionError, words):
            assert_kernel(kernel, reference, *arguments, **options)

    def test_keywords_reach_both(self):
        def kernel(x, weight, epsilon):
            return F.rms_norm(x, (64,), weight, epsilon)

        record = assert_kernel(kernel, rms_norm, self.x, weight=self.weight, epsilon=0.1)
        self.assertGreater(record.judged, 10)
        self.assertLess(0, record.resolution)
        self.assertLess(record.resolution, 1e-4)

    def test_an_ignored_weight_of_ones_shows_unless_it_is_fixed(self):
        def kernel(x, _weight):
            return rms_norm(x, 1)

        self.assert_fails("other values", kernel, rms_norm, self.x, self.weight)
        assert_kernel(kernel, rms_norm, self.x, self.weight, fixed=[1])

    def test_a_changed_input(self):
        before = self.x.clone()
        self.assert_fails("changed argument 0", torch.relu_, torch.relu, self.x)
        self.assertTrue(torch.equal(self.x, before))

    def test_a_result_cached_by_address(self):
        cache = {}
        self.assert_fails(
            "other values", lambda x: cache.setdefault(x.data_ptr(), x.exp()), torch.exp, self.x
        )

    def test_an_unwritten_output(self):
        def kernel(x):
            out = torch.empty_like(x)
            out[1:] = x[1:]
            return out

        self.assert_fails("^fail", kernel, lambda x: x * (torch.arange(8) > 0)[:, None], self.x)

    def test_a_wrong_dtype_shape_or_count(self):
        self.assert_fails("float64", lambda x: x.double().exp(), torch.exp, self.x)
        self.assert_fails("512", lambda x: x.exp().flatten(), torch.exp, self.x)
        self.assert_fails("2 tensors came back", lambda x: (x.exp(), x), torch.exp, self.x)

    def test_an_exception_names_its_draw(self):
        def kernel(x):
            return x.view(-1, 32).exp().view_as(x)

        self.assert_fails("^error, with n = 1 ", kernel, torch.exp, self.x, free={0: "_ n"})

    def test_draws_outside_the_domain_are_counted(self):
        self.assertGreater(assert_kernel(torch.log, torch.log, self.x.abs()).dropped, 0)

    def test_examples_that_could_not_fail(self):
        def underflows_on_the_way(x):
            return x.float().mul(1e-9).mul(1e9).half()

        self.assert_fails("^inconclusive", torch.clone, underflows_on_the_way, self.x.half())

    def test_gradients(self):
        def detached(x, weight):
            return x * torch.rsqrt(x.detach().square().mean(-1, keepdim=True) + 1e-6) * weight

        call = [rms_norm, self.x.requires_grad_(), self.weight.requires_grad_()]
        assert_kernel(lambda x, w: F.rms_norm(x, (64,), w, 1e-6), *call, gradients=True)
        assert_kernel(detached, *call)
        self.assert_fails("gradient_of_argument_0", detached, *call, gradients=True)

    def test_an_allowance(self):
        def kernel(a, b):
            return a.half().float() @ b.half().float()

        call = [kernel(self.x, self.x.T), torch.matmul, self.x, self.x.T]
        with self.assertRaisesRegex(AssertionError, "tf32"):
            assert_result(*call)
        assert_result(*call, allow=["tf32"])

    def test_no_allowance_is_suggested_for_another_fault(self):
        attend = F.scaled_dot_product_attention
        for dtype in (torch.float16, torch.bfloat16):
            x, w = torch.randn(33, 500, dtype=dtype), torch.randn(500, 70, dtype=dtype)
            q, k, v = torch.randn(3, 1, 2, 300, 64, dtype=dtype)
            for result, *call in [
                (x * x * 1.02, torch.mul, x, x),
                (x @ w * 1.02, torch.matmul, x, w),
                (x @ w * 0.98, torch.matmul, x, w),
                (F.relu(x @ w), lambda x, w: F.gelu(x @ w), x, w),
                (attend(q, k[:, :, :-1], v[:, :, :-1]), lambda q, k, v: attend(q, k, v), q, k, v),
            ]:
                with self.assertRaises(AssertionError) as failure:
                    assert_result(result, *call)
                self.assertNotIn("--allow", str(failure.exception))

    def test_a_saved_failure_runs_on_the_command_line(self):
        self.assert_fails("saved as", torch.mul, rms_norm, self.x, self.weight, save=self.folder)
        (case,) = self.folder.glob("*/case.json")
        self.assertEqual(self.results(case, "--adapter", "reference")[0]["verdict"], "pass")

    def run_python(self, program):
        environment = {**self.environment, "PYTHONPATH": str(BUILD / "python")}
        command = [sys.executable, "-B", self.write("program.py", program)]
        subprocess.run(command, env=environment, cwd=self.folder, check=True)

    def test_numpy_needs_no_pytorch(self):
        self.run_python(
            "import sys, numpy\n"
            "from kernelgate.testing import assert_kernel\n"
            "assert assert_kernel(numpy.tanh, 'tanh', numpy.linspace(-3, 3, 99)).judged > 1\n"
            "assert 'torch' not in sys.modules\n"
        )

    def test_pytest_writes_one_report_and_says_how_to_repeat_a_failure(self):
        self.write(
            "test_mine.py",
            "import numpy, pytest\n"
            "from kernelgate.testing import assert_kernel, assert_result\n"
            "x = numpy.linspace(-3, 3, 99)\n"
            "def test_right():\n"
            "    assert_kernel(numpy.tanh, 'tanh', x)\n"
            "    assert_result(numpy.exp(x), 'exp', x)\n"
            "@pytest.mark.parametrize('name', ['<b> c'])\n"
            "def test_wrong(name):\n"
            "    assert_kernel(lambda x: numpy.tanh(x.clip(-5, 5)), 'tanh', x)\n"
            "def test_in_place():\n"
            "    assert_kernel(lambda x: numpy.exp(x, x), 'exp', x)\n",
        )
        environment = {**self.environment, "PYTHONPATH": str(BUILD / "python")}
        command = [sys.executable, "-B", "-m", "pytest", "--kernelgate-html", "report.html"]
        output = self.output_of(command, 1, self.folder, environment)
        self.assertIn("rerun: pytest 'test_mine.py::test_wrong[<b> c]'", output)
        self.assertIn("(checks: 4)", output)
        page = (self.folder / "report.html").read_text(encoding="utf-8")
        for words in ["test_right #2", "test_wrong[", "(seed=0)", "changed argument 0"]:
            self.assertIn(words, page)
        self.write("notes.html", "mine")
        command = [*command[:-1], "notes.html", "-k", "right"]
        self.assertIn("no report was written", self.output_of(command, 4, self.folder, environment))

    def test_the_readmes_example_runs(self):
        readme = (SOURCE / "README.md").read_text(encoding="utf-8")
        self.run_python(re.search(r"```python\n(.*?)```", readme, re.S)[1])


if __name__ == "__main__":
    unittest.main()
