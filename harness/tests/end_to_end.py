"""What the tests that drive the built program share."""

import json
import os
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

SOURCE = Path(os.environ.get("KERNELGATE_SOURCE_DIR", Path(__file__).resolve().parents[2]))
BUILD = Path(os.environ.get("KERNELGATE_BUILD_DIR", SOURCE / "build"))
PROGRAM = BUILD / "kernelgate"
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
ENVIRONMENTS = CACHE / "kernelgate/environments"
RUN_ID_VARIABLES = (
    "GITHUB_RUN_ID",
    "CI_PIPELINE_ID",
    "BUILD_BUILDID",
    "BUILDKITE_BUILD_ID",
    "CIRCLE_PIPELINE_ID",
    "SLURM_ARRAY_JOB_ID",
)


def tensor(dtype, data, **more):
    return {"dtype": dtype, "data": data, **more}


def case(case_id, op, inputs, attrs=None, **more):
    step = {"op": op, "inputs": list(inputs), "attrs": attrs or {}, "outputs": ["y"]}
    return {"id": case_id, "inputs": inputs, "steps": [step], **more}


class ProgramTest(unittest.TestCase):
    """Runs kernelgate as a user would, in an empty folder."""

    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)
        self.environment = {**os.environ, "KERNELGATE_PYTHON": sys.executable}
        # The CI that runs these tests must not lend its run id to their shards.
        for name in RUN_ID_VARIABLES:
            self.environment.pop(name, None)

    def use_each_adapters_environment(self):
        """Leaves this interpreter to the importer, and to adapters whose library it has."""
        del self.environment["KERNELGATE_PYTHON"]
        self.environment["PATH"] = f"{Path(sys.executable).parent}:{self.environment['PATH']}"

    def write(self, name, text):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, encoding="utf-8")
        return path

    def write_cases(self, *cases, name="cases.json"):
        return self.write(name, json.dumps({"format": 1, "cases": cases}))

    def read_json(self, name):
        return json.loads((self.folder / name).read_text(encoding="utf-8"))

    def output_of(self, command, status, folder, environment):
        """Returns stdout and stderr together, having checked the exit status."""
        done = subprocess.run(
            command,
            cwd=folder,
            env=environment,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
            check=False,
        )
        self.assertEqual(done.returncode, status, done.stdout[-4000:])
        return done.stdout

    def kernelgate(self, *arguments, status=0):
        command = [PROGRAM, *map(str, arguments)]
        return self.output_of(command, status, self.folder, self.environment)

    def rerun(self, command, *, status):
        """Runs a report's rerun command as pasted into another shell, in another folder."""
        unset = ("KERNELGATE_PYTHON", "PYTHONPATH")
        environment = {name: self.environment[name] for name in self.environment.keys() - unset}
        environment["PATH"] = os.environ["PATH"]
        return self.output_of(["sh", "-c", command], status, "/", environment)

    def results(self, *arguments, status=0):
        """The results of `kernelgate run`, from its JSON report."""
        self.kernelgate("run", *arguments, "--json", "results.json", status=status)
        return self.read_json("results.json")["results"]
