"""Read from an ONNX graph what its outputs mean, and which categories it learnt.

The names of the outputs do not tell: skl2onnx calls a margin "probabilities" too.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from evenhand.core.errors import BadModelError, InputError
from evenhand.models.categories import Categories

_COPYING = {"Identity", "Cast", "Reshape", "Flatten", "Squeeze", "Unsqueeze", "ZipMap"}
_PICKING = {"ArrayFeatureExtractor", "Gather", "Slice"}
_POOLING = {"Div", "Sum", "ReduceSum", "ReduceMean", "Normalizer"}
# None of these makes a probability of a margin.
_ARITHMETIC = _COPYING | _PICKING | _POOLING | {"Concat", "Add", "Sub", "Mul", "Neg", "Abs"}
_CLASSIFIERS = {"LinearClassifier", "SVMClassifier", "TreeEnsembleClassifier"}


@dataclass(frozen=True)
class GraphOutput:
    """One output of an ONNX graph, and what its values mean."""

    name: str
    kind: Literal["number", "label", "probabilities"]
    classes: tuple[str, ...] = ()


class OnnxGraph:
    """An ONNX model's graph of operators."""

    def __init__(self, name: str, model: Any) -> None:
        self._name, self._graph = name, model.graph
        self._is_sklearns = model.producer_name == "skl2onnx"
        self._makers = {output: node for node in model.graph.node for output in node.output}
        self._constants = {tensor.name: tensor for tensor in model.graph.initializer}

    def output(self) -> GraphOutput:
        """Choose what the original estimator is scored by: probabilities, or else its label."""
        names = [output.name for output in self._graph.output]
        classes = self._classes(names[0])
        if len(names) == 1 and not classes:
            return GraphOutput(
                names[0], "number" if self._is_regression(names[0]) else "probabilities"
            )
        if len(names) == 1:
            is_label = self._makers[names[0]].op_type != "ZipMap"
            return GraphOutput(names[0], "label" if is_label else "probabilities", classes)
        if not classes or [name for name in names[2:] if name != "class_labels"]:
            raise self.unclear(f"has the outputs {', '.join(names)}, and any could be the score")
        label, scores = names[:2]
        passed, sources = self._sources(scores)
        if self._is_sklearns and (fault := next(self._faults(label), None)):
            raise self.unclear(f"{fault}, whose scores skl2onnx does not always keep")
        margins = [node for node in sources if _gives_margins(node)]
        if not margins:
            # A hard vote has no probabilities, though its shares add up to one.
            is_vote = self._is_sklearns and {node.op_type for node in sources} == {"Where"}
            return GraphOutput(
                *((label, "label") if is_vote else (scores, "probabilities")), classes
            )
        is_own_label = self._maker(label).op_type in _CLASSIFIERS
        is_plain = len(sources) == 1 and sources[0].op_type == "MatMul" and not passed & _POOLING
        if not (is_own_label or is_plain):
            raise self.unclear("combines margins, which are not probabilities")
        return GraphOutput(label, "label", classes)

    def unclear(self, why: str) -> InputError:
        return BadModelError(
            f"{self._name} {why}; pass the original model, or wrap the file in a function that "
            "returns the score"
        )

    def categories(self, columns: Mapping[str, Sequence[str]]) -> Iterator[Categories]:
        """What each encoder learnt. `columns` are those that fill each input."""
        for node in self._graph.node:
            settings = _settings(node)
            keys = [key for key in settings if key.startswith(("cats_", "keys_"))]
            if keys and not self._is_imputing(node):
                origins = self._origins(node.input[0], columns)
                if len(origins) == 1 and origins[0] is not None:
                    yield Categories(origins[0], tuple(_values(settings[keys[0]])))

    def _is_imputing(self, node: Any) -> bool:
        """Whether a LabelEncoder only marks the missing texts for a Where to replace."""
        return node.op_type == "LabelEncoder" and any(
            other.op_type == "Where" and self._maker(other.input[0]) is node
            for other in self._graph.node
        )

    def _origins(self, tensor: str, columns: Mapping[str, Sequence[str]]) -> list[str | None]:
        """The table's column behind each of a tensor's; none at all where that is lost."""
        node = self._makers.get(tensor)
        if node is None:
            return list(columns.get(tensor, ()))
        if node.op_type in _COPYING | {"Imputer"}:
            return self._origins(node.input[0], columns)
        if node.op_type == "Where":
            return self._origins(node.input[2], columns)
        if node.op_type == "Concat":
            parts = [self._origins(name, columns) for name in node.input]
            return [origin for part in parts for origin in part] if all(parts) else []
        if node.op_type in _PICKING and all(name in self._constants for name in node.input[1:]):
            whole, picks = self._origins(node.input[0], columns), self._constant(node.input[1])
            if node.op_type == "Slice":
                return whole[picks[-1] : self._constant(node.input[2])[-1]]
            return [whole[at] for at in picks] if max(picks) < len(whole) else []
        return []

    def _constant(self, name: str) -> list[Any]:
        return _values(self._constants[name])

    def _maker(self, tensor: str) -> Any:
        """The node that computes a tensor, past any that only copy it."""
        node = self._makers.get(tensor)
        if node is not None and node.op_type in _COPYING and node.input[0] in self._makers:
            return self._maker(node.input[0])
        return node

    def _classes(self, tensor: str) -> tuple[str, ...]:
        """The classes, if this output names or is keyed by them."""
        last, maker = self._makers.get(tensor), self._maker(tensor)
        if last is None:
            return ()
        zipped = [node for node in self._graph.node if node.op_type == "ZipMap"]
        if last.op_type == "ZipMap" or maker.op_type in _CLASSIFIERS:
            source = last if last.op_type == "ZipMap" else maker
            if source is maker and maker.output[1] in (tensor, *last.input):
                return ()
            found = _settings(source)
            return next(_texts(v) for k, v in found.items() if k.startswith("classlabels_") and v)
        if maker.op_type == "ArrayFeatureExtractor" and maker.input[0] in self._constants:
            return _texts(self._constants[maker.input[0]])
        return self._classes(zipped[-1].output[0]) if zipped else ()

    def _is_regression(self, tensor: str) -> bool:
        """Whether several columns are several targets, and not a network's logits."""
        return self._is_sklearns and self._maker(tensor).op_type not in _CLASSIFIERS

    def _sources(self, tensor: str) -> tuple[set[str], list[Any]]:
        """The kinds of arithmetic that lead to a tensor, and the nodes that it starts from."""
        passed, sources, waiting, seen = set(), {}, [tensor], set()
        while waiting:
            name = waiting.pop()
            if name in seen or (node := self._makers.get(name)) is None:
                continue
            seen.add(name)
            if node.op_type in _ARITHMETIC:
                passed.add(node.op_type)
                waiting += node.input
            else:
                sources[node.output[0]] = node
        return passed, list(sources.values())

    def _faults(self, label: str) -> Iterator[str]:
        """Name the parts that skl2onnx 1.20 was seen to export with other scores than their own."""
        last = self._maker(label).input[-1]
        for node in self._graph.node:
            kind, settings = node.op_type, _settings(node)
            if kind == "LinearClassifier" and settings.get("post_transform") == b"SOFTMAX":
                if len(settings["intercepts"]) == 2:
                    yield "looks like a two-class LinearDiscriminantAnalysis"
            elif kind in ("ArgMax", "ArgMin", "Exp", "Reciprocal"):
                before = self._sources(node.input[0])[1]
                kinds = {each.op_type for each in before}
                margins = [_gives_margins(each) for each in before if each.op_type in _CLASSIFIERS]
                is_vote = kind == "ArgMax" and node is not self._maker(last)
                if is_vote and (any(margins) or "SVMClassifier" in kinds):
                    yield "boosts or takes a vote of support vector or ridge classifiers"
                if kind == "Exp" and kinds == {"SVMClassifier"} and not any(margins):
                    yield "calibrates an SVC that has probabilities of its own"
                if kind == "ArgMin" and self._maker(node.input[0]).op_type == "Abs":
                    yield "holds an isotonic calibration"
                if kind == "Reciprocal" and self._maker(node.input[0]).op_type == "Max":
                    yield "weighs neighbours by distance"


def _gives_margins(node: Any) -> bool:
    if node.op_type == "LinearClassifier":
        return bool(_settings(node).get("post_transform", b"NONE") == b"NONE")
    if node.op_type == "SVMClassifier":
        return not _settings(node).get("prob_a")
    return bool(node.op_type == "MatMul")


def _settings(node: Any) -> dict[str, Any]:
    from onnx.helper import get_attribute_value

    return {each.name: get_attribute_value(each) for each in node.attribute}


def _values(stored: Any) -> list[Any]:
    from onnx.numpy_helper import to_array

    values = stored if isinstance(stored, list) else np.ravel(to_array(stored)).tolist()
    return [value.decode() if isinstance(value, bytes) else value for value in values]


def _texts(stored: Any) -> tuple[str, ...]:
    return tuple(map(str, _values(stored)))
