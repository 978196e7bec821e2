"""Turn whatever the user gave as a model into a `Model`."""

from __future__ import annotations

import hashlib
import json
import os
import zipfile
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from evenhand.core.errors import (
    BadFileError,
    BadOptionsError,
    BadValueError,
    import_extra,
)
from evenhand.models.boosters import read_booster
from evenhand.models.estimators import from_estimator
from evenhand.models.model import Model
from evenhand.models.onnx_files import from_onnx
from evenhand.models.references import load_reference, reference_fingerprint, users_code

_PICKLES = (".pkl", ".pickle", ".joblib", ".sav")
_FILES = (".onnx", ".skops", *_PICKLES)
_BOOSTERS = (".txt", ".json", ".ubj", ".model")
_DTYPE = "numpy.dtype"
# skops is not among them: it vouches for no tree, since a forged one reads memory unchecked.
_SAFE_FORMS = (
    "save a scikit-learn model as ONNX with skl2onnx, and LightGBM or XGBoost with its "
    "booster's save_model"
)


def load_model(model: object, *, allow_pickle: bool = False, inputs: Sequence[str] = ()) -> Model:
    """Load an estimator, a function, a `file.py:name` or `module:name`, or a saved model.

    `inputs` names the columns that the model reads, in order, where it does not know them itself.
    """
    columns = tuple(inputs) or None
    if isinstance(model, Model):
        return model
    if not isinstance(model, str | os.PathLike):
        return _from_object(model, getattr(model, "__name__", type(model).__name__), columns)
    text = os.fspath(model)
    path = Path(text)
    suffix = path.suffix.lower()
    if suffix not in _FILES and (suffix == ".py" or not path.is_file()):
        if ":" not in text and suffix in _BOOSTERS:
            raise BadFileError(f"there is no model file {path}; check the path")
        loaded = _from_object(load_reference(text), path.name, columns)
        return replace(loaded, fingerprint=reference_fingerprint(text))
    if not path.is_file():
        raise BadFileError(f"there is no model file {path}; check the path")
    if suffix == ".onnx":
        loaded = from_onnx(path, columns)
    elif suffix in _FILES:
        read = _read_skops if suffix == ".skops" else _read_pickle
        loaded = _from_object(read(path, allow_pickle), path.name, columns)
    elif (booster := read_booster(path)) is not None:
        loaded = from_estimator(booster, path.name, columns)
    else:
        raise BadFileError(
            f"{path} is not a kind of model file that Evenhand reads ({', '.join(_FILES)}, or "
            "what LightGBM's or XGBoost's save_model writes); load it in a Python file and pass "
            "file.py:name"
        )
    with path.open("rb") as file:
        digest = hashlib.file_digest(file, "sha256").hexdigest()
    return replace(loaded, fingerprint=f"sha256:{digest}")


def _from_object(found: Any, name: str, inputs: tuple[str, ...] | None) -> Model:
    if hasattr(found, "predict_proba") or hasattr(found, "predict"):
        return from_estimator(found, name, inputs)
    if callable(found):
        return Model(name, found, inputs)
    raise BadValueError(
        f"the model {name} is of type {type(found).__name__}; "
        "give a fitted estimator, or a function from a pandas frame to scores"
    )


def _read_pickle(path: Path, allowed: bool) -> object:
    if not allowed:
        raise BadOptionsError(
            f"{path} is a pickle, and loading one runs whatever code it holds; "
            f"pass --allow-pickle if you trust it. Otherwise {_SAFE_FORMS}"
        )
    import joblib

    with users_code(f"loading {path}"):
        return joblib.load(path)


def _read_skops(path: Path, trust_all: bool) -> object:
    skops = import_extra("skops.io", "skops", f"reading {path}")
    with users_code(f"loading {path}"):
        unknown = skops.get_untrusted_types(file=path)
        doubtful = [name for name in unknown if name != _DTYPE or not _has_plain_dtypes(path)]
        if doubtful and not trust_all:
            raise BadOptionsError(
                f"{path} holds types that skops does not vouch for, and that could run code or "
                f"misuse memory: {', '.join(doubtful)}; pass --allow-pickle if you trust the "
                f"file. Otherwise {_SAFE_FORMS}"
            )
        return skops.load(path, trusted=unknown)


def _has_plain_dtypes(path: Path) -> bool:
    """Whether every dtype is stored as an empty array, which skops reads without calling the type.

    skops lists even these as untrusted, and every fitted imputer holds one.
    """
    loaders: list[object] = []

    def note(node: dict[str, Any]) -> dict[str, Any]:
        if f"{node.get('__module__')}.{node.get('__class__')}" == _DTYPE:
            loaders.append(node.get("__loader__"))
        return node

    with zipfile.ZipFile(path) as archive:
        json.loads(archive.read("schema.json"), object_hook=note)
    return bool(loaders) and all(loader == "DTypeNode" for loader in loaders)
