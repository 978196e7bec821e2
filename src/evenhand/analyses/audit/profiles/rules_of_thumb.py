"""The four-fifths rule and the test of two standard deviations, as page one states them."""

import math
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from evenhand.analyses.audit.profiles.pools import ImpactTest, PoolRow
from evenhand.core import numbers
from evenhand.core.wording import counted, listed
from evenhand.judge.profiles import CustomaryTest
from evenhand.profiles import Profile


@dataclass(frozen=True)
class RulesOfThumb:
    """Applies a profile's four-fifths rule and its test of significance, and words the result."""

    profile: Profile
    done: str
    """What those with a positive decision were, such as "hired" or "laid off"."""
    is_burden: bool

    def is_below(self, ratio: float) -> bool | None:
        # Rounded, so that exactly four fifths is not below it by its last bit.
        return round(ratio, 12) < self.profile.limits["min_ratio"] if math.isfinite(ratio) else None

    def fails_four_fifths(self, found: ImpactTest) -> bool:
        """A layoff is read both ways, since nearly everyone is kept in every group."""
        return bool(self.is_below(self._worse_ratio(found)))

    def _worse_ratio(self, found: ImpactTest) -> float:
        ratios = [found.ratio, *([found.turned().other_ratio] if self.is_burden else [])]
        return min((each for each in ratios if not math.isnan(each)), default=math.inf)

    def is_significant(self, found: ImpactTest) -> bool:
        limits = self.profile.limits
        if found.is_small:
            return found.exact_p < limits["significance"]
        return abs(found.z) >= limits["standard_deviations"]

    def tests(self, overall: Sequence[PoolRow], pools: Sequence[PoolRow]) -> list[CustomaryTest]:
        if not (compared := list(_compared(overall))):
            return []

        def test(
            name: str,
            flags: Callable[[ImpactTest], bool],
            size: Callable[[ImpactTest], float],
            said: Callable[[PoolRow, ImpactTest], str],
        ) -> CustomaryTest:
            def rank(each: tuple[PoolRow, ImpactTest]) -> tuple[object, ...]:
                return not flags(each[1]), not each[0].is_large, each[0].depth, size(each[1])

            row, found = min(compared, key=rank)
            detail = [f"{'Over all pools, the' if pools else 'The'} group {said(row, found)}"]
            if others := {r.group for r, each in compared if flags(each)} - {row.group}:
                detail.append(f"It also flags {listed(sorted(others))}.")
            if ahead := [f"{r.group} over {r.reference}" for r in _ahead(overall, flags)]:
                detail.append(f"The other way round, it flags the lead of {listed(ahead)}.")
            behind_in = {r.pool for r, each in _compared(pools) if flags(each)}
            ahead_in = {r.pool for r in _ahead(pools, flags)} - behind_in
            result = "Flags" if flags(found) or ahead else "Does not flag"
            if behind_in or ahead_in:
                detail.append(_on_pools(pools, behind_in, ahead_in))
                result = result if flags(found) or ahead else "Flags only single pools"
            is_flagged = bool(flags(found) or ahead or behind_in or ahead_in)
            return CustomaryTest(name, result, " ".join([*detail, *_untested(pools)]), is_flagged)

        return [
            test("Four-fifths rule", self.fails_four_fifths, self._worse_ratio, self._of_ratio),
            test("Two standard deviations", self._falls_short, _z, self._of_shortfall),
        ]

    def _falls_short(self, found: ImpactTest) -> bool:
        return found.shortfall > 0 and self.is_significant(found)

    def _of_ratio(self, row: PoolRow, found: ImpactTest) -> str:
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

    def _of_shortfall(self, row: PoolRow, found: ImpactTest) -> str:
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


def _z(found: ImpactTest) -> float:
    return 0.0 if math.isnan(found.z) else found.z


def _compared(rows: Sequence[PoolRow]) -> Iterator[tuple[PoolRow, ImpactTest]]:
    return ((row, row.comparison) for row in rows if row.comparison and row.is_judged)


def _ahead(rows: Sequence[PoolRow], flags: Callable[[ImpactTest], bool]) -> list[PoolRow]:
    """The reference can be the one that falls short, in a pool or once pools are held equal."""
    return [row for row, found in _compared(rows) if row.is_large and flags(found.turned())]


def _on_pools(
    rows: Sequence[PoolRow], behind_in: set[str | None], ahead_in: set[str | None]
) -> str:
    def named(pools: set[str | None]) -> str:
        return f"{len(pools):,} ({listed(sorted(map(str, pools)), 3)})"

    parts = [f"a group in {named(behind_in)}"] if behind_in else []
    parts += [f"the comparison group in {named(ahead_in)}"] if ahead_in else []
    every = counted(len({row.pool for row in rows}), "pool")
    return f"Of {every} taken alone, it flags {', and '.join(parts)}; chance can do that."


def _untested(rows: Sequence[PoolRow]) -> Iterator[str]:
    lacking = Counter((r.pool, r.reference) for r in rows if not r.comparison and r.depth == 1)
    if pools := {pool for (pool, _), groups in lacking.items() if groups > 1}:
        yield (
            "Not tested, for want of anyone in the comparison group: "
            f"{counted(len(pools), 'pool')}."
        )
