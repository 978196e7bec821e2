"""The inputs that a proof speaks of. A table can widen them, but narrows them only a little."""

from collections.abc import Collection, Mapping, Sequence

import numpy as np
import pandas as pd

from evenhand.core.errors import BadOptionsError, BadValueError, NotFoundError, suggest
from evenhand.models.structure.form import NONE, WIDEST, InputDomain
from evenhand.models.structure.reading import ReadableModel, label, numbers_of

_ENOUGH_ROWS = 100
_LINEAR_RANGE = 1e9


def domain_of(
    reading: ReadableModel,
    frame: pd.DataFrame | None,
    ranges: Mapping[str, tuple[float, float]],
    one_hot: Mapping[str, Sequence[str]],
    free: Collection[str] = (),
) -> list[InputDomain]:
    """`frame` is respelt. `free` are the columns that may take any value in a pair."""
    grouped = [name for members in one_hot.values() for name in members]
    for flag, names in (("--range", ranges), ("--one-hot", grouped)):
        for name in (name for name in names if name not in reading.cuts):
            raise NotFoundError(
                f'{flag} names "{name}", which the model does not read as a number; '
                f"{suggest(name, reading.cuts)}"
            )
    for name in (name for name in grouped if grouped.count(name) > 1 or name in ranges):
        raise BadOptionsError(f'"{name}" is named twice by --one-hot and --range; keep one')
    for name in one_hot.keys() & set(reading.inputs):
        raise BadValueError(
            f'--one-hot calls a group "{name}", as a column is; give it another name'
        )
    columns = []
    for name in (name for name in reading.sources if name not in grouped):
        missing = reading.saw_missing(name) or (frame is not None and frame[name].isna().any())
        if name in reading.categories:
            known = reading.categories[name]
            seen = set() if frame is None else set(map(label, frame[name].dropna().unique()))
            columns.append(InputDomain(name, bool(missing), (*known, *sorted(seen - known.keys()))))
        else:
            columns.append(_numbers(reading, frame, name, bool(missing), ranges, name in free))
    for name, members in one_hot.items():
        is_full = frame is not None and len(frame) >= _ENOUGH_ROWS
        is_full = is_full and frame is not None and bool(frame[list(members)].any(axis=1).all())
        columns.append(InputDomain(name, categories=(*members, *([NONE] if not is_full else []))))
    return columns


def _numbers(
    reading: ReadableModel,
    frame: pd.DataFrame | None,
    name: str,
    missing: bool,
    ranges: Mapping[str, tuple[float, float]],
    is_free: bool,
) -> InputDomain:
    values = np.empty(0) if frame is None else numbers_of(frame, name)
    values = values[np.isfinite(values)]
    # Trees fitted on whole numbers cut at them, or halfway between.
    halves = 2 * reading.cuts[name]
    is_likely = len(values) >= _ENOUGH_ROWS or np.allclose(halves, halves.round(), 1e-6, 1e-4)
    whole = bool(len(values) and is_likely and not (values % 1).any())
    weights = reading.learner.weights
    low, high = -WIDEST, WIDEST
    if name in ranges:
        low, high = max(ranges[name][0], low), min(ranges[name][1], high)
        whole = whole and low.is_integer() and high.is_integer()
    elif frame is not None and frame[name].dtype.kind == "b":
        low, high = 0.0, 1.0
    elif weights is not None:
        # A slope has no largest change without a range, nor a bound on its rounding.
        low, high = -_LINEAR_RANGE, _LINEAR_RANGE
        if len(values) and values.min() < values.max():
            low, high = float(values.min()), float(values.max())
        elif is_free and weights[reading.sources[name]].any():
            raise BadOptionsError(
                f'the model is linear in "{name}", so its largest change depends on how far that '
                f"can move; give --range {name}=LOW,HIGH, or a table in which it varies"
            )
    return InputDomain(name, missing, (), low, high, whole)
