"""A lender's regressions: the gap in a decision or a price, as controls are added one by one."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
from msgspec.structs import replace
from scipy import sparse

from evenhand.analyses.explain import columns
from evenhand.analyses.explain.options import ExplainOptions
from evenhand.analyses.explain.pairs import Pair, gap_of
from evenhand.analyses.explain.subject import Response
from evenhand.core import numbers
from evenhand.core.messages import coded
from evenhand.core.results import Cell, Gap, Group, Table
from evenhand.core.vocabulary import participle_in
from evenhand.core.wording import group_name, listed
from evenhand.judge import Draft
from evenhand.judge.profiles import CustomaryTest, customary
from evenhand.profiles import Profile
from evenhand.stats.arrays import Floats, Ints
from evenhand.stats.decomposition import beyond_rounding
from evenhand.stats.least_squares import UNKNOWN, LeastSquares, NormalEstimate, estimate
from evenhand.stats.logistic import Logistic

_MOST_STEPS, _MOST_DENSE = 12, 30_000_000
_APART = "the controls tell the group from the reference"
_DECIDED = "the controls tell every decision without the group, so nothing is left to compare"
_NEEDED = "the controls and the group tell every decision, and do not without the group"
_ALL_ALIKE = "everyone in the group got the same decision, as nearly everyone like them did"


@dataclass(frozen=True, eq=False)
class Membership:
    """The people of one regression, and the groups that it sets against a reference."""

    rows: Ints
    groups: Sequence[Group]
    reference: Group
    shares: Floats
    """A column for each group: whether each person is in it, or with what probability."""
    looks: int

    def matrix(self, subject: Response, names: Sequence[str]) -> Any:
        """A constant, the groups, and then these controls."""
        blocks = [columns.linear(subject.variables[name].take(self.rows)) for name in names]
        first = np.column_stack([np.ones(len(self.rows)), self.shares])
        x = sparse.hstack([sparse.csr_array(first), *blocks], format="csr")
        return x.toarray() if x.shape[0] * x.shape[1] <= min(_MOST_DENSE, 10 * x.nnz) else x

    def gap(self, at: int, metric: str, figure: NormalEstimate, method: str, level: float) -> Gap:
        blank = Gap(
            metric=metric,
            kind="ratio" if metric == "odds_ratio" else "difference",
            group=self.groups[at],
            reference=self.reference,
            method=method,
        )
        if np.isnan(figure.value):
            return replace(blank, undefined=_APART, method=None)
        return gap_of(blank, figure, level, self.looks)


def memberships_of(pairs: Sequence[Pair], options: ExplainOptions) -> list[Membership]:
    """Odds ratios are from one regression on all the groups of an attribute, as is customary. A
    price has one for each pair, so that its last step is the adjusted gap."""
    together: dict[object, list[Pair]] = {}
    for pair in pairs:
        together.setdefault(pair.grouping if options.is_decision else pair, []).append(pair)
    found = []
    for first, *others in together.values():
        grouping, places = first.grouping, [each.place for each in (first, *others)]
        rows = np.flatnonzero(np.isin(grouping.index, [*places, first.against]))
        groups, shares = (
            [grouping.groups[at] for at in places],
            grouping.index[rows, None] == places,
        )
        found.append(
            Membership(rows, groups, grouping.groups[first.against], shares * 1.0, first.looks)
        )
    return found


def regressions(subject: Response, memberships: Sequence[Membership], profile: Profile) -> Draft:
    names, is_decision = list(subject.variables), subject.options.is_decision
    sizes = sorted({*range(min(len(names), _MOST_STEPS)), len(names)})
    steps: list[tuple[str, Sequence[Gap]]] = []
    last: list[Sequence[Gap]] = []
    for each in memberships:
        fits = [list((_odds if is_decision else _prices)(subject, each, names[:n])) for n in sizes]
        added = [listed(names[a:b]) for a, b in pairwise(sizes)]
        labels = ["none", *(f"+ {name}" for name in added)]
        steps += [step for own in zip(*fits, strict=True) for step in zip(labels, own, strict=True)]
        last += fits[-1]
    final = [(listed(names, _MOST_STEPS) or "none", gaps) for gaps in last]
    tables = [customary(*_widest(subject, [gaps[0] for gaps in last], profile))]
    tables.append(_table(subject, final, is_final=True))
    if names:
        tables.append(_table(subject, steps, is_final=False))
    return Draft(
        setup={"adjusted_first": bool(names)},
        gaps=[gap for gaps in last for gap in gaps] if is_decision else [],
        warnings=list(_on_separation([gaps[0] for gaps in last])),
        tables=tables,
    )


def _odds(subject: Response, each: Membership, names: Sequence[str]) -> Iterator[list[Gap]]:
    """For each group, its odds ratio and its marginal effect."""
    design, x = subject.people.design.take(each.rows), each.matrix(subject, names)
    y, level, groups = subject.y[each.rows], subject.options.level, slice(1, 1 + len(each.groups))
    usual, penalised = Logistic(design, x, y), None
    for at in range(len(each.groups)):
        fit, method, why = usual, "logistic, CR2" if design.is_clustered else "logistic", None
        if usual.is_exact:
            without = Logistic(design, x[:, np.arange(x.shape[1]) != 1 + at], y)
            why = _DECIDED if without.is_exact else _NEEDED
        elif np.isnan(fit.coefficient(1 + at).value):
            fit = penalised = penalised or Logistic(design, x, y, firth=True)
            method = method.replace("logistic", "firth")
            # The penalty's imagined person can outweigh a small group, and turn its gap round.
            why = _ALL_ALIKE if fit.coefficient(1 + at).value * usual.beta[1 + at] < 0 else None
        odds = UNKNOWN if why else fit.coefficient(1 + at)
        effect = UNKNOWN if np.isnan(odds.value) else fit.marginal_effect(1 + at, groups)
        figures = {"odds_ratio": odds, "marginal_effect": effect}
        gaps = [each.gap(at, metric, figure, method, level) for metric, figure in figures.items()]
        yield [replace(gap, undefined=why) for gap in gaps] if why else gaps


def _prices(subject: Response, each: Membership, names: Sequence[str]) -> Iterator[list[Gap]]:
    fit = LeastSquares(subject.people.design.take(each.rows), each.matrix(subject, names))
    for at, figure in enumerate(group_terms(fit, subject.y[each.rows], len(each.groups))):
        yield [each.gap(at, "adjusted_gap", figure, "linear", subject.options.level)]


def group_terms(fit: LeastSquares, y: Floats, groups: int) -> Iterator[NormalEstimate]:
    """The coefficients of the groups, in a fit to a membership's matrix."""
    beta = fit.coefficients(y := y - y.mean())
    for contrast in np.eye(1 + groups, len(beta))[1:]:
        if fit.identifies(contrast[None])[0]:
            yield estimate(
                beyond_rounding(float(contrast @ beta), y), fit.error(contrast, y - fit.x @ beta)
            )
        else:
            yield UNKNOWN


