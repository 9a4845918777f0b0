"""The fixed sample of cases that the slow adapters run in a quick test."""

import json
import os
import unittest

from end_to_end import SOURCE, ProgramTest


class SampleTest(ProgramTest):
    def test_it_reaches_every_op_and_dtype(self):
        # With two ops, it is quick; every other case is reported as unsupported.
        adapter = SOURCE / "adapters/sdk/python/example/adapter.py"
        sample = self.results("--adapter", adapter, "--shard", os.environ["KERNELGATE_SAMPLE"])
        ops = {op["name"] for op in json.loads(self.kernelgate("list", "ops", "--json"))}
        self.assertEqual({result["ops"][0] for result in sample if len(result["ops"]) == 1}, ops)
        cases = json.loads(self.kernelgate("list", "cases", "--json"))
        dtypes = {case["dtype"] for case in cases if case.get("dtype")}
        self.assertEqual(dtypes - {result.get("dtype") for result in sample}, set())


if __name__ == "__main__":
    unittest.main()
