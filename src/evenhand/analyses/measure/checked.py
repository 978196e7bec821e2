"""A model's labels, corrected with the true values of a random part of the rows.

This is prediction-powered inference (Angelopoulos and others, 2023), with the power tuning of
PPI++ (Angelopoulos, Duchi and Zrnic, 2023), done within each group.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import narwhals as nw
import numpy as np

from evenhand.analyses.measure.asked import MetricRequest
from evenhand.analyses.measure.columns import amount, is_condition, mean_of, share_of
from evenhand.analyses.measure.figures import GroupEstimates, MetricBatch, MetricScale
from evenhand.analyses.measure.options import MeasureOptions
from evenhand.analyses.measure.roles import with_same_positives
from evenhand.analyses.measure.sums import FunctionOfMeans, Linearised
from evenhand.extend import (
    BadValueError,
    Caveat,
    CellSums,
    Dataset,
    Flag,
    Grouping,
    Query,
    TooLittleDataError,
    caveats,
    wording,
)
from evenhand.extend.statistics import (
    Floats,
    Means,
    Moments,
    SurveyDesign,
    critical_value,
    divide,
)

_FEWEST_CHECKED = 2
# The chance of doubting checked rows that were picked at random.
_FALSE_ALARM = 0.002
# That no checked row of a group shows the model wrong does not show that it never is, so so many
# rows are imagined on which it is (Bonett and Price, 2012).
_IMAGINED = 1.0


@dataclass(frozen=True, eq=False, kw_only=True)
class _Corrected(FunctionOfMeans):
    """Its values are the label, whether a row is checked, and there the label and the truth."""

    def _mean(self, design: SurveyDesign, name: str) -> Floats:
        return Moments(design, self.source.powers(name)).values

    def _checked(self, design: SurveyDesign) -> Floats:
        """The rows, or with clusters the clusters, that were checked in each group."""
        share = self.source.means("known")
        return replace(design, weight=design.weight * share, square=design.square * share).units()

    def _trust(self, design: SurveyDesign, means: Mapping[str, Floats]) -> Floats:
        """The weight on the model's labels that makes the variance least, from 0 to 1."""
        share, people = means["known"], design.people
        label, truth = (divide(means[name], share) for name in ("known_label", "truth"))
        covariance = divide(self._mean(design, "product"), share) - label * truth
        variance = Moments(design, self.source.powers("label")).second * divide(people, people - 1)
        trust = divide(covariance * (1 - share), variance)
        return np.nan_to_num(trust, posinf=0, neginf=0).clip(0, 1)

    def linearised(self, design: SurveyDesign, means: Mapping[str, Floats]) -> Linearised:
        share = np.where(self._checked(design).round(6) >= _FEWEST_CHECKED, means["known"], np.nan)
        trust = self._trust(design, means)
        on_rest = np.where(trust > 0, divide(trust, 1 - share), 0.0)
        labelled = on_rest * (means["label"] - means["known_label"])
        correction = (means["truth"] - trust * means["known_label"]) / share
        return labelled + correction, {
            "label": on_rest,
            "known": np.where(trust > 0, divide(labelled, 1 - share), 0.0) - correction / share,
            "known_label": -on_rest - trust / share,
            "truth": 1 / share,
        }

    @cached_property
    def _spread(self) -> float:
        """The standard deviation of the true values."""
        truth = Moments(self.everyone, self.source.powers("truth"))
        share = self._mean(self.everyone, "known")[0]
        square, mean = (truth.second[0] + truth.values[0] ** 2) / share, truth.values[0] / share
        return float(np.sqrt(max(square - mean**2, 0)))

    def sample(self, design: SurveyDesign, moments: Moments) -> Means:
        checked, is_share = self._checked(design), self.asked.is_bounded
        imagined = _IMAGINED * divide(1 if is_share else 2 * self._spread, checked) ** 2
        found = moments.mean()
        return replace(
            found,
            values=found.values.clip(0, 1) if is_share else found.values,
            variances=found.variances + imagined,
            df=np.minimum(found.df, checked - 1),
            limits=(0, 1) if is_share else found.limits,
        )

    def estimate(self, design: SurveyDesign) -> GroupEstimates:
        return replace(super().estimate(design), method="prediction-powered")

    @cached_property
    def scale(self) -> MetricScale:
        if self.asked.is_bounded:
            return MetricScale(min(self.value, 1 - self.value), span=1.0)
        return MetricScale(self._spread, self.value)

    def caveats(self, grouping: Grouping, estimated: GroupEstimates) -> list[Caveat]:
        """Rows that were checked because of their labels say nothing true about the others."""
        design = self.design_of(grouping)
        means = self.means(design)
        label, share = means["label"], means["known"]
        slopes = np.array([-share, -label, np.ones(design.size), 0 * label])
        error = self.error_of(design, (np.nan_to_num(slopes), np.ones(design.size)))
        # Under random checking the variance is known too, which guards against a few alike.
        spread = Moments(design, self.source.powers("label")).second
        variance = np.maximum(error.variance, divide(spread * share * (1 - share), design.people))
        z = divide(means["known_label"] - share * label, np.sqrt(variance))
        is_unlike = (abs(z) > critical_value(_FALSE_ALARM / 2 / design.size)) & (share < 1 - 1e-9)
        if not (is_unlike := is_unlike & (spread > 0)).any():
            return []
        at = int(np.where(is_unlike, abs(z), 0).argmax())
        own, whole = (
            wording.amount(self.metric, each[at]) for each in (means["known_label"] / share, label)
        )
        who = wording.group_name(grouping.groups[at])
        text = (
            f"the checked rows do not look random, since in {who} the model's own figure is {own} "
            f"among them and {whole} among all"
        )
        step = "Check rows that are picked at random within each group, whatever their labels."
        return [caveats.no_verdict("checked_not_random", text, step)]


