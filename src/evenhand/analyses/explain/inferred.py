"""A gap explained where groups are probabilities, such as those of BISG.

The probabilities stand in for the groups in the regression. The verdict assumes no straight lines:
it is on how far people lie from a flexible fit to the control group, and follows `judge.probable`.
"""

from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np
from msgspec.structs import replace
from scipy import sparse

from evenhand.analyses.explain import columns, parts
from evenhand.analyses.explain.controls import Membership, group_terms
from evenhand.analyses.explain.overlap import ROBUST, has_match
from evenhand.analyses.explain.pairs import moments
from evenhand.analyses.explain.subject import Response
from evenhand.core.results import Caveat, Cell, Estimate, Gap, Table
from evenhand.core.wording import figure
from evenhand.judge import (
    Comparisons,
    Draft,
    Intervals,
    Narrative,
    Ruling,
    Tolerance,
    caveats,
    probable,
    quote,
)
from evenhand.judge.probable import ATTRIBUTE
from evenhand.judge.safeguards import UNSEEN
from evenhand.stats.arrays import Floats, Ints
from evenhand.stats.decomposition import extrapolates
from evenhand.stats.least_squares import UNKNOWN, LeastSquares, NormalEstimate, estimate

_ASSUMED = (
    "The probabilities are taken to be calibrated among people with the same features too. The "
    "verdict takes the features' effects from a flexible regression on the control group."
)
_LEAST_WEIGHT, _MOST_ALONE, _FEW_CLUSTERS = 1e-3, 0.05, 30


