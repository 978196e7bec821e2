"""The four-fifths rule and the test of two standard deviations, as page one states them."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from evenhand.analyses.audit.profiles.pools import Comparison, Row
from evenhand.core import numbers
from evenhand.core.wording import counted, listed
from evenhand.judge.profiles import CustomaryTest
from evenhand.profiles import Profile


@dataclass(frozen=True)
class RulesOfThumb:
    profile: Profile
    done: str
    """What those with a positive decision were, such as "hired" or "laid off"."""
    is_burden: bool

    def is_below(self, ratio: float) -> bool | None:
        # Rounded, so that exactly four fifths is not below it by its last bit.
        return round(ratio, 12) < self.profile.limits["min_ratio"] if math.isfinite(ratio) else None

    def fails_four_fifths(self, found: Comparison) -> bool:
        """A layoff is read both ways, since nearly everyone is kept in every group."""
        return bool(self.is_below(self._worse_ratio(found)))

    def _worse_ratio(self, found: Comparison) -> float:
        ratios = [found.ratio, *([found.turned().other_ratio] if self.is_burden else [])]
        return min((each for each in ratios if not math.isnan(each)), default=math.inf)

    def is_significant(self, found: Comparison) -> bool:
        limits = self.profile.limits
        if found.is_small:
            return found.exact_p < limits["significance"]
        return abs(found.z) >= limits["standard_deviations"]

    def tests(self, overall: Sequence[Row], pools: Sequence[Row]) -> list[CustomaryTest]:
        if not (compared := list(_both_ways(overall))):
            return []
        scope = "Over all pools, " if pools else ""

        def test(
            name: str,
            flags: Callable[[Comparison], bool],
            size: Callable[[Comparison], float],
            said: Callable[[Row, Comparison], str],
        ) -> CustomaryTest:
            worst = min(compared, key=lambda each: (not flags(each[1]), size(each[1])))
            detail = f"{scope}the group {said(*worst)}" if scope else f"The group {said(*worst)}"
            others = {row.group for row, found in compared if flags(found)} - {worst[0].group}
            if others:
                detail += f" It also flags {listed(sorted(others))}."
            failing = {row.pool: row.group for row, found in _both_ways(pools) if flags(found)}
            result = "Flags" if flags(worst[1]) else "Does not flag"
            if failing:
                of_all = f"{len(failing):,} of {counted(len({r.pool for r in pools}), 'pool')}"
                detail += f" Taken one by one, it flags {of_all}"
                if not flags(worst[1]):
                    named = listed([f"{group} in {pool}" for pool, group in failing.items()], 3)
                    detail, result = f"{detail} ({named})", f"Flags only in {of_all}"
                detail += "; a small pool can be flagged by chance."
            return CustomaryTest(name, result, detail, flags(worst[1]) or bool(failing))

        return [
            test("Four-fifths rule", self.fails_four_fifths, self._worse_ratio, self._of_ratio),
            test("Two standard deviations", self._falls_short, _z, self._of_shortfall),
        ]

    def _falls_short(self, found: Comparison) -> bool:
        return found.shortfall > 0 and self.is_significant(found)

    def _of_ratio(self, row: Row, found: Comparison) -> str:
        ratio = found.other_ratio if self.is_burden else found.ratio
        if math.isnan(ratio):
            return (
                f"{row.group} has no ratio to {row.reference}, as neither had anyone {self.done}."
            )
        if math.isinf(ratio):
            said = f"{row.group} had people {self.done} where {row.reference} had none."
        else:
            said = (
                f"{row.group} was {self.done} at {numbers.ratio(ratio)} times the rate of "
                f"{row.reference}."
            )
        if self.is_burden and math.isfinite(found.ratio):
            said += f" For those not {self.done}, the ratio is {numbers.ratio(found.ratio)}."
        return said

    def _of_shortfall(self, row: Row, found: Comparison) -> str:
        side = "more" if (found.shortfall > 0) == self.is_burden else "fewer"
        said = (
            f"{row.group} had {numbers.fixed(abs(found.shortfall), 1)} {side} {self.done} than "
            f"expected beside {row.reference}"
        )
        if math.isnan(found.z):
            return f"{said}."
        said += f", which is {numbers.fixed(abs(found.z), 2)} standard deviations."
        if found.is_small:
            p = numbers.p_value(found.exact_p).replace("<", "under ")
            said += f" With so few people the exact test decides, and its p-value is {p}."
        return said


def _z(found: Comparison) -> float:
    return 0.0 if math.isnan(found.z) else found.z


def _both_ways(rows: Sequence[Row]) -> Iterator[tuple[Row, Comparison]]:
    """The reference can be the one that falls short, in a pool or once pools are held equal."""
    for row in rows:
        if (found := row.comparison) and row.is_judged:
            yield row, found
            if row.is_large and found.shortfall < 0:
                yield row._replace(group=str(row.reference), reference=row.group), found.turned()
