"""The harness's side of the protocol, so that the SDK's replies can be read as they are sent."""

import json
import os
import subprocess
import sys
import tempfile
import textwrap
from pathlib import Path

import numpy as np

SDK = Path(__file__).resolve().parents[1]

PREAMBLE = """
import numpy as np
from kernelgate import Adapter, Rejected, Unsupported
adapter = Adapter("mylib", version="1.0")
"""


class Client:
    def __init__(self, source, *, first="", shared_fd=None):
        environment = {**os.environ, "PYTHONPATH": str(SDK), "PYTHONUNBUFFERED": ""}
        if shared_fd is not None:
            environment["KERNELGATE_SHARED_FD"] = str(shared_fd)
        self._log = tempfile.TemporaryFile()  # noqa: SIM115
        program = first + PREAMBLE + textwrap.dedent(source) + "\nadapter.serve()"
        self.process = subprocess.Popen(
            [sys.executable, "-B", "-c", program],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._log,
            env=environment,
            pass_fds=[] if shared_fd is None else [shared_fd],
        )
        self.hello = self._receive()

    def close(self):
        self.process.communicate()
        self._log.close()

    def log(self):
        return os.pread(self._log.fileno(), 1 << 20, 0).decode(errors="replace")

    def run(self, op, x, attrs=None, *, handed_as=None, outputs=("y",), **more):
        """The reply, with each tensor of its payload under the tensor's name; None on an exit."""
        entry = {"name": "x", "dtype": x.dtype.name, "shape": x.shape, "offset": 0}
        if handed_as:
            entry["as"] = handed_as
        step = {"op": op, "inputs": ["x"], "outputs": outputs, "attrs": attrs or {}}
        request = {"type": "run", "id": 7, "inputs": [entry], "steps": [step], "outputs": outputs}
        header = json.dumps({**request, "warmup": 0, "runs": 1, **more}).encode()
        self.process.stdin.write(b"@kernelgate %d %d\n" % (len(header), x.nbytes))
        self.process.stdin.write(header + x.tobytes())
        self.process.stdin.flush()
        return self._receive()

    def _receive(self):
        line = self.process.stdout.readline()
        if not line:
            return None
        marker, header_size, payload_size = line.split()
        assert marker == b"@kernelgate", line
        reply = json.loads(self.process.stdout.read(int(header_size)).decode())
        payload = self.process.stdout.read(int(payload_size))
        for key, prefix in ("outputs", ""), ("also_outputs", "also_"):
            for entry in reply.get(key, []):
                if not entry.get("shared"):
                    array = np.ndarray(entry["shape"], entry["dtype"], payload, entry["offset"])
                    reply[prefix + entry["name"]] = array
        return reply
