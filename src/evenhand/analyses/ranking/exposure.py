"""Each group's exposure, its places at the top, and its exposure for its relevance."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import narwhals as nw
import numpy as np

from evenhand.analyses.ranking.positions import ListSummary, in_top
from evenhand.core.results import Cell, Estimate, Group, Table
from evenhand.core.tables import POSITIONS
from evenhand.core.wording import attributes_name, group_name
from evenhand.data.engines.base import Frame
from evenhand.data.sums import Cells, CellSums
from evenhand.judge import Grouping, Measure
from evenhand.stats.arrays import Floats, divide
from evenhand.stats.design import SurveyDesign, degrees, unbiased
from evenhand.stats.moments import Moments
from evenhand.stats.samples import Rates, Sample
from evenhand.stats.skewed import SkewedMeans

# A few lists may all look alike by chance. With K lists, a variance is at least this over K times
# what independent items would give, much as the rule of three bounds an event never seen.
_FEW_LISTS = 15


def _heads(lists: ListSummary) -> list[int]:
    """The last positions of the ranges that the table shows."""
    steps = [3, 4, *(unit * 10**power for power in range(19) for unit in (1, 2, 5))]
    return [*sorted(step for step in steps if step < lists.longest), lists.longest]


def sum_exposure(source: CellSums, items: Frame, top: int, lists: ListSummary) -> Cells:
    exposure, weight = nw.col("exposure"), nw.col("weight")
    sums = source.power_sums("exposure", exposure) | {"top": weight * in_top(top)}
    sums |= {f"head{places}": weight * in_top(places) for places in _heads(lists)}
    keys = {"is_top": in_top(top).ceil() + in_top(top).floor()}
    if "relevance" in items.collect_schema():
        keys["is_rated"] = ~nw.col("relevance").is_null()
        relevance = nw.col("relevance").fill_null(0.0)
        sums |= {
            "relevance_w": weight * relevance,
            "relevance_squared": source.square * relevance * relevance,
            "relevance_exposure": source.square * relevance * exposure,
        }
    frame = source.with_units(items.with_columns(**keys), 3 * len(source.tally))
    return source.sum(frame, list(keys), sums)


def merit(cells: Cells, size: int) -> Floats:
    """Total exposure in each cell of the first tally."""
    return np.bincount(cells.origin + 1, cells["exposure_w1"], size + 1)[1:].astype(float)


def _mean_exposure(cells: Cells, design: SurveyDesign) -> SkewedMeans:
    powers = cells.powers("exposure")
    own, overall = Moments(design, powers), Moments(cells.together(), powers)
    # Every item could have been first or last, whatever positions a small group happened to get.
    share = (
        np.minimum(divide(_FEW_LISTS, own.units), 1)
        if design.unit is not None
        else np.exp(-own.units / 10)
    )
    wider = own.mean((0, 1), least_variance=divide(share * overall.second[0], own.people))
    if design.unit is None:
        return wider
    # Lists get the standard cluster error, unless they are all alike and it is therefore 0.
    plain = own.variance_of_mean
    variances = np.where(plain > 1e-12 * wider.variances, plain, own.mean((0, 1)).variances)
    return replace(wider, variances=variances, allowance=wider)


def _per_relevance(cells: Cells, design: SurveyDesign) -> SkewedMeans:
    """Total exposure over total relevance, with an interval by linearisation on the log scale."""
    relevance = design.total(cells["relevance_w"])
    values = np.where(relevance > 0, divide(design.total(cells["exposure_w1"]), relevance), np.nan)
    ratio, units = design.spread(values), design.units()
    scale = design.spread(divide(np.sqrt(unbiased(units)), relevance))
    exposure_squared = cells.powers("exposure").squared[2]
    totals = scale * (cells["exposure_w1"] - ratio * cells["relevance_w"])
    squares = (
        exposure_squared
        - 2 * ratio * cells["relevance_exposure"]
        + ratio**2 * cells["relevance_squared"]
    )
    variance = design.variance(totals, scale**2 * squares)
    exposure = _mean_exposure(cells, design).conservative
    least = divide(exposure.variances, exposure.values**2) * np.minimum(
        divide(_FEW_LISTS, units), 1
    )
    relative = np.sqrt(np.fmax(divide(variance, values**2), least))
    return SkewedMeans(
        values,
        (relative * values) ** 2,
        degrees(units),
        design.covariance(totals),
        (0, np.inf),
        down=np.zeros(design.size),
        up=np.fmax(relative, exposure.up),
    )


def measures(cells: Cells, grouping: Grouping, stratum: Group | None) -> Iterator[Measure]:
    def measure(
        metric: str, design: SurveyDesign, sample: Sample, method: str, reason: str
    ) -> Measure:
        return Measure(
            metric=metric,
            grouping=grouping,
            sample=sample,
            n=design.total(design.count),
            method=method,
            reasons=[reason if np.isnan(value) else None for value in sample.values],
            kinds=("difference", "ratio"),
            stratum=stratum,
        )

    design = cells.design(grouping)
    exposure = measure("exposure", design, _mean_exposure(cells, design), "student", "no items")
    everyone = Moments(cells.together(), cells.powers("exposure"))
    yield replace(exposure, spread=float(np.sqrt(everyone.second[0])))
    yield measure("top_k_rate", design, _top_rate(cells, design), "wilson", "no items")
    if "is_rated" in cells.columns:
        rated = design.among(cells["is_rated"])
        sample = _per_relevance(cells, rated)
        yield measure("exposure_per_relevance", rated, sample, "linearised", "no relevant items")


def _top_rate(cells: Cells, design: SurveyDesign) -> Rates:
    rates = design.rates(_top_share(cells))
    if design.unit is not None:
        return rates
    # The top of one list has a fixed size, which makes a clean split of a few items likelier than
    # independent rates would. Student's t allows for that.
    return replace(rates, df=degrees(design.units()))


def _top_share(cells: Cells) -> Floats:
    return np.nan_to_num(divide(cells["top"], cells["weight"])).clip(0, 1)


def top_shares(cells: Cells, grouping: Grouping, tail: float) -> Iterator[Estimate]:
    """Each group's share of the top places, among the items whose group is known."""
    if not grouping.groups:
        return
    group, in_top_share = cells.design(grouping).group, _top_share(cells)
    everyone = cells.together().among((group >= 0) & (in_top_share > 0))
    held = {name: getattr(everyone, name) * in_top_share for name in ("count", "weight", "square")}
    places = replace(everyone, **held)
    n = round(places.total(places.count)[0])
    shares = places.many_rates(group == at for at in range(len(grouping.groups)))
    figures = (each[:, 0] for each in (shares.values, *shares.interval(tail)))
    for name, value, low, high in zip(grouping.groups, *figures, strict=True):
        figures_of = {"value": value, "low": low, "high": high, "method": "wilson"}
        known = {"undefined": "no known group is in the top"} if np.isnan(value) else figures_of
        yield Estimate(metric="top_k_share", group=name, n=n, **known)


def position_table(cells: Cells, groupings: Sequence[Grouping], lists: ListSummary) -> Table:
    heads = _heads(lists)
    starts = [1, *(head + 1 for head in heads[:-1])]
    rows: list[tuple[Cell, ...]] = []
    for grouping in groupings:
        design = cells.design(grouping)
        held = np.diff(
            [design.total(cells[f"head{head}"]) for head in heads], axis=0, prepend=0
        ).clip(0)
        shares, overall = (
            divide(held, held.sum(axis=1, keepdims=True)),
            divide(held.sum(axis=0), held.sum()),
        )
        attributes = attributes_name(grouping.attributes)
        for at, name in enumerate(map(group_name, grouping.groups)):
            ranges = zip(starts, heads, shares[:, at], strict=True)
            rows += [(attributes, name, *each, overall[at]) for each in ranges]
    return POSITIONS.table(
        title="Who holds each position",
        columns=("attributes", "group", "position_from", "position_to", "share", "overall_share"),
        rows=rows,
        percent=("share", "overall_share"),
        detail=True,
    )
