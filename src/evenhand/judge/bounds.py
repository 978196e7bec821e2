"""What the rule is told about some comparisons: where the ends of their intervals lie."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from evenhand.core.results import Gap
from evenhand.judge.tolerance import Tolerance
from evenhand.stats.arrays import Floats, Mask, critical_value
from evenhand.stats.pairs import Pairs
from evenhand.stats.two_rates import Contrast

if TYPE_CHECKING:
    from evenhand.judge.left_out import Absent

# Amounts have no bounds, so people who were left out are taken to lie within this many standard
# deviations of the rest.
FARTHEST = 3


@dataclass(frozen=True, eq=False, kw_only=True)
class Bounds(ABC):
    """Comparisons, each with an ordinary interval and one that holds jointly over the run."""

    floor: Mask | bool = True
    ceiling: Mask | bool = True
    """Whether each is held to the lower end of the tolerance, and to the upper."""
    implied: Mask | bool = False
    """Those that are tolerated whenever the others are, as an average of them is."""
    screened: Mask | bool = False
    """Those too thin ever to be shown inside. They stop a pass only if they are shown to differ."""
    unlisted: Callable[[], Iterable["Bounds"]] = tuple
    """Further comparisons, too many to search for a violation, that `within` must hold for."""
    tolerance: Tolerance | None = None
    """Their own, where the parts of one finding are held to different ones."""
    conservative: Callable[[], "Bounds | None"] = lambda: None
    """The same comparisons, allowing for what the sample may have missed. `within` needs both."""
    unseen: str = "clusters"
    """What the conservative bounds allow for, in the plural."""
    spread: float = np.nan
    """How far apart people's values usually lie: for amounts, their standard deviation."""
    centre: float = np.nan
    """For amounts that are judged by a ratio, their mean."""
    span: float | None = None
    """How far one person's value can lie from another's, as 1 for a share; None for amounts."""

    @property
    @abstractmethod
    def defined(self) -> Mask: ...

    @abstractmethod
    def ends_from(self, limit: float, *, joint: bool) -> tuple[Floats, Floats]:
        """Arrays with the signs of low − limit and of high − limit; NaN without an interval."""

    @abstractmethod
    def intervals(self) -> "Intervals":
        """The same comparisons, with their ends at hand."""

    @property
    def farthest(self) -> float:
        """How far from a group's mean somebody who was left out could lie."""
        return float(np.nan_to_num(self.span or FARTHEST * self.spread, nan=np.inf, posinf=np.inf))

    def reach(self, absent: "Absent", kind: str) -> tuple[Floats | float, Floats | float]:
        """How far each gap could fall, and rise, if these people were counted."""
        most = np.inf if kind == "ratio" else 2 * self.farthest * absent.largest_share()
        return most, most

    def allowing_for(self, absent: "Absent", tolerance: Tolerance) -> "Intervals":
        """Intervals that hold wherever these people belong, and however they fared."""
        return self._held_to(tolerance).widened(*self.reach(absent, tolerance.kind))

    def inflated(self, design_effect: float, tolerance: Tolerance) -> "Intervals":
        """The intervals, had their variances been so many times as large."""
        own, more = self._held_to(tolerance), np.sqrt(design_effect) - 1
        with np.errstate(invalid="ignore"):
            return own.widened(more * (own.value - own.low), more * (own.high - own.value))

    def _held_to(self, tolerance: Tolerance) -> "Intervals":
        return replace(self.intervals(), tolerance=tolerance)


