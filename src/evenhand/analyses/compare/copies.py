"""A copy against its original: the change in each class's share, and four notions of trust."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from evenhand.analyses.compare.options import CompareOptions
from evenhand.analyses.compare.slices import Slices
from evenhand.core.results import Gap
from evenhand.core.wording import group_name, percent, where
from evenhand.judge import Comparisons, Intervals, Narrative, Ruling, Tolerance, caveats, quote
from evenhand.judge.next_steps import advice
from evenhand.stats.arrays import Floats, Ints, Mask
from evenhand.stats.distances import Shares, difference_bounds, paired_bounds

ORIGINAL = {"model": "original"}
_CLAIMS = {
    "justifiable_trust": "gives every class as often as the original",
    "equal_trust": "gives the relevant classes as often as the original",
    "almost_trust": "gives the relevant classes at least as often as the original",
    "weak_trust": "gives the relevant classes at least as often, and the same classes at all",
}


@dataclass(frozen=True)
class ShareChanges:
    """The shares of both models; a row for each slice and a column for each class."""

    slices: Slices
    copy: Shares
    original: Shares
    judged: Mask
    bounds: Callable[[Ints, float], tuple[Floats, Floats]]
    """Bounds on copy − original for some rows, at a tail."""
    method: str


def paired_changes(
    slices: Slices, copy: Ints, original: Ints, count: int, min_size: int
) -> ShareChanges:
    """Only the people whose class changed add uncertainty."""
    moves = [slices.shares(((copy == k) * 1 - (original == k)) % 3, 3) for k in range(count)]
    gained, lost = (np.stack([move.values[:, kind] for move in moves], axis=1) for kind in (1, 2))
    sizes = np.stack([move.sizes for move in moves], axis=1)

    def bounds(rows: Ints, tail: float) -> tuple[Floats, Floats]:
        return paired_bounds(gained[rows], lost[rows], sizes[rows], tail)

    shares = slices.shares(copy, count)
    judged = (shares.sizes > 0) & (slices.total(slices.tally.count) >= min_size)
    return ShareChanges(
        slices, shares, slices.shares(original, count), judged, bounds, "paired_exact"
    )


def unpaired_changes(
    slices: Slices, copy: Shares, theirs: Slices, original: Shares, min_size: int
) -> ShareChanges:
    """The original's slices are matched to the copy's by their labels."""

    def key(own: Slices, at: int) -> tuple[tuple[str, str], ...]:
        labels = [*own.group(at).items(), *(own.stratum(at) or {}).items()]
        return tuple((column, value.casefold()) for column, value in labels)

    places = {key(theirs, at): at for at in range(theirs.count)}
    rows = np.array([places.get(key(slices, at), -1) for at in range(slices.count)])
    matched = Shares(original.values[rows], np.where(rows < 0, 0, original.sizes[rows]))
    fewest = np.minimum(slices.total(slices.tally.count), theirs.total(theirs.tally.count)[rows])

    def bounds(rows: Ints, tail: float) -> tuple[Floats, Floats]:
        n, m = (side.sizes[rows, None] for side in (copy, matched))
        return difference_bounds(copy.values[rows], n, matched.values[rows], m, tail)

    judged = (copy.sizes > 0) & (matched.sizes > 0) & (fewest >= min_size)
    return ShareChanges(slices, copy, matched, judged, bounds, "exact")


class TrustTests:
    """Tests a copy's changes in class shares against each of the four notions of trust."""

    def __init__(
        self,
        changes: ShareChanges,
        classes: Sequence[str],
        tails: tuple[float, float],
        tolerance: float,
        options: CompareOptions,
    ) -> None:
        self.changes, self.classes, self.tolerance = changes, classes, tolerance
        self.rows = rows = np.flatnonzero(changes.judged)
        self.level = options.level
        overall = rows < len(changes.slices.groups)
        self.copy, self.original = changes.copy.values[rows], changes.original.values[rows]
        self.low, self.high = changes.bounds(rows, (1 - self.level) / 2)
        joint = [
            changes.bounds(rows[overall == first], tail)
            for first, tail in zip((True, False), tails, strict=True)
        ]
        self.joint_low, self.joint_high = (np.vstack(ends) for ends in zip(*joint, strict=True))

    def gaps(self) -> list[Gap]:
        return [
            self._gap(row, k) for row in range(len(self.rows)) for k in range(len(self.classes))
        ]

    def _gap(self, row: int, k: int) -> Gap:
        slices = self.changes.slices
        return Gap(
            metric="class_share",
            kind="difference",
            group=slices.group(self.rows[row]),
            reference=ORIGINAL,
            stratum=slices.stratum(self.rows[row]),
            target=self.classes[k],
            value=self.copy[row, k] - self.original[row, k],
            low=self.low[row, k],
            high=self.high[row, k],
            joint_low=self.joint_low[row, k],
            joint_high=self.joint_high[row, k],
            method=self.changes.method,
        )

    def figures(self, notion: str, relevant: Mask) -> Comparisons:
        slices, count = self.changes.slices, len(self.classes)
        # Where a class may not fall, and where it may not rise.
        floor = np.broadcast_to(relevant | (notion == "justifiable_trust"), self.copy.shape)
        ceiling = floor & (notion in ("justifiable_trust", "equal_trust"))
        one_sided = (notion == "weak_trust") & ((self.copy == 0) != (self.original == 0))
        floor, ceiling = (floor | one_sided).ravel(), (ceiling | one_sided).ravel()
        ends = self.copy - self.original, self.low, self.high, self.joint_low, self.joint_high
        # A change is large or small beside the share of people outside the commonest class.
        spread = (1 - self.original[0].max() if len(self.rows) else 0) or np.nan
        bounds = Intervals(
            *(each.ravel() for each in ends), floor=floor, ceiling=ceiling, spread=spread, span=1.0
        )
        doubts = [
            # No sample shows that a chance is exactly 0.
            caveats.no_pass(
                "one_model_only",
                f'only one model gave "{self.classes[k]}" somewhere',
                f'Only one model gave "{self.classes[k]}" here; check whether the other ever can.',
            )
            for k in np.flatnonzero(one_sided.any(axis=0))[:1]
        ]
        if not len(self.rows):
            doubts = [caveats.not_judged("too_few", "no group has enough people under both models")]

        def breach(falls_to: Floats, rises_to: Floats) -> Floats:
            """The size of each change in a direction that is not allowed."""
            return np.maximum(
                np.where(floor, -falls_to, -np.inf), np.where(ceiling, rises_to, -np.inf)
            )

        def narrative(ruling: Ruling) -> Narrative:
            if not len(self.rows):
                return Narrative()
            check, rank = ruling.standing, breach(bounds.low, bounds.high)
            if check.unsettled.any():
                rank = np.where(
                    check.unsettled, breach(bounds.joint_high, bounds.joint_low), -np.inf
                )
            elif one_sided.any():
                rank = np.where(one_sided.ravel(), rank, -np.inf)
            row, k = divmod(at := int(rank.argmax()), count)
            gap, people = self._gap(row, k), slices.total(slices.tally.count)[self.rows[row]]
            step, details = advice(check, at, gap, [(gap.group, people)], self.level)
            is_open = ruling.by_bounds == "inconclusive"
            return Narrative(
                worst=gap,
                facts=f"for {group_name(gap.group)}{where(gap.stratum)} the copy gives "
                f'"{self.classes[k]}" '
                f"to {percent(self.copy[row, k])} against {percent(self.original[row, k])}, a "
                "change of "
                f"{quote(gap, ruling, self.level)}",
                differs=bool(check.differs[at]),
                more=[f"The claim is that the copy {_CLAIMS[notion]}."],
                next_step=step if is_open else None,
                details=details if is_open else {},
            )

        return Comparisons(
            criterion=notion,
            attributes=slices.grouping.attributes,
            bounds=bounds,
            tolerance=Tolerance("difference", self.tolerance),
            coverage=slices.coverage(self.changes.judged),
            caveats=doubts,
            account=narrative,
            noun="relevant change",
        )
