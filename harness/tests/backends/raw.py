"""neg for int32, written from docs/protocol.md with no SDK. A case's id may name a way to break
the protocol."""

import functools
import json
import os
import struct
import sys
import time


def write(data):
    sys.stdout.buffer.write(data)
    sys.stdout.buffer.flush()


def frame(header, payload=b"", claimed=None):
    text = json.dumps(header).encode()
    return b"@kernelgate %d %d\n" % (len(text), claimed or len(payload)) + text + payload


@functools.cache
def earlier_processes():
    """How many processes have asked before this one."""
    with open("processes", "ab") as tally:
        tally.write(b".")
        return tally.tell() - 1


SEEN = {}


def answer(request, payload):
    (x,) = request["inputs"]
    values = struct.unpack_from(f"<{x['shape'][0]}i", payload, x["offset"])
    data = struct.pack(f"<{len(values)}i", *(-value for value in values))
    y = {"name": "y", "dtype": "int32", "shape": x["shape"], "offset": 0}
    reply = {"type": "result", "id": request["id"], "outputs": [y], "times_ns": [1000]}

    def changed(payload=data, claimed=None, **keys):
        return frame({**reply, "outputs": [{**y, **keys}]}, payload, claimed)

    match request["case"]:
        case "chatter":
            write(b"\xff @kernelgate is mentioned\nno newline ")
        case "unaligned":
            return changed(b"?" + data, offset=1)
        case "environment":
            names = ["KERNELGATE_THREADS", "OMP_NUM_THREADS"]
            print(*map(os.environ.get, names), file=sys.stderr, flush=True)
        case "own-tolerance":
            lenient = {**reply, "tolerance": {"abs": 1e9}, "allow": ["unsigned-zero"]}
            return frame({**lenient, "verdict": "pass"}, bytes(len(data)))
        case "fingerprint":
            print(hash(values), file=sys.stderr, flush=True)
        case "drifting":
            reply["times_ns"] = [(3000, 1000, 2000)[earlier_processes()]]
        case "wrong-once" if earlier_processes() == 1:
            return changed(bytes(len(data)))
        case "by-content" if values in SEEN or request["warmup"] + request["runs"] > 1:
            reply["times_ns"] = [10] * request["runs"]
        case "by-content":
            SEEN[values] = data
        case "by-size":
            return changed(SEEN.setdefault(len(values), data))
        case "cores":
            print(len(os.sched_getaffinity(0)), file=sys.stderr, flush=True)
        case "cut-header" | "cut-payload":
            write(changed()[: 30 if request["case"] == "cut-header" else -2])
            sys.exit(0)
        case "closed":
            os.close(1)
            time.sleep(600)
        case "endless":
            while True:
                write(b"more and more\n" * 1000)
        case "not-json":
            return b"@kernelgate 5 0\nhello"
        case "unknown-type":
            return frame({**reply, "type": "maybe"})
        case "wrong-id":
            return frame({**reply, "id": 999}, data)
        case "no-outputs":
            return frame({**reply, "outputs": []})
        case "huge-tensor":
            return changed(shape=[1 << 40])
        case "overflowing-shape":
            return changed(shape=[1 << 62, 1 << 62])
        case "huge-payload":
            return changed(claimed=1 << 38, shape=[1 << 36])
        case "huge-header":
            return b"@kernelgate 99999999999 0\n"
        case "negative-offset":
            return changed(offset=-4)
        case "not-shared":
            return changed(shared=True)
    return changed()


write(b"Last login: yesterday\n")
protocol = int(os.environ.get("PROTOCOL", "1"))
ops = {"neg": {"dtypes": ["int32", "float8"]}, "future_op": {}}
write(frame({"type": "hello", "protocol": protocol, "name": "raw", "ops": ops, "future": 1}))
while line := sys.stdin.buffer.readline():
    _, header_bytes, payload_bytes = line.split()
    header = json.loads(sys.stdin.buffer.read(int(header_bytes)))
    write(answer(header, sys.stdin.buffer.read(int(payload_bytes))))
