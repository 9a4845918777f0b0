"""neg on the Python SDK. The first element of its input picks a fault."""

import ctypes
import os
import subprocess
import sys
import time

import numpy as np
from kernelgate import Adapter

print("Welcome to the machine")
adapter = Adapter("faulty-python", version="1.0")
kept = []


def hang(_):
    child = subprocess.Popen(["sleep", "600"])
    with open("pids", "a", encoding="utf-8") as file:
        print(os.getpid(), child.pid, file=file)
    time.sleep(600)


def abandon(_):
    child = subprocess.Popen(["sleep", "600"], start_new_session=True)
    with open("pids", "a", encoding="utf-8") as file:
        print(child.pid, file=file)
    os.abort()


FAULTS = {
    1: lambda _: ctypes.string_at(8),
    2: lambda _: os.abort(),
    3: lambda _: os._exit(0),
    4: hang,
    5: lambda _: sys.stdout.write("flood\n" * 500_000),
    6: lambda _: os.write(1, b"\xff\xfe@kernelgate 2 0\n{}"),
    7: lambda x: x.fill(0),
    8: kept.append,
    10: abandon,
}


@adapter.op("neg")
def neg(x):
    y = np.negative(x)
    if fault := FAULTS.get(int(x[0])):
        fault(x)
    return y


adapter.live_count(lambda: len(kept))
adapter.serve()