def _on_separation(gaps: Sequence[Gap]) -> Iterator[str]:
    if names := [group_name(g.group) for g in gaps if g.method and g.method.startswith("firth")]:
        yield coded(
            "separation",
            f"The ordinary odds ratio of {listed(names)} is 0 or infinite, as when a whole group "
            "gets one decision. Firth's penalised fit is shown in its place.",
        )
    for gap in (each for each in gaps if each.undefined and each.metric == "odds_ratio"):
        yield coded(
            "separation", f"There is no odds ratio for {group_name(gap.group)}: {gap.undefined}."
        )


def _event(options: ExplainOptions) -> str:
    done = participle_in(options.decision or "")
    return f"being {done}" if done else "a positive decision"


def _ends(subject: Response, gap: Gap) -> list[float | None]:
    """A gap in logarithms is told as a share."""
    ends = [gap.value, gap.low, gap.high]
    return [e and float(np.expm1(e)) for e in ends] if subject.options.log else ends


def _widest(subject: Response, gaps: Sequence[Gap], profile: Profile) -> Iterator[CustomaryTest]:
    """On the group that fares worst, with those whose gaps are significant first."""
    options = subject.options

    def harm(gap: Gap) -> float:
        return options.sign * (gap.parity - (gap.value or 0))

    def flags(gap: Gap) -> bool:
        return harm(gap) > 0 and (gap.p_value or 0) < profile.limits["significance"]

    test = f"Unexplained gap in {subject.column}"
    if options.is_decision:
        test = f"Odds ratio of {_event(options)}"
    if needed := [group_name(gap.group) for gap in gaps if gap.undefined == _NEEDED]:
        yield CustomaryTest(test, "0 or infinite", f"For {listed(needed)}, {_NEEDED}.", True)
    if not (known := [gap for gap in gaps if gap.value is not None]):
        return
    worst = max(known, key=lambda gap: (flags(gap), harm(gap)))
    value, low, high = _ends(subject, worst)
    style = numbers.share if options.log else numbers.precise_enough(value, low, high)
    names = group_name(worst.group), group_name(worst.reference)
    style = numbers.ratio if options.is_decision else style
    controls = listed(list(subject.variables), 6) or "nothing"
    detail = (
        f"This is for {names[0]} against {names[1]} ({numbers.bounds(low, high, style)}), "
        f"controlling for {controls}. It is {'' if flags(worst) else 'not '}a significant "
        "disadvantage."
    )
    if options.group_probability:
        detail += " Groups are inferred, so this rests on an assumption."
    if others := [group_name(gap.group) for gap in known if flags(gap) and gap is not worst]:
        detail += f" The disadvantage of {listed(others)} is significant too."
    yield CustomaryTest(test, style(value or 0), detail, flags(worst))


