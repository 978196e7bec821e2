"""What an analysis hands over to be judged, and the one place where a finding is made of it."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

from evenhand.core.results import Caveat, Finding, Gap, LeftOut, Message, Repeats, Rows
from evenhand.core.wording import amount, as_stated, capitalised, percent, tolerated
from evenhand.judge import caveats
from evenhand.judge.bounds import Bounds
from evenhand.judge.left_out import left_out_caveats
from evenhand.judge.safeguards import UNSEEN, repeated_people, safeguards
from evenhand.judge.tolerance import Tolerance
from evenhand.judge.verdicts import NO_VERDICT, Ruling, rule


@dataclass(frozen=True, kw_only=True)
class Narrative:
    """What an analysis says of its comparisons in a summary. The shared code adds the verdict."""

    worst: Gap | None = None
    before: Sequence[str] = ()
    """Sentences that lead up to the facts."""
    facts: str = ""
    """A clause on the comparison that shows the ruling best."""
    differs: bool = False
    """Whether that comparison is shown to be more than chance."""
    more: Sequence[str] = ()
    """Sentences that follow the conclusion."""
    next_step: str | None = None
    details: Mapping[str, Any] = field(default_factory=dict)
    attributes: tuple[str, ...] | None = None
    """Where the finding is about fewer attributes than were examined."""
    tolerance: Tolerance | None = None
    """That of the cited gap, where it is in another unit than the figures that were judged."""
    alarm: str | None = None
    onset: str | None = None
    coverage: float | None = None
    """Whom the cited gap covers, where a violation rests on it and not on every comparison."""

    def whatever_the_ruling(self, _: Ruling) -> "Narrative":
        return self


@dataclass(frozen=True, eq=False, kw_only=True)
class Comparisons:
    """All that the verdict on one criterion, for one set of attributes, rests on."""

    criterion: str
    attributes: tuple[str, ...]
    bounds: Bounds | Sequence[Bounds]
    tolerance: Tolerance
    coverage: float
    """The share of people whom the comparisons cover."""
    caveats: Sequence[Caveat] = ()
    account: Callable[[Ruling], Narrative] = Narrative().whatever_the_ruling
    noun: str = "gap"
    counted: str = "people"
    metric: str = ""
    """Gives the tolerance its unit, where no gap is cited."""
    target: str | None = None
    left_out: Sequence[LeftOut] = ()
    """Those who are missing from these figures. The result's own account is added to them."""
    sampled: float = 1.0
    """The random share of the counted people that the figures rest on, such as a held-out part."""
    repeats: Repeats | None = None
    is_of_rows: bool = True
    """False for a claim that no other row could change, such as a proof about every input."""

    @classmethod
    def not_judged(
        cls, criterion: str, attributes: Sequence[str], limit: float, why: Caveat, **rest: Any
    ) -> Self:
        """Where there is nothing to estimate."""
        return cls(
            criterion=criterion,
            attributes=tuple(attributes),
            bounds=(),
            tolerance=Tolerance("difference", limit),
            coverage=0.0,
            caveats=[why],
            **rest,
        )

    @property
    def key(self) -> tuple[str, tuple[str, ...], str | None]:
        """Equal for the same question, asked of other data or under other assumptions."""
        return self.criterion, self.attributes, self.target

    def with_caveats(self, *more: Caveat) -> Self:
        return replace(self, caveats=[*self.caveats, *more]) if more else self

    def without(self, *people: LeftOut) -> Self:
        """With further people who are missing from these figures."""
        more = [each for each in people if each not in self.left_out]
        return replace(self, left_out=[*self.left_out, *more]) if more else self

    def accounting_for(self, rows: Rows, min_size: int) -> Self:
        """Answering for everyone in an account of rows. Doing so twice changes nothing."""
        if not self.is_of_rows:
            return self
        vanished = caveats.vanished_groups(self.attributes, rows, min_size)
        found = self.with_caveats(*(each for each in vanished if each not in self.caveats))
        found = replace(found, repeats=rows.repeats) if rows.repeats else found
        return found.without(*rows.absent)

    def with_account(self, amend: Callable[[Narrative, Ruling], Narrative]) -> Self:
        return replace(self, account=lambda ruling: amend(self.account(ruling), ruling))

    def with_details(self, details: Mapping[str, Any]) -> Self:
        return self.with_account(lambda said, _: replace(said, details={**said.details, **details}))

    def with_sentences(self, *more: str) -> Self:
        return self.with_account(lambda said, _: replace(said, more=[*said.more, *more]))

    @cached_property
    def ruling(self) -> Ruling:
        is_explained = any("inconclusive" in each.rules_out for each in self.caveats)
        nobody = [] if self.coverage > 0 or is_explained else [caveats.nobody_compared()]
        ruling = rule(self.bounds, self.tolerance, [*self.caveats, *nobody])
        ruling = ruling.with_caveats(*safeguards(ruling), *repeated_people(ruling, self.repeats))
        absent = left_out_caveats(ruling, self.left_out, self.attributes, self.sampled)
        return ruling.with_caveats(*absent)

    def finding(self) -> Finding:
        ruling = self.ruling
        narrative = self.account(ruling)
        # An analysis may know how many more clusters it takes, which says more than the caveat.
        steps = [(each.next_step, each.code) for each in ruling.deciding if each.code != UNSEEN]
        own = narrative.next_step, f"after_{ruling.verdict}"
        if ruling.verdict in ("inconclusive", "undefined"):
            # More people would settle nothing while a caveat rules out both answers.
            steps += [(c.next_step, c.code) for c in ruling.caveats if c.rules_out == NO_VERDICT]
            steps += [own, *((each.next_step, each.code) for each in ruling.caveats)]
        # Where a whole group has no usable row, nothing else can be done before that is mended.
        steps.sort(key=lambda step: step[1] != caveats.VANISHED)
        advice = next((Message.of(text, code) for text, code in [*steps, own] if text), None)
        # A sum of weights can fall short of everyone by its last bit.
        coverage = self.coverage if narrative.coverage is None else narrative.coverage
        coverage = 1.0 if round(coverage, 12) == 1 else coverage
        return Finding(
            criterion=self.criterion,
            attributes=self.attributes if narrative.attributes is None else narrative.attributes,
            verdict=ruling.verdict,
            summary=" ".join(filter(None, self._sentences(ruling, narrative, coverage))),
            tolerance=(narrative.tolerance or self.tolerance).limit,
            worst=narrative.worst,
            next_step=advice.text if advice else None,
            advice=advice,
            coverage=coverage,
            caveats=ruling.caveats,
            details=dict(narrative.details),
            target=self.target,
            alarm=narrative.alarm,
            onset=narrative.onset,
        )

    def _sentences(self, ruling: Ruling, narrative: Narrative, coverage: float) -> Iterator[str]:
        remaining = list(ruling.caveats)
        if ruling.verdict == "undefined":
            reasons = [each for each in ruling.deciding if each.code != "nobody_compared"]
            # Where nobody on one side has an outcome, that is why every group lacks a figure.
            if all(each.code != caveats.SELECTIVE for each in reasons):
                reasons[:0] = [each for each in remaining if each.code == caveats.INCOMPARABLE]
            yield f"This cannot be judged: {_clauses(reasons or ruling.deciding)}."
            remaining = [each for each in remaining if not each.rules_out]
        yield from narrative.before
        if narrative.facts:
            yield from self._conclusion(ruling, narrative)
        if obstacles := [each for each in remaining if each.code == caveats.INCOMPARABLE]:
            yield f"Not every group can be compared: {_clauses(obstacles)}."
        yield from narrative.more
        for each in remaining:
            # What stands only in the way of a pass is beside the point of a violation.
            is_moot = each.rules_out and ruling.verdict == "violation"
            if each not in obstacles and not is_moot:
                yield f"{capitalised(each.text)}."
        if coverage < 1 and ruling.verdict != "undefined":
            yield f"This covers {percent(coverage)} of {self.counted}."

    def _conclusion(self, ruling: Ruling, narrative: Narrative) -> list[str]:
        facts, noun, limit = narrative.facts, self.noun, self._limit(narrative)
        stated, equal = f"{capitalised(facts)}.", "zero"
        if (narrative.tolerance or self.tolerance).kind == "ratio":
            equal = "parity"
        if ruling.verdict == "undefined":
            return [stated]
        if ruling.verdict == "violation":
            return [stated, f"That is shown to be beyond {limit}."]
        if ruling.verdict == "within":
            real = f"That differs from {equal}, but is tolerated." if narrative.differs else ""
            return [
                f"Every {noun} is shown to be inside {limit}.",
                f"At the widest, {facts}.",
                real,
            ]
        if ruling.by_bounds == "violation":
            return [stated, f"That would be beyond {limit}, but it cannot be relied on."]
        if not any(each.unsettled.any() for each in ruling.standings) and ruling.caveats:
            measured = f"The {noun}s that can be measured are inside {limit}."
            return [measured, f"At the widest, {facts}."]
        if narrative.differs:
            return [stated, f"The {noun} differs from {equal}, but is not shown to exceed {limit}."]
        both = f"The data allow {noun}s both inside and beyond {limit}."
        if "others_unsettled" in narrative.details:
            return [both, stated]
        return [both, f"In one unsettled {noun}, {facts}."]

    def _limit(self, narrative: Narrative) -> str:
        gap, tolerance = narrative.worst, narrative.tolerance or self.tolerance
        metric = gap.metric if gap else self.metric
        if tolerance.kind != "ratio":
            return f"the tolerance of {tolerated(metric, tolerance.kind, tolerance.limit)}"
        is_above = gap is not None and (gap.value or 0) > 1
        return f"the tolerated ratio of {tolerated(metric, 'ratio', tolerance.ends[is_above])}"


