"""A bare model as one case, or as a case for each distinct call. The reference is the judge."""

import dataclasses
import json
import math
import sys
import time
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import onnx
from onnx_feeds import drawn, feeds_of
from onnx_files import CaseFile
from onnx_graph import Translation, node_name
from onnx_steps import LAYOUT, Graph, Step
from onnx_tests import UNREADABLE
from onnx_values import Skip, data_read, names_read, require, static_blank

LOG_INTERVAL_SECONDS = 10


def count_input_elements(case: dict[str, Any]) -> int:
    return sum(math.prod(entry["shape"]) for entry in case["inputs"].values())


class Model:
    def __init__(self, path: Path, files: dict[str, Path], dims: dict[str, int]) -> None:
        try:
            self._proto = onnx.load(path, format="protobuf", load_external_data=False)
            onnx.checker.check_model(path)
            feeds = feeds_of(self._proto.graph, files, dims)
        except UNREADABLE as error:
            raise Skip(f"it cannot be read: {error}") from error
        self.path = path
        self.left_out: list[str] = []
        self.node_count = 0
        self._translation = Translation(self._proto, feeds, path.parent)
        self._unknown: set[str] = set()
        self._last_judged = [value.name for value in self._proto.graph.output]

    def _translated_nodes(self) -> Iterator[tuple[onnx.NodeProto, list[Step]]]:
        translation, steps = self._translation, self._translation.steps.steps
        logged_at = time.monotonic()
        for index, proto in enumerate(translation.nodes):
            progress = f"node {index + 1} of {len(translation.nodes)}"
            if sys.stderr.isatty():
                print(progress, end="\r", file=sys.stderr)
            elif time.monotonic() - logged_at > LOG_INTERVAL_SECONDS:
                print(progress, file=sys.stderr, flush=True)
                logged_at = time.monotonic()
            first = len(steps)
            try:
                require(self._unknown.isdisjoint(names_read(proto)), "it reads what is left out")
                translation.add(proto)
            except Skip as reason:
                self._leave_out(proto, str(reason))
            else:
                if len(steps) > first:
                    self.node_count += 1
                    yield proto, steps[first:]

    def _leave_out(self, proto: onnx.NodeProto, reason: str) -> None:
        """Later nodes read the evaluator's outputs, or else drawn ones of the declared shape."""
        values = self._translation.values
        self.left_out.append(f"{node_name(proto)} ({reason})")
        self._last_judged += data_read(proto)
        for name in filter(None, proto.output):
            try:
                require(self._unknown.isdisjoint(names_read(proto)), reason)
                values.value(name)
            except Skip:
                declared = (x.type for x in self._proto.graph.value_info if x.name == name)
                blank = static_blank(next(declared, onnx.TypeProto()))
                if blank is None:
                    self._unknown.add(name)
                else:
                    values.replace(name, drawn(blank))

    def whole(self, out: Path) -> CaseFile:
        for _ in self._translated_nodes():
            pass
        results = (
            x for name in self._last_judged for x in self._translation.steps.result_for(name)
        )
        graph = self._translation.graph(list(dict.fromkeys(results)))
        require(graph.steps, f"none of its nodes can be judged. {'; '.join(self.left_out[:3])}")
        file = CaseFile(out / f"{self.path.stem}.json")
        case = file.add(f"onnx/{self.path.stem}", self.path.name, graph, of_model=True)
        case["outputs"] = graph.outputs
        if self.left_out:
            case["left_out"] = self.left_out
        return file

    def each_op(self, out: Path) -> CaseFile:
        file = CaseFile(out / f"{self.path.stem}.each-op.json")
        seen, titles = set[str](), Counter[str]()
        for proto, steps in self._translated_nodes():
            if (signature := self._signature(steps)) in seen:
                continue
            try:
                graph = self._call(proto, steps)
            except Skip as reason:
                self.left_out.append(f"{node_name(proto)} ({reason})")
                continue
            seen.add(signature)
            operands = [graph.inputs[name] for name in graph.steps[0].inputs[:2]]
            shapes = "-by-".join("x".join(map(str, x.shape)) or "scalar" for x in operands)
            title = f"onnx/{self.path.stem}/{proto.op_type}/{shapes}-{operands[0].dtype.name}"
            titles[title] += 1
            title += f"-{titles[title]}" if titles[title] > 1 else ""
            case = file.add(title, f"{self.path.name}, {node_name(proto)}", graph, of_model=True)
            case["outputs"] = graph.outputs
        require(file.cases, f"none of its nodes can be judged. {'; '.join(self.left_out[:3])}")
        if self.left_out:
            # A case needs a step, so the one that reports them repeats the smallest call.
            smallest = min(file.cases, key=count_input_elements)
            names = {"id": f"onnx/{self.path.stem}/left-out", "source": self.path.name}
            file.cases.append(smallest | names | {"left_out": self.left_out})
        return file

    def _signature(self, steps: list[Step]) -> str:
        """The same for two nodes whose calls differ only in the elements of their tensors."""
        known, values = self._translation.steps, self._translation.values

        def described(name: str) -> object:
            if name in known.constants and known.inputs[name].size == 1:
                return known.inputs[name].dtype.name, known.inputs[name].tolist()
            array = (
                known.inputs[name] if name in known.inputs else values.blank(known.origins[name])
            )
            return array.dtype.name, array.shape

        own = {name: at for at, step in enumerate(steps) for name in step.outputs}
        calls = [
            (step.op, step.attrs, [own[x] if x in own else described(x) for x in step.inputs])
            for step in steps
        ]
        return json.dumps(calls, default=str)

    def _call(self, proto: onnx.NodeProto, steps: list[Step]) -> Graph:
        """The node on the values that it has in the model, without changes of layout around it."""
        known, values = self._translation.steps, self._translation.values
        makers = {name: step for step in steps for name in step.outputs}
        inputs = {
            name: known.inputs[name] if name in known.inputs else values.value(known.origins[name])
            for step in steps
            for name in step.inputs
            if name not in makers
        }
        outputs = [result for name in proto.output for result in known.result_for(name)]
        graph = Graph(inputs, steps, outputs, known.constants.intersection(inputs))

        def before_layout(name: str) -> str:
            step = makers[name]
            is_layout = step.op in LAYOUT and step.inputs[0] in makers
            return before_layout(step.inputs[0]) if is_layout else name

        graph = dataclasses.replace(graph, outputs=[*dict.fromkeys(map(before_layout, outputs))])
        origins = {
            name: known.origins[name] for name in [*inputs, *makers] if name in known.origins
        }
        return graph.laid_out(inputs).renamed(origins)