def _table(
    subject: Response, steps: Sequence[tuple[str, Sequence[Gap]]], *, is_final: bool
) -> Table:
    options, rows = subject.options, []
    for label, (gap, *effects) in steps:
        row: list[Cell] = [group_name(gap.group), group_name(gap.reference), label]
        row += [*_ends(subject, gap), gap.p_value]
        rows.append(row + [end for each in effects for end in _ends(subject, each)])
    first, more = ("group", "reference", "controls"), ", as controls are added"
    errors = "allow for clusters" if options.cluster else "are robust"
    if options.is_decision:
        name, title = "odds_ratios", f"Logistic regression: odds of {_event(options)}"
        figures = ["odds_ratio", "low", "high", "p_value"]
        figures += [f"marginal_effect{end}" for end in ("", "_low", "_high")]
        note = (
            "An odds ratio below 1 means lower odds than the comparison group's. The marginal "
            "effect is the average change in the chance, in percentage points. Each attribute has "
            "a regression of its own, on all its groups."
        )
        if options.group_probability:
            note += " Probabilities stand in for the groups, so these are only approximate."
    else:
        name, title = "price_gaps", f"Linear regression: unexplained gap in {subject.column}"
        figures = ["unexplained_gap", "low", "high", "p_value"]
        unit = "as a percentage" if options.log else f"in the unit of {subject.column}"
        note = f"The group's figure minus the comparison group's, {unit}. The errors {errors}."
    return Table(
        name=name if is_final else f"{name}_by_step",
        title=title if is_final else title + more,
        columns=(*first, *figures),
        rows=rows,
        percent=("marginal_effect", *(["unexplained_gap"] if options.log else [])),
        note=f"{note} P-values are not adjusted for the number of groups."
        if is_final
        else "Each row adds to the controls of the row above it. All rows are of the same people.",
        headings={"reference": "compared with"},
        decimals={"odds_ratio": 3},
    )