def read_checked(
    table: Dataset, options: MeasureOptions, asked: Sequence[MetricRequest], columns: Sequence[str]
) -> MetricBatch:
    specs = with_same_positives(table, {"label": columns[0], "checked": str(options.checked)})
    flagged = [role for role, spec in specs.items() if is_condition(table, spec)]
    query = Query(
        table,
        options,
        flags={role: Flag(specs[role], required=role == "label") for role in flagged},
        numbers={
            role: amount(spec, required=role == "label")
            for role, spec in specs.items()
            if role not in flagged
        },
    )
    label, truth = (nw.col(role).cast(nw.Float64) for role in specs)
    is_known = truth >= 0 if "checked" in flagged else ~truth.is_null()
    known = nw.when(is_known).then(1.0).otherwise(0.0)
    truth = nw.when(is_known).then(truth).otherwise(0.0)
    signs = {"is_amount": (truth != 0) & (truth != 1), "is_negative": truth < 0, "known": known}
    tally = query.tally(sums=signs)
    if not tally.sums["known"].any():
        raise TooLittleDataError(
            f'"{options.checked}" has no value in any row; fill in a random part of it'
        )
    if "label" in flagged and tally.sums["is_amount"].any():
        raise BadValueError(
            f'--mean "{columns[0]}" is a share, and "{options.checked}" holds amounts; give '
            "--checked "
            "the same condition on its own column"
        )
    values = {"label": label, "known": known, "known_label": known * label, "truth": truth}
    cells = CellSums(query, tally).moments({**values, "product": truth * label}, [list(values)])

    own = mean_of(asked[0], columns[0])
    if not tally.sums["is_amount"].any():
        own = share_of(own, table, columns[0], tally.positive.get("label", ["1"]))
    plain = own.worded(
        f"uncorrected {own.definition.words}",
        "The model's own figure, which is shown and not judged.",
        is_share=own.is_bounded and "label" in flagged,
    )
    meaning = f"An estimate of “{options.checked}” in all rows, made with “{columns[0]}”."
    own = own.worded(f"corrected {own.definition.words}", meaning, is_share=own.is_bounded)
    figures = [
        _Corrected(
            asked=own,
            values=list(values),
            every_value=list(values),
            lowest=-np.inf if tally.sums["is_negative"].any() else 0.0,
            when_undefined=f"fewer than {_FEWEST_CHECKED} rows were checked",
            source=cells,
        ),
        FunctionOfMeans(
            asked=plain,
            name=f"{own.name} (uncorrected)",
            is_shown_only=True,
            values=["label"],
            every_value=["label"],
            source=cells,
        ),
    ]
    said = f'"{columns[0]}" is corrected with the rows in which "{options.checked}" has a value.'
    assumed = (
        "Within each group, the checked rows were picked at random, and their values are true."
    )
    return MetricBatch(tally, [figures], [said], assumptions=[assumed])
