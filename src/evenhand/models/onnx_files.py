"""Adapt ONNX files."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from evenhand.core.errors import (
    BadDataError,
    BadModelError,
    BadOptionsError,
    import_extra,
)
from evenhand.models.categories import pooled
from evenhand.models.model import Model
from evenhand.models.onnx_graphs import GraphOutput, OnnxGraph
from evenhand.models.references import users_code

if TYPE_CHECKING:
    import pandas as pd

_ROUNDING = 1e-3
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
        graph = OnnxGraph(str(path), onnx.load(str(path), load_external_data=False))
        output = graph.output()
    slots = session.get_inputs()
    for slot in slots:
        if slot.type not in _TYPES:
            raise BadModelError(
                f'{path} takes "{slot.name}" as {slot.type}, which no column can fill; '
                "wrap the model in a function"
            )
    width = slots[0].shape[-1] if len(slots[0].shape) == 2 else 1
    takes_matrix = len(slots) == 1 and width != 1
    expected = width if takes_matrix else len(slots)
    if (takes_matrix and inputs is None) or (
        inputs is not None and isinstance(expected, int) and len(inputs) != expected
    ):
        raise BadOptionsError(
            f"{path} takes {expected if isinstance(expected, int) else 'several'} columns; "
            "name each with --model-input, in the order it was fitted on"
        )
    names = tuple(slot.name for slot in slots)
    columns = names if inputs is None or set(inputs) == set(names) else inputs

    def call(frame: pd.DataFrame) -> Any:
        parts = [frame] if takes_matrix else [frame.iloc[:, [at]] for at in range(len(slots))]
        feed = {slot.name: _tensor(part, slot) for slot, part in zip(slots, parts, strict=True)}
        values = session.run([output.name], feed)[0]
        if output.kind == "label":
            return np.asarray(values).astype(str).reshape(-1, 1) == np.array(output.classes)
        if isinstance(values, list):
            by_class = [{str(label): value for label, value in row.items()} for row in values]
            values = np.array([[row[label] for label in output.classes] for row in by_class])
        if output.kind == "probabilities" and _are_not_probabilities(values, output):
            raise graph.unclear(
                f'gives numbers in "{output.name}" that are not probabilities of classes, as '
                "logits and raw_scores are not"
            )
        return values

    filling = [columns] if takes_matrix else [[column] for column in columns]
    return Model(
        path.name,
        call,
        columns,
        output.classes,
        estimator=session,
        categories=pooled(graph.categories(dict(zip(names, filling, strict=True)))),
        only_decides=output.kind == "label",
    )


def _are_not_probabilities(values: Any, output: GraphOutput) -> bool:
    if values.ndim != 2 or (values.shape[1] == 1 and not output.classes):
        return False
    return bool((values < -_ROUNDING).any() or (abs(values.sum(axis=1) - 1) > _ROUNDING).any())


def _tensor(part: pd.DataFrame, slot: Any) -> Any:
    kind = _TYPES[slot.type]
    if kind == "object":
        # ONNX has no missing text. skl2onnx's imputers take the empty one for it.
        part = part.convert_dtypes().astype(object).where(part.notna(), "").astype("str")
    values = part.to_numpy(dtype=kind)
    if kind.startswith("int") and (values != part.to_numpy(dtype="float64")).any():
        raise BadDataError(
            f'the model takes whole numbers for "{slot.name}", and the table holds others there'
        )
    return values.ravel() if len(slot.shape) == 1 else values
