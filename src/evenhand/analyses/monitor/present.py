"""Monitoring in plain words. Every figure names the span of time that it is about."""

from collections.abc import Sequence

from evenhand.core.results import Facts, Finding, Group
from evenhand.core.wording import lower_case, whole_percent
from evenhand.presenting import DecisionPresenter, Presenter
from evenhand.presenting.findings import tolerance_text
from evenhand.presenting.phrases import day, name_of


def _span(ends: Sequence[str]) -> str:
    return f"from {day(ends[0])} to {day(ends[1])}"


class MonitorPresenter(DecisionPresenter):
    subject = "Monitoring"

    @property
    def based_on(self) -> str:
        return ""  # The rows of this run may be only the latest piece of the log.

    @property
    def period(self) -> str:
        spans = list(dict.fromkeys(map(_span, self.setup.get("recent_periods") or ())))
        if len(spans) > 1:
            return f"{spans[0]} (error rates {spans[1]})"
        return spans[0] if spans else "in the recent window"

    def _when(self, finding: Finding) -> str:
        ends = finding.details.get("measured") or finding.details.get("window")
        return _span(ends) if ends else self.period

    def headline(self, finding: Finding) -> str:
        said = super().headline(finding)
        if not finding.onset:
            return f"There is no alarm. {said} That is {self._when(finding)}."
        began = day(finding.onset)
        began = f"{began} or earlier" if finding.details.get("or_earlier") else f"about {began}"
        if finding.details.get("has_narrowed") is False:
            return f"Since {began}, {lower_case(said)} There is no sign that it has stopped."
        until = "".join(
            f" until at least {day(end)}" for end in finding.details.get("measured", ())[1:]
        )
        later = (
            " That gap has since narrowed or reversed."
            if finding.details.get("has_narrowed")
            else ""
        )
        return f"From {began}{until}, {lower_case(said)}{later}"

    def stratum(self, finding: Finding) -> Group:
        """Periods are strata too, but every figure says which periods it is about."""
        unit, strata = self.setup.get("period"), self.setup["strata"]
        every = super().stratum(finding).items()
        return {name: value for name, value in every if name != unit or name in strata}

    def caption(self, finding: Finding, facts: Facts) -> str:
        return f"{super().caption(finding, facts).removesuffix('.')}, {self._when(finding)}."

    def likely_range(self, finding: Finding, facts: Facts) -> str:
        if finding.alarm:
            unit, limit = self.setup.get("period"), tolerance_text(finding) or "the one set"
            size = f"The limit is {limit}."
            if facts.kind == "ratio" and facts.value and finding.tolerance:
                lower, least = map(
                    whole_percent, (min(facts.value, 1 / facts.value), finding.tolerance)
                )
                size = f"The lower rate is {lower} of the higher; {least} or more is accepted."
            when = self._when(finding)
            return f"{size} The figures are {when}. The test allows for checking every {unit}."
        return super().likely_range(finding, facts)

    def why(self, finding: Finding) -> str:
        if not finding.alarm or not finding.onset:
            return super().why(finding)
        began = f"The gap likely began around {day(finding.onset)}: ask what changed then."
        if finding.details.get("or_earlier"):
            began = "The records do not show when the gap began; it may always have been there."
        return f"{began} The alarm came in the period from {day(finding.alarm)}."

    def further(self, lead: Finding, beside: Sequence[Presenter]) -> list[str]:
        """A finding tells of its first alarm, and a later one may be about other people."""
        raised = lead.details.get("violations", []) if lead.alarm else []
        later: dict[str, str] = {}
        for each in raised[1:]:
            is_same = all(each[side] == raised[0][side] for side in ("group", "reference"))
            if not is_same:
                pair = f", for {name_of(each['group'])} against {name_of(each['reference'])}"
                later.setdefault(pair, each["alarm"])
            elif each["alarm"] != lead.alarm and all(
                each[name] == raised[0][name] for name in ("stratum", "metric")
            ):
                # With a fixed reference, a gap that turns round is the same pair again.
                later.setdefault(", for the same two groups", each["alarm"])
        said = [f"Another alarm came on {day(when)}{whom}." for whom, when in later.items()]
        return [*said[:3], *super().further(lead, beside)]
