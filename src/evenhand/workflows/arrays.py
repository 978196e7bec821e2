"""Lets a Python program give a role the values themselves, in place of a column's name."""

from collections.abc import Mapping
from typing import Any

from evenhand.core.errors import InputError
from evenhand.options import Declared, Options


def with_values_as_columns(
    options: type[Options], data: Any, keywords: Mapping[str, Any]
) -> tuple[Any, Mapping[str, Any]]:
    """The table with a column for each array that was given, and the keywords that name those."""
    arrays = {
        entry: found
        for entry in options.declared()
        if entry.kind.names_column and (found := _arrays_in(keywords.get(entry.name), entry, data))
    }
    if not arrays:
        return data, keywords
    import pandas as pd

    table = pd.DataFrame() if data is None else _in_memory(data, next(iter(arrays)).flag)
    seen = {} if data is None else {"the table": data if hasattr(data, "index") else table.index}
    columns: dict[str, Any] = {}
    named = dict(keywords)
    for entry, items in arrays.items():
        names = []
        for item in items:
            if isinstance(item, str):
                names.append(item)
                continue
            values = _as_series(item, entry)
            _check_alignment(entry.flag, item, seen)
            seen[entry.flag] = item
            names.append(_free_name(values.name, entry.name, {*map(str, table), *columns}))
            columns[names[-1]] = values.reset_index(drop=True)
        named[entry.name] = names if entry.kind.repeatable else names[0]
    return table.reset_index(drop=True).assign(**columns), named


def _is_array(value: Any) -> bool:
    return hasattr(value, "__array__") and getattr(value, "ndim", 1) > 0


def _arrays_in(value: Any, entry: Declared, data: Any) -> list[Any]:
    """The columns of values in a keyword, with any names beside them; nothing if it has none."""
    is_list = isinstance(value, list | tuple)
    if (
        is_list
        and entry.kind.repeatable
        and any(isinstance(x, list) or _is_array(x) for x in value)
    ):
        return list(value)
    if not (is_list and value) and not _is_array(value):
        return []
    if hasattr(value, "columns") and entry.kind.repeatable:
        return [value[name] for name in _column_names(value)]
    return [] if _lists_names(value, entry, data) else [value]


def _column_names(table: Any) -> list[Any]:
    return list(getattr(table, "column_names", None) or getattr(table, "columns", table))


def _lists_names(value: Any, entry: Declared, data: Any) -> bool:
    """Whether a list or an array names columns, and does not hold a value for each person."""
    if getattr(value, "ndim", 1) > 1 or (len(value) > 1 and not entry.kind.repeatable):
        return False
    texts = set(map(str, value))
    if data is None:
        return len(texts) == len(value) and all(isinstance(each, str) for each in value)
    rows = len(next(iter(data.values()), ())) if isinstance(data, Mapping) else None
    if len(value) == getattr(data, "shape", [rows])[0]:
        return texts <= set(map(str, _column_names(data)))
    # It has the wrong length for values, but a list of names would not repeat itself so often.
    return len(value) <= 2 * len(texts) + 1


def _in_memory(data: Any, flag: str) -> Any:
    import narwhals as nw
    import pandas as pd

    if isinstance(data, Mapping | pd.DataFrame):
        return pd.DataFrame(data)
    if isinstance(frame := nw.from_native(data, pass_through=True), nw.DataFrame):
        return frame.to_pandas()
    raise InputError(
        f"{flag} holds values, which can only go beside a table in memory; give the name of a "
        "column, or read the table first"
    )


def _as_series(values: Any, entry: Declared) -> Any:
    import numpy as np
    import pandas as pd

    shape: Any = getattr(values, "shape", ())
    if len(shape) > 1 and tuple(shape[1:]) != (1,):
        raise InputError(
            f"{entry.flag} holds {shape[1]} values for each person; give one, such as "
            "predict_proba(X)[:, 1], or a list with an array for each column"
        )
    if hasattr(values, "to_pandas"):
        values = values.to_pandas()
    if isinstance(values, pd.DataFrame):
        return values.iloc[:, 0]
    return pd.Series(np.ravel(values) if len(shape) > 1 else values)


def _check_alignment(flag: str, values: Any, others: Mapping[str, Any]) -> None:
    """Values are matched by position, which is unsafe if one index is a shuffle of another."""
    import pandas as pd

    for other, theirs in others.items():
        if len(values) != len(theirs):
            raise InputError(
                f"{flag} has {len(values):,} values, and {other} has {len(theirs):,}; give one "
                "value for each person, in the same order"
            )
        if all(isinstance(each, pd.Series | pd.DataFrame) for each in (values, theirs)):
            is_same = values.index.equals(theirs.index)
            if not is_same and values.index.isin(theirs.index).all():
                raise InputError(
                    f"{flag} and {other} have the same index in different orders; match them with "
                    ".reindex(), or give .to_numpy() to match them by position"
                )


def _free_name(own: object, role: str, taken: set[str]) -> str:
    """A Series keeps its name, so that reports use it. An array is named after its role."""
    numbered = (f"{role} {n}" for n in range(2, len(taken) + 3))
    names = [*([own] if isinstance(own, str) and own else []), role, *numbered]
    return next(name for name in names if name not in taken)