@dataclass(frozen=True, eq=False)
class Intervals(Bounds):
    """Bounds whose ends are at hand."""

    value: Floats
    low: Floats
    high: Floats
    joint_low: Floats
    joint_high: Floats

    @classmethod
    def of(cls, rows: Iterable[Sequence[float]], **sides: Any) -> Self:
        """From a row of the five figures for each comparison."""
        return cls(*np.array(list(rows), dtype=float).reshape(-1, 5).T, **sides)

    @classmethod
    def of_gaps(cls, gaps: Iterable[Gap], **sides: Any) -> Self:
        def row(gap: Gap) -> list[float]:
            ends = (gap.low, gap.high, gap.joint_low, gap.joint_high)
            if gap.value is None:
                return [np.nan] * 5
            unbounded = (-np.inf, np.inf) * 2
            return [
                gap.value,
                *(u if e is None else e for e, u in zip(ends, unbounded, strict=True)),
            ]

        return cls.of(map(row, gaps), **sides)

    @classmethod
    def exactly(cls, value: float) -> Self:
        """A figure that was proved, not estimated."""
        return cls.of([[value] * 5])

    @classmethod
    def unknown(cls) -> Self:
        """A figure that could be anything."""
        return cls.of([[0, -np.inf, np.inf, -np.inf, np.inf]])

    @property
    def defined(self) -> Mask:
        return ~np.isnan(self.value) | ~np.isnan(self.low)

    def ends_from(self, limit: float, *, joint: bool) -> tuple[Floats, Floats]:
        low, high = (self.joint_low, self.joint_high) if joint else (self.low, self.high)
        with np.errstate(invalid="ignore"):
            return np.where(low == limit, 0, low - limit), np.where(high == limit, 0, high - limit)

    def intervals(self) -> Self:
        return self

    def figures(self, at: int) -> dict[str, Any]:
        """One comparison, as the keywords of a `Gap`."""
        names = ("value", "low", "high", "joint_low", "joint_high")
        return {name: getattr(self, name)[at] for name in names}

    def widened(self, reach: Floats | float, upwards: Floats | float | None = None) -> Self:
        """With each end moved outwards, for a bias that may be as large as `reach`."""
        upwards = reach if upwards is None else upwards
        return replace(
            self,
            low=self.low - reach,
            high=self.high + upwards,
            joint_low=self.joint_low - reach,
            joint_high=self.joint_high + upwards,
        )

    def narrowed(self, at: int, factors: Floats) -> Self:
        """One comparison, once for each factor by which its intervals might shrink."""
        value, *ends = self.figures(at).values()
        low, high, joint_low, joint_high = (value + (end - value) * factors for end in ends)
        return self.beside(at, np.full(len(factors), value), low, high, joint_low, joint_high)

    def beside(self, at: int, *figures: Floats) -> Self:
        """Other figures, held to the same sides as one of these comparisons."""
        floor, ceiling = (
            np.broadcast_to(s, self.value.shape)[at] for s in (self.floor, self.ceiling)
        )
        return replace(type(self)(*figures), floor=floor, ceiling=ceiling)


@dataclass(frozen=True, eq=False)
class Tested(Bounds):
    """Confidence intervals found by inverting a test.

    One statistic tells on which side of a limit an end lies, whereas finding the end takes twenty.
    """

    pairs: Pairs
    kind: Contrast
    tail: float
    """The chance that an ordinary interval misses on one side."""
    joint_tail: Floats | float
    """The same for a joint interval; it may have a row for each end."""

    @cached_property
    def gaps(self) -> Floats:
        return self.pairs.gap(self.kind)

    @property
    def defined(self) -> Mask:
        return ~np.isnan(self.gaps)

    def ends_from(self, limit: float, *, joint: bool) -> tuple[Floats, Floats]:
        if np.isinf(limit) or (self.kind == "ratio" and limit <= 0):
            sign = np.where(self.defined, -1.0 if limit > 0 else 1.0, np.nan)
            return sign, sign
        z, reach = self.pairs.known_statistic(self.kind, limit, joint=False), self._critical[0]
        if not joint:
            return z - reach, z + reach
        # A joint interval is widened to hold the ordinary one.
        far = self.pairs.known_statistic(self.kind, limit, joint=True)
        down, up = np.broadcast_to(self._critical[1], (2, len(z)))
        return np.minimum(z - reach, far - down), np.maximum(z + reach, far + up)

    def intervals(self) -> Intervals:
        pairs, tails = self.pairs, np.broadcast_to(self.joint_tail, (2, len(self.gaps)))
        low, high = pairs.bounds(self.kind, np.full(len(self.gaps), self.tail))
        # Only rates have ends with tails of their own.
        joint_tail = tails[0] if (tails[0] == tails[1]).all() else tails
        joint_low, joint_high = pairs.bounds(self.kind, joint_tail, joint=True)
        joint = np.minimum(joint_low, low), np.maximum(joint_high, high)
        kept = {each.name: getattr(self, each.name) for each in fields(Bounds)}
        return Intervals(self.gaps, low, high, *joint, **kept)

    @cached_property
    def _critical(self) -> list[Floats]:
        return [critical_value(tail, self.pairs.df) for tail in (self.tail, self.joint_tail)]
