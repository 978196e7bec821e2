"""Each person's raise or refund: the changes that close the adjusted gap, and harm nobody.

They go to the people of the group who are worse off than the regression predicts for the reference,
in proportion to how far. Lifting all of them to the prediction would overshoot, since half of the
reference lie below it too.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from evenhand.analyses.explain.controls import group_terms, memberships_of
from evenhand.analyses.explain.pairs import Pair
from evenhand.analyses.explain.subject import Response
from evenhand.core.results import Cell, Gap, Table
from evenhand.core.wording import listed
from evenhand.data import Dataset
from evenhand.judge import Draft
from evenhand.stats.arrays import Floats, Ints, divide
from evenhand.stats.least_squares import LeastSquares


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
    claims = [claim for pair in pairs for claim in _claim(subject, pair)]
    # Someone who is in two groups with a gap gets the larger change.
    due, expected, owner = np.zeros(len(values)), np.zeros(len(values)), np.zeros(len(values), int)
    for at, claim in enumerate(claims):
        more = claim.due > due[claim.members]
        people = claim.members[more]
        due[people], expected[people], owner[people] = claim.due[more], claim.expected[more], at
    decimals = 2 if abs(values).mean() >= 10 else 4
    change, share = _within_budget(subject, due, decimals)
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
        if paid and not ends[1] * ends[2] > 0:
            doubtful.append(claim.pair.names[0])
    unit = f"Amounts are in the unit of {subject.column}."
    budget = f" The budget pays for {share:.0%} of each." if share < 1 else ""
    sign = "positive" if as_pay_gap else "negative"
    summary = Table(
        name="remedy",
        title=f"{word.capitalize()}s that close the unexplained gap",
        columns=(
            *("group", "reference", "people", "people_paid", "total", "average"),
            *(f"gap_{when}{end}" for when in ("before", "after") for end in ("", "_low", "_high")),
        ),
        rows=rows,
        percent=("gap_before", "gap_after") if options.log else (),
        note=f"A {word} goes to those in the group who are worse off than the regression predicts "
        f"for the comparison group, in proportion to how far, until the gap is closed.{budget} "
        f"Nobody loses, and a group that fares better gets nothing. {unit} A gap is at equal "
        f"features, and is {sign} where the group's figure is the lower.",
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
    warnings = [f"The gap that the {word}s close may be chance for {listed(doubtful)}."]
    return Draft(tables=[summary, each_person], warnings=warnings if doubtful else [])


def _claim(subject: Response, pair: Pair) -> Iterator[_Claim]:
    """Of two groups with no --reference, the claim is that of whichever is behind."""
    options, (each,) = subject.options, memberships_of([pair], subject.options)
    fit = LeastSquares(pair.design, each.matrix(subject, list(subject.variables)))
    y, contrast = subject.y[pair.rows], np.eye(2, fit.x.shape[1])[1]
    if not fit.identifies(contrast[None])[0]:
        return
    beta = fit.coefficients(y - y.mean())
    behind, grouping = -options.sign * beta[1], pair.grouping
    if behind < 0 and grouping.anchors.all() and grouping.judged.sum() == 2 and not pair.is_reverse:
        yield from _claim(subject, pair.turned())
        return
    is_member = pair.design.group == 1
    expected = (y.mean() + fit.x @ beta - beta[1])[is_member]
    short = (options.sign * (expected - y[is_member])).clip(0)
    closed = fit.weights(contrast)[is_member] @ short
    part = float(np.clip(behind / closed, 0, 1)) if closed > 0 else 0.0
    yield _Claim(pair, fit, pair.rows[is_member], expected, part * short)


def _within_budget(subject: Response, due: Floats, decimals: int) -> tuple[Floats, float]:
    """Each change in the amount's own unit, and the share of it that the budget pays for."""
    options, unit = subject.options, 10.0**decimals
    whole = abs(subject.values * np.expm1(options.sign * due)) if options.log else due
    share = 1.0 if options.budget is None else min(float(divide(options.budget, whole.sum())), 1.0)
    share = share if whole.any() else 1.0
    return np.floor((share * whole * unit).round(6)) / unit, share
