"""Two models on the same people: how each figure, and each gap, changes from one to the other."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from evenhand.core.results import Cell, Gap, Group
from evenhand.core.tables import GAP_CHANGES
from evenhand.core.wording import amount, as_stated, capitalised, counted, group_name, spoken
from evenhand.judge.drafts import Draft
from evenhand.judge.grouping import Grouping
from evenhand.stats.arrays import Floats, Mask, critical_value, divide, two_sided_p
from evenhand.stats.multiplicity import holm
from evenhand.stats.samples import Means, Sample

_UNMOVED, _UNTESTED = "no change shown", "not tested"


class Paired(NamedTuple):
    """Each group's figure under both models, and the change in it or in its logarithm."""

    before: Floats
    after: Floats
    change: Means


@dataclass(frozen=True)
class Change:
    """One figure or gap under two models, with the standard error of its change."""

    metric: str
    kind: str
    group: Group
    reference: Group
    """Empty for a change in the group's own figure."""
    before: float
    after: float
    value: float
    """For a ratio, on the log scale."""
    error: float
    df: float
    is_tested: bool = True
    both_clear: bool = False
    """Whether the intervals of the gap before and of the gap after both leave out parity."""

    @property
    def is_defined(self) -> bool:
        return bool(np.isfinite(self.value + self.error) and self.df > 0)

    def ends(self, tail: float) -> Floats:
        ends = self.value + np.array([0, -1, 1]) * critical_value(tail, self.df) * self.error
        return np.asarray(np.exp(ends.clip(-700, 700)) if self.kind == "ratio" else ends)

    def status(self, tail: float) -> str:
        if not self.is_defined or not self.is_tested:
            return _UNTESTED
        if abs(self.value) <= critical_value(tail, self.df) * self.error:
            return _UNMOVED
        if not self.reference:
            return "higher" if self.value > 0 else "lower"
        with np.errstate(divide="ignore"):
            gaps = self.before, self.after
            before, after = np.log(gaps) if self.kind == "ratio" else gaps
        return direction_of_change(before, after, self.both_clear)


def direction_of_change(before: float, after: float, both_clear: bool) -> str:
    """What to call a gap that is shown to have moved. A ratio is given as its logarithm.

    A gap near zero changes its sign by chance, so only one that is clear on both sides reverses.
    """
    if before * after < 0 and both_clear:
        return "reversed"
    return "wider" if abs(after) > abs(before) else "narrower"


def own_changes(metric: str, groups: Sequence[Group], paired: Paired) -> Iterator[Change]:
    """The change in each group's own figure."""
    before, after, change = paired
    figures = np.transpose([before, after, change.values, np.sqrt(change.variances), change.df])
    for group, row in zip(groups, figures.tolist(), strict=True):
        yield Change(metric, "difference", group, {}, *row)


def gap_changes(
    metric: str,
    kind: str,
    grouping: Grouping,
    paired: Paired,
    samples: Sequence[Sample],
    level: float,
    *,
    is_tested: bool = True,
) -> Iterator[Change]:
    """The change in each group's gap from the reference. `samples` are of each model alone."""
    groups = grouping.groups
    first = np.flatnonzero(grouping.judged & (np.arange(len(groups)) != grouping.reference))
    second = np.full_like(first, grouping.reference)
    contrast = divide if kind == "ratio" else np.subtract
    with np.errstate(invalid="ignore"):
        pairs = paired.change.pairs(first, second)
        error = np.sqrt(np.maximum(np.add(*pairs.variances()) - 2 * pairs.covariance, 0))
        gaps = [contrast(each[first], each[second]) for each in paired[:2]]
        figures = np.transpose([*gaps, pairs.gap("difference"), error, pairs.df]).tolist()
    both_clear: Mask = np.ones(len(first), bool)
    for sample in samples:
        both_clear &= sample.pairs(first, second).side("difference", 0.0, (1 - level) / 2) != 0
    for at, row, is_clear in zip(first.tolist(), figures, both_clear.tolist(), strict=True):
        was, now, value, spread, df = row
        sides = groups[at], groups[grouping.reference]
        yield Change(metric, kind, *sides, was, now, value, spread, df, is_tested, is_clear)


