"""kernelgate.testing on JAX arrays, in an environment without PyTorch."""

import importlib
import sys
import unittest

import jax.numpy as jnp
import numpy as np
from end_to_end import BUILD

sys.path.insert(0, str(BUILD / "python"))
assert_kernel = importlib.import_module("kernelgate.testing").assert_kernel


class JaxTest(unittest.TestCase):
    def test_against_the_name_of_an_op(self):
        x = jnp.asarray(np.random.default_rng(0).normal(size=(16, 256)), jnp.bfloat16)
        assert_kernel(lambda x: jnp.max(x, 0), "reduce_max", x, attrs={"axes": [0]})
        with self.assertRaisesRegex(AssertionError, "all negative"):
            assert_kernel(lambda x: jnp.max(x, initial=0), "reduce_max", x)


if __name__ == "__main__":
    unittest.main()
