"""The calibration criterion: at an equal score, do groups have the same outcome rate?

Each pair of groups is compared over all scores, in each band and tail of the score, and in each
stratum, so that gaps can neither cancel nor drown.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache

import numpy as np

from evenhand.analyses.audit.options import AuditOptions
from evenhand.analyses.audit.scores.curves import Bins
from evenhand.analyses.audit.scores.edges import Edges
from evenhand.core.metrics import AT_EQUAL_SCORE
from evenhand.core.results import Caveat, Cell, Gap, Group, Table
from evenhand.core.wording import attributes_name, group_name, in_full, listed
from evenhand.data import Tally
from evenhand.data.sums import Cells
from evenhand.judge import Comparisons, Draft, Grouping, Narrative, Ruling, Tolerance, caveats
from evenhand.judge.budget import Allowance
from evenhand.judge.estimates import GapRequest, IntervalMethod
from evenhand.judge.family import Family
from evenhand.judge.parity import Citations
from evenhand.stats.arrays import Ints, Mask, satterthwaite
from evenhand.stats.matching import MatchedPairs, MatchedRates, match
from evenhand.stats.pairs import RatePairs
from evenhand.stats.worst_case import BoundedPairs

_AFTER_A_VIOLATION = (
    "Compare the calibration curves, and find what the score misses or overstates in these groups."
)


class Calibration:
    """One grouping's comparisons. Part 0 is everyone; then come the bands, tails and strata."""

    def __init__(
        self,
        cells: Cells,
        edges: Edges,
        bands: Bins,
        tally: Tally,
        grouping: Grouping,
        options: AuditOptions,
    ) -> None:
        self.grouping, self.bands, self._tail = grouping, bands, (1 - options.level) / 2
        everyone = cells.design(grouping)
        design = everyone.among(cells["outcome"] >= 0)
        self.people, matching = design.people, edges.matching
        strata = grouping.parts(tally, options.strata)[1:]
        stratum = np.zeros(len(cells.origin), np.int64)
        for at, (_, part) in enumerate(strata):
            stratum[cells.design(part).group >= 0] = at
        score_step = np.searchsorted(matching, cells["least"], side="right")
        step = np.unique(stratum * (len(matching) + 1) + score_step, return_inverse=True)[1]
        (least, _), (_, most) = bands.ranges[0], bands.ranges[-1]
        tails = [(least, e) if e < edges.bands[0] else (e, np.inf) for e in edges.tails.tolist()]
        cuts = [(np.zeros_like(step), 1), (bands.of_cell, len(bands))]
        cuts += [(((cells["least"] >= a) & (cells["least"] < b)) - 1, 1) for a, b in tails]
        cuts += [(stratum, len(strata))] if strata else []

        cases = [(design, cells["outcome"] == 1)]
        if (cells["outcome"] < 0).any():
            cases += [(everyone, cells["outcome"] == 1), (everyone, cells["outcome"] != 0)]

        @cache
        def matched(conservative: bool) -> list[MatchedRates]:
            """Of the known outcomes; and if some are missing, with them all 0 and all 1."""
            return [
                MatchedRates.joined([match(*case, step, *cut, conservative) for cut in cuts])
                for case in cases
            ]

        self._matched, self._known = matched, matched(False)[0]
        self._unmatched = design.rates(cells["outcome"] == 1)
        self.ranges = [*bands.ranges, *((a, min(b, most)) for a, b in tails)]
        self.parts: list[Group | None] = [None]
        self.parts += [{str(options.score): _range_name(*ends)} for ends in self.ranges]
        self.parts += [name for name, _ in strata]

    def _overlaps(self, places: Ints) -> Mask:
        """`places` are rows of part, group and reference."""
        return np.asarray(self._known.sizes[tuple(places)] > 0)

    def _has_interval(self, places: Ints) -> Mask:
        (part, one, other), df = places, self._known.df
        has_df = (df[part, one, other] > 0) & (df[part, other, one] > 0)
        return np.asarray(self._overlaps(places) & has_df)

    def _is_tail(self, part: Ints) -> Mask:
        return (part > len(self.bands)) & (part <= len(self.ranges))

    def _pairs(self, places: Ints, conservative: bool = False) -> RatePairs:
        known, *extremes = (self._pairs_of(each, places) for each in self._matched(conservative))
        if not extremes:
            return known
        least, most = extremes
        return BoundedPairs.around(known, least.against(most), most.against(least))

    def _pairs_of(self, found: MatchedRates, places: Ints) -> MatchedPairs:
        part, one, other = places
        sides = (part, one, other), (part, other, one)
        sizes, dfs = [found.sizes[side] for side in sides], [found.df[side] for side in sides]
        df = satterthwaite([1 / size for size in sizes], dfs)
        if self._unmatched.covariance is not None:
            # Groups that compete within clusters lose the same precision as their plain rates do.
            kept = np.minimum(self._unmatched.pairs(one, other).relative_precision(), 1)
            sizes, df = [size * kept for size in sizes], np.minimum(*dfs)
        rates = [found.rates[side] for side in sides]
        return MatchedPairs.independent(rates, sizes, df)

    def family(self, tolerance: Tolerance, share: float) -> Family:
        grouping, count, tail = self.grouping, len(self.parts), self._tail
        # A pair that holds the reference is turned as the listed gaps are.
        is_reference = np.arange(len(self.people)) == grouping.reference
        first, second = grouping.pairs_among(np.flatnonzero(grouping.judged), 1.0 * is_reference)
        parts = np.repeat(np.arange(count), len(first))
        every = np.stack([parts, np.tile(first, count), np.tile(second, count)])
        part, first, second = places = every[:, self._has_interval(every)]
        pairs = self._pairs(places)
        allowance = Allowance(np.full(len(part), tail * share / max(len(part), 1)))

        def conservative() -> Family | None:
            return replace(family, pairs=self._pairs(places, True)) if grouping.clustered else None

        family = Family(
            pairs,
            tolerance.contrast,
            tail,
            allowance.tails(pairs, tolerance.contrast),
            tolerance=tolerance,
            conservative=conservative,
            allowance=allowance,
            screened=self._is_tail(part),
            metric=AT_EQUAL_SCORE,
            grouping=grouping,
            first=first,
            second=second,
            part=part,
            parts=self.parts,
            people=np.tile(self.people, (count, 1)),
            n=(pairs.first_total, pairs.second_total),
            size=len(part),
            covered=float(self.people[grouping.judged].sum()),
            caveats=list(self._obstacles(every[:, ~self._is_tail(every[0])])),
        )
        return family

    def _obstacles(self, every: Ints) -> Iterator[Caveat]:
        names = [group_name(group) for group in self.grouping.groups]
        apart = every[1:, (every[0] == 0) & ~self._overlaps(every)]
        if unknown := np.flatnonzero(self.grouping.judged & (self.people == 0)).tolist():
            text = f"no outcome is known for {listed([names[at] for at in unknown])}"
            yield caveats.only_violation("no_outcomes", text)
        elif apart.size:
            text = f"{names[apart[0, 0]]} and {names[apart[1, 0]]} have no scores in common"
            yield caveats.incomparable(text)
        if (self._overlaps(every) & ~self._has_interval(every)).any():
            yield caveats.incomparable("some comparisons rest on too few independent people")

    def against_reference(self, part: int, family: Family) -> tuple[GapRequest, dict[int, Gap]]:
        """One part's gaps that have intervals, and by group those that are undefined."""
        groups, reference = self.grouping.groups, self.grouping.reference
        others = np.delete(np.arange(len(groups)), reference)
        places = np.stack([np.full_like(others, part), others, np.full_like(others, reference)])
        usable = self._has_interval(places)
        lacking = {
            at: Gap(
                metric=AT_EQUAL_SCORE,
                kind="difference",
                group=groups[at],
                reference=groups[reference],
                stratum=self.parts[part],
                undefined="too few independent people" if overlaps else "no scores in common",
            )
            for at, overlaps in zip(others[~usable], self._overlaps(places)[~usable], strict=True)
        }
        _, first, second = kept = places[:, usable]
        pairs = self._pairs(kept)
        compare = groups, first, second, pairs, family.allowed().tails(pairs, "difference")
        about = self.parts[part], None, self.grouping.clustered
        return GapRequest(AT_EQUAL_SCORE, "difference", *compare, *about), lacking


