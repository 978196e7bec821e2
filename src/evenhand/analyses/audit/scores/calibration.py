"""The calibration criterion: at an equal score, do groups have the same outcome rate?

Each pair of groups is compared over all scores, in each band of score, and in each stratum, so
that gaps of opposite sign cannot cancel.
"""

from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from evenhand.analyses.audit.scores.calibration_words import Evidence, described
from evenhand.analyses.audit.scores.curves import Bins
from evenhand.analyses.audit.scores.pairing import judged_pairs
from evenhand.data import Tally
from evenhand.data.sums import Cells, in_each_stratum
from evenhand.judge import Grouping
from evenhand.results import Cell, Finding, Gap, Group, Table, Verdict
from evenhand.stats.arrays import Floats, Ints, Mask, satterthwaite
from evenhand.stats.matching import match
from evenhand.stats.pairs import RatePairs
from evenhand.wording import attributes_name, group_name

if TYPE_CHECKING:
    from evenhand.analyses.audit.options import AuditOptions

METRIC = "outcome_rate_at_equal_score"


class Calibration:
    """One grouping's comparisons. Part 0 is everyone; then come the bands, and then the strata."""

    def __init__(
        self,
        cells: Cells,
        matching: Floats,
        bands: Bins,
        tally: Tally,
        grouping: Grouping,
        options: "AuditOptions",
        share: float,
    ) -> None:
        self.grouping, self.options, self.bands = grouping, options, bands
        design = cells.design(grouping).among(cells["outcome"] >= 0)
        self.people = design.total(design.count)
        strata = in_each_stratum(grouping, tally, options.strata)[1:]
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

        self._judged = self._in_parts(*judged_pairs(grouping))
        self._tail = (1 - options.level) / 2
        self._joint_tail = self._tail * share / max(int(self._has_interval(self._judged).sum()), 1)

    def _in_parts(self, first: Ints, second: Ints) -> Ints:
        """Rows of part, group and reference."""
        parts = np.arange(len(self.parts))
        return np.stack(
            [np.repeat(parts, len(first)), np.tile(first, len(parts)), np.tile(second, len(parts))]
        )

    def _overlaps(self, places: Ints) -> Mask:
        return np.asarray(self._sizes[tuple(places)] > 0)

    def _has_interval(self, places: Ints) -> Mask:
        part, one, other = places
        return np.asarray(
            self._overlaps(places)
            & (self._df[part, one, other] > 0)
            & (self._df[part, other, one] > 0)
        )

    def _pairs(self, places: Ints) -> RatePairs:
        part, one, other = places
        sides = (part, one, other), (part, other, one)
        sizes, dfs = [self._sizes[side] for side in sides], [self._df[side] for side in sides]
        df = satterthwaite([1 / size for size in sizes], dfs)
        if self._unmatched.covariance is not None:
            # Groups that compete within clusters lose the same precision as their plain rates do.
            kept = self._unmatched.pairs(one, other).first_total / self._unmatched.totals[one]
            sizes, df = [size * kept for size in sizes], np.minimum(*dfs)
        rates = [self._rates[side] for side in sides]
        return RatePairs(rates[0], rates[1], df, sizes[0], sizes[1], np.zeros(len(df), bool))

    def _gaps(self, bounds: Floats) -> list[Gap]:
        """The reported comparisons, given the ordinary and joint bounds of those that have any."""
        places, usable, pairs = self._reported
        figures = np.full((6, len(usable)), np.nan)
        figures[:, usable] = [pairs.gap("difference"), *bounds, pairs.p_values()[0]]
        names = ("value", "low", "high", "joint_low", "joint_high", "p_value")
        reasons = np.where(
            self._overlaps(places), "too few independent people", "no scores in common"
        )
        groups = self.grouping.groups
        return [
            Gap(
                metric=METRIC,
                kind="difference",
                group=groups[one],
                reference=groups[other],
                stratum=self.parts[part],
                undefined=None if known else reason,
                method="matched miettinen-nurminen" if known else None,
                test="score" if known else None,
                **dict(zip(names, row, strict=True)),
            )
            for (part, one, other), row, known, reason in zip(
                places.T.tolist(), figures.T.tolist(), usable, reasons.tolist(), strict=True
            )
        ]

    @cached_property
    def _evidence(self) -> tuple[Ints, RatePairs, int | None]:
        """The judged comparisons that have an interval, and the one nearest to a violation."""
        places = self._judged[:, self._has_interval(self._judged)]
        pairs = self._pairs(places)
        if not places.size:
            return places, pairs, None
        tolerance = self.options.tolerance
        above, below = (
            pairs.statistic("difference", null, joint=True) for null in (tolerance, -tolerance)
        )
        shown = self._beyond(pairs)
        return places, pairs, int(np.lexsort([-np.maximum(above, -below).round(9), ~shown])[0])

    def _beyond(self, pairs: RatePairs) -> Mask:
        """Where both the joint and the ordinary interval lie outside the tolerance."""
        beyond = np.zeros(len(pairs.df), bool)
        for sign in (1, -1):
            limit = sign * self.options.tolerance
            joint = pairs.side("difference", limit, self._joint_tail, joint=True)
            beyond |= (joint == sign) & (pairs.side("difference", limit, self._tail) == sign)
        return beyond

    @cached_property
    def _reported(self) -> tuple[Ints, Mask, RatePairs]:
        """Each group against the reference in each part, and last the worst comparison of all."""
        reference = self.grouping.reference
        others = np.delete(np.arange(len(self.people)), reference)
        places = self._in_parts(others, np.full(len(others), reference))
        judged, _, worst = self._evidence
        if worst is not None:
            part, one, other = judged[:, worst]
            places = np.column_stack(
                [places, [part, other, one] if one == reference else [part, one, other]]
            )
        usable = self._has_interval(places)
        return places, usable, self._pairs(places[:, usable])

    @staticmethod
    def report(calibrations: Sequence["Calibration"]) -> tuple[list[Gap], list[Finding], Table]:
        """The gaps over all scores and the worst ones; the findings; and the gaps in each band."""
        parts = [each._reported[2] for each in calibrations]
        sizes, pairs = [len(part.df) for part in parts], RatePairs.joined(parts)
        # One search for everyone's bounds costs little more than a search for one grouping's.
        tails = np.repeat(
            [(each._tail, each._joint_tail) for each in calibrations], sizes, axis=0
        ).T
        bounds = [
            *pairs.bounds("difference", tails[0]),
            *pairs.bounds("difference", tails[1], joint=True),
        ]
        bounds[2:] = np.minimum(bounds[0], bounds[2]), np.maximum(bounds[1], bounds[3])
        gaps: list[Gap] = []
        findings = []
        rows: list[tuple[Cell, ...]] = []
        for each, own in zip(
            calibrations, np.split(np.array(bounds), np.cumsum(sizes)[:-1], axis=1), strict=True
        ):
            found = each._gaps(own)
            worst = None if each._evidence[2] is None else found.pop()
            attributes = attributes_name(each.grouping.attributes)
            for part, gap in zip(each._reported[0][0].tolist(), found, strict=False):
                if not 1 <= part <= len(each.bands):
                    gaps.append(gap)
                elif gap.value is not None:
                    names = attributes, group_name(gap.group), group_name(gap.reference)
                    rows.append(
                        (*names, *each.bands.ranges[part - 1], gap.value, gap.low, gap.high)
                    )
            gaps += [worst] if worst and worst not in gaps else []
            findings.append(each._finding(worst))
        return gaps, findings, _band_table(rows)

    def _finding(self, worst_gap: Gap | None) -> Finding:
        places, pairs, worst = self._evidence
        tolerance, groups = self.options.tolerance, self.grouping.groups
        below = pairs.side("difference", tolerance, self._tail) < 0
        inside = below & (pairs.side("difference", -tolerance, self._tail) > 0)
        apart = self._judged[1:, (self._judged[0] == 0) & ~self._overlaps(self._judged)]
        verdict: Verdict = "within"
        if worst is not None and self._beyond(pairs.take([worst]))[0]:
            verdict = "violation"
        elif worst is not None and inside.sum() < self._overlaps(self._judged).sum():
            verdict = "inconclusive"
        elif worst is None or apart.size:
            verdict = "undefined"
        evidence = Evidence(
            worst=worst_gap,
            tolerance=tolerance,
            tails=(self._tail, self._joint_tail),
            names=[group_name(group) for group in groups],
            people=self.people,
            everyone=self.grouping.everyone,
            is_judged=self.grouping.judged,
            open_places=places[:, ~inside],
            open_pairs=pairs.take(~inside),
            apart=apart,
        )
        summary, next_step = described(verdict, evidence)
        return Finding(
            criterion="calibration",
            attributes=tuple(self.grouping.attributes),
            verdict=verdict,
            summary=summary,
            tolerance=tolerance,
            worst=None if verdict == "undefined" else evidence.worst,
            next_step=next_step,
            coverage=evidence.coverage,
            details={"bands": len(self.bands), "comparisons": len(inside)},
        )


def _range_name(low: float, high: float) -> str:
    return f"{low:.12g}" if low == high else f"{low:.12g} to {high:.12g}"


def _band_table(rows: Sequence[Sequence[Cell]]) -> Table:
    return Table(
        name="calibration_gaps",
        title="Gaps in outcome rate at equal score, by band of score",
        columns=(
            "attributes",
            "group",
            "reference",
            "score_from",
            "score_to",
            "gap",
            "low",
            "high",
        ),
        rows=rows,
        percent=("gap", "low", "high"),
        detail=True,
    )


def needs_outcomes(grouping: Grouping) -> Finding:
    return Finding(
        criterion="calibration",
        attributes=tuple(grouping.attributes),
        verdict="undefined",
        summary="Calibration cannot be judged: it needs outcomes.",
        next_step="Name the column of true outcomes with --outcome.",
    )
