"""Planning before there is any data: from two rates to sizes, power and detectable gaps."""

import math
from dataclasses import dataclass, replace

import numpy as np

from evenhand.analyses.power.options import AMONG_NEGATIVES, FROM_RATES, PowerOptions
from evenhand.core.errors import BadOptionsError, BadValueError, TooLargeError
from evenhand.core.results import Estimate, Table
from evenhand.core.tables import POWER_CURVE
from evenhand.core.wording import as_stated, figure, in_full, people, percent
from evenhand.judge import Draft
from evenhand.judge.decisions.question import PARITY, Question
from evenhand.stats.rate_power import LARGEST_SIZE, TwoRates, second_size

_USED = {*FROM_RATES, "gap", "power", "tolerance", "min_ratio", "level", "seed"}
_USED |= {"positive_is", "ratio_of"}
_METHOD = "score test, normal approximation"
_NOT_A_VERDICT = (
    "That is only to show that the rates differ. An audit's verdict is on a limit, and usually "
    "takes more people. To plan for it, add --min-ratio 0.8 or a --tolerance."
)


@dataclass(frozen=True)
class _Groups:
    """How people in the two groups turn into independent observations of the rate."""

    shares: tuple[float, float]
    """Of each group's people, those in the rate's denominator."""
    size_ratio: float
    design_effect: float

    @property
    def counted_ratio(self) -> float:
        return self.size_ratio * self.shares[1] / self.shares[0]

    def effective(self, first_people: float) -> tuple[float, float]:
        first = first_people * self.shares[0] / self.design_effect
        return first, first * self.counted_ratio


def plan_from_rates(options: PowerOptions) -> Draft:
    groups = _groups(options)
    design, side = _deciding_side(_design(options), groups, options)
    estimates: list[Estimate] = []
    sentences: list[str] = []
    tables: list[Table] = []
    scale = options.size or 0
    if not design.is_on_edge:
        counted, needed = _required(design, groups, options.power)
        estimates += [_figure("required_n", counted[0]), _figure("required_people", needed[0])]
        sentences.append(_on_size(design, counted, needed, options.power))
        tables.append(_sizes_table(design, counted, needed))
        scale = max(scale, needed[0])
    if options.size:
        found, said = _at_size(design, groups, options.size, options.power)
        estimates, sentences = [*estimates, *found], [*said, *sentences]
    if not design.is_on_edge:
        tables.append(_curve(design, groups, scale))
        if not design.tolerance:
            sentences.insert(1, _NOT_A_VERDICT)
    return Draft(
        setup={"goal": design.goal, "headline": sentences[0]},
        reading=[*sentences[1:], *side],
        unused={}
        if options.min_ratio
        else dict.fromkeys(("positive_is", "ratio_of"), "it matters only to a --min-ratio"),
        assumptions=_assumptions(design, options),
        estimates=tuple(estimates),
        tables=tuple(tables),
    )


def _design(options: PowerOptions) -> TwoRates:
    for_pilots = [name for name in options.given() if name not in _USED]
    options.refuse(for_pilots, "is for a pilot's data; give a FILE, or leave it out")
    if options.rate is None:
        raise BadOptionsError(
            "power needs --rate, as in --rate 0.75 --gap 0.05, or a FILE to plan from"
        )
    if options.tolerance and options.min_ratio:
        raise BadOptionsError("--tolerance and --min-ratio are two aims; give one")
    second = round(options.rate + (options.gap or 0), 12)
    if not 0 <= second <= 1:
        raise BadValueError(
            f"--rate {in_full(options.rate)} with --gap {in_full(options.gap or 0)} makes a rate "
            f"of {in_full(second)}, which is impossible; give a smaller gap, or one of the other "
            "sign"
        )
    tolerance = options.min_ratio or options.tolerance
    kind = "ratio" if options.min_ratio else "difference"
    design = TwoRates(options.rate, second, 1 - options.level, options.comparisons, kind, tolerance)  # type: ignore[arg-type]
    if design.is_on_edge and tolerance:
        raise BadValueError(
            f"--gap {in_full(options.gap or 0)} lies on the edge of the tolerance, where no number "
            "of people settles the verdict; give a gap inside or beyond it"
        )
    if design.is_on_edge and not options.size:
        raise BadOptionsError(
            "there is no gap to find; give --gap, or --tolerance to show that a gap is within it, "
            "or --size for the smallest gap that can be found"
        )
    return design


def _deciding_side(
    design: TwoRates, groups: _Groups, options: PowerOptions
) -> tuple[TwoRates, list[str]]:
    """--rate is that of the positive decision, and the audit may judge the negative one's ratio."""
    question = Question.of(options, [PARITY])
    if not options.min_ratio or options.base_rate:
        return design, []
    turned = replace(design, first=round(1 - design.first, 12), second=round(1 - design.second, 12))
    negative = "favourable_rate" if question.is_burden else "rejection_rate"
    sides = [turned if name == negative else design for name in question.metrics(PARITY)]
    # Rates are further apart as a ratio on the side where they are smaller.
    chosen = min(sides, key=lambda side: side.first + side.second)
    said = ["These are the rates of the negative decision, whose ratio decides."]
    return chosen, said if chosen.first != design.first else []