def calibration_draft(
    judged_by: Sequence[tuple[Calibration, Sequence[Family]]], options: AuditOptions
) -> Draft:
    """The gaps over all scores and the cited ones, the figures, and a table of each band's gaps."""
    citations, calibrations = Citations(IntervalMethod(options.level)), [c for c, _ in judged_by]
    difference = Tolerance("difference", options.tolerance)
    figures = [
        citations.figures("calibration", families, families[0].tolerance or difference)
        for _, families in judged_by
    ]
    asked = [
        [each.against_reference(at, families[-1]) for at in range(len(each.parts))]
        for each, families in judged_by
    ]
    solved = iter(citations.solve(figures, [request for own in asked for request, _ in own]))
    gaps: list[Gap] = []
    rows: list[tuple[Cell, ...]] = []
    for each, own, judged in zip(calibrations, asked, figures, strict=True):
        attributes, listed_from = attributes_name(each.grouping.attributes), len(gaps)
        for part, (request, lacking) in enumerate(own):
            found = dict(zip(request.first, next(solved), strict=True))
            if not 1 <= part <= len(each.ranges):
                gaps += [gap for _, gap in sorted((found | lacking).items())]
                continue
            for gap in found.values():
                names = attributes, group_name(gap.group), group_name(gap.reference)
                rows.append((*names, *each.ranges[part - 1], gap.value, gap.low, gap.high))
        worst = judged.account(judged.ruling).worst
        gaps += [worst] if worst and worst not in gaps[listed_from:] else []
    table = Table(
        name="calibration_gaps",
        title="Gaps in outcome rate at equal score, by band of score",
        columns=(
            *("attributes", "group", "reference", "score_from", "score_to"),
            "gap",
            "low",
            "high",
        ),
        rows=rows,
        percent=("gap", "low", "high"),
        detail=True,
    )

    def amended(narrative: Narrative, ruling: Ruling) -> Narrative:
        step = _AFTER_A_VIOLATION if ruling.verdict == "violation" else narrative.next_step
        details = {**narrative.details, "bands": len(calibrations[0].bands)}
        return replace(narrative, next_step=step, details=details)

    return Draft(
        gaps=gaps, figures=[each.with_account(amended) for each in figures], tables=[table]
    )


def _range_name(low: float, high: float) -> str:
    return in_full(low) if low == high else f"{in_full(low)} to {in_full(high)}"


def needs_outcomes(grouping: Grouping, options: AuditOptions) -> Comparisons:
    step = "Name the column of true outcomes with --outcome."
    why = caveats.not_judged("no_outcomes", "calibration needs outcomes", step)
    return Comparisons.not_judged("calibration", grouping.attributes, options.tolerance, why)
