"""A calibration verdict in plain words."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from evenhand.results import Gap, Verdict
from evenhand.stats.arrays import Floats, Ints, Mask
from evenhand.stats.pairs import RatePairs
from evenhand.stats.planning import detectable_margin, people_to_add
from evenhand.wording import group_name, listed, people, percent


@dataclass(frozen=True, kw_only=True)
class Evidence:
    worst: Gap | None
    tolerance: float
    tails: tuple[float, float]
    """Of the ordinary and of the joint intervals."""
    names: Sequence[str]
    people: Floats
    everyone: float
    is_judged: Mask
    open_places: Ints
    open_pairs: RatePairs
    """The comparisons that are not shown to lie inside the tolerance."""
    apart: Ints
    """The pairs of groups that have no scores in common."""

    @property
    def coverage(self) -> float:
        return float(self.people[self.is_judged].sum() / self.everyone)


def described(verdict: Verdict, evidence: Evidence) -> tuple[str, str | None]:
    """The summary, and the next step."""
    tolerance, worst, next_step = (
        f"the tolerance of {_points(evidence.tolerance)}",
        evidence.worst,
        None,
    )
    if verdict == "undefined" or worst is None:
        summary = f"Calibration cannot be judged: {_obstacle(evidence)}."
    elif verdict == "violation":
        summary = (
            "The same score means different things in different groups: "
            f"{_gap(worst)}, which is shown to exceed {tolerance}."
        )
        next_step = (
            "Compare the calibration curves, and find what the score misses or "
            "overstates in these groups."
        )
    elif verdict == "within":
        summary = (
            "Wherever groups have scores in common, their outcome rates at equal "
            "score are shown to "
            f"lie within {tolerance}. Nearest to it: {_gap(worst, joint=False)}."
        )
    else:
        summary = (
            "The data cannot say whether outcome rates at equal score lie within "
            f"{tolerance}: {_gap(worst)}."
        )
        if (worst.joint_low or 0) > 0 or (worst.joint_high or 0) < 0:
            summary += " That gap differs from zero, but is not shown to exceed the tolerance."
        detectable, next_step = _what_would_settle(evidence)
        summary += detectable
    if not evidence.is_judged.all():
        summary += (
            " Groups below --min-size are set aside, so this covers "
            f"{percent(evidence.coverage)} of people."
        )
    return summary, next_step


def _points(share: float) -> str:
    return f"{100 * share:.3g} points"


def _gap(gap: Gap, *, joint: bool = True) -> str:
    """A pair that was picked from many is quoted with its joint interval."""
    ends = (gap.joint_low, gap.joint_high) if joint else (gap.low, gap.high)
    value, low, high = (100 * (each or 0) for each in (gap.value, *ends))
    low, high = (low, high) if value >= 0 else (-high, -low)
    where = " and ".join(f"{column} is {part}" for column, part in (gap.stratum or {}).items())
    return (
        f"at equal score{f', where {where}' if where else ''}, the outcome rate "
        f"of {group_name(gap.group)} is "
        f"{abs(value):.1f} points {'above' if value >= 0 else 'below'} that of "
        f"{group_name(gap.reference)} "
        f"({'joint ' if joint else ''}interval {low:.1f} to {high:.1f})"
    )


def _obstacle(evidence: Evidence) -> str:
    if evidence.is_judged.sum() < 2:
        return "there are not two groups to compare"
    unknown = np.flatnonzero(evidence.is_judged & (evidence.people == 0)).tolist()
    if unknown:
        return f"no outcome is known for {listed([evidence.names[at] for at in unknown])}"
    if evidence.apart.size:
        one, other = (evidence.names[at] for at in evidence.apart[:, 0])
        return f"{one} and {other} have no scores in common"
    return "there are too few independent people or clusters"


def _what_would_settle(evidence: Evidence) -> tuple[str, str | None]:
    """From the least precise of the open comparisons."""
    if not evidence.open_places.size:
        return " Some comparisons rest on a single cluster.", "Add people from more clusters."
    variances = evidence.open_pairs.variances()
    at = int((variances[0] + variances[1]).round(14).argmax())
    groups = evidence.open_places[1:, at].tolist()
    names = [evidence.names[group] for group in groups]
    detectable = evidence.tolerance + float(
        detectable_margin(variances[0][at] + variances[1][at], evidence.tails[1])
    )
    reach = f"only a gap of {100 * detectable:.0f} points or more" if detectable < 1 else "no gap"
    sentence = (
        f" Where people are fewest, for {names[0]} against {names[1]}, {reach} could "
        "have been detected."
    )
    gap = abs(evidence.open_pairs.gap("difference")[at])
    # A gap that is known to be there leaves less room; otherwise plan for none.
    is_real = gap**2 > 4 * (variances[0][at] + variances[1][at])
    margin = abs(evidence.tolerance - gap) if is_real else evidence.tolerance
    if margin < 1e-4:
        return (
            sentence,
            "No sample can settle a gap that lies at the tolerance; choose another --tolerance.",
        )
    tail = evidence.tails[1] if is_real and gap > evidence.tolerance else evidence.tails[0]
    sizes = evidence.people[groups[:1]], evidence.people[groups[1:]]
    more = people_to_add(np.array([margin]), (variances[0][[at]], variances[1][[at]]), sizes, tail)
    wanted = [
        f"{people(count[0])} of {name}" for count, name in zip(more, names, strict=True) if count[0]
    ]
    if not wanted:
        return sentence, "Collect more outcomes, or judge wider bands with --score-bands."
    supposing = "If that gap stays as it is" if is_real else "If there is no gap"
    return (
        sentence,
        f"{supposing}, a further {listed(wanted)} would settle that comparison; "
        "or judge fewer --score-bands.",
    )
