"""The calibration criterion: at an equal score, do groups have the same outcome rate?

Each pair of groups is compared over all scores, in each band of score, and in each stratum, so
that gaps of opposite sign cannot cancel.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from evenhand.analyses.audit.options import AuditOptions
from evenhand.analyses.audit.scores.curves import Bins
from evenhand.data import Tally
from evenhand.data.sums import Cells
from evenhand.judge import Account, Draft, Figures, Grouping, Ruling, Tolerance, caveats
from evenhand.judge.estimates import GapRequest, IntervalMethod
from evenhand.judge.family import Family
from evenhand.judge.parity import Citations
from evenhand.results import Caveat, Cell, Gap, Group, Table
from evenhand.stats.arrays import Floats, Ints, Mask, satterthwaite
from evenhand.stats.matching import MatchedPairs, match
from evenhand.wording import attributes_name, group_name, listed

METRIC = "outcome_rate_at_equal_score"
_AFTER_A_VIOLATION = (
    "Compare the calibration curves, and find what the score misses or overstates in these groups."
)


class Calibration:
    """One grouping's comparisons. Part 0 is everyone; then come the bands, and then the strata."""

    def __init__(
        self,
        cells: Cells,
        matching: Floats,
        bands: Bins,
        tally: Tally,
        grouping: Grouping,
        options: AuditOptions,
        share: float,
    ) -> None:
        self.grouping, self.bands = grouping, bands
        design = cells.design(grouping).among(cells["outcome"] >= 0)
        self.people = design.people
        strata = grouping.parts(tally, options.strata)[1:]
        stratum = np.zeros(len(cells.origin), np.int64)
        for at, (_, part) in enumerate(strata):
            stratum[cells.design(part).group >= 0] = at
        score_step = np.searchsorted(matching, cells["least"], side="right")
        step = np.unique(stratum * (len(matching) + 1) + score_step, return_inverse=True)[1]
        outcome = cells["outcome"] == 1
        cuts = [(np.zeros_like(step), 1), (bands.of_cell, len(bands))]
        cuts += [(stratum, len(strata))] if strata else []
        found = [match(design, outcome, step, *cut) for cut in cuts]
        self._rates, self._sizes, self._df = (
            np.concatenate([getattr(each, name) for each in found])
            for name in ("rates", "sizes", "df")
        )
        self._unmatched = design.rates(outcome)
        self.parts: list[Group | None] = [None]
        self.parts += [{str(options.score): _range_name(*ends)} for ends in bands.ranges]
        self.parts += [name for name, _ in strata]
        self.family = self._family((1 - options.level) / 2, share)

    def _overlaps(self, places: Ints) -> Mask:
        """`places` are rows of part, group and reference."""
        return np.asarray(self._sizes[tuple(places)] > 0)

    def _has_interval(self, places: Ints) -> Mask:
        part, one, other = places
        has_df = (self._df[part, one, other] > 0) & (self._df[part, other, one] > 0)
        return np.asarray(self._overlaps(places) & has_df)

    def _pairs(self, places: Ints) -> MatchedPairs:
        part, one, other = places
        sides = (part, one, other), (part, other, one)
        sizes, dfs = [self._sizes[side] for side in sides], [self._df[side] for side in sides]
        df = satterthwaite([1 / size for size in sizes], dfs)
        if self._unmatched.covariance is not None:
            # Groups that compete within clusters lose the same precision as their plain rates do.
            kept = self._unmatched.pairs(one, other).first_total / self._unmatched.totals[one]
            sizes, df = [size * kept for size in sizes], np.minimum(*dfs)
        rates = [self._rates[side] for side in sides]
        return MatchedPairs(rates[0], rates[1], df, sizes[0], sizes[1], np.zeros(len(df), bool))

    def _family(self, tail: float, share: float) -> Family:
        grouping, count = self.grouping, len(self.parts)
        # A pair that holds the reference is turned as the listed gaps are.
        is_reference = np.arange(len(self.people)) == grouping.reference
        first, second = grouping.pairs_among(np.flatnonzero(grouping.judged), 1.0 * is_reference)
        parts = np.repeat(np.arange(count), len(first))
        every = np.stack([parts, np.tile(first, count), np.tile(second, count)])
        part, first, second = places = every[:, self._has_interval(every)]
        pairs = self._pairs(places)
        return Family(
            pairs,
            "difference",
            tail,
            tail * share / max(len(part), 1),
            metric=METRIC,
            grouping=grouping,
            first=first,
            second=second,
            part=part,
            parts=self.parts,
            people=np.tile(self.people, (count, 1)),
            n=(pairs.first_total, pairs.second_total),
            size=len(part),
            covered=float(self.people[grouping.judged].sum()),
            caveats=list(self._obstacles(every)),
        )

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

    def against_reference(self, part: int) -> tuple[GapRequest, dict[int, Gap]]:
        """One part's gaps that have intervals, and by group those that are undefined."""
        groups, reference = self.grouping.groups, self.grouping.reference
        others = np.delete(np.arange(len(groups)), reference)
        places = np.stack([np.full_like(others, part), others, np.full_like(others, reference)])
        usable = self._has_interval(places)
        lacking = {
            at: Gap(
                metric=METRIC,
                kind="difference",
                group=groups[at],
                reference=groups[reference],
                stratum=self.parts[part],
                undefined="too few independent people" if overlaps else "no scores in common",
            )
            for at, overlaps in zip(others[~usable], self._overlaps(places)[~usable], strict=True)
        }
        _, first, second = kept = places[:, usable]
        compare = groups, first, second, self._pairs(kept), self.family.joint_tail
        return GapRequest(METRIC, "difference", *compare, self.parts[part], None), lacking


