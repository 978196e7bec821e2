"""A feature as amounts or as categories, and as a few bands either way."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from evenhand.core.errors import BadDataError
from evenhand.data.values.typed import (
    MOST_NUMERIC_LABELS,
    about_word,
    numbers_among,
    rows_by_spelling,
    stray_word,
)
from evenhand.stats.arrays import Ints

_BANDS = 10


def is_amount(column: "pd.Series[Any]", categorical: Sequence[str] | None = None) -> bool:
    """For a column of `People.frame`. A caller that takes --categorical passes it, and text that
    seems to hold amounts is then refused unless it is named there."""
    if categorical is not None:
        if column.name in categorical:
            return False
        _refuse_amounts_as_text(column)
    return column.dtype.kind in "iuf"


def _refuse_amounts_as_text(column: "pd.Series[Any]") -> None:
    name, rows = str(column.name), rows_by_spelling(column)
    otherwise = f'if it holds categories, add --categorical "{name}"'
    if word := stray_word(rows):
        row = column.index[column.astype(str) == word].min() + 1
        raise BadDataError(f"{about_word(f'row {row:,}', name, word)}; {otherwise}")
    fractions = sorted(text for text in numbers_among(rows) if "." in text)
    if len(fractions) > max(MOST_NUMERIC_LABELS, len(rows) / 2):
        raise BadDataError(
            f'"{name}" holds numbers such as "{fractions[0]}" as text; if it is an amount, store '
            f"it as numbers; {otherwise}"
        )


def banded(column: "pd.Series[Any]", categorical: Sequence[str] = ()) -> Ints:
    """Codes from 0: a category's values, or an amount's deciles. Missing is one of them."""
    if column.name not in categorical and is_amount(column):
        values = column.to_numpy(float, na_value=np.nan)
        known = np.sort(values[~np.isnan(values)])
        if np.count_nonzero(known[1:] != known[:-1]) >= _BANDS:
            edges = known[(np.arange(1, _BANDS) / _BANDS * (len(known) - 1)).astype(int)]
            return np.where(np.isnan(values), _BANDS, np.searchsorted(edges, values))
    return np.asarray(column.factorize()[0] + 1)
