"""Adapt ONNX files."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any

from evenhand.errors import InputError, import_extra
from evenhand.models.model import Model
from evenhand.models.references import users_code

if TYPE_CHECKING:
    import pandas as pd

_TYPES = {
    "tensor(float)": "float32",
    "tensor(double)": "float64",
    "tensor(int32)": "int32",
    "tensor(int64)": "int64",
    "tensor(bool)": "bool",
    "tensor(string)": "object",
}


def from_onnx(path: Path, inputs: tuple[str, ...] | None) -> Model:
    """Load a file that takes either one tensor for each column, or one matrix of them all."""
    onnxruntime = import_extra("onnxruntime", "onnx", f"reading {path}")
    onnx = import_extra("onnx", "onnx", f"reading {path}")
    with users_code(f"loading {path}"):
        session = onnxruntime.InferenceSession(str(path), providers=["CPUExecutionProvider"])
        classes = _class_labels(onnx.load(str(path), load_external_data=False))
    slots = session.get_inputs()
    for slot in slots:
        if slot.type not in _TYPES:
            raise InputError(
                f'{path} takes "{slot.name}" as {slot.type}, which no column can fill; '
                "wrap the model in a function"
            )
    width = slots[0].shape[-1] if len(slots[0].shape) == 2 else 1
    takes_matrix = len(slots) == 1 and width != 1
    expected = width if takes_matrix else len(slots)
    if (takes_matrix and inputs is None) or (
        inputs is not None and isinstance(expected, int) and len(inputs) != expected
    ):
        raise InputError(
            f"{path} takes {expected if isinstance(expected, int) else 'several'} columns; "
            "name each with --model-input, in the order it was fitted on"
        )
    names = tuple(slot.name for slot in slots)
    columns = names if inputs is None or set(inputs) == set(names) else inputs

    def call(frame: pd.DataFrame) -> Any:
        parts = [frame] if takes_matrix else [frame.iloc[:, [at]] for at in range(len(slots))]
        feed = {slot.name: _tensor(part, slot) for slot, part in zip(slots, parts, strict=True)}
        # A classifier gives its labels first and its probabilities last.
        output = session.run(None, feed)[-1]
        if isinstance(output, list):
            return {label: [row[label] for row in output] for label in output[0]}
        return output

    return Model(path.name, call, columns, classes, estimator=session)


def _tensor(part: pd.DataFrame, slot: Any) -> Any:
    kind = _TYPES[slot.type]
    values = (part.astype("str") if kind == "object" else part).to_numpy(dtype=kind)
    if kind.startswith("int") and (values != part.to_numpy(dtype="float64")).any():
        raise InputError(
            f'the model takes whole numbers for "{slot.name}", and the table holds others there'
        )
    return values.ravel() if len(slot.shape) == 1 else values


def _class_labels(model: Any) -> tuple[str, ...]:
    for node in reversed(model.graph.node):
        for attribute in node.attribute:
            if attribute.name.startswith("classlabels_") and (attribute.strings or attribute.ints):
                texts = [label.decode() for label in attribute.strings]
                return tuple(texts or map(str, attribute.ints))
    return ()