def assess_changes(
    changes: Sequence[Change],
    groupings: Sequence[Grouping],
    level: float,
    names: tuple[str, str] = ("champion", "challenger"),
    looks: float = 1,
) -> Draft:
    """Their gaps, a table and a sentence. The second model may be the last of some `looks` at the
    same people."""
    # A reference picked for faring best tends to fall back, so any pair might have been shown.
    picked = [each.judged.sum() / 2 for each in groupings if np.any(each.rivals)]
    looks, tail = looks * max([1, *picked]), (1 - level) / 2
    counts = [sum(c.is_defined and c.is_tested == flag for c in changes) for flag in (False, True)]
    joint = {flag: tail / max(counts[flag], 1) / looks for flag in (False, True)}
    gaps = [_gap(each, tail, joint[each.is_tested]) for each in changes]
    tests = [at for at, gap in enumerate(gaps) if gap.p_value is not None]
    adjusted = holm([min(looks * (gaps[at].p_value or 0), 1) for at in tests]).tolist()
    for at, p_value in zip(tests, adjusted, strict=True):
        gaps[at] = replace(gaps[at], p_adjusted=p_value)
    rows: list[list[Cell]] = [
        [
            *(each.metric, each.kind, group_name(each.group)),
            group_name(each.reference) if each.reference else None,
            *(each.before, each.after, gap.value, gap.low, gap.high, each.status(joint[True])),
        ]
        for each, gap in zip(changes, gaps, strict=True)
        if each.is_tested
    ]
    said = [
        _count_of_moves(rows, names[1]) if gaps else "There is no gap to compare.",
        *(_overall(*both, level) for both in zip(changes, gaps, strict=True) if not both[0].group),
    ]
    table = GAP_CHANGES.table(
        f"From the {names[0]} to the {names[1]}",
        [*GAP_CHANGES.needs.split()],
        sorted(rows, key=lambda row: (row[3] is not None, row[-1] in (_UNMOVED, _UNTESTED))),
        note="Both are measured on the same people. A change is after minus before, or for a ratio "
        "after over before. The status allows for the number of changes tested.",
    )
    return Draft(gaps=gaps, tables=[table], reading=[" ".join(filter(None, said))])


def _gap(change: Change, tail: float, joint_tail: float) -> Gap:
    gap = Gap(
        metric=change.metric,
        kind="ratio_change" if change.kind == "ratio" else "difference_change",
        group=change.group,
        reference=change.reference,
    )
    if not change.is_defined:
        return replace(gap, undefined="a figure is 0, or rests on too few people")
    value, low, high = change.ends(tail).tolist()
    _, joint_low, joint_high = change.ends(joint_tail).tolist()
    return replace(
        gap,
        value=value,
        low=low,
        high=high,
        joint_low=joint_low,
        joint_high=joint_high,
        p_value=two_sided_p(change.value, change.error, change.df),
        method="paired",
        test="paired t",
    )


def _count_of_moves(rows: Sequence[Sequence[Cell]], name: str) -> str:
    statuses = [row[-1] for row in rows if row[3] is not None and row[-1] != _UNTESTED]
    if not statuses:
        return f"With the {name}, no gap could be tested for change."
    moves = (each for each in ("narrower", "wider", "reversed") if each in statuses)
    shown = ", ".join(f"{statuses.count(each):,} {each}" for each in moves)
    tested = counted(len(statuses), "gap")
    return f"With the {name}, of {tested} tested: {shown or 'none is shown to move'}."


def _overall(change: Change, gap: Gap, level: float) -> str:
    if gap.value is None:
        return ""
    metric = change.metric
    low, high = (amount(metric, end or 0, "difference", bare=True) for end in (gap.low, gap.high))
    return (
        f"{capitalised(spoken(metric))} goes from {amount(metric, change.before)} to "
        f"{amount(metric, change.after)}, a change of {amount(metric, gap.value, 'difference')} "
        f"({as_stated(level)} interval {low} to {high})."
    )
