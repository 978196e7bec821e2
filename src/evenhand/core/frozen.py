"""Dicts and lists that refuse changes, so that a result cannot drift from its own sentences.

They are real dicts and lists to `json` and to `==`. A copy of one, shallow or deep, can be changed.
"""

import math
from collections.abc import Iterator
from typing import Any, NoReturn

import msgspec

from evenhand.core.metrics import Defined


def _refuse(*_: Any, **__: Any) -> NoReturn:
    raise TypeError("a result cannot be changed; change a copy, such as result.to_dict()")


class FrozenDict(dict[Any, Any]):
    __slots__ = ()
    __setitem__ = __delitem__ = __ior__ = _refuse
    clear = pop = popitem = setdefault = update = _refuse

    def __reduce__(self) -> tuple[Any, ...]:
        return dict, (dict(self),)


class FrozenList(list[Any]):
    __slots__ = ()
    __setitem__ = __delitem__ = __iadd__ = __imul__ = _refuse
    append = clear = extend = insert = pop = remove = reverse = sort = _refuse

    def __reduce__(self) -> tuple[Any, ...]:
        return list, (list(self),)


class Copies(tuple[Any, ...]):
    """Documents that are their holder's to edit. Each is handed out as a copy."""

    __slots__ = ()

    def __getitem__(self, at: Any) -> Any:
        return msgspec.to_builtins(super().__getitem__(at))

    def __iter__(self) -> Iterator[Any]:
        return map(msgspec.to_builtins, super().__iter__())


_SETTLED = frozenset({str, Defined, int, bool, type(None), FrozenDict, FrozenList})


def plain(value: Any) -> Any:
    """A value as strict JSON holds it, frozen: NumPy unwrapped, NaN and infinities as None."""
    if type(value) in _SETTLED:
        return value
    if isinstance(value, str):
        return str(value)
    if isinstance(value, float):
        return float(value) + 0.0 if math.isfinite(value) else None
    if isinstance(value, dict):
        return FrozenDict(zip(value, map(plain, value.values()), strict=True))
    if isinstance(value, list | tuple):
        return FrozenList(map(plain, value))
    if hasattr(value, "tolist"):
        value = value.tolist()
        return plain(value) if isinstance(value, float | list) else value
    return value
