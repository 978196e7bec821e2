"""The parts that a column can play in a query."""

from __future__ import annotations

from dataclasses import dataclass


@dataclass(frozen=True)
class Label:
    """A categorical column. With `many`, it may hold identifiers, past the limit on groups."""

    column: str
    required: bool = False
    many: bool = False
    is_group: bool = False
    """Whether an answer such as "Decline to state" makes it unknown."""
    is_result: bool = False
    """Whether it says how a person fared, as a class or a stage does."""


@dataclass(frozen=True)
class Flag:
    """A two-valued column, as `COL` or as `COL=V,V` naming the positive values; or a condition."""

    spec: str
    required: bool = True
    is_partial: bool = False
    """Whether these rows continue others, so that a positive value may never occur in them."""


@dataclass(frozen=True)
class Number:
    """A numeric column. A value outside `low` to `high` is an error."""

    column: str
    low: float | None = None
    high: float | None = None
    allow_infinite: bool = False
    required: bool = True
    whole: bool = False
    title: str | None = None
    """What messages call it, where the name of its role would mean nothing to the user."""
