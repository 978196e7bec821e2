"""The one rule from bounds to a verdict. No other code may say `within` or `violation`."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from evenhand.core.results import Caveat, Verdict
from evenhand.judge.bounds import Bounds
from evenhand.judge.tolerance import Tolerance
from evenhand.stats.arrays import Mask

# What a caveat can rule out.
NO_PASS: tuple[Verdict, ...] = ("within",)
NO_VERDICT: tuple[Verdict, ...] = ("within", "violation")
ONLY_VIOLATION: tuple[Verdict, ...] = ("within", "inconclusive")
NOT_JUDGED: tuple[Verdict, ...] = ("within", "violation", "inconclusive")


@dataclass(frozen=True, eq=False)
class ToleranceCheck:
    """Where each of some comparisons stands against a tolerance."""

    bounds: Bounds
    tolerance: Tolerance

    def _outside(self, lower: float, upper: float) -> Mask:
        below = self.bounds.ends_from(lower, joint=True)[1] < 0
        above = self.bounds.ends_from(upper, joint=True)[0] > 0
        return np.asarray((below & self.bounds.floor) | (above & self.bounds.ceiling))

    @cached_property
    def beyond(self) -> Mask:
        """Any one of many would make a violation, so this takes the joint intervals."""
        return self._outside(*self.tolerance.ends)

    @cached_property
    def differs(self) -> Mask:
        return self._outside(self.tolerance.equality, self.tolerance.equality)

    @cached_property
    def inside(self) -> Mask:
        """All must pass for `within`, so the ordinary intervals serve."""
        bounds, (lower, upper) = self.bounds, self.tolerance.ends
        above = (bounds.ends_from(lower, joint=False)[0] >= 0) | np.logical_not(bounds.floor)
        below = (bounds.ends_from(upper, joint=False)[1] <= 0) | np.logical_not(bounds.ceiling)
        return np.asarray(above & below & bounds.defined)

    @cached_property
    def passes(self) -> Mask:
        excused = self.bounds.screened & ~self.differs if np.any(self.bounds.screened) else False
        return np.asarray(self.inside | self.bounds.implied | excused)

    @cached_property
    def unsettled(self) -> Mask:
        """Those with a figure that stand in the way of `within`."""
        return np.asarray(~self.passes & self.bounds.defined)

    @property
    def all_inside(self) -> bool:
        if not self.passes.all():
            return False
        more = self.bounds.unlisted()
        return all(
            ToleranceCheck(each, each.tolerance or self.tolerance).all_inside for each in more
        )


@dataclass(frozen=True, eq=False)
class Ruling:
    """A verdict, with the intervals and the caveats that it follows from."""

    verdict: Verdict
    by_bounds: Verdict
    """What the intervals alone would say."""
    tolerance: Tolerance
    standings: tuple[ToleranceCheck, ...]
    """One for each of the bounds that were given."""
    caveats: tuple[Caveat, ...]

    @property
    def standing(self) -> ToleranceCheck:
        (only,) = self.standings
        return only

    @property
    def deciding(self) -> list[Caveat]:
        """The caveats for which the verdict is not that of the intervals."""
        if self.verdict == "undefined":
            return [each for each in self.caveats if "inconclusive" in each.rules_out]
        return [each for each in self.caveats if self.by_bounds in each.rules_out]

    def with_caveats(self, *more: Caveat) -> "Ruling":
        every = (*self.caveats, *more)
        return replace(self, verdict=_allowed(self.by_bounds, every), caveats=every)

    def of_each(self) -> list[Verdict]:
        """The verdict on each comparison alone, for a table."""
        check = self.standing
        parts = zip(check.beyond, check.inside, check.bounds.defined, strict=True)
        return [_allowed(_by_bounds(*part), self.caveats) for part in parts]


def rule(
    bounds: Bounds | Sequence[Bounds], tolerance: Tolerance, caveats: Sequence[Caveat] = ()
) -> Ruling:
    """Judge some comparisons together: the worst decides, and caveats can only weaken that."""
    parts = [bounds] if isinstance(bounds, Bounds) else bounds
    standings = tuple(ToleranceCheck(each, each.tolerance or tolerance) for each in parts)
    is_beyond = any(each.beyond.any() for each in standings)
    is_defined = bool(parts) and all(each.defined.any() for each in parts)
    is_inside = is_defined and not is_beyond and all(each.all_inside for each in standings)
    verdict = _by_bounds(is_beyond, is_inside, is_defined)
    return Ruling(_allowed(verdict, caveats), verdict, tolerance, standings, tuple(caveats))


def _by_bounds(is_beyond: bool, is_inside: bool, is_defined: bool) -> Verdict:
    if is_beyond:
        return "violation"
    return "within" if is_inside else "inconclusive" if is_defined else "undefined"


def _allowed(verdict: Verdict, caveats: Sequence[Caveat]) -> Verdict:
    ruled_out = {each for caveat in caveats for each in caveat.rules_out}
    if verdict not in ruled_out:
        return verdict
    return "undefined" if "inconclusive" in ruled_out else "inconclusive"
