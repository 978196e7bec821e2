"""An explanation in plain words: what a gap goes with, and what is left of it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from evenhand.core.results import Gap, Result
from evenhand.core.wording import counted, figure, listed
from evenhand.render import phrases
from evenhand.render.answers import TO_DO, Answer, Opening
from evenhand.render.phrases import in_hundred, name_of
from evenhand.render.plain import Comparison

_MOST_PARTS = 3
_NOT_A_CAUSE = (
    "To go with a gap is not to cause it, nor to justify it. A column may itself carry unequal "
    "treatment, and one that was left out may matter more."
)


def _shown(gap: Gap) -> float:
    """How far its interval keeps from zero, with its sign."""
    if gap.low is None or gap.high is None:
        return 0.0
    return max(gap.low, 0) + min(gap.high, 0)


@dataclass(frozen=True)
class Explained:
    result: Result
    raw: Gap

    def own(self, metric: str) -> list[Gap]:
        pair = self.raw.group, self.raw.reference
        gaps = (g for g in self.result.gaps if g.metric == metric and g.value is not None)
        return [gap for gap in gaps if (gap.group, gap.reference) == pair]

    @property
    def parts(self) -> list[Gap]:
        """Those that are shown to add to the gap, the largest first."""
        adding = [g for g in self.own("gap_contribution") if _shown(g) * _shown(self.raw) > 0]
        return sorted(adding, key=lambda gap: -abs(gap.value or 0))

    @property
    def leading(self) -> list[Gap]:
        """The largest part, and those whose intervals reach as far as it may fall short."""
        parts = self.parts
        reach = [max(abs(gap.low or 0), abs(gap.high or 0)) for gap in parts]
        close = (g for g, far in zip(parts, reach, strict=True) if far >= abs(_shown(parts[0])))
        return list(close)[:_MOST_PARTS]

    @property
    def _is_share(self) -> bool:
        return any(each.metric == "selection_rate" for each in self.result.estimates)

    def size(self, value: float) -> str:
        if self.result.setup.get("log"):
            return f"{in_hundred(abs(math.expm1(value)))}% {'lower' if value < 0 else 'higher'}"
        if self._is_share:
            return f"{in_hundred(abs(value))} {'fewer' if value < 0 else 'more'} in every 100"
        return f"{figure(abs(value))} {'lower' if value < 0 else 'higher'}"

    def span(self, gap: Gap) -> str:
        if gap.low is None or gap.high is None:
            return "of no known precision"
        near, far = map(self.size, sorted((gap.low, gap.high), key=abs))
        return f"likely from {near.removesuffix(' in every 100')} to {far}"

    @property
    def subject(self) -> str:
        setup = self.result.setup
        if self._is_share:
            return f"Those who {phrases.deed(self.result)}"
        if setup.get("scale"):
            return f"The model's average {setup['scale'].replace('log', 'log score')}"
        named = phrases.words(str(setup.get("amount") or setup.get("score")))
        return f"{'Typical' if setup.get('log') else 'Average'} {named}"

    def goes_with(self) -> str:
        said = [
            f"{gap.feature}: {self.size(gap.value or 0)} ({self.span(gap)})"
            for gap in self.parts[:_MOST_PARTS]
        ]
        return "; ".join(said)

    def left(self) -> Answer | None:
        """By the estimate that assumes least."""
        for gap in self.own("doubly_robust_gap")[:1]:
            alike = listed(list(self.result.setup.get("feature") or ["those columns"]))
            said = f"Among people who are alike in {alike}, the gap is {self.span(gap)}."
            short = self.size(gap.value or 0) if _shown(gap) else "Cannot be told from chance"
            return Answer("What is left", short, said)
        return None


def _raw_gaps(result: Result) -> list[Gap]:
    return [gap for gap in result.gaps if gap.metric == "raw_gap" and gap.value is not None]


def opening_of(result: Result) -> Opening | None:
    """On the gap that is shown to be widest."""
    gaps = sorted(_raw_gaps(result), key=lambda gap: (-abs(_shown(gap)), -abs(gap.value or 0)))
    if not gaps:
        return None
    raw, told = gaps[0], Explained(result, gaps[0])
    first, second = name_of(raw.group), name_of(raw.reference)
    detail = f"{told.subject}, in the group {first} against {second}: {told.span(raw)}."
    said = [Answer("The gap", told.size(raw.value or 0), detail)]
    between = f"gap between the groups {first} and {second}"
    headline = f"None of the columns tried is shown to account for the {between}."
    step = "Ask what else differs between the groups, and have the decisions themselves reviewed."
    if not _shown(raw):
        headline = f"Over everyone, a {between} is neither shown nor ruled out."
        step = "To learn whether the gap is inside accepted limits, have it audited."
        if any(map(_shown, told.own("doubly_robust_gap"))):
            headline = f"A {between} shows among people who are alike, though not over everyone."
            step = "Ask why people who are alike fare differently, and have the decisions reviewed."
    if parts := told.leading:
        names = listed([str(gap.feature) for gap in parts])
        largest = "parts found go" if parts[1:] else "part found goes"
        headline = f"Of the {between}, the largest {largest} with {names}."
        said.append(Answer("What it goes with", names, f"{told.goes_with()}."))
        step = f"Ask whether it is fair and needed to decide by {names}, and record why."
    said += filter(None, [told.left()])
    said += [Answer("What this does not show", "", _NOT_A_CAUSE)]
    further = [f"The report also explains {counted(len(gaps) - 1, 'other gap')}."] * (len(gaps) > 1)
    return Opening(result, headline, [*said, Answer(TO_DO, "", step)], further=further)


def why(told: Comparison, results: Sequence[Result]) -> str:
    """What an explanation of the same gap found, if one came with the audit."""
    gap = told.gap
    if not told.event or gap.stratum or gap.target or told.finding.alarm:
        return ""
    explanations = (
        Explained(result, raw)
        for result in results
        if phrases.decided_by(result) == phrases.decided_by(told.result)
        for raw in _raw_gaps(result)
        if (raw.group, raw.reference) == told.groups and not result.setup.get("scale")
        # Over everyone, the gap may run the other way.
        if _shown(raw) and (_shown(raw) > 0) == told.has_more
    )
    if (found := next(explanations, None)) is None:
        return ""
    parts = [f"{in_hundred(abs(gap.value or 0))} goes with {gap.feature}" for gap in found.leading]
    said = (
        f"Over all their people, the gap is {in_hundred(abs(found.raw.value or 0))} in every 100. "
    )
    if abs(sum(gap.value or 0 for gap in found.leading)) > abs(found.raw.value or 0):
        names = listed([str(gap.feature) for gap in found.leading])
        said += f"All of that, or more, goes with {names}, which need not cause or justify it."
    elif parts:
        said += f"Of that, about {listed(parts)}, which need not cause or justify it."
    else:
        said += "None of the columns tried is shown to account for it."
    return " ".join([said, *(each.detail for each in [found.left()] if each)])
