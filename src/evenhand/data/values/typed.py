"""A table's columns as a pandas frame, with the types that a model expects."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import narwhals as nw
import numpy as np

from evenhand.data.values.labels import read_labels
from evenhand.data.values.numbers import (
    AmbiguousNumberError,
    NotNumericError,
    learn_format,
    with_number,
)
from evenhand.data.values.words import spelling_key

if TYPE_CHECKING:
    import pandas as pd

    from evenhand.data.dataset import Dataset

# A column with longer values is free text, which reaches a model exactly as it was written.
LABEL_WORDS = 8

_CODE = re.compile(r"\s*(0[0-9]+|[0-9]{19,})\s*")
_WHOLE = re.compile(r"\s*[+-]?[0-9]{1,18}\s*")
_NUMBER_CHARACTERS = re.compile(r"[-+0-9.,eE\s'\u2019\u2212$\u20ac\u00a3\u00a5%]+|[+-]?inf(inity)?")


def to_pandas(table: Dataset, columns: Sequence[str]) -> pd.DataFrame:
    import pandas as pd

    if not columns:
        rows = table.engine.fetch(table.select([0]).select(rows=nw.len()))["rows"][0]
        return pd.DataFrame(index=range(rows))
    real = list(dict.fromkeys(map(table.column, columns)))
    arrays = table.engine.fetch(table.frame(real))
    typed = {}
    for name in columns:
        values = arrays[f"c{real.index(table.column(name))}"]
        if not table.is_typed and values.dtype == object:
            values = _from_text(table, name, values)
        elif values.dtype.kind in "iuf" and table.missing.numbers:
            values = np.where(np.isin(values, table.missing.numbers), np.nan, values)
        typed[name] = values
    return pd.DataFrame(typed)


def _from_text(table: Dataset, column: str, values: Any) -> Any:
    import pandas as pd

    positions, spellings = pd.factorize(values)
    keys = [spelling_key(text) for text in spellings]
    present = [key for key in keys if key not in table.missing.among_numbers]
    is_complete = len(present) == len(keys) and bool((positions >= 0).all())

    if present and set(present) <= {"true", "false"}:
        truth = np.array([{"true": 1.0, "false": 0.0}.get(key, np.nan) for key in [*keys, ""]])
        return truth[positions].astype(bool) if is_complete else truth[positions]
    if present and all(_NUMBER_CHARACTERS.fullmatch(k) and not _CODE.fullmatch(k) for k in present):
        if is_complete and all(map(_WHOLE.fullmatch, spellings)):
            return np.array([int(text) for text in spellings], dtype=np.int64)[positions]
        frame = table.frame([column])
        try:
            form = learn_format(table, frame, "c0", column)
        except AmbiguousNumberError:
            raise
        except NotNumericError:
            pass
        else:
            table.warnings += [note for note in form.notes if note not in table.warnings]
            numbers = with_number(table, frame, "c0", "number", form).select("number")
            return table.engine.fetch(numbers)["number"]

    rows = np.bincount(positions[positions >= 0], minlength=len(spellings))
    if any(len(text.split()) > LABEL_WORDS or "\n" in text for text in spellings):
        return values
    reading = read_labels(column, dict(zip(spellings, rows.tolist(), strict=True)), table.missing)
    table.warnings += [note for note in reading.notes if note not in table.warnings]
    labels = np.array([*reading.values, None], dtype=object)
    return labels[np.array([*(reading.codes[text] for text in spellings), -1])[positions]]
