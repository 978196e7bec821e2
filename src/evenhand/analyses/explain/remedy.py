"""Each person's raise or refund: the changes that close the adjusted gap, and harm nobody.

They go to the people of the group who are worse off than the regression predicts for the reference,
in proportion to how far. Lifting all of them to the prediction would overshoot, since half of the
reference lie below it too.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from evenhand.analyses.explain.controls import group_terms, memberships_of
from evenhand.analyses.explain.pairs import Pair
from evenhand.analyses.explain.subject import Response
from evenhand.core.messages import coded
from evenhand.core.numbers import fixed
from evenhand.core.results import Cell, Gap, Table
from evenhand.core.wording import listed
from evenhand.data import Dataset
from evenhand.judge import Draft
from evenhand.stats.arrays import Floats, Ints, divide
from evenhand.stats.decomposition import beyond_rounding
from evenhand.stats.least_squares import LeastSquares

_FEWEST = 3
"""The gap of a smaller group would tell its people's own pay, and would mean little."""


class _Claim(NamedTuple):
    """What would close one group's gap, on the scale of the regression."""

    pair: Pair
    fit: LeastSquares
    members: Ints
    expected: Floats
    due: Floats

    def gap(self, y: Floats) -> Gap:
        (figure,) = group_terms(self.fit, y[self.pair.rows], 1)
        return self.pair.gap("adjusted_gap", figure, "linear")


def remedy(table: Dataset, subject: Response, pairs: Sequence[Pair], *, as_pay_gap: bool) -> Draft:
    """A pay report counts a gap as positive where the group gets less."""
    options, values = subject.options, subject.values
    every = [claim for pair in _against_best(subject, pairs) for claim in _claim(subject, pair)]
    # An employer may close any gap, but nobody is said to be overcharged unless a gap is shown.
    claims = [
        c if options.sign > 0 or _is_shown(c.gap(subject.y)) else c._replace(due=0 * c.due)
        for c in every
    ]
    # Someone who is in two groups with a gap gets the larger change.
    due, expected, owner = np.zeros(len(values)), np.zeros(len(values)), np.zeros(len(values), int)
    for at, claim in enumerate(claims):
        more = claim.due > due[claim.members]
        people = claim.members[more]
        due[people], expected[people], owner[people] = claim.due[more], claim.expected[more], at
    decimals = 2 if abs(values).mean() >= 10 else 4
    change, whole = _within_budget(subject, due, decimals)
    after = (values + options.sign * change).round(12)
    word = "raise" if options.sign > 0 else "refund"
    rows: list[list[Cell]] = []
    doubtful = []
    for at, claim in enumerate(claims):
        own = (change * (owner == at))[claim.members]
        gaps = claim.gap(subject.y), claim.gap(np.log(after) if options.log else after)
        ends = np.array([[gap.value, gap.low, gap.high] for gap in gaps], dtype=float)
        ends = np.expm1(ends) if options.log else ends
        ends = (-ends[:, [0, 2, 1]] if as_pay_gap else ends).ravel()
        paid = int((own > 0).sum())
        sums = own.sum().round(decimals), float(divide(own.sum(), paid))
        rows.append([*claim.pair.names, len(own), paid, *sums, *ends])
        if paid and not _is_shown(gaps[0]):
            doubtful.append(claim.pair.names[0])
    unit = f"Amounts are in the unit of {subject.column}."
    notes = [
        f"A {word} goes to those in the group who are worse off than a linear regression predicts "
        "for the comparison group, in proportion to how far. Nobody loses, and a group that fares "
        "better gets nothing."
    ]
    if is_short := options.budget is not None and options.budget < whole:
        notes.append(
            coded(
                "over_budget",
                f"To close the gap would take {fixed(whole, decimals)}, which is over budget.",
            )
        )
    if options.sign < 0:
        notes.append(
            "Nor does a group whose gap may be chance. For a rate, a total has no meaning."
        )
    warnings = (
        [coded("may_be_chance", f"The gap of {listed(doubtful)} may be chance.", groups=doubtful)]
        if doubtful
        else []
    )
    sign = "positive" if as_pay_gap else "negative"
    summary = Table(
        name="remedy",
        title=f"{word.capitalize()}s that {'narrow' if is_short else 'close'} the unexplained gap",
        columns=(
            *("group", "reference", "people", "people_paid", "total", "average"),
            *(f"gap_{when}{end}" for when in ("before", "after") for end in ("", "_low", "_high")),
        ),
        rows=rows,
        percent=("gap_before", "gap_after") if options.log else (),
        note=f"{' '.join([*notes, *warnings])} {unit} A gap is at equal features, and is {sign} "
        "where the group's figure is the lower. A verdict rests on an estimate that assumes less, "
        "which can differ.",
        headings={"reference": "compared with", "people_paid": f"people with a {word}"},
        decimals={"total": decimals, "average": decimals},
    )
    chosen = np.flatnonzero(change > 0)
    chosen = chosen[np.lexsort((subject.people.row[chosen], -change[chosen]))]
    predicted = np.exp(expected) if options.log else expected
    columns = {
        "id": subject.names(table),
        "group": np.array([each.pair.names[0] for each in claims] or [""], dtype=object)[owner],
        **{f"{name} ": subject.people.frame[name].to_numpy() for name in options.strata},
        "amount": values,
        "predicted": predicted.round(decimals),
        word: change,
        "amount_after": after,
    }
    each_person = Table(
        name=f"{word}s",
        title=f"Each person's {word}",
        columns=tuple(columns),
        rows=list(zip(*(each[chosen].tolist() for each in columns.values()), strict=True)),
        note=f"Predicted is the comparison group's figure at the same features. {unit}",
        detail=True,
        personal=True,
        headings={"id": options.id or "row", "amount": subject.column, "amount_after": "after"},
        decimals=dict.fromkeys(("amount", "predicted", word, "amount_after"), decimals),
    )
    return Draft(tables=[summary, each_person], warnings=warnings)


