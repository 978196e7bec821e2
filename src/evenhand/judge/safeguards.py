"""Checks that a verdict does not rest on an interval alone. Each can only add a caveat."""

from collections.abc import Iterator
from dataclasses import replace

from evenhand.core.results import Caveat, Repeats
from evenhand.core.wording import as_stated, figure, suggested
from evenhand.judge import caveats
from evenhand.judge.bounds import FARTHEST
from evenhand.judge.tolerance import NEGLIGIBLE, WIDEST
from evenhand.judge.verdicts import Ruling, ToleranceCheck, rule

UNSEEN = "unseen"


def safeguards(ruling: Ruling) -> Iterator[Caveat]:
    if ruling.by_bounds == "within":
        yield from _unseen_before_a_pass(ruling)
        yield from _wide_limit(ruling)
        yield from _wide_ratio(ruling)
    elif ruling.by_bounds == "violation":
        yield from _unseen_before_a_violation(ruling)
        yield from _limit_off_scale(ruling)


def _conservative(check: ToleranceCheck) -> ToleranceCheck:
    wider = check.bounds.conservative()
    return check if wider is None else ToleranceCheck(wider, check.tolerance)


def _unseen_before_a_pass(ruling: Ruling) -> Iterator[Caveat]:
    for check in ruling.standings:
        if not _conservative(check).all_inside:
            what = check.bounds.unseen
            yield caveats.no_pass(
                UNSEEN,
                f"so few {what} were sampled that an unusual one may have been missed, and one "
                "such could carry a gap past the limit",
                f"Collect more {what}.",
            )
            return


def _unseen_before_a_violation(ruling: Ruling) -> Iterator[Caveat]:
    if not any(_conservative(each).beyond.any() for each in ruling.standings):
        what = ruling.standings[0].bounds.unseen
        yield caveats.note(
            "assumed_typical",
            f"this assumes that the {what} sampled are typical, and that no rare and very "
            "different one was missed",
        )


def _wide_limit(ruling: Ruling) -> Iterator[Caveat]:
    for check in ruling.standings:
        bounds, tolerance = check.bounds, check.tolerance
        fitting = replace(tolerance, limit=WIDEST * bounds.spread)
        if tolerance.is_wide(bounds.spread) and not ToleranceCheck(bounds, fitting).all_inside:
            large = f"the gaps are not shown to be below {figure(fitting.limit)}"
            yield wide_limit(
                tolerance.limit, bounds.spread, f"{large}, which would be large for them"
            )
            return


def _wide_ratio(ruling: Ruling) -> Iterator[Caveat]:
    """Values that all lie far from 0 have a ratio near 1, however far apart the groups are."""
    for check in ruling.standings:
        bounds, tolerance = check.bounds, check.tolerance
        least, most = (bounds.centre + side * FARTHEST * bounds.spread for side in (-1, 1))
        if tolerance.kind != "ratio" or not most > least > tolerance.limit * most:
            continue
        fitting = replace(tolerance, limit=1 - WIDEST * bounds.spread / bounds.centre)
        if not ToleranceCheck(bounds, fitting).all_inside:
            yield caveats.no_pass(
                "wide_limit",
                f"nearly all values lie between {figure(least)} and {figure(most)}, so no gap "
                f"could fail a ratio of {figure(tolerance.limit)}, and the gaps are not shown to "
                "be small",
                f"Judge the difference, with a limit such as --tolerance "
                f"{suggested(NEGLIGIBLE * bounds.spread)}.",
            )
            return


def wide_limit(limit: float, spread: float, sign: str) -> Caveat:
    """`sign` is a clause on what the limit lets through."""
    return caveats.no_pass(
        "wide_limit",
        f"a tolerance of {figure(limit)} is too wide for these values to fail it, and {sign}",
        f"Give a limit that fits the values, such as --tolerance {suggested(NEGLIGIBLE * spread)}.",
    )


def _limit_off_scale(ruling: Ruling) -> Iterator[Caveat]:
    def is_material(check: ToleranceCheck) -> bool:
        bounds, tolerance = check.bounds, check.tolerance
        if tolerance.is_off_scale(bounds.spread):
            check = ToleranceCheck(bounds, replace(tolerance, limit=NEGLIGIBLE * bounds.spread))
        return bool(check.beyond.any())

    if not any(map(is_material, ruling.standings)):
        limit = ruling.tolerance.limit
        yield Caveat(
            "limit_off_scale",
            f"a tolerance of {figure(limit)} is next to nothing in these units, and may have been "
            "meant as a share",
            ("violation",),
            f"Give --tolerance {as_stated(limit)} for a share of the mean, or 0 to allow no gap.",
        )


def repeated_people(ruling: Ruling, repeats: Repeats | None) -> Iterator[Caveat]:
    """A verdict must hold even if all the rows of one person say the same."""
    if repeats is None or ruling.by_bounds not in ("within", "violation"):
        return
    wider = [each.bounds.inflated(repeats.rows_each, each.tolerance) for each in ruling.standings]
    if rule(wider, ruling.tolerance).verdict == ruling.by_bounds:
        return
    text = f"every row seems to be in the table {figure(repeats.rows_each)} times"
    step = "Remove the copies. If they are different people, give their number with --count."
    if repeats.column:
        text = f'rows that share a "{repeats.column}" were counted as different people'
        step = f'Say that they belong together with --cluster "{repeats.column}".'
    yield caveats.no_verdict(
        "repeated_people", f"{text}, which makes the intervals too narrow", step
    )