def _groups(options: PowerOptions) -> _Groups:
    if len(options.base_rate) > 2:
        raise BadValueError("--base-rate is given more than twice; give one, or one for each group")
    if options.metric and not options.base_rate:
        raise BadOptionsError(f"only some people count towards {options.metric}; add --base-rate")
    rates = options.base_rate or (1.0,)
    shares = [1 - rate if options.metric in AMONG_NEGATIVES else rate for rate in rates]
    if min(shares) < 1e-9:
        raise BadValueError(
            f"at --base-rate {in_full(rates[int(np.argmin(shares))])}, nobody counts towards the "
            "rate; give a base rate between 0 and 1"
        )
    return _Groups((shares[0], shares[-1]), options.size_ratio, options.design_effect)


def _required(design: TwoRates, groups: _Groups, power: float) -> tuple[list[int], list[int]]:
    """For each group, the people in the rate's denominator, and all the people."""
    size = design.required_size(power, groups.counted_ratio)
    if size is None:
        raise TooLargeError(f"that would take over {LARGEST_SIZE:,} people; plan for a larger gap")
    sizes = size, second_size(size, groups.counted_ratio)
    counted = [_whole(each * groups.design_effect) for each in sizes]
    return counted, [_whole(n / share) for n, share in zip(counted, groups.shares, strict=True)]


def _whole(amount: float) -> int:
    return math.ceil(round(amount, 6))


def _figure(metric: str, value: float | None, undefined: str | None = None) -> Estimate:
    why = undefined if value is None else None
    return Estimate(metric=metric, group={}, n=0, value=value, method=_METHOD, undefined=why)


def _aim(design: TwoRates) -> str:
    rates = f"rates of {percent(design.first)} and {percent(design.second)}"
    if design.first == design.second:
        rates = f"two rates of {percent(design.first)}"
    if design.goal == "difference" or design.tolerance is None:
        return f"that {rates} differ"
    limit = (
        f"a ratio of {in_full(design.tolerance)}"
        if design.kind == "ratio"
        else _points(design.tolerance)
    )
    return (
        f"that {rates} are {'within' if design.goal == 'within' else 'further apart than'} {limit}"
    )


def _points(gap: float) -> str:
    return f"{figure(100 * gap)} points"


def _in_groups(sizes: list[int]) -> str:
    if sizes[0] == sizes[1]:
        return f"{people(sizes[0])} in each group"
    return f"{people(sizes[0])} in the first group and {sizes[1]:,} in the second"


def _on_size(design: TwoRates, counted: list[int], needed: list[int], power: float) -> str:
    aim = f"For a chance of {as_stated(power)} of showing {_aim(design)}"
    said = f"{aim}, you need {_in_groups(needed)}"
    if counted == needed:
        return f"{said}."
    return f"{said}, so that {_in_groups(counted)} count towards the rate."


def _power(design: TwoRates, groups: _Groups, first_people: float) -> float:
    first, second = groups.effective(first_people)
    return design.checked_power(round(first), round(second)) if min(first, second) >= 1 else 0.0


def _at_size(
    design: TwoRates, groups: _Groups, size: int, power: float
) -> tuple[list[Estimate], list[str]]:
    having = f"With {_in_groups([size, second_size(size, groups.size_ratio)])}"
    estimates, sentences = [], []
    if not design.is_on_edge:
        chance = _power(design, groups, size)
        estimates.append(_figure("power", chance))
        sentences.append(f"{having}, the chance of showing {_aim(design)} is {percent(chance)}.")
    side = -1 if design.second < design.first or (design.kind == "ratio" and design.gap == 1) else 1
    second = design.detectable_second(*groups.effective(size), power, side)
    gap = None if second is None else second - design.first
    direction, shown = (
        "higher" if side > 0 else "lower",
        "shown beyond the tolerance" if design.tolerance else "found",
    )
    estimates.append(
        _figure("detectable_gap", gap, f"no {direction} rate can be {shown} at this size")
    )
    if second is None or gap is None:
        sentences.append(
            f"{having}, no rate {direction} than {percent(design.first)} is likely to be {shown}."
        )
    else:
        sentences.append(
            f"{having}, the smallest gap that is {shown} with a chance of {as_stated(power)} is "
            f"{_points(abs(gap))}: {percent(design.first)} against {percent(second)}."
        )
    return estimates, sentences


def _sizes_table(design: TwoRates, counted: list[int], needed: list[int]) -> Table:
    return Table(
        name="sizes",
        title="People needed",
        columns=("group", "rate", "required_n", "required_people"),
        rows=list(
            zip(("first", "second"), (design.first, design.second), counted, needed, strict=True)
        ),
        percent=("rate",),
        note="Required n is the people who count towards the rate.",
    )


def _curve(design: TwoRates, groups: _Groups, scale: int) -> Table:
    sizes = np.unique(np.ceil(np.linspace(0.1, 2, 20) * scale))
    return POWER_CURVE.table(
        title="Power by the first group's size",
        columns=("people", "power"),
        rows=[(int(size), _power(design, groups, size)) for size in sizes],
        percent=("power",),
        detail=True,
    )


def _assumptions(design: TwoRates, options: PowerOptions) -> tuple[str, ...]:
    said = [
        f"The true rates are as given, and intervals are two-sided at {as_stated(options.level)}."
    ]
    if options.comparisons == 1:
        said.append("The audit judges this gap alone. If it judges more, give --comparisons.")
    elif design.goal == "within":
        said.append(f"All {options.comparisons:,} gaps are like this one, and each must pass.")
    else:
        said.append(f"False alarms are limited over {options.comparisons:,} gaps, by Bonferroni.")
    if options.design_effect == 1:
        said.append("People are independent, and unweighted.")
    return tuple(said)
