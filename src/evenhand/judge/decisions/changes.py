"""Two decisions on the same people: how each gap and the accuracy change between them."""

from collections.abc import Mapping, Sequence

from evenhand.data import Counted
from evenhand.judge import Draft, Grouping
from evenhand.judge.changes import Change, Paired, assess_changes, gap_changes, own_changes
from evenhand.judge.decisions.rates import share_of
from evenhand.judge.decisions.reading import Decision
from evenhand.stats.design import SurveyDesign
from evenhand.stats.paired import rate_changes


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
    changes: list[Change] = []
    if decisions[0].outcome is not None:
        changes += own_changes("accuracy", [{}], _paired(people.design, decisions, "accuracy"))
    for grouping in groupings:
        design = grouping.design(people)
        for metric, tested in judged.items():
            shares = (share_of(decision, metric) for decision in decisions)
            samples = [design.among(each.base > 0).rates(each.hit > 0) for each in shares]
            for kind in ("difference", "ratio"):
                paired = _paired(design, decisions, metric, log=kind == "ratio")
                changes += gap_changes(
                    metric, kind, grouping, paired, samples, level, is_tested=kind == tested
                )
    return assess_changes(changes, groupings, level, names, looks)


def _paired(
    design: SurveyDesign, decisions: tuple[Decision, Decision], metric: str, *, log: bool = False
) -> Paired:
    before, after = (share_of(decision, metric) for decision in decisions)
    sides = (before.hit, before.base), (after.hit, after.base)
    return Paired(*rate_changes(design, *sides, log=log))
