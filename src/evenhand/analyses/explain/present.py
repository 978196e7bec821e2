"""An explanation in plain words: who gets less, and how much of that no feature accounts for."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from evenhand.core.results import Finding, Gap
from evenhand.core.wording import capitalised, counted, figure, listed, lower_case, whole_percent
from evenhand.presenting import Answer, Bar, Chart, DecisionPresenter, FirstPage, Presenter
from evenhand.presenting.page import HOW_MUCH, TO_DO, WHO
from evenhand.presenting.phrases import in_hundred, name_of, rounded, the_group

_MOST_PARTS = 4
_SCALES = {"log": "raw score (a logarithm)", "log-odds": "raw score (in log-odds)"}
_JUDGED = {
    "violation": "is beyond the accepted limit.",
    "inconclusive": "may or may not be inside the accepted limit.",
    "undefined": "cannot be measured.",
    "within": "is inside the accepted limit.",
}
_NOT_A_CAUSE = (
    "These columns go with the gap, but need not cause or justify it. One may itself reflect "
    "unequal treatment, and one that was left out may matter more."
)


def _clear_of_zero(gap: Gap) -> float:
    """How far its interval keeps from zero, with its sign."""
    if gap.low is None or gap.high is None:
        return 0.0
    return max(gap.low, 0) + min(gap.high, 0)


def _rounded_to(parts: Sequence[float], total: float, step: float) -> list[float]:
    """Round to multiples of `step` that add up to `total`, by the method of largest remainders."""
    steps = [math.floor(part / step) for part in parts]
    by_remainder = sorted(range(len(parts)), key=lambda at: steps[at] - parts[at] / step)
    lacking = round(total / step) - sum(steps)
    for place, at in enumerate(by_remainder):
        steps[at] += (lacking + len(parts) - 1 - place) // len(parts)
    return [each * step for each in steps]


@dataclass(frozen=True)
class _Breakdown:
    """One raw gap in the unit that a reader is given, and its parts, which add up to it."""

    total: float
    parts: dict[str, float]
    unexplained: float | None
    """None for a model's score, which its inputs account for wholly."""
    is_of_everyone: bool = True
    """False where some people lack a feature, and the gap that is split is that of the rest."""

    @property
    def largest(self) -> str | None:
        """The feature with the largest part, unless that is too small to be worth naming."""
        name = max(self.parts, key=self.parts.__getitem__, default=None)
        return name if name and self.parts[name] >= 0.1 * self.total > 0 else None


