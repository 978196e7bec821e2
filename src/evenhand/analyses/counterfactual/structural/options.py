"""The options that `counterfactual --method structural` adds."""

from dataclasses import dataclass
from typing import Any

from evenhand.analyses.counterfactual.study import CausalOptions
from evenhand.models.options import FAMILIES
from evenhand.options import (
    CODE,
    COLUMN,
    SWITCH,
    many,
    number,
    one_of,
    option,
    whole_number,
)


@dataclass(frozen=True, kw_only=True)
class StructuralOptions(CausalOptions):
    allow: tuple[str, ...] = option(
        (), many(COLUMN), "Structural: influence through this qualification is legitimate."
    )
    proxies: bool = option(
        False, SWITCH, "Structural: rank the features that reveal the protected attribute."
    )
    max_share: float = option(
        0.05,
        number(0, 1),
        "Structural: a violation is more than this share of a group beyond the tolerance.",
    )
    fit: dict[str, str] = option(
        {},
        FAMILIES,
        "Structural: fit this effect as linear, interacting, spline, flexible, boosted, "
        "location-scale, quantile or discrete. By default, the data choose.",
    )
    mechanisms: Any = option(
        None, CODE, "Structural: your own mechanisms, a dict from column to function."
    )
    discrete: str = option(
        "bounds",
        one_of("bounds", "monotone", "independent"),
        "Structural: bound discrete effects, or assume that people keep their rank "
        "(monotone) or draw afresh (independent).",
    )
    worst: int = option(10, whole_number(0, 10_000), "Structural: how many people to list.")


STRUCTURAL_ONLY = ("allow", "proxies", "max_share", "fit", "mechanisms", "discrete", "worst")
"""The options that no other method reads."""
