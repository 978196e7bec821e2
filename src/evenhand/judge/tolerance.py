"""How large a gap is tolerated, and how the user's limit is read."""

import math
from dataclasses import dataclass

from evenhand.core.messages import coded
from evenhand.core.results import GapKind
from evenhand.core.wording import figure
from evenhand.options import Percent
from evenhand.stats.two_rates import Contrast

WIDEST = 0.5
"""No gap of this part of the values' spread is passed, however wide the tolerance. Half of a
standard deviation is Cohen's (1988) medium effect."""
NEGLIGIBLE = 0.1
"""A standardised mean difference below this is customarily taken as negligible."""
_SUSPECT = 0.001


@dataclass(frozen=True)
class Tolerance:
    """The largest gap that is accepted, and the scale that it is on."""

    kind: GapKind
    limit: float
    """The largest difference or distance, or the smallest ratio."""
    adverse_only: bool = False
    """Whether a group may fare better than a given reference by any amount."""

    @property
    def ends(self) -> tuple[float, float]:
        if self.kind == "ratio":
            return self.limit, 1 / self.limit if self.limit else math.inf
        return -self.limit if self.kind == "difference" else -math.inf, self.limit

    @property
    def equality(self) -> float:
        return 1.0 if self.kind == "ratio" else 0.0

    @property
    def contrast(self) -> Contrast:
        return "ratio" if self.kind == "ratio" else "difference"

    def is_wide(self, spread: float) -> bool:
        """Whether a large gap in values of this spread would still lie inside it."""
        return self.kind != "ratio" and self.limit > WIDEST * spread

    def is_off_scale(self, spread: float) -> bool:
        """Whether it looks like a share, though the values are amounts in far larger units."""
        return self.kind != "ratio" and 0 < self.limit < min(_SUSPECT * spread, 1)


@dataclass(frozen=True)
class Limit:
    """A tolerance in the units of some amounts, with what to tell the user about it."""

    value: float
    reading: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()

    @classmethod
    def of(
        cls, given: float, what: str, mean: float, spread: float, *, per_person: bool = False
    ) -> "Limit":
        """`what` names the amounts, and `spread` is their standard deviation.

        Single people differ by more than groups' means do, so a limit `per_person` may be wider.
        """
        value, reading = float(given), []
        if isinstance(given, Percent):
            value *= abs(mean)
            reading.append(
                f"The tolerance is {figure(value)}, which is {given} of the mean {what}."
            )
        scale = f"{what} has a mean of {figure(mean)} and a standard deviation of {figure(spread)}"
        warnings = []
        if Tolerance("difference", value).is_off_scale(spread):
            warnings.append(
                coded(
                    "tolerance_units",
                    f"The tolerance of {figure(value)} is in the same units as {what}, and "
                    f"{scale}. If you meant a share of the mean, give --tolerance "
                    f"{Percent(value)}.",
                )
            )
        elif 0 < spread < value and not per_person:
            warnings.append(
                coded(
                    "wide_limit",
                    f"The tolerance of {figure(value)} is too wide to be of use, since {scale}. "
                    f"Only gaps below {figure(WIDEST * spread)} can pass; give a lower "
                    "--tolerance.",
                )
            )
        return cls(value, tuple(reading), tuple(warnings))