class ExplainPresenter(DecisionPresenter):
    subject = "Explanation"
    after_violation = (
        "Ask why people who are alike get different results, and have those decisions reviewed. "
        "Correct what cannot be justified."
    )

    @property
    def own_conclusion(self) -> str:
        """Without a tolerance there is no verdict, and the explanation is the conclusion."""
        if self.lead:
            return ""
        page = self.first_page()
        return page.headline if page else "There are no two groups whose gap can be measured."

    @cached_property
    def _raw_gaps(self) -> list[Gap]:
        """The gap of the gravest finding comes first, and then those shown to be widest."""
        worst = self.lead.worst if self.lead else self._leading
        judged = [worst.group, worst.reference] if worst else []
        gaps = (g for g in self.result.gaps if g.metric == "raw_gap" and g.value is not None)
        return sorted(
            gaps,
            key=lambda gap: (
                gap.group not in judged or gap.reference not in judged,
                -abs(_clear_of_zero(gap)),
                -abs(gap.value or 0),
            ),
        )

    @cached_property
    def _judged(self) -> Gap | None:
        """The gap that the verdict cites, told from the side of those who fare worse."""
        if (gap := self.lead.worst if self.lead else None) is None or not gap.value:
            return gap
        return gap if (gap.value > 0) == self.is_burden else gap.turned()

    def advice(self, finding: Finding) -> str:
        """A workforce or a year's loans are all that there are, so more data is no answer."""
        if finding.verdict != "inconclusive" or finding.next_step:
            return super().advice(finding)
        if finding.worst and _clear_of_zero(finding.worst):
            return f"The gap is real, and may be beyond the limit. {self.after_violation}"
        return "Report the gap with its range, and run this again when there are more people."

    def _of_pair(self, raw: Gap, metric: str) -> list[Gap]:
        gaps = (gap for gap in self.result.gaps if gap.metric == metric and gap.value is not None)
        return [gap for gap in gaps if (gap.group, gap.reference) == (raw.group, raw.reference)]

    @cached_property
    def _is_share(self) -> bool:
        return any(each.metric == "selection_rate" for each in self.result.estimates)

    def _size(self, value: float) -> str:
        side = "lower" if value < 0 else "higher"
        if self.setup.get("log"):
            return f"{in_hundred(abs(math.expm1(value)))}% {side}"
        if self._is_share:
            return f"{in_hundred(abs(value))} {'fewer' if value < 0 else 'more'} in every 100"
        return f"{rounded(value)} {side}"

    def _span(self, gap: Gap) -> str:
        if gap.low is None or gap.high is None:
            return "of no known precision"
        near, far = map(self._size, sorted((gap.low, gap.high), key=abs))
        return f"likely from {near.removesuffix(' in every 100')} to {far}"

    def _the_gap(self, raw: Gap) -> str:
        first, second, value = the_group(raw.group), the_group(raw.reference), raw.value or 0
        if self._is_share:
            return (
                f"People in {first} {self.decision_phrase()} {'less' if value < 0 else 'more'} "
                f"often than those in {second}: {self._size(value)}."
            )
        average = "Typical" if self.setup.get("log") else "Average"
        named = f"{average} “{self.setup.get('amount') or self.setup.get('score')}”"
        if scale := self.setup.get("scale"):
            named = f"The model's average {_SCALES.get(scale, scale)}"
        return f"{named} is {self._size(value)} in {first} than in {second}."

    def _breakdown(self, raw: Gap) -> _Breakdown | None:
        """A gap in logarithms is told in percent, and so is the part that is left. The features
        share the difference between those two in proportion."""
        complete = self._of_pair(raw, "complete_raw_gap")
        raw = complete[0] if complete else raw
        parts = sorted(self._of_pair(raw, "gap_contribution"), key=lambda g: -abs(g.value or 0))
        left = [gap.value or 0 for gap in self._of_pair(raw, "adjusted_gap")]
        if not raw.value or not _clear_of_zero(raw) or not (left or self.setup.get("scale")):
            return None
        total, unexplained = (self._in_unit(each, raw.value) for each in (raw.value, sum(left)))
        values = {str(gap.feature): gap.value or 0 for gap in parts[:_MOST_PARTS]}
        rest = raw.value - sum(left) - sum(values.values())
        if len(parts) > _MOST_PARTS or abs(rest) > 1e-6 * abs(raw.value):
            values["the other columns"] = rest
        step = 1 if total >= 10 else 10 ** (math.floor(math.log10(total)) - 2)
        explained = raw.value - sum(left)
        scale = (total - unexplained) / explained if explained else total / raw.value
        # The whole and what is left are rounded as they are elsewhere on the page.
        total, unexplained = (round(each / step) * step for each in (total, unexplained))
        shown = _rounded_to([scale * each for each in values.values()], total - unexplained, step)
        named = dict(zip(values, shown, strict=True))
        return _Breakdown(total, named, unexplained if left else None, not complete)

    def _in_unit(self, value: float, raw: float) -> float:
        """A gap in the reader's unit, counted as positive where it runs the same way as `raw`."""
        size = math.expm1(value) if self.setup.get("log") else value
        return math.copysign(100 if self.setup.get("log") or self._is_share else 1, raw) * size

    def _accounted_for(self, found: _Breakdown) -> str:
        """Sentences on how a gap divides."""
        total, name = figure(found.total), found.largest
        of_total = f"Of those {total} points" if self.setup.get("log") else f"Of that {total}"
        if not found.is_of_everyone:
            points = " points" if self.setup.get("log") else ""
            of_total = f"Among those with every column filled in, of a gap of {total}{points}"
        largest = f"{name} accounts for {figure(found.parts[name])}" if name else ""
        if found.unexplained is None:
            # A model's own scale, such as log-odds, means nothing to most readers.
            share = whole_percent(found.parts[name] / found.total) if name else ""
            return f"Alone, {name} accounts for {share} of that gap." if name else ""
        if (explained := found.total - found.unexplained) <= 0:
            return "Taken together, the columns tried account for none of it."
        said = (
            f"{of_total}, the columns tried account for {figure(explained)}, and "
            f"{figure(found.unexplained)} is left unexplained."
        )
        if found.unexplained <= 0:
            said = f"The columns tried account for all of that {total}."
            if name and found.parts[name] > found.total:
                return f"{said} Most of all, the groups differ in {name}."
        if name and found.parts[name] > explained and min(found.parts.values()) < 0:
            others = figure(found.parts[name] - explained)
            widens = f"{name} widens the gap by {figure(found.parts[name])}"
            return f"{said} Of those columns, {widens}, and the others narrow it by {others}."
        return f"{said} Alone, {largest}." if name else said

    def _among_alike(self, raw: Gap) -> Answer | None:
        """What is left: the judged gap if there is one, and otherwise the one in the chart."""
        linear, robust = (self._of_pair(raw, m) for m in ("adjusted_gap", "doubly_robust_gap"))
        judged = [self._judged] if self._judged else []
        if not self._held_fixed or not (found := [*judged, *linear, *robust]):
            return None
        gap = found[0]
        said = (
            f"Among people who are {self._alike}, the gap for {name_of(gap.group)} is "
            f"{self._span(gap)}."
        )
        if judged and self.setup.get("group_probability"):
            said += " That range allows for not knowing who is in each group."
        elif judged and linear:
            said += " The chart estimates it more simply, so its figure can differ."
        elif robust and not (robust[0].low or 0) <= (gap.value or 0) <= (robust[0].high or 0):
            said += f" An estimate that assumes less puts it at {self._size(robust[0].value or 0)}."
        is_clear = _clear_of_zero(gap)
        short = self._size(gap.value or 0) if is_clear else "No clear gap"
        return Answer("Between similar people", short, said)

    @property
    def _held_fixed(self) -> list[str]:
        kinds = ("strata", "feature", "categorical", "numeric")
        return list(dict.fromkeys(name for kind in kinds for name in self.setup.get(kind) or ()))

    @property
    def _alike(self) -> str:
        return f"alike in {listed(self._held_fixed, 6)}"

    @cached_property
    def _leading(self) -> Gap | None:
        """The adjusted gap that a lender's page opens with: the surest disadvantage."""
        if not self.setup.get("adjusted_first") or self.lead:
            return None
        sign = 1 if self.is_burden else -1
        gaps = (g for g in self.result.gaps if g.metric == "adjusted_gap" and g.value is not None)
        return max(
            gaps, key=lambda g: (sign * _clear_of_zero(g), sign * (g.value or 0)), default=None
        )

    def first_page(self, beside: Sequence[Presenter] = ()) -> FirstPage | None:
        if not self._raw_gaps:
            return super().first_page(beside)
        raw, others = self._raw_gaps[0], len(self._raw_gaps) - 1
        found, between = (
            self._breakdown(raw),
            f"{the_group(raw.group)} and {name_of(raw.reference)}",
        )
        headline = f"{self._the_gap(raw)} {self._accounted_for(found) if found else ''}".strip()
        step = "Ask what else differs between the groups, and have the decisions reviewed."
        if found and found.largest:
            step = self._about_feature(raw, found)
        if not self._held_fixed and not self.setup.get("scale"):
            step = "To see how much of the gap other columns account for, name them (--feature)."
        if not _clear_of_zero(raw):
            headline = f"Over everyone, a gap between {between} is neither shown nor ruled out."
            step = "To learn whether the gap is inside accepted limits, have it audited."
            if any(map(_clear_of_zero, self._of_pair(raw, "doubly_robust_gap"))):
                headline = (
                    f"A gap between {between} shows among people who are alike, though not over "
                    "everyone."
                )
                step = self.after_violation
        cited = raw
        judged = self._judged if self.lead else self._leading
        if judged and self._held_fixed and _clear_of_zero(judged):
            # The verdict is on similar people, whose gap can even run the other way.
            cited, among = judged, f"Among people who are {self._alike}"
            headline = f"{among}, {lower_case(self._the_gap(judged))}"
            step = self.after_violation
        elif judged and self.setup.get("adjusted_first"):
            cited = judged
            headline = (
                f"Among people who are {self._alike}, a gap between {between} is not shown. "
                f"{headline}"
            )
        unjudged = "" if self.lead else "No limit was set, so there is no verdict."
        whole = f"Over everyone, the gap for {name_of(raw.group)} is {self._span(raw)}."
        size = Answer(HOW_MUCH, self._size(raw.value or 0), whole)
        sizes = [size, self._among_alike(raw)]
        if self.setup.get("adjusted_first") or cited is not raw:
            question = "Before controls" if self.setup.get("adjusted_first") else "Over everyone"
            sizes = [sizes[1], replace(size, question=question)]
        answers = [self._who(cited), *sizes, self._verdict()]
        if self._held_fixed or self.setup.get("scale"):
            answers.append(Answer("What this does not show", "", _NOT_A_CAUSE))
        closing = Presenter.closing(self, self.lead, ()) if self.lead else [Answer(TO_DO, "", step)]
        return FirstPage(
            headline=headline,
            answers=[*filter(None, answers), *closing],
            chart=self._chart(found) if found else None,
            further=[f"The report also explains {counted(others, 'other gap')}."] if others else [],
            better_side=f"{unjudged} {self.better_side}".strip(),
            basis=self.basis,
        )

    def _about_feature(self, raw: Gap, found: _Breakdown) -> str:
        """The advice where one feature has a large part. The greater share of the gap is first."""
        ask = f"ask whether it is fair and needed to decide by {found.largest}, and record why."
        if not any(map(_clear_of_zero, self._of_pair(raw, "doubly_robust_gap"))):
            return capitalised(ask)
        if 2 * (found.unexplained or 0) > found.total:
            return f"Have the decisions reviewed, since most of the gap is unexplained. Also {ask}"
        return f"{capitalised(ask)} Then have the decisions reviewed for the part that is left."

    def _who(self, raw: Gap) -> Answer:
        is_worse = ((raw.value or 0) > 0) == self.is_burden
        first, second = (raw.group, raw.reference) if is_worse else (raw.reference, raw.group)
        if not _clear_of_zero(raw):
            return Answer("Who was compared", name_of(first), f"Compared with {name_of(second)}.")
        return Answer(WHO, name_of(first), f"They fare worse than {name_of(second)}.")

    def _verdict(self) -> Answer | None:
        """With a tolerance, it is the gap between similar people that is judged."""
        if self.lead is None:
            return None
        sure = self.how_sure(self.lead)
        gap = "The gap between similar people" if self._held_fixed else "The gap over everyone"
        return replace(sure, detail=f"{gap} {_JUDGED[self.lead.verdict]} {sure.detail}")

    def likely_range(self, finding: Finding, facts: object) -> str:
        towards = self._judged.value if self._judged else None
        limit = math.copysign(finding.tolerance or 0, towards or 1)
        return f"Up to {self._size(limit)} is accepted."

    def _chart(self, found: _Breakdown) -> Chart:
        parts = dict(found.parts)
        if found.unexplained is not None:
            parts["left unexplained"] = found.unexplained
        parts["the whole gap"] = found.total
        bars = [Bar(name, value, figure(value).replace("-", "−")) for name, value in parts.items()]
        unit = ", in percentage points" if self.setup.get("log") else ""
        unit = ", in people of every 100" if self._is_share else unit
        narrows = " A part below zero narrows the gap." if min(parts.values()) < 0 else ""
        return Chart(f"The parts of the gap{unit}. They add up to the whole.{narrows}", bars)

    def explanation_for(self, audit: Presenter, finding: Finding) -> str:
        facts, gap = finding.facts, finding.worst
        is_model = bool(self.setup.get("scale"))
        if not facts or not facts.second or not gap or gap.stratum or gap.target or finding.alarm:
            return ""
        if not self.has_same_decision(audit, any_threshold=is_model) or not facts.is_worse:
            return ""
        pair = facts.first.group, facts.second.group
        for raw in self._raw_gaps:
            if {str(raw.group), str(raw.reference)} != set(map(str, pair)):
                continue
            # Over everyone, the gap may run the other way.
            is_higher = ((raw.value or 0) > 0) == (raw.group == pair[0])
            is_burden = audit.setup.get("positive_is") == "burden"
            if is_higher == is_burden and (found := self._breakdown(raw)):
                said = [self._the_gap(raw), self._accounted_for(found)]
                return " ".join([*filter(None, said), "That need not cause or justify it."])
        return ""
