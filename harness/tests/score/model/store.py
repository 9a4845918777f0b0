"""A workload's inputs and results as files, which the test and its adapter share."""

import json

import numpy as np

from model.faults import FAULTS
from model.honest import HONEST
from model.kernel import EXACT, PLAIN
from model.rules import Truth

KERNELS = HONEST | FAULTS


def output_file(folder, case, output):
    return folder / f"{case}.{output}.npy"


def prepared(workload, folder):
    """The workload's case, and a record of each kernel's result. Computed once for each folder."""
    summary = folder / workload.name / "summary.json"
    if not summary.exists():
        summary.parent.mkdir(parents=True, exist_ok=True)
        with np.errstate(all="ignore"):
            computed = compute(workload, folder)
        summary.with_suffix(".new").write_text(json.dumps(computed))
        summary.with_suffix(".new").replace(summary)
    return json.loads(summary.read_bytes())


def compute(workload, folder):
    graph = workload.build()
    request = graph.request()
    for name, x in graph.inputs.items():
        np.save(folder / workload.name / name, x)
    exact, plain = EXACT.evaluate(request, graph.inputs)[0], PLAIN.run(request, graph.inputs)
    ops = [step["op"] for step in graph.steps]
    truths = {name: Truth(exact[name], plain[name], ops) for name in request["outputs"]}

    records, errors = {}, {}
    for kernel in workload.honest + workload.faults:
        case = f"{workload.name}/{kernel}"
        outputs = KERNELS[kernel].run(request, graph.inputs)
        for name, y in outputs.items():
            np.save(output_file(folder, case, name), y)
        errors[kernel] = np.array([truths[name].errors(y) for name, y in outputs.items()])
        verdicts = [truths[name].accepted_by(y) for name, y in outputs.items()]
        records[case] = {
            "honest": kernel in HONEST,
            "error": errors[kernel][:, 0].max(),
            "rejected_by": {rule: not all(v[rule] for v in verdicts) for rule in verdicts[0]},
        }
    worst_honest = np.max([errors[kernel] for kernel in workload.honest], 0)
    assert np.isfinite(worst_honest).all(), f"an honest kernel overflows on {workload.name}"
    for kernel, record in zip(errors, records.values(), strict=True):
        record["excess"] = (errors[kernel] / np.maximum(worst_honest, 2**-26)).max()

    inputs = {name: {"npy": f"{workload.name}/{name}.npy"} for name in graph.inputs}
    del request["outputs"]
    return {"case": {"inputs": inputs, **request}, "records": records}