class InferredGroups:
    """Explains a gap between groups that are known only as probabilities."""

    def __init__(self, subject: Response) -> None:
        options, self.subject = subject.options, subject
        roles = probable.probability_roles(options.group_probability)
        given = zip(options.group_probability, roles, strict=True)
        shares = probable.completed({name: subject.people.numbers[role] for name, role in given})
        self.names, self.shares = list(shares), np.column_stack(list(shares.values()))
        self.people = self.shares.sum(axis=0)
        self.control = probable.control_of(self.names, self.people, options.reference)
        self.others = [at for at in range(len(self.names)) if at != self.control]
        groups = [{ATTRIBUTE: self.names[at]} for at in self.others]
        rows, reference = np.arange(len(subject.y)), {ATTRIBUTE: self.names[self.control]}
        own = self.shares[:, self.others]
        self.membership = Membership(rows, groups, reference, own, len(groups))

    def _fit(self, names: list[str]) -> LeastSquares:
        return LeastSquares(self.subject.people.design, self.membership.matrix(self.subject, names))

    @cached_property
    def _full(self) -> LeastSquares:
        return self._fit(list(self.subject.variables))

    @cached_property
    def _plain(self) -> LeastSquares:
        return self._fit([])

    @cached_property
    def _beta(self) -> Floats:
        return self._full.coefficients(self.subject.y - self.subject.y.mean())

    def _gap(self, at: int, metric: str, found: NormalEstimate, method: str = "linear") -> Gap:
        is_few = self.people[[self.others[at], self.control]].min() < probable.FEWEST
        found = UNKNOWN if is_few else found
        gap = self.membership.gap(at, metric, found, method, self.subject.options.level)
        return replace(gap, undefined=probable.TOO_FEW) if is_few else gap

    def _terms(self, fit: LeastSquares, metric: str) -> list[Gap]:
        found = group_terms(fit, self.subject.y, len(self.others))
        return [self._gap(at, metric, each) for at, each in enumerate(found)]

    def _parts(self, at: int) -> Iterator[Gap]:
        """How far each feature's fitted effect differs between the groups (Gelbach, 2016)."""
        full, plain, variables = self._full, self._plain, self.subject.variables
        widths = [columns.linear(each).shape[1] for each in variables.values()]
        owner = np.repeat(np.arange(-1, len(widths)), [plain.x.shape[1], *widths])
        contrast = np.eye(plain.x.shape[1])[1 + at]
        apart = full.x.T @ plain.weights(contrast)
        residual = self.subject.y - self.subject.y.mean() - full.x @ self._beta
        for place, name in enumerate(variables):
            own, effect = apart * (owner == place), full.x @ (self._beta * (owner == place))
            if full.identifies(own[None])[0] and plain.identifies(contrast[None])[0]:
                error = full.error(own, residual)
                sampled = plain.error(contrast, effect - plain.x @ plain.coefficients(effect))
                error = error._replace(terms=error.terms + sampled.terms)
                found = estimate(float(own @ self._beta), error)
                yield replace(self._gap(at, parts.PART, found), feature=name)

    @cached_property
    def _flexible(self) -> tuple[LeastSquares, Any, Ints]:
        """Splines and products of the features, fitted with each person weighted by their chance
        of being a control. With it come everyone's columns, and the people of the fit."""
        weight, variables = self.shares[:, self.control], list(self.subject.variables.values())
        rows, size = np.flatnonzero(weight > _LEAST_WEIGHT), round(self.people[self.control])
        blocks = [columns.levels(np.zeros(len(weight), np.int64))]
        if variables:
            likeliest = np.argsort(-weight, kind="stable")[: max(size, 2)]
            blocks = [
                columns.additive(variables, likeliest),
                *columns.interactions(variables, size),
            ]
        # The probabilities take up what the other groups' members add, and then are set to 0.
        own = sparse.csr_array(self.membership.shares)
        fitted, x = (sparse.hstack([*blocks, each], format="csr") for each in (own, 0 * own))
        design = self.subject.people.design.take(rows).scaled(weight[rows])
        return LeastSquares(design, fitted[rows]), x, rows

    @cached_property
    def _net(self) -> Floats:
        """Each person's value, less that of a control with the same features."""
        (fit, x, rows), y = self._flexible, self.subject.y - self.subject.y.mean()
        return np.asarray(y - x @ fit.coefficients(y[rows]))

    def _with_fit(self, at: int, found: NormalEstimate) -> NormalEstimate:
        """With the error of the flexible fit. Unknown where too many have nobody comparable."""
        (fit, x, rows), y = self._flexible, self.subject.y - self.subject.y.mean()
        likely = np.flatnonzero(self.shares[:, self.control] >= self.shares.max(axis=1))
        near = (has_match(each, likely) for each in self.subject.variables.values())
        is_alone = ~np.all([fit.identifies(x), *near], axis=0) if len(likely) else np.ones(len(y))
        share = self.shares[:, self.others[at]] * self.subject.people.weight
        if np.average(is_alone, weights=share) > _MOST_ALONE:
            return UNKNOWN
        if extrapolates(fit.weights(x.T @ share / share.sum())):
            return UNKNOWN
        apart = x.T @ self._plain.weights(np.eye(self._plain.x.shape[1])[1 + at])
        residual = y[rows] - fit.x @ fit.coefficients(y[rows])
        own = estimate(0.0, fit.error(apart, residual))
        return found._replace(variance=found.variance + own.variance)

    def _mean(self, totals: Floats, group: int) -> tuple[float, Floats]:
        """A total over a group's expected people, and each person's term in its error."""
        people, share = self.subject.people, self.shares[:, group]
        size = np.average(share, weights=people.weight)
        value = float(np.average(totals, weights=people.weight) / size)
        return value, (totals - value * share) / size

    def _extreme(self, values: Floats, group: int, side: int) -> tuple[float, Floats]:
        """The greatest mean that a group can have, or with `side` −1 the least.

        In each band of probability its members may be those with the highest values (Kallus, Mao
        and Zhou, 2022). For any cut, their total is at most the cut for each, plus all above it.
        """
        share, values = self.shares[:, group], side * values
        band, cut = (share * probable.BANDS).astype(int), np.zeros(len(values))
        for own in (band == each for each in np.unique(band)):
            cut[own] = np.quantile(values[own], 1 - share[own].mean(), method="inverted_cdf")
        return self._mean(side * (share * cut + (values - cut).clip(0)), group)

    def _figure(self, value: float, terms: Floats) -> NormalEstimate:
        error = moments(self.subject.people.design, terms).error_of_mean
        return NormalEstimate(value, float(error.variance[0]), float(error.df[0]))

    def _between(self, at: int, ours: tuple[float, Floats], theirs: tuple[float, Floats]) -> Gap:
        found = self._figure(ours[0] - theirs[0], ours[1] - theirs[1])
        return self._gap(at, ROBUST, self._with_fit(at, found), "weighted")

    def _linear(self) -> list[Gap]:
        found = group_terms(self._plain, self._net, len(self.others))
        return [self._gap(at, ROBUST, self._with_fit(at, each)) for at, each in enumerate(found)]

    def _weighted(self, at: int) -> Gap:
        sides = self.others[at], self.control
        return self._between(at, *(self._mean(self.shares[:, g] * self._net, g) for g in sides))

    def _bounds(self, at: int) -> Floats:
        """Their ordinary ends, and then their joint ones."""
        least, most = (
            self._between(
                at,
                self._extreme(self._net, self.others[at], side),
                self._extreme(self._net, self.control, -side),
            )
            for side in (-1, 1)
        )
        return np.array([least.low, most.high, least.joint_low, most.joint_high], dtype=float)

    def _estimates(self) -> Iterator[Estimate]:
        subject, tail = self.subject, (1 - self.subject.options.level) / 2
        for group, name in enumerate(self.names):
            value, _ = self._mean(self.shares[:, group] * subject.values, group)
            least, most = (
                moments(subject.people.design, extreme + terms).mean().interval(tail)
                for extreme, terms in (self._extreme(subject.values, group, s) for s in (-1, 1))
            )
            ends = np.clip([least[0][0], most[1][0]], subject.values.min(), subject.values.max())
            yield Estimate(
                metric=subject.metric,
                group={ATTRIBUTE: name},
                n=round(float(self.people[group]), 1),
                value=value,
                low=ends[0],
                high=ends[1],
                method="weighted, with bounds",
            )

    def explain(self) -> Draft:
        subject, places = self.subject, range(len(self.others))
        whole = self if subject.of_everyone is subject else InferredGroups(subject.of_everyone)
        gaps = whole._terms(whole._plain, "raw_gap")
        gaps += [] if whole is self else self._terms(self._plain, parts.COMPLETE)
        shares = [gap for at in places for gap in self._parts(at)]
        linear = self._linear()
        if subject.variables:
            gaps += [*shares, *self._terms(self._full, "adjusted_gap"), *linear]
        weighted = [self._weighted(at) for at in places]
        bounds = [self._bounds(at) for at in places]
        found = Draft(
            rows=subject.people.rows,
            reading=[
                f"Gaps are in {subject.what}. The control group is {self.names[self.control]}.",
                "Each person's probabilities stand in for the groups in the regressions.",
                *parts.whom_gaps_cover(subject),
            ],
            assumptions=[*probable.ASSUMPTIONS, _ASSUMED],
            warnings=subject.people.warnings,
            unused=dict.fromkeys(
                ("min_size", "depth", "suppress_below"), "groups are probabilities"
            ),
            estimates=list(whole._estimates()),
            gaps=gaps,
            tables=[_table(linear, weighted, bounds, subject), _table_of_parts(shares, subject)],
        )
        if subject.options.tolerance is None:
            return found
        limit = subject.limit
        return found + Draft(
            setup={"tolerance": limit.value},
            reading=limit.reading,
            warnings=limit.warnings,
            figures=[self._judged(linear, weighted, bounds)],
        )

    def _doubts(self, judged: list[Gap]) -> Iterator[Caveat]:
        for gap in (each for each in judged if each.undefined):
            yield caveats.incomparable(f"for {gap.group[ATTRIBUTE]}, {gap.undefined}")
        design = self.subject.people.design
        fewest = min(design.scaled(share).units()[0] for share in self.shares.T)
        if design.is_clustered and fewest < _FEW_CLUSTERS:
            text = "so few clusters were sampled that an unusual one may have been missed"
            yield caveats.no_pass(UNSEEN, text, "Collect more clusters.")

    def _judged(self, linear: list[Gap], weighted: list[Gap], bounds: list[Floats]) -> Comparisons:
        subject = self.subject
        tolerance, judged = Tolerance("difference", subject.limit.value), []
        for gap, other, ends in zip(linear, weighted, bounds, strict=True):
            # The bounds take the features' effects from a regression, so that must pass too.
            own = np.array([gap.low, gap.high, gap.joint_low, gap.joint_high], dtype=float)
            ends = np.where([True, False] * 2, np.fmin(ends, own), np.fmax(ends, own))
            judged.append(probable.with_bounds(gap, [gap, other], ends, tolerance))

        def narrative(ruling: Ruling) -> Narrative:
            check = ruling.standing
            sizes = np.array([abs(gap.value or 0) for gap in judged])
            at = int(np.lexsort((sizes, ~check.inside, check.beyond))[-1])
            gap, other = judged[at], weighted[at]
            size = f"an unknown amount, since {gap.undefined}"
            if gap.value is not None:
                size = f"{quote(gap, ruling, subject.options.level)} by the linear estimate, and "
                size += f"by {figure(other.value or 0)} by the weighted one"
            return Narrative(
                worst=gap,
                facts=f"at equal features, {gap.group[ATTRIBUTE]} differs from "
                f"{gap.reference[ATTRIBUTE]} by {size}",
                more=[probable.rests_on(ruling)],
                next_step=None if ruling.verdict == "within" else probable.ASK,
            )

        return Comparisons(
            criterion="adjusted_parity",
            attributes=(ATTRIBUTE,),
            bounds=Intervals.of_gaps(
                judged,
                spread=subject.spread,
                span=1 if subject.is_share else None,
            ),
            tolerance=tolerance,
            coverage=len(subject.y) / subject.people.everyone,
            caveats=list(self._doubts(judged)),
            account=narrative,
            noun="adjusted gap",
        )


