"""Groups that are known only as probabilities, such as those of BISG.

Two estimators are each unbiased under an assumption that the data cannot check. A violation needs
both to agree. A pass needs bounds that hold under neither.
"""

from collections.abc import Callable, Mapping, Sequence
from functools import reduce
from operator import add
from typing import Any

import numpy as np
from msgspec.structs import replace

from evenhand.core.errors import (
    BadDataError,
    BadValueError,
    TooLittleDataError,
    quoted,
    suggest,
)
from evenhand.core.results import Gap
from evenhand.core.wording import figure
from evenhand.data import Number
from evenhand.judge.bounds import Intervals
from evenhand.judge.tolerance import Tolerance
from evenhand.judge.verdicts import Ruling, ToleranceCheck
from evenhand.stats.arrays import Floats

ATTRIBUTE, OTHERS = "probable group", "everyone else"
FEWEST, BANDS = 20, 10
"""The fewest people expected in a group that is compared, and the bands of probability."""
TOO_FEW = f"under {FEWEST} people are expected in the group"
ASK = "Ask a sample of applicants for their groups, and audit that sample."
ASSUMPTIONS = (
    "Groups are probabilities, taken to be calibrated for these applicants.",
    "A pass rests on bounds that hold however group and decision are linked. A violation rests on "
    "both estimates, and so assumes that, among people with the same probabilities, the group that "
    "seems worse off is not in truth the favoured one.",
    "The weighted estimate is right only if, among people with the same probabilities, the true "
    "group has no bearing on the decision. It tends to understate gaps.",
    "The linear estimate is right only if, within a true group, the names and addresses behind the "
    "probabilities have no bearing on the decision. It overstates gaps that follow neighbourhoods.",
)
_ROUNDING = 0.03
_RESTS_ON = {
    "violation": "Groups are guessed, so this rests on an assumption, and not on the bounds alone.",
    "within": "Groups are guessed, but this rests on bounds, and not on either estimate.",
}


def probability_roles(columns: Mapping[str, str]) -> dict[str, Number]:
    return {
        f"probability{at + 1}": Number(column, 0, 1, title=f"probability in {quoted([column])}")
        for at, column in enumerate(columns.values())
    }


def completed(
    given: Mapping[str, Any], evaluate: Callable[[dict[str, Any]], Mapping[str, float]] = dict
) -> dict[str, Any]:
    """Probabilities that add up to 1: what the given ones leave over is a further group.

    They are arrays, or else expressions, whose least and greatest values `evaluate` finds.
    """
    total = reduce(add, given.values())
    extremes = {"least": total.min(), "most": total.max()}
    found = evaluate(extremes | {f"most{at}": e.max() for at, e in enumerate(given.values())})
    if found["most"] > 1 + _ROUNDING:
        raise BadDataError(
            f"the --group-probability columns add up to {figure(found['most'])} for someone; "
            "give groups that do not overlap, whose probabilities add up to at most 1"
        )
    for at, name in enumerate(given):
        if not found[f"most{at}"]:
            raise TooLittleDataError(
                f'everyone\'s probability of "{name}" is 0; leave that group out'
            )
    if found["least"] < 1 - _ROUNDING:
        return {**given, OTHERS: (1 - total).clip(0, 1)}
    if len(given) < 2:
        raise TooLittleDataError(
            "everyone is in one group; give a --group-probability for each group"
        )
    return {name: each / total for name, each in given.items()}


def control_of(names: Sequence[str], people: Floats, reference: Mapping[str, str]) -> int:
    """The group that --reference names, or else the largest."""
    if not reference:
        return int(np.argmax(people))
    wanted, *further = reference.values()
    folded = [name.casefold() for name in names]
    if further or wanted.casefold() not in folded:
        raise BadValueError(
            f'--reference must name one control group, as group=NAME, and not "{wanted}"; '
            + suggest(wanted, names)
        )
    return folded.index(wanted.casefold())


def with_bounds(gap: Gap, estimates: Sequence[Gap], ends: Floats, tolerance: Tolerance) -> Gap:
    """With the bounds for its interval, cut short where both estimates agree on a violation.

    `ends` are the ordinary lower and upper end, and then the joint ones.
    """
    both, ends = Intervals.of_gaps(estimates), ends.copy()
    if len(estimates) > 1 and ToleranceCheck(both, tolerance).beyond.all():
        if (both.value < gap.parity).all():
            ends[1::2] = both.high.max(), both.joint_high.max()
        elif (both.value > gap.parity).all():
            ends[::2] = both.low.min(), both.joint_low.min()
    figures = zip(("low", "high", "joint_low", "joint_high"), ends.tolist(), strict=True)
    own = {} if gap.undefined else {k: v if np.isfinite(v) else None for k, v in figures}
    return replace(gap, method=f"{gap.method}, with bounds", **own)


def rests_on(ruling: Ruling) -> str:
    usual = "Groups are guessed, which can bias both estimates; the interval allows for it."
    return _RESTS_ON.get(ruling.verdict, usual)
