"""What a pay report gives: means, medians, percentage gaps, quartile bands and the cost."""

from collections.abc import Mapping, Sequence

import numpy as np

from evenhand.analyses.explain.pairs import Pair
from evenhand.analyses.explain.subject import Response
from evenhand.core.results import Cell, Gap, Table
from evenhand.core.wording import group_name
from evenhand.data import People
from evenhand.judge import Grouping
from evenhand.stats.arrays import Floats, divide
from evenhand.stats.design import SurveyDesign

BANDS = ("lowest", "lower_middle", "upper_middle", "highest")


def tables(
    subject: Response, groupings: Sequence[Grouping], adjusted: Mapping[Pair, Gap]
) -> list[Table]:
    """`groupings` are of everyone, and `adjusted` of those who have every feature."""
    people, y = subject.everyone, subject.of_everyone.values
    described = [_described(pair, y) for pair in Pair.all(people, groupings, subject.options)]
    costs = [row for pair, gap in adjusted.items() if (row := _cost(pair, subject.values, gap))]
    return [
        Table(
            name="amounts",
            title="Means and medians",
            columns=(
                *("group", "reference", "mean", "reference_mean", "mean_gap"),
                *("median", "reference_median", "median_gap"),
            ),
            rows=described,
            percent=("mean_gap", "median_gap"),
            note="A gap is a share of the reference's figure; below zero, the group gets less.",
        ),
        Table(
            name="cost_of_closing",
            title="Closing the adjusted gap",
            columns=(
                *("group", "people", "adjusted_gap", "adjusted_gap_low", "adjusted_gap_high"),
                *("cost", "cost_low", "cost_high"),
            ),
            rows=costs,
            percent=("adjusted_gap",),
            note="The cost of closing the linear adjusted gap for the group's people in this "
            "table: a rise, or for a burden a refund. It is 0 where they already fare better.",
        ),
        Table(
            name="quartile_bands",
            title="Who is in each quarter of the amounts",
            columns=("group", *BANDS),
            rows=[row for grouping in groupings for row in _bands(people, y, grouping)],
            percent=BANDS,
            note="People with the same amount are shared between quarters in proportion.",
        ),
    ]


def median(values: Floats, weight: Floats) -> float:
    order = np.argsort(values)
    through = (weight[order].cumsum() / weight.sum()).round(12)
    middle = [np.searchsorted(through, 0.5, side=side) for side in ("left", "right")]
    return float(values[order][middle].mean())


def _described(pair: Pair, y: Floats) -> list[Cell]:
    design, y = pair.design, y[pair.rows]
    medians = [median(y[design.group == s], design.weight[design.group == s]) for s in (0, 1)]
    row: list[Cell] = [*pair.names]
    for theirs, ours in (design.mean(design.weight * y).tolist(), medians):
        row += [ours, theirs, ours / theirs - 1 if theirs > 0 else None]
    return row


def _cost(pair: Pair, y: Floats, adjusted: Gap) -> list[Cell] | None:
    if adjusted.value is None:
        return None
    design, y = pair.design, y[pair.rows]
    ends, own = np.array([adjusted.value, adjusted.low, adjusted.high]), y[design.group == 1]
    if pair.options.log:
        relative, cost = np.expm1(ends), own.sum() * np.expm1(-ends)
    else:
        # Of what the group would get with the gap closed, as on the log scale.
        due = design.mean(design.weight * y)[1] - adjusted.value
        relative, cost = divide(ends, due if due > 0 else np.nan), -ends * len(own)
    # What closes the gap in a burden is a refund.
    cost = (-cost if pair.options.positive_is == "burden" else cost).clip(0)
    return [pair.names[0], len(own), *relative.tolist(), cost.item(0), *sorted(cost[1:].tolist())]


def _bands(people: People, y: Floats, grouping: Grouping) -> list[list[Cell]]:
    shares = quartile_shares(grouping.design(people), y)
    return [[group_name(g), *row] for g, row in zip(grouping.groups, shares, strict=True)]


def quartile_shares(design: SurveyDesign, y: Floats) -> Floats:
    """For each group, its share of each quarter. People who tie are shared out in proportion."""
    weight = design.weight * (design.group >= 0)
    level = np.unique(y, return_inverse=True)[1]
    share = np.bincount(level, weight) / weight.sum()
    top, shares = share.cumsum(), []
    for start in np.arange(4) / 4:
        inside = (np.minimum(top, start + 0.25) - np.maximum(top - share, start)).clip(0)
        part = np.where(share > 0, divide(inside, share), 0)
        shares.append(4 * design.total(weight * part[level]) / weight.sum())
    return np.transpose(shares)