def _clauses(reasons: Sequence[Caveat]) -> str:
    return "; ".join(dict.fromkeys(each.text for each in reasons)) or "there is nothing to compare"


def quote(gap: Gap, ruling: Ruling, level: float, *, unsigned: bool = False) -> str:
    """`4.2 points (95% joint interval 1.0 to 7.3)`; `unsigned` turns a negative gap round.

    `within` rests on the ordinary interval. A gap that was picked from many needs the joint one.
    """
    is_joint = ruling.verdict != "within"
    ends = [gap.joint_low, gap.joint_high] if is_joint else [gap.low, gap.high]
    value, equal = gap.value, gap.kind == "ratio"
    if not is_joint and value is not None and sum(s.inside.size for s in ruling.standings) > 1:
        # The widest of many is likely to be overstated, so its inner end is the joint one.
        inner = int(value < equal)
        ends[inner] = (
            [gap.joint_low, gap.joint_high][inner] if gap.joint_low is not None else ends[inner]
        )
    if unsigned and gap.kind == "difference" and value is not None and value < 0:
        value, ends = -value, [None if end is None else 0.0 - end for end in reversed(ends)]
    size = "" if value is None else f"{amount(gap.metric, value, gap.kind)} "
    if ends == [None, None]:
        return size.strip()
    low, high = (
        "unbounded" if end is None else amount(gap.metric, end, gap.kind, bare=True) for end in ends
    )
    return f"{size}({as_stated(level)} {'joint ' if is_joint else ''}interval {low} to {high})"
