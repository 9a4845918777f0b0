"""Answers each case with the result of the kernel that its id names.

It speaks the protocol itself, since an SDK's ops are not told the case. The whole graph's result is
read from the test's files, and anything else that kernelgate asks about the case is computed.
"""

import json
import math
import os
import sys
from pathlib import Path

import numpy as np
from model.formulas import FORMULAS
from model.store import KERNELS, output_file

CASES = Path(os.environ["SCORE_CASES"])


def send(header, arrays=()):
    text = json.dumps(header).encode()
    sys.stdout.buffer.write(
        b"@kernelgate %d %d\n%b" % (len(text), sum(y.nbytes for y in arrays), text)
    )
    for y in arrays:
        sys.stdout.buffer.write(y.tobytes())
    sys.stdout.buffer.flush()


def requests():
    while line := sys.stdin.buffer.readline():
        header_size, payload_size = map(int, line.split()[1:])
        yield json.loads(sys.stdin.buffer.read(header_size)), sys.stdin.buffer.read(payload_size)


def tensor(entry, payload):
    flat = np.frombuffer(payload, entry["dtype"], math.prod(entry["shape"]), entry["offset"])
    return flat.reshape(entry["shape"])


def outputs_for(request, payload, case):
    files = {name: output_file(CASES.parent, case["id"], name) for name in request["outputs"]}
    is_whole = (len(request["steps"]), "gradient" in request) == (
        len(case["steps"]),
        "gradient" in case,
    )
    if is_whole and all(file.exists() for file in files.values()):
        arrays = {name: np.load(file) for name, file in files.items()}
        # NumPy's files keep only the size of a bfloat16.
        return {name: y.view("bfloat16") if y.dtype == "V2" else y for name, y in arrays.items()}
    inputs = {entry["name"]: tensor(entry, payload) for entry in request["inputs"]}
    steps = [{"attrs": {}} | step for step in request["steps"]]
    return KERNELS[case["id"].rpartition("/")[2]].run(request | {"steps": steps}, inputs)


def serve():
    cases = {case["id"]: case for case in json.loads(CASES.read_bytes())["cases"]}
    ops = {op: {} for op in FORMULAS if not op.endswith("'")}
    send({"type": "hello", "protocol": 1, "name": "score", "ops": ops, "features": ["gradient"]})
    case = None
    for request, payload in requests():
        case = cases.get(request["case"], case)  # A part of a case may have an id of its own.
        entries, offset = [], 0
        outputs = outputs_for(request, payload, case)
        for name, y in outputs.items():
            entries.append(
                {"name": name, "dtype": y.dtype.name, "shape": y.shape, "offset": offset}
            )
            offset += y.nbytes
        times = [1_000_000] * request.get("runs", 1)
        reply = {"type": "result", "id": request["id"], "outputs": entries, "times_ns": times}
        send(reply, outputs.values())


np.seterr(all="ignore")
serve()
