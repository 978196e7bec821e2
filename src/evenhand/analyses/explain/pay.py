"""The figures of a statutory report on the gender pay gap. A gap is a share of men's pay, and is
positive where women get less."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from evenhand.analyses.explain.amounts import median, quartile_shares
from evenhand.analyses.explain.categories import WITHHELD, StrataGaps, on_withholding, strata_of
from evenhand.analyses.explain.options import ExplainOptions
from evenhand.core import numbers
from evenhand.core.errors import BadDataError, quoted
from evenhand.core.messages import coded
from evenhand.core.results import Cell, Table
from evenhand.core.vocabulary import MEN, WOMEN
from evenhand.core.wording import as_stated, capitalised, listed, people
from evenhand.data import Dataset, Label, Number, People, Query
from evenhand.judge import Draft
from evenhand.judge.profiles import CustomaryTest, customary
from evenhand.profiles import Profile
from evenhand.stats.arrays import Floats, Ints, Mask, divide
from evenhand.stats.design import SurveyDesign
from evenhand.stats.moments import LARGEST

PARTS = {"pay_gaps", "total_pay_gaps", "quartile_bands", "category_gaps"}
_BANDS = ("Lower", "Lower middle", "Upper middle", "Upper")
_SIGN = "A gap is a percentage of men's figure, and is positive where women get less."


def report(table: Dataset, options: ExplainOptions, profile: Profile) -> Draft:
    parts = profile.parts["explain"]
    payroll = Payroll.read(table, options, profile, is_total="total_pay_gaps" in parts)
    tests, tables = list(payroll.headline_gaps()), [payroll.gaps(), payroll.levels()]
    warnings = list(payroll.warnings())
    if "quartile_bands" in parts:
        tables.append(payroll.quartiles())
    if "category_gaps" in parts and options.strata:
        tables.append(by_category := payroll.categories())
        tests.append(_flagged_categories(by_category, profile.limits["category_gap"]))
    elif "category_gaps" in parts:
        warnings.append(
            coded(
                "profile_incomplete",
                "The report must give the gap in each category of workers; add --strata.",
            )
        )
    if not options.variable_pay:
        warnings.append(
            coded(
                "profile_incomplete",
                f"The report must give figures on {profile.terms['variable']}; add --variable-pay "
                "COL.",
            )
        )
    return Draft(
        reading=list(payroll.reading()), warnings=warnings, tables=[customary(*tests), *tables]
    )


_MOST_BY_THE_HOUR = 1000


@dataclass(frozen=True, eq=False)
class Payroll:
    """Every man and woman in the table, whatever the regressions leave out."""

    everyone: People
    sex: Ints
    """0 for men, 1 for women, and −1 for anyone else."""
    told_apart: str
    """A sentence on which label is men's, and which women's."""
    options: ExplainOptions
    profile: Profile
    is_total: bool
    """Whether pay is basic and variable pay together."""

    @classmethod
    def read(
        cls, table: Dataset, options: ExplainOptions, profile: Profile, *, is_total: bool
    ) -> "Payroll":
        columns = {"amount": options.amount, "variable": options.variable_pay}
        roles = {
            k: Number(v, 0, LARGEST, required=False, title="pay") for k, v in columns.items() if v
        }
        labels = {name: Label(name) for name in options.strata}
        everyone = Query(table, replace(options, strata=()), labels=labels, numbers=roles).collect()
        column, men, women = _sexes(everyone, options)
        own = everyone.labels[column]
        sex = np.select([own.codes == men, own.codes == women], [0, 1], -1)
        said = f'Men are "{own.values[men]}" in "{column}", and women are "{own.values[women]}".'
        return cls(everyone, sex, said, options, profile, is_total)

    @property
    def basic(self) -> Floats:
        return self.everyone.numbers["amount"]

    @cached_property
    def seems_yearly(self) -> bool:
        """Where the profile asks for pay by the hour."""
        is_high = (self.basic > _MOST_BY_THE_HOUR).sum() > (self.basic > 0).sum() / 2
        return self.profile.terms["pay"] == "hourly pay" and bool(is_high)

    @cached_property
    def variable(self) -> Floats:
        return np.nan_to_num(self.everyone.numbers.get("variable", np.zeros(len(self.sex))))

    @cached_property
    def pay(self) -> Floats:
        return np.nan_to_num(self.basic) + (self.variable if self.is_total else 0)

    def _among(self, chosen: Mask) -> SurveyDesign:
        return self.everyone.design.grouped(np.where(chosen, self.sex, -1), 2)

    @cached_property
    def paid(self) -> SurveyDesign:
        return self._among(~np.isnan(self.basic))

    @cached_property
    def recipients(self) -> SurveyDesign:
        """Someone on leave has no hourly pay, and is still counted in the figures on bonuses."""
        return self._among(self.variable > 0)

    @cached_property
    def _averages(self) -> dict[str, tuple[str, Floats]]:
        """Each figure whose gap is reported, with its name and men's and women's values."""
        terms = self.profile.terms
        is_plain = self.seems_yearly or (self.is_total and not self.options.variable_pay)
        kinds = [("", "pay" if is_plain else terms["pay"], self.paid, self.pay)]
        if self.options.variable_pay:
            kinds.append(("variable_", terms["variable"], self.recipients, self.variable))
        if self.options.variable_pay and self.is_total:
            kinds.append(("basic_", "basic pay", self.paid, np.nan_to_num(self.basic)))
        found = {}
        for code, words, design, values in kinds:
            sides = [design.group == side for side in (0, 1)]
            medians = [median(values[s], design.weight[s]) if s.any() else np.nan for s in sides]
            is_few = (design.people < self.options.suppress_below).any()
            for name, both in (("mean", design.mean(design.weight * values)), ("median", medians)):
                found[f"{name}_{code}gap"] = f"{name} {words}", np.where(is_few, np.nan, both)
        return found

    def _gap(self, figure: str) -> float:
        men, women = self._averages[figure][1]
        return float(divide(men - women, men))

    def gaps(self) -> Table:
        rows: list[list[Cell]] = [[figure, self._gap(figure)] for figure in self._averages]
        headings = {k: f"Gap in {words}" for k, (words, _) in self._averages.items()}
        note, variable = _SIGN, self.profile.terms["variable"]
        if self.options.variable_pay:
            shares = divide(self.recipients.people, self._among(self.sex >= 0).people)
            for name, share in (("women", shares[1]), ("men", shares[0])):
                rows.append([f"{name}_with_variable_pay", share])
                headings[f"{name}_with_variable_pay"] = f"Proportion of {name} with {variable}"
            note += f" Gaps in {variable} are among those who had any."
        if any(not np.isfinite(self._gap(figure)) for figure in self._averages):
            below = max(self.options.suppress_below, 1)
            note += f" No gap is given where men's figure is 0, or a sex has under {people(below)}."
        return Table(
            name="pay_gaps",
            title="Gender pay gaps",
            columns=("figure", "value"),
            rows=rows,
            percent=("value",),
            note=f"{note} The figures are exact for this workforce, so they have no intervals.",
            headings=headings,
        )

    def levels(self) -> Table:
        counted = {"Employees with a rate of pay": self.paid}
        if self.options.variable_pay:
            counted[f"Employees with {self.profile.terms['variable']}"] = self.recipients
        rows: list[list[Cell]] = [[k, *map(round, v.people)] for k, v in counted.items()]
        rows += [[capitalised(words), *values] for words, values in self._averages.values()]
        return Table(
            name="pay_levels",
            title="The figures behind the gaps",
            columns=("figure", "men", "women"),
            rows=rows,
            decimals={"men": 2, "women": 2},
        )

    def quartiles(self) -> Table:
        men, women = quartile_shares(self.paid, self.pay)
        return Table(
            name="pay_quartiles",
            title="Quartile pay bands",
            columns=("band", "men", "women"),
            rows=list(zip(_BANDS, men, women, strict=True)),
            percent=("men", "women"),
            note="Each band holds a quarter of the employees. People with the same pay are shared "
            "between bands in proportion.",
        )

    def categories(self) -> Table:
        options, limit = self.options, self.profile.limits["category_gap"]
        (names, index), below = strata_of(self.everyone, options.strata), options.suppress_below
        kinds = {"gap": (self.paid, self.pay)}
        if options.variable_pay:
            kinds["basic_gap"] = self.paid, np.nan_to_num(self.basic)
            kinds["variable_gap"] = self.recipients, self.variable
        found = {
            kind: StrataGaps.of(design, values, index, len(names), "ratio", options.level)
            for kind, (design, values) in kinds.items()
        }
        gaps = {
            k: np.where(v.is_withheld(below), np.nan, 1 - v.gap[:, 0]) for k, v in found.items()
        }
        whole, is_hidden = found["gap"], found["gap"].is_withheld(below)
        records = []
        for at in np.flatnonzero(whole.people.any(axis=1)).tolist():
            own = {kind: values[at] for kind, values in gaps.items()}
            large = {k: bool(round(abs(v), 12) >= limit) for k, v in own.items() if np.isfinite(v)}
            record: dict[str, Any] = dict(zip(("women", "men"), whole.people[at], strict=True))
            if not below:
                record |= dict(zip(("women_mean", "men_mean"), whole.means[at], strict=True))
            record |= {"gap": own["gap"], "low": 1 - whole.gap[at, 2], "high": 1 - whole.gap[at, 1]}
            parts = [k.removesuffix("_gap") for k in large if large[k] and k != "gap"]
            remark = f"{listed(parts)} pay differs by {as_stated(limit)} or more" if parts else ""
            record |= own | {"flagged": large.get("gap")}
            if is_hidden[at]:
                record, remark = dict.fromkeys(record), WITHHELD
            elif not whole.people[at].all():
                remark = "one sex only"
            records.append({"category": names[at], **record, "remark": remark})
        missing = self.paid.among(index < 0).people.sum()
        return Table(
            name="category_gaps",
            title="Gender pay gap by category of workers",
            columns=tuple(records[0]) if records else (),
            rows=[list(each.values()) for each in records],
            percent=tuple(kinds),
            note=f"{_SIGN} Gaps are in means, and that in variable pay is among those who had any. "
            f"A category is flagged where total pay differs by {as_stated(limit)} or more, either "
            "way. The interval shows how far chance could move the gap, and does not bear on the "
            f"flag.{f' No category is known for {people(missing)}.' if missing else ''}"
            + on_withholding(below),
            headings={
                "women_mean": "women's mean",
                "men_mean": "men's mean",
                "gap": "gap in total pay",
                "basic_gap": "gap in basic pay",
                "variable_gap": "gap in variable pay",
                "flagged": f"{as_stated(limit)} or more",
            },
            decimals={"women_mean": 2, "men_mean": 2},
        )

    def headline_gaps(self) -> Iterator[CustomaryTest]:
        for figure in ("mean_gap", "median_gap"):
            if np.isfinite(gap := self._gap(figure)):
                words, (men, women) = self._averages[figure]
                amounts = [numbers.fixed(each, 2) for each in (women, men)]
                detail = f"Women's {words} is {amounts[0]}, and men's is {amounts[1]}."
                yield CustomaryTest(f"Gap in {words}", numbers.share(gap), detail)

    def reading(self) -> Iterator[str]:
        count, options = self.everyone.count, self.options
        yield self.told_apart
        if others := count[self.sex < 0].sum():
            yield f"The statutory figures leave out {people(others)} recorded as neither."
        if not options.variable_pay:
            return
        if self.is_total:
            yield (
                f'Total pay is "{options.amount}" plus "{options.variable_pay}", which must be for '
                f'the same period. The other figures are of "{options.amount}" alone.'
            )
        if blank := count[(self.sex >= 0) & np.isnan(self.everyone.numbers["variable"])].sum():
            yield f'"{options.variable_pay}" is blank for {people(blank)}, and is read as none.'
        if unpaid := count[(self.sex >= 0) & np.isnan(self.basic)].sum():
            yield (
                f'"{options.amount}" is blank for {people(unpaid)}, who are counted only in the '
                f"figures on {self.profile.terms['variable']}."
            )

    def warnings(self) -> Iterator[str]:
        options, is_paid = self.options, self.paid.group >= 0
        if self.seems_yearly:
            yield coded(
                "pay_not_hourly",
                f'The report must be of hourly pay, and most of "{options.amount}" is over '
                f"{_MOST_BY_THE_HOUR:,}. Before you publish it, give pay by the hour as "
                "--amount.",
            )
        if nothing := self.everyone.count[is_paid & (self.basic == 0)].sum():
            yield coded(
                "zero_pay",
                f'"{options.amount}" is 0 for {people(nothing)}, and that is counted as their '
                f'pay. If they were on leave, add --missing "{options.amount}=0".',
            )
        if self.is_total and self.variable[is_paid].sum() > self.basic[is_paid].sum():
            yield coded(
                "pay_periods_differ",
                f'"{options.variable_pay}" adds up to more than "{options.amount}". If one is '
                "yearly and the other hourly, total pay is wrong; give both for the same "
                "period.",
            )


def _flagged_categories(table: Table, limit: float) -> CustomaryTest:
    rows: list[dict[str, Any]] = table.records()
    flagged = sorted((row for row in rows if row["flagged"]), key=lambda row: -abs(row["gap"]))
    compared = sum(row["flagged"] is not None for row in rows)
    named = listed([f"{row['category']} ({numbers.share(row['gap'])})" for row in flagged], 5)
    detail = "No category that could be compared reaches it."
    if flagged:
        detail = (
            f"{named}. Unless such a gap is justified, or is remedied within six months, it calls "
            "for a joint pay assessment."
        )
    if hidden := sum(row["women"] is None for row in rows):
        detail += f" Withheld, and so not counted here: {hidden:,}."
    test = f"Categories with a gap of {as_stated(limit)} or more"
    return CustomaryTest(test, f"{len(flagged):,} of {compared:,}", detail, bool(flagged or hidden))


def _sexes(everyone: People, options: ExplainOptions) -> tuple[str, int, int]:
    """The column of sexes, and the codes of men and of women."""
    for name in options.group:
        values = [value.casefold() for value in everyone.labels[name].values]
        men, women = ([at for at, v in enumerate(values) if v in words] for words in (MEN, WOMEN))
        if len(men) == len(women) == 1:
            return name, men[0], women[0]
        if men and women:
            raise BadDataError(
                f'"{name}" spells a sex in several ways ({quoted(everyone.labels[name].values)}); '
                f'merge them, as in --recode "{name}:F=Female;M=Male"'
            )
    named = {column.casefold(): label for column, label in options.reference.items()}
    for name in (name for name in options.group if name.casefold() in named):
        if len(everyone.labels[name].values) == 2:
            code = everyone.labels[name].find(named[name.casefold()])
            if everyone.labels[name].values[code].casefold() not in WOMEN:
                return name, code, 1 - code
    name = options.group[0]
    raise BadDataError(
        f'a gender pay gap is a share of men\'s pay, and "{name}" has '
        f'{quoted(everyone.labels[name].values)}; name men\'s value with --reference "{name}=V", '
        f'or rename the values with --recode "{name}:V=Male;V=Female"'
    )
