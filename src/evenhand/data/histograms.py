"""Fine histograms counted in the engine, whose size does not grow with the rows."""

import math
from collections.abc import Sequence

import narwhals as nw
import numpy as np

from evenhand.data.query import Query
from evenhand.stats.histogram import Histogram

# Buckets are this many to each factor of e.
_FINENESS = 3000
_TINY, _HUGE = 1e-307, 1e308
_STEPS = 2000
MOST_ZOOMS = 10


def zoomed(step: nw.Expr, value: nw.Expr, ranges: Sequence[tuple[float, float]]) -> nw.Expr:
    """`step`, but inside each range the value rounded down to one of 200 to 2,000 steps."""
    for least, most in ranges:
        if least < most:
            inside = value.is_between(least, most)
            step = nw.when(inside).then(floored(value, least, most)).otherwise(step)
    return step


def floored(value: nw.Expr, least: float, most: float) -> nw.Expr:
    width = max(most / _STEPS - least / _STEPS, max(abs(least), abs(most)) * 1e-15, 1e-300)
    digits = -math.ceil(math.log10(width))
    power = 10.0 ** abs(digits)

    def back(steps: nw.Expr) -> nw.Expr:
        return steps / power if digits > 0 else steps * power

    # 0.29 × 100 is below 29 in binary, so round to the nearest step and then compare.
    nearest = ((value * power if digits > 0 else value / power) + 0.5).floor().cast(nw.Float64)
    return back(nearest - (back(nearest) > value).cast(nw.Int32))


def histograms(query: Query, names: Sequence[str]) -> dict[str, Histogram]:
    """One pass for several of a query's numbers, and more for any whose values crowd together."""
    x, found = nw.col("x"), {}
    steps = dict.fromkeys(names, nw.lit(0.0, nw.Float64))
    for zoom in range(MOST_ZOOMS):
        step = nw.lit(0.0, nw.Float64)
        for name in steps if zoom else ():
            step = nw.when(nw.col("name") == name).then(steps[name]).otherwise(step)
        keys = {"bucket": (x.abs().clip(_TINY, _HUGE).log() * _FINENESS).floor(), "below": x < 0}
        keys |= {"step": step} if zoom else {}
        keys |= {"name": nw.col("name")} if (is_several := len(steps) > 1) else {}
        frame = query.stacked(list(steps)).filter(~x.is_null()).with_columns(**keys)
        buckets = query.fetch(
            frame.group_by(*keys).agg(nw.col("count", "weight").sum(), least=x.min(), most=x.max())
        )
        for name in list(steps):
            own = np.arange(len(buckets["least"]))
            own = own[buckets["name"] == name] if is_several else own
            own = own[np.argsort(buckets["least"][own])]
            columns = (buckets[part][own].astype(float) for part in ("least", "most", "weight"))
            least, most, weight = columns
            people = float(buckets["count"][own].sum())
            found[name] = Histogram(least, most, weight, people, divisible=True)
            steps[name] = zoomed(steps[name], x, crowded := found[name].crowded_ranges())
            if not crowded:
                del steps[name]
        if not steps:
            break
    return found


def middle_values(query: Query, name: str) -> tuple[float, float]:
    """The two middle people's values, exactly; the median is halfway between. Takes no weights."""
    whole = histograms(query, [name])[name]
    through = np.cumsum(whole.weight)
    ranks = np.array([(through[-1] + 1) // 2, through[-1] // 2 + 1])
    first, last = np.searchsorted(through, ranks)
    near = nw.col(name).is_between(float(whole.least[first]), float(whole.most[last]))
    found = query.fetch(query.rows().filter(near).group_by(name).agg(nw.col("count").sum()))
    order = np.argsort(found[name])
    reached = through[first] - whole.weight[first] + np.cumsum(found["count"][order])
    lower, upper = found[name][order][np.searchsorted(reached, ranks)]
    return float(lower), float(upper)
