"""A result's parts as pandas frames."""

import pandas as pd

from evenhand.core.results import Result
from evenhand.render.records import flat

_NUMBERS = ("value", "low", "high", "joint_low", "joint_high", "p_value", "p_adjusted")


def to_frame(result: Result, part: str) -> pd.DataFrame:
    """One row a record. Estimates and gaps also get a column for each group column."""
    table = flat(result, part)
    frame = pd.DataFrame(list(table.rows), columns=list(table.columns))
    if part not in ("estimates", "gaps"):
        return frame
    frame = frame.astype({name: float for name in _NUMBERS if name in frame})
    groups = [record.group for record in getattr(result, part)]
    for column in dict.fromkeys(column for group in groups for column in group):
        name = column
        while name in frame:
            name = f"group_{name}"
        frame[name] = [group.get(column) for group in groups]
    return frame