def _table(
    linear: list[Gap], weighted: list[Gap], bounds: list[Floats], subject: Response
) -> Table:
    rows: list[list[Cell]] = []
    for gap, other, ends in zip(linear, weighted, bounds, strict=True):
        names = gap.group[ATTRIBUTE], gap.reference[ATTRIBUTE]
        rows += [
            [*names, "linear estimate", "an assumption", gap.value, gap.low, gap.high],
            [*names, "weighted estimate", "an assumption", other.value, other.low, other.high],
            [*names, "bounds", "calibrated probabilities", None, *ends[:2]],
        ]
    return Table(
        name="inferred_gaps",
        title="The unexplained gap, from group probabilities",
        columns=("group", "reference", "figure", "rests_on", "gap", "low", "high"),
        rows=rows,
        percent=("gap",) if subject.is_share else (),
        note="The linear estimate assumes that names and addresses have no bearing of their own. "
        "The weighted one assumes that only they do, and tends to understate a gap. The bounds "
        "hold whoever the members of each group are. All three take the features' effects from a "
        "flexible regression, so they can differ from one with straight lines.",
        headings={"reference": "compared with"},
    )


def _table_of_parts(shares: list[Gap], subject: Response) -> Table:
    rows = [
        [g.group[ATTRIBUTE], g.reference[ATTRIBUTE], g.feature, g.value, g.low, g.high, None]
        for g in shares
    ]
    return parts.table_of(rows, (), parts.sum_of(subject))
