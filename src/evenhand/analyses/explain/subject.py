"""What is explained without a model: each person's value, and the limit on gaps in it."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from evenhand.analyses.explain.columns import MOST_COLUMNS, linear_residuals, variable_of, width
from evenhand.analyses.explain.options import ExplainOptions
from evenhand.causal.sample import Variable
from evenhand.core.errors import (
    BadDataError,
    BadOptionsError,
    BadValueError,
    TooLargeError,
)
from evenhand.core.wording import figure, in_full
from evenhand.core.wording import people as so_many
from evenhand.data import Dataset, Flag, Label, Number, People, Query
from evenhand.data.banding import is_amount
from evenhand.data.conditions import source_column
from evenhand.data.strays import scale_among
from evenhand.judge import Limit
from evenhand.judge.decisions.reading import positive_when
from evenhand.judge.probable import probability_roles
from evenhand.options import Percent
from evenhand.stats.arrays import Floats, at_least
from evenhand.stats.moments import LARGEST
from evenhand.stats.scale import Scale


@dataclass(frozen=True)
class Response:
    """The response variable of the regressions, with the people and features behind it."""

    people: People
    options: ExplainOptions
    values: Floats
    metric: str
    what: str
    """The figure whose gaps are explained, in words."""
    column: str
    everyone: People
    """With those who lack a feature, whom raw gaps count too."""

    @classmethod
    def read(cls, table: Dataset, options: ExplainOptions) -> Self:
        spec = str(options.decision or options.amount or options.score)
        column = source_column(table, spec) if options.decision else table.column(spec)
        roles = {table.column(name): "a --group" for name in options.group}
        roles[column] = "what is explained"
        for name in (name for name in options.feature if name in roles):
            raise BadOptionsError(
                f'"{name}" is {roles[name]}, so it cannot be held fixed; leave it out'
            )
        collected = _collected(table, spec, options)
        people = everyone = _complete(collected, options).one_by_one(options.seed)
        if people.rows.used < (whole := collected.complete()).rows.used:
            everyone = whole.one_by_one(options.seed)
        values, metric = _values(everyone, options), "selection_rate"
        if options.decision:
            what = f"the share for whom {positive_when(table, spec, people.positive['decision'])}"
        elif options.threshold is not None:
            what = f"the share whose {spec} is at least {in_full(options.threshold)}"
        else:
            metric, what = (
                f"mean_{_role(options)}",
                f"mean log {spec}" if options.log else f"mean {spec}",
            )
        if options.log and (is_bad := values <= 0).any():
            raise BadDataError(
                f'{table.name}, row {everyone.row[is_bad].min():,}: "{spec}" is not above 0 for '
                f"{so_many(is_bad.sum())}, so it has no logarithm; leave out --log, which keeps "
                f'them in the comparison. To see who gets any at all, use --decision "{spec} > 0"'
            )
        return cls(people, options, _values(people, options), metric, what, column, everyone)

    @cached_property
    def of_everyone(self) -> "Response":
        """The same, of those who lack a feature too."""
        if self.everyone is self.people:
            return self
        return replace(self, people=self.everyone, values=_values(self.everyone, self.options))

    def names(self, table: Dataset) -> NDArray[Any]:
        """What lists call each person: their --id as it was written, or else their row."""
        rows = self.people.row
        if not self.options.id:
            return rows
        return np.array(table.texts(table.column(self.options.id)), dtype=object)[rows - 1]

    @cached_property
    def y(self) -> Floats:
        """The values on the scale of the gaps."""
        return np.log(self.values) if self.options.log else self.values

    @cached_property
    def variables(self) -> dict[str, Variable]:
        frame, options = self.people.frame, self.options
        found = {name: variable_of(frame[name], options.categorical) for name in options.feature}
        for name in (name for name in options.numeric if not is_amount(frame[name])):
            raise BadDataError(
                f'--numeric names "{name}", which holds values such as "{frame[name].iloc[0]}" '
                "that are not stored as numbers; give it as a --feature, or store it as numbers"
            )
        if (columns := width(found.values())) > MOST_COLUMNS:
            name = max(found, key=lambda name: len(found[name].values))
            raise TooLargeError(
                f'the features have {columns:,} values, most of them in "{name}", and the limit is '
                f"{MOST_COLUMNS:,}; merge some with --recode, or leave that feature out"
            )
        return found

    @cached_property
    def residual(self) -> Floats:
        """How far each person lies above what the features predict by straight lines."""
        return linear_residuals(self.people.design, self.y, self.variables.values())

    @property
    def is_share(self) -> bool:
        return self.metric == "selection_rate"

    @property
    def _name(self) -> str:
        return f'log "{self.column}"' if self.options.log else f'"{self.column}"'

    @cached_property
    def _scale(self) -> tuple[Scale, list[str]]:
        return scale_among(self.people, self.y, self._name)

    @cached_property
    def _mean(self) -> float:
        """Without stray values, which must not widen a relative limit."""
        scale = self._scale[0]
        usual = np.flatnonzero((self.y >= scale.least) & (self.y <= scale.most))
        return self.people.mean(self.y[usual], usual)

    @property
    def spread(self) -> float:
        """What a gap is large or small beside: for a decision, the share of its rarer side."""
        return min(self._mean, 1 - self._mean) if self.is_share else self._scale[0].deviation

    @cached_property
    def limit(self) -> Limit:
        given = self.options.tolerance
        if given is None:
            return Limit(0.0)
        if self.is_share:
            if given > 1:
                raise BadValueError(
                    f"--tolerance is {figure(given)}, but two shares differ by at most 1; for a "
                    "gap of 5 points, give 5% or 0.05"
                )
            return Limit(
                float(given), (f"The tolerance is {in_full(100 * given)} percentage points.",)
            )
        limit = Limit.of(
            float(given) if self.options.log else given, self._name, self._mean, self.spread
        )
        if self.options.log and isinstance(given, Percent):
            said = f"The tolerance is {figure(given)} in the logarithm, which is about {given}."
            limit = replace(limit, reading=(said,))
        return replace(limit, warnings=(*self._scale[1], *limit.warnings))


def _role(options: ExplainOptions) -> str:
    return "amount" if options.amount else "score"


def _collected(table: Dataset, spec: str, options: ExplainOptions) -> People:
    """Strata are features whose values are labels, so that --bins and spellings apply to them."""
    numbers, flags = probability_roles(options.group_probability), {}
    if options.decision:
        flags["decision"] = Flag(spec)
    else:
        numbers[_role(options)] = Number(spec, -LARGEST, LARGEST)
    labels = {name: Label(name) for name in options.strata}
    query = Query(table, replace(options, strata=()), labels=labels, flags=flags, numbers=numbers)
    columns = [name for name in options.feature if name not in labels]
    people = query.collect(columns or None)
    frame = people.frame if columns else pd.DataFrame(index=people.row - 1)
    for name, own in ((name, people.labels[name]) for name in labels):
        frame[name] = np.array([*own.values, None], dtype=object)[own.codes]
    return replace(people, columns=frame)


def _values(people: People, options: ExplainOptions) -> Floats:
    if options.decision:
        return people.flags["decision"] * 1.0
    values = people.numbers[_role(options)]
    return values if options.threshold is None else at_least(values, options.threshold) * 1.0


def _complete(people: People, options: ExplainOptions) -> People:
    """Without those who lack a feature. They are compared with the rest at equal values of the
    features that nobody lacks too, since harm is harder to see among unlike people."""
    is_blank = people.frame.isna() | people.frame.isin([np.inf, -np.inf])
    known = [name for name in options.feature if not is_blank[name].any()]
    if not 0 < len(known) < len(options.feature) or not people.weight.any():
        return people.complete(options.feature)
    variables = [variable_of(people.frame[name], options.categorical) for name in known]
    if width(variables) > MOST_COLUMNS:
        return people.complete(options.feature)
    y, name = _values(people, options), "excess over what the other features predict"
    if options.log and (y > 0).all():
        y = np.log(y)
    excess = {name: linear_residuals(people.design, y, variables).round(9)}
    kept = replace(people, numbers={**people.numbers, **excess}).complete(options.feature)
    return replace(kept, numbers={each: kept.numbers[each] for each in people.numbers})