def _is_shown(gap: Gap) -> bool:
    return (gap.low or 0) * (gap.high or 0) > 0


def _against_best(subject: Response, pairs: Sequence[Pair]) -> Iterator[Pair]:
    """With no --reference, the best-off group is the best off at equal features."""
    for grouping in dict.fromkeys(pair.grouping for pair in pairs):
        own, is_enough = [p for p in pairs if p.grouping is grouping], grouping.people >= _FEWEST
        best = own[0].against
        if grouping.anchors.all():
            is_rival = grouping.large if grouping.large.sum() > 1 else is_enough
            rivals = (c for pair in own if is_rival[pair.place] for c in _claim(subject, pair))
            leads = {
                c.pair.place: subject.options.sign * (c.gap(subject.y).value or 0) for c in rivals
            }
            best = max([best, *leads], key=lambda place: leads.get(place, 0))
        for place in np.flatnonzero(grouping.judged & is_enough).tolist():
            if place != best:
                yield replace(own[0], place=place, against=best)


def _claim(subject: Response, pair: Pair) -> Iterator[_Claim]:
    """None, where the features tell the two groups apart."""
    options, (each,) = subject.options, memberships_of([pair], subject.options)
    fit = LeastSquares(pair.design, each.matrix(subject, list(subject.variables)))
    y, contrast = subject.y[pair.rows], np.eye(2, fit.x.shape[1])[1]
    if not fit.identifies(contrast[None])[0]:
        return
    beta = fit.coefficients(y - y.mean())
    behind, is_member = -options.sign * beyond_rounding(beta[1], y), pair.design.group == 1
    expected = (y.mean() + fit.x @ beta - beta[1])[is_member]
    if not options.log and y.min() >= 0:
        expected = expected.clip(0)  # A straight line can predict a fee below nothing.
    short = (options.sign * (expected - y[is_member])).clip(0)
    closed = fit.weights(contrast)[is_member] @ short
    part = float(np.clip(behind / closed, 0, 1)) if closed > 0 else 0.0
    yield _Claim(pair, fit, pair.rows[is_member], expected, part * short)


def _within_budget(subject: Response, due: Floats, decimals: int) -> tuple[Floats, float]:
    """Each change in the amount's own unit, and what they would add up to without a budget."""
    options, unit = subject.options, 10.0**decimals
    whole = abs(subject.values * np.expm1(options.sign * due)) if options.log else due
    share = 1.0 if options.budget is None else min(float(divide(options.budget, whole.sum())), 1.0)
    share = share if whole.any() else 1.0
    return np.floor((share * whole * unit).round(6)) / unit, float(whole.sum())
