"""Lets a Python program give a role the values themselves, in place of a column's name."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from evenhand.analyses.running import Analysis
from evenhand.core.errors import BadDataError, BadValueError

if TYPE_CHECKING:
    import pandas as pd


def with_values_as_columns(
    analysis: Analysis, data: Any, keywords: Mapping[str, Any]
) -> tuple[Any, Mapping[str, Any]]:
    """The table with a column for each array that was given, and the keywords that name those."""
    roles = [entry for entry in analysis.options.declared() if entry.kind.names_column]
    # With no table, a list can only hold values, unless some other role is plainly a name.
    is_named = any(isinstance(keywords.get(entry.name), str) for entry in roles)
    has_names = data is not None or is_named or not analysis.needs_data
    arrays = {
        entry: found
        for entry in roles
        if (found := _arrays_in(keywords.get(entry.name), entry.kind.repeatable, has_names))
    }
    if not arrays:
        return data, keywords
    seen: dict[str, Any] = {}
    table = _in_memory(data, next(iter(arrays)).flag, seen)
    own, named = list(table.columns), dict(keywords)
    has_model = keywords.get("model") is not None
    for entry, items in arrays.items():
        names = []
        for item in items:
            if isinstance(item, str):
                names.append(item)
                continue
            values = _checked(entry.flag, item, seen)
            # A model is probed by changing its own columns, so an equal column must be that one.
            same = (n for n in own if (has_model or n == values.name) and _equal(table[n], values))
            if (name := next(same, None)) is None:
                name = _free_name(values.name, entry.name, set(map(str, table.columns)))
                table[name] = values.array
            names.append(name)
        named[entry.name] = names if entry.kind.repeatable else names[0]
    if has_model and own and len(table.columns) > len(own) and _reads_every_column(keywords):
        named["model_input"] = own
    return table, named


def _is_array(value: Any) -> bool:
    return hasattr(value, "__array__") and getattr(value, "ndim", 1) > 0


def _arrays_in(value: Any, is_repeatable: bool, has_names: bool) -> list[Any]:
    """The columns of values in a keyword, with any names beside them; nothing if it has none."""
    is_list = isinstance(value, list | tuple)
    if is_list and is_repeatable and any(isinstance(x, list) or _is_array(x) for x in value):
        return list(value)
    if not (is_list and value) and not _is_array(value):
        return []
    if hasattr(value, "columns") and is_repeatable:
        return [value[name] for name in getattr(value, "column_names", None) or value.columns]
    if is_repeatable and getattr(value, "ndim", 1) == 2:
        return list(value.T)
    can_be_names = has_names and getattr(value, "ndim", 1) == 1
    return [] if can_be_names and _are_names(value, is_repeatable) else [value]


def _are_names(items: Any, is_repeatable: bool) -> bool:
    """Names of columns seldom repeat, and people's groups and decisions nearly always do."""
    if len(items) > 1 and not is_repeatable:
        return False
    if all(isinstance(each, str | Mapping) for each in items):
        return len(items) <= len(set(map(str, items))) + 1
    is_whole = all(hasattr(each, "__index__") or isinstance(each, str) for each in items)
    return is_whole and len(items) == len(set(items))


def _in_memory(data: Any, flag: str, seen: dict[str, Any]) -> "pd.DataFrame":
    """A pandas copy of the table, to which columns can be added."""
    import narwhals as nw
    import pandas as pd

    if data is None or isinstance(data, Mapping):
        columns = (data or {}).items()
        return pd.DataFrame({k: _checked(f'column "{k}"', v, seen).array for k, v in columns})
    if not isinstance(frame := nw.from_native(data, pass_through=True), nw.DataFrame):
        raise BadValueError(
            f"{flag} holds values, which can only go beside a table in memory; give the name of a "
            "column, or read the table first"
        )
    seen["the table"] = data
    return frame.to_pandas().copy(deep=False)


def _checked(place: str, values: Any, seen: dict[str, Any]) -> "pd.Series[Any]":
    """The values as a Series, once they are known to line up with those seen before."""
    import numpy as np
    import pandas as pd

    shape: Any = getattr(values, "shape", ())
    if not isinstance(values, list | tuple | range) and not _is_array(values):
        raise BadValueError(f"{place} holds one value; give a value for each person")
    if len(shape) > 1 and tuple(shape[1:]) != (1,):
        raise BadValueError(
            f"{place} holds {shape[1]} values for each person; give one, such as "
            "predict_proba(X)[:, 1], or a list with an array for each column"
        )
    for other, theirs in seen.items():
        if len(values) != len(theirs):
            raise BadDataError(
                f"{place} has {len(values):,} values, and {other} has {len(theirs):,}; give one "
                "value for each person, in the same order"
            )
        are_indexed = all(isinstance(each, pd.Series | pd.DataFrame) for each in (values, theirs))
        if are_indexed and _are_misaligned(values.index, theirs.index):
            raise BadDataError(
                f"{place} and {other} have the same index in different orders; match them with "
                ".reindex(), or give .to_numpy() to match them by position"
            )
    seen[place] = values
    values = values.to_pandas() if hasattr(values, "to_pandas") else values
    if isinstance(values, pd.DataFrame):
        return values.iloc[:, 0]
    return pd.Series(np.ravel(values) if len(shape) > 1 else values)


def _are_misaligned(first: "pd.Index[Any]", second: "pd.Index[Any]") -> bool:
    """Values are matched by position, which is wrong if the same labels stand in other places."""
    import pandas as pd

    if first.equals(second):
        return False
    shared = first.isin(second)
    # Fresh predictions are numbered from zero, and share some labels with a test set by chance.
    is_unlabelled = any(each.equals(pd.RangeIndex(len(each))) for each in (first, second))
    return bool(shared.mean() > 0.9 if is_unlabelled else shared.any())


def _equal(column: "pd.Series[Any]", values: "pd.Series[Any]") -> bool:
    first, second = (each.reset_index(drop=True).astype(object) for each in (column, values))
    return first.equals(second)


def _free_name(own: object, role: str, taken: set[str]) -> str:
    """A Series keeps its name, so that reports use it. An array is named after its role."""
    numbered = (f"{role} {n}" for n in range(2, len(taken) + 3))
    names = [*([own] if isinstance(own, str) and own else []), role, *numbered]
    return next(name for name in names if name not in taken)


def _reads_every_column(keywords: Mapping[str, Any]) -> bool:
    """Whether the model would be handed the added columns too, which it was never meant to see."""
    from evenhand.models import load_model

    if keywords.get("model_input"):
        return False
    model = load_model(keywords["model"], allow_pickle=bool(keywords.get("allow_pickle")))
    return model.inputs is None
