"""Two decisions on the same people: how each gap and the accuracy change between them."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from msgspec.structs import replace

from evenhand.core.results import Cell, Gap, Group
from evenhand.core.tables import GAP_CHANGES
from evenhand.core.wording import amount, as_stated, group_name, percent
from evenhand.data import Counted
from evenhand.judge import Draft, Grouping
from evenhand.judge.decisions.rates import share_of
from evenhand.judge.decisions.reading import Decision
from evenhand.stats.arrays import Floats, critical_value, divide, two_sided_p
from evenhand.stats.design import SurveyDesign
from evenhand.stats.multiplicity import holm
from evenhand.stats.paired import rate_changes
from evenhand.stats.samples import Means

_UNMOVED = "no change shown"


@dataclass(frozen=True)
class _Change:
    metric: str
    kind: str
    group: Group
    reference: Group
    before: float
    after: float
    value: float
    """For a ratio, on the log scale."""
    error: float
    df: float
    is_tested: bool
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
            return "not tested"
        if abs(self.value) <= critical_value(tail, self.df) * self.error:
            return _UNMOVED
        if not self.group:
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


def paired_changes(
    people: Counted,
    groupings: Sequence[Grouping],
    decisions: tuple[Decision, Decision],
    judged: Mapping[str, str],
    level: float,
    names: tuple[str, str] = ("champion", "challenger"),
    looks: float = 1,
) -> Draft:
    """`judged` gives each metric with the kind of gap that is tested. The second decision may be
    the last of some `looks` at the same people."""
    changes, tail = list(_accuracy(people.design, decisions)), (1 - level) / 2
    for grouping in groupings:
        for metric, tested in judged.items():
            for kind in ("difference", "ratio"):
                design = grouping.design(people)
                changes += _gaps(design, grouping, decisions, metric, kind, kind == tested, tail)
    # A reference picked for faring best tends to fall back, so any pair might have been shown.
    picked = [each.judged.sum() / 2 for each in groupings if np.any(each.rivals)]
    looks *= max([1, *picked])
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
            group_name(each.reference) if each.group else None,
            *(each.before, each.after, gap.value, gap.low, gap.high, each.status(joint[True])),
        ]
        for each, gap in zip(changes, gaps, strict=True)
        if each.is_tested
    ]
    said = _summary(rows, gaps[0], names, level) if gaps else "There is no gap to compare."
    table = GAP_CHANGES.table(
        f"From the {names[0]} to the {names[1]}",
        [*GAP_CHANGES.needs.split()],
        sorted(rows, key=lambda row: (row[3] is not None, row[-1] in (_UNMOVED, "not tested"))),
        note="The same people get both decisions. A change is after minus before, or for a ratio "
        "after over before. The status allows for the number of changes tested.",
    )
    return Draft(gaps=gaps, tables=[table], reading=[said])


def _changed(
    design: SurveyDesign, decisions: tuple[Decision, Decision], metric: str, *, log: bool
) -> tuple[Floats, Floats, Means]:
    before, after = (share_of(decision, metric) for decision in decisions)
    return rate_changes(design, (before.hit, before.base), (after.hit, after.base), log=log)


def _accuracy(design: SurveyDesign, decisions: tuple[Decision, Decision]) -> Iterator[_Change]:
    if decisions[0].outcome is not None:
        before, after, change = _changed(design, decisions, "accuracy", log=False)
        figures = before, after, change.values, np.sqrt(change.variances), change.df
        was, now, value, error, df = np.ravel(figures).tolist()
        yield _Change("accuracy", "difference", {}, {}, was, now, value, error, df, True)


def _gaps(
    design: SurveyDesign,
    grouping: Grouping,
    decisions: tuple[Decision, Decision],
    metric: str,
    kind: str,
    is_tested: bool,
    tail: float,
) -> Iterator[_Change]:
    before, after, change = _changed(design, decisions, metric, log=kind == "ratio")
    first = np.flatnonzero(grouping.judged & (np.arange(design.size) != grouping.reference))
    second = np.full_like(first, grouping.reference)
    contrast = divide if kind == "ratio" else np.subtract
    with np.errstate(invalid="ignore"):
        pairs = change.pairs(first, second)
        error = np.sqrt(np.maximum(np.add(*pairs.variances()) - 2 * pairs.covariance, 0))
        gaps = [contrast(rates[first], rates[second]) for rates in (before, after)]
        figures = np.transpose([*gaps, pairs.gap("difference"), error, pairs.df]).tolist()
    both_clear = np.ones(len(first), bool)
    for share in (share_of(decision, metric) for decision in decisions):
        rates = design.among(share.base > 0).rates(share.hit > 0)
        low, high = rates.pairs(first, second).bounds("difference", np.full(len(first), tail))
        both_clear &= (low > 0) | (high < 0)
    for at, row, is_clear in zip(first.tolist(), figures, both_clear.tolist(), strict=True):
        was, now, value, spread, df = row
        groups = grouping.groups[at], grouping.groups[grouping.reference]
        yield _Change(metric, kind, *groups, was, now, value, spread, df, is_tested, is_clear)


def _gap(change: _Change, tail: float, joint_tail: float) -> Gap:
    gap = Gap(
        metric=change.metric,
        kind="ratio_change" if change.kind == "ratio" else "difference_change",
        group=change.group,
        reference=change.reference,
    )
    if not change.is_defined:
        return replace(gap, undefined="a rate is 0, or rests on too few people")
    value, low, high = change.ends(tail).tolist()
    _, joint_low, joint_high = change.ends(joint_tail).tolist()
    p_value = two_sided_p(change.value, change.error, change.df)
    return replace(
        gap,
        **{"value": value, "low": low, "high": high, "p_value": p_value},
        **{
            "joint_low": joint_low,
            "joint_high": joint_high,
            "method": "paired",
            "test": "paired t",
        },
    )


def _summary(rows: Sequence[Sequence[Cell]], first: Gap, names: Sequence[str], level: float) -> str:
    statuses = [row[-1] for row in rows if row[3] is not None and row[-1] != "not tested"]
    moved = [
        f"{statuses.count(s):,} {s}" for s in ("narrower", "wider", "reversed") if s in statuses
    ]
    said = f"With the {names[1]}, no gap could be tested for change."
    if statuses:
        shown = ", ".join(moved) or "none is shown to move"
        said = f"With the {names[1]}, of {len(statuses):,} gaps tested: {shown}."
        said = said.replace("of 1 gaps", "of 1 gap")
    if first.group or first.value is None:
        return said
    before, after = (percent(float(value or 0)) for value in rows[0][4:6])
    low, high = (
        amount("accuracy", e or 0, "difference", bare=True) for e in (first.low, first.high)
    )
    size = amount("accuracy", first.value, "difference")
    return (
        f"{said} Accuracy goes from {before} to {after}, a change of {size} "
        f"({as_stated(level)} interval {low} to {high})."
    )
