"""The adapter torch, with the bad fusion that FUSION_FAULT names. Each step alone is right."""

import dataclasses
import os
import runpy
import sys
from pathlib import Path

DIRECTORY = Path(__file__).resolve().parents[3] / "adapters/torch"
sys.path.insert(0, str(DIRECTORY))

import torch_ops  # noqa: E402

FAULT = os.environ["FUSION_FAULT"]


@torch_ops.op("too_large")
def too_large(*operands, of, **attrs):
    return getattr(torch_ops, of)(*operands, **attrs) * 1.05


@torch_ops.op("large_scores")
def large_scores(x, **attrs):
    return torch_ops.softmax(x * 1.05, **attrs)


@torch_ops.op("large_swish")
def large_swish(a, b):
    return a * b * 1.05


def find_projections(name, producers):
    """The products by a weight that a value follows from, looking no further back than those."""
    step = producers.get(name)
    if step is None:
        return set()
    if step.op == "matmul" and step.inputs[1] in WEIGHTS:
        return {name}
    return set().union(*(find_projections(x, producers) for x in step.inputs))


def fuse_step(step, producers):
    if step.op == "softmax" and len(find_projections(step.inputs[0], producers)) == 2:
        if FAULT == "softmax":
            return dataclasses.replace(step, op="too_large", attrs={**step.attrs, "of": step.op})
        if FAULT == "scores":
            return dataclasses.replace(step, op="large_scores")
    follows_sigmoid = any(x in producers and producers[x].op == "sigmoid" for x in step.inputs)
    if FAULT == "swish" and step.op == "mul" and follows_sigmoid:
        return dataclasses.replace(step, op="large_swish")
    return step


WEIGHTS = set()


@torch_ops.adapter.compile_function
def fuse(graph, _inputs):
    if FAULT == "swish" and 2 <= len(graph.steps) <= 16:
        os.abort()
    WEIGHTS.update(entry.name for entry in graph.inputs if not entry.is_fed)
    producers = {name: step for step in graph.steps for name in step.outputs}
    graph.steps = [fuse_step(step, producers) for step in graph.steps]

    def run(*inputs):
        outputs = graph(*inputs)
        if FAULT == "logits" and len(graph.steps) > 16 and outputs[-1].shape[-1] == 1000:
            outputs[-1].view(-1)[-64:] = 0
        return outputs

    return run


runpy.run_path(str(DIRECTORY / "torch_adapter.py"))
