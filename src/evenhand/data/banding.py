"""A feature as amounts or as categories, and as a few bands either way."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from evenhand.stats.arrays import Ints

_BANDS = 10


def is_amount(column: "pd.Series[Any]", categorical: Sequence[str] = ()) -> bool:
    return column.dtype.kind in "iuf" and column.name not in categorical


def banded(column: "pd.Series[Any]", categorical: Sequence[str] = ()) -> Ints:
    """Codes from 0: a category's values, or an amount's deciles. Missing is one of them."""
    if not is_amount(column, categorical) or column.nunique() <= _BANDS:
        return np.asarray(column.factorize()[0] + 1)
    values = column.to_numpy(float, na_value=np.nan)
    edges = np.nanquantile(values, np.arange(1, _BANDS) / _BANDS, method="lower")
    return np.where(np.isnan(values), _BANDS, np.searchsorted(edges, values))