def calibration_draft(calibrations: Sequence[Calibration], options: AuditOptions) -> Draft:
    """The gaps over all scores and the cited ones, the figures, and a table of each band's gaps."""
    citations, tolerance = Citations(IntervalMethod(options.level)), options.tolerance
    figures = [
        citations.figures("calibration", [each.family], Tolerance("difference", tolerance))
        for each in calibrations
    ]
    asked = [[each.against_reference(at) for at in range(len(each.parts))] for each in calibrations]
    solved = iter(citations.solve(figures, [request for own in asked for request, _ in own]))
    gaps: list[Gap] = []
    rows: list[tuple[Cell, ...]] = []
    for each, own, judged in zip(calibrations, asked, figures, strict=True):
        attributes, listed_from = attributes_name(each.grouping.attributes), len(gaps)
        for part, (request, lacking) in enumerate(own):
            found = dict(zip(request.first, next(solved), strict=True))
            if not 1 <= part <= len(each.bands):
                gaps += [gap for _, gap in sorted((found | lacking).items())]
                continue
            for gap in found.values():
                names = attributes, group_name(gap.group), group_name(gap.reference)
                rows.append((*names, *each.bands.ranges[part - 1], gap.value, gap.low, gap.high))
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

    def amended(account: Account, ruling: Ruling) -> Account:
        step = _AFTER_A_VIOLATION if ruling.verdict == "violation" else account.next_step
        details = {**account.details, "bands": len(calibrations[0].bands)}
        return replace(account, next_step=step, details=details)

    return Draft(
        gaps=gaps, figures=[each.with_account(amended) for each in figures], tables=[table]
    )


def _range_name(low: float, high: float) -> str:
    return f"{low:.12g}" if low == high else f"{low:.12g} to {high:.12g}"


def needs_outcomes(grouping: Grouping, options: AuditOptions) -> Figures:
    step = "Name the column of true outcomes with --outcome."
    why = caveats.not_judged("no_outcomes", "calibration needs outcomes", step)
    return Figures.not_judged("calibration", grouping.attributes, options.tolerance, why)
