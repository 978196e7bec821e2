"""Sums over cells that the engine computes, for figures that a plain count cannot give."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import reduce
from itertools import combinations_with_replacement
from math import factorial, prod
from operator import mul
from typing import TYPE_CHECKING, Any

import narwhals as nw
import numpy as np
from numpy.typing import NDArray

from evenhand.data.cells import cell_numbers, totals
from evenhand.data.engines.base import Frame
from evenhand.data.people import People
from evenhand.data.query import Query
from evenhand.data.tally import Tally
from evenhand.stats.arrays import Floats, Ints, divide
from evenhand.stats.design import SurveyDesign
from evenhand.stats.moments import Powers

if TYPE_CHECKING:
    from evenhand.judge import Grouping

# Beyond this many cells, clusters are merged into random groups (Wolter, 2007, chapter 2). The
# variance stays unbiased, at the cost of some degrees of freedom.
_MOST_CELLS = 300_000
_FEWEST_UNITS = 200
# A cell's variance must be this share of its mean square, so its fourth moment keeps ten digits.
_FIRST_ROWS, _LEAST_SPREAD = 10_000, 1e-3


@dataclass(frozen=True)
class Cells:
    """Columns of sums, in an order that does not depend on the engine."""

    columns: Mapping[str, NDArray[Any]]
    origin: Ints
    """For each cell, one in the first tally with the same labels; -1 if there is none."""

    def __getitem__(self, name: str) -> NDArray[Any]:
        return self.columns[name]

    def design(self, grouping: "Grouping") -> SurveyDesign:
        return self.grouped(grouping.index, len(grouping.groups))

    def grouped(self, index: Ints, size: int) -> SurveyDesign:
        """`index` gives the group of each cell of the first tally."""
        return self._design(np.append(index, -1)[self.origin], size)

    def together(self) -> SurveyDesign:
        """Everyone as one group."""
        return self._design(np.zeros(len(self.origin), np.int64), 1)

    def _design(self, group: Ints, size: int) -> SurveyDesign:
        return SurveyDesign(
            group, size, self["count"], self["weight"], self["square"], self.columns.get("unit")
        )

    def powers(self, name: str) -> Powers:
        """The sums that `CellSums.power_sums` or `moments` asked for."""
        centre = self.columns.get(f"{name}_centre", np.zeros(len(self.origin)))
        weighted = [self[f"{name}_w{k}"] for k in range(1, 5)]
        squared = [self.columns.get(f"{name}_q{k}", weighted[k - 1]) for k in range(1, 5)]
        return Powers(centre, [self["weight"], *weighted], [self["square"], *squared])

    def means(self, name: str) -> Floats:
        """Each cell's mean of a value that `moments` was given."""
        beyond = np.nan_to_num(divide(self[f"{name}_w1"], self["weight"]))
        return np.asarray(self[f"{name}_centre"] + beyond)

    def powers_of_sum(self, factors: Mapping[str, Floats], constant: Floats) -> Powers:
        """Those of `constant` plus each value times its factor, which may differ between cells.

        `moments` must have been given these values as `joint` ones.
        """
        sums = {"w": [self["weight"]], "q": [self["square"]]}
        for k in range(1, 5):
            for each in sums.values():
                each.append(np.zeros(len(constant)))
            for names in combinations_with_replacement(sorted(factors), k):
                ways = factorial(k) / prod(map(factorial, Counter(names).values()))
                factor = ways * np.prod([factors[name] for name in names], axis=0)
                weighted = self[_product_name(names, "w")]
                sums["w"][k] += factor * weighted
                sums["q"][k] += factor * self.columns.get(_product_name(names, "q"), weighted)
        centres = (factor * self[f"{name}_centre"] for name, factor in factors.items())
        return Powers(sum(centres, constant), sums["w"], sums["q"])


def _product_name(names: Sequence[str], letter: str) -> str:
    """The column that sums a product of values, with weights (w) or with squared weights (q)."""
    return f"{'_'.join(names) if len(set(names)) > 1 else names[0]}_{letter}{len(names)}"


def merged_cells(people: People, keys: Sequence[Ints]) -> tuple[Cells, Ints]:
    """People who are alike in their labels, cluster, weight and `keys`; and one of each cell."""
    each = people.weight / people.count
    columns = [*(labels.codes for labels in people.labels.values()), *keys]
    columns += [
        (each / each.max()).round(12),
        *([] if people.cluster is None else [people.cluster]),
    ]
    cell, first = cell_numbers(columns, len(people))
    amounts = {"count": people.count, "weight": people.weight, "square": people.design.square}
    sums = {name: totals(cell, amount, len(first)) for name, amount in amounts.items()}
    unit = {} if people.cluster is None else {"unit": people.cluster[first]}
    return Cells({**sums, **unit}, first), first


class CellSums:
    """A query's rows, with its labels under names that nothing here can collide with."""

    def __init__(self, query: Query, tally: Tally, rows: Frame | None = None) -> None:
        self.query, self.tally = query, tally
        self.labels = {name: f"_label{at}" for at, name in enumerate(tally.labels)}
        names = {query.label_column(name): own for name, own in self.labels.items()}
        self.rows = (query.rows() if rows is None else rows).rename(names)

    @property
    def is_plain(self) -> bool:
        """Whether each row is one independent person."""
        counted = self.tally.rows.people is not None
        return not (counted or self.tally.weighted or self.tally.clustered)

    @property
    def square(self) -> nw.Expr:
        """A row's sum of squared person weights."""
        weight = nw.col("weight")
        return weight * weight / nw.col("count") if self.tally.weighted else weight

    def power_sums(self, name: str, centred: nw.Expr) -> dict[str, nw.Expr]:
        return self._product_sums({name: centred}, ())

    def _product_sums(
        self, centred: Mapping[str, nw.Expr], joint: Sequence[Sequence[str]]
    ) -> dict[str, nw.Expr]:
        weights = {"w": nw.col("weight")} | ({"q": self.square} if self.tally.weighted else {})
        return {
            _product_name(names, letter): reduce(mul, (centred[name] for name in names), weight)
            for together in (*([name] for name in centred), *joint)
            for letter, weight in weights.items()
            for k in range(1, 5)
            for names in combinations_with_replacement(sorted(together), k)
        }

    def moments(self, values: Mapping[str, nw.Expr], joint: Sequence[Sequence[str]] = ()) -> Cells:
        """Sums of powers about each cell's own mean, so that large values keep their digits.

        For each set of names in `joint`, the products of those values are summed as well.
        """
        labels = list(self.labels.values())
        rows = self.rows.with_columns(**values)
        is_large = self.tally.rows.used > _MOST_CELLS and not self.tally.clustered
        if is_large and (cells := self._about_first_rows(rows, list(values), joint)):
            return cells
        # Clipped, so that a constant is its own mean exactly.
        means = rows.group_by(labels).agg(
            *(nw.col(name).mean().alias(f"{name}_centre") for name in values),
            *(nw.col(name).min().alias(f"{name}_least") for name in values),
            *(nw.col(name).max().alias(f"{name}_most") for name in values),
        )
        means = means.select(
            *labels,
            *(
                nw.col(f"{name}_centre").clip(nw.col(f"{name}_least"), nw.col(f"{name}_most"))
                for name in values
            ),
        )
        frame = self.with_units(rows.join(means, on=labels), len(self.tally))
        sums = self._product_sums({n: nw.col(n) - nw.col(f"{n}_centre") for n in values}, joint)
        centres = {f"{name}_centre": nw.col(f"{name}_centre").min() for name in values}
        return self.sum(frame, sums=sums, extremes=centres)

    def _about_first_rows(
        self, rows: Frame, names: Sequence[str], joint: Sequence[Sequence[str]]
    ) -> Cells | None:
        """In one pass, about the mean of the first rows. None if a cell lies too far from that."""
        first = self.query.fetch(rows.head(_FIRST_ROWS).select(nw.col(*names).mean()))
        centres = {name: float(np.nan_to_num(first[name][0])) for name in names}
        rows = rows.with_columns(nw.col(name) - centre for name, centre in centres.items())
        cells = self.sum(rows, sums=self._product_sums({n: nw.col(n) for n in names}, joint))
        for name in names:
            total, squares = cells[f"{name}_w1"], cells[f"{name}_w2"]
            if not (total**2 <= (1 - _LEAST_SPREAD) * squares * cells["weight"]).all():
                return None
        size = len(cells.origin)
        centred = {f"{name}_centre": np.full(size, centre) for name, centre in centres.items()}
        return Cells({**cells.columns, **centred}, cells.origin)

    def with_units(
        self, frame: Frame, cells_each: int, column: str = "cluster", among: Frame | None = None
    ) -> Frame:
        """Adds `unit`, a number for the row's cluster, where a unit may span `cells_each` cells.

        `among` is a frame that holds every cluster, and is smaller than the rows.
        """
        if column not in frame.collect_schema():
            return frame
        number = nw.col(column).rank("ordinal").cast(nw.Int64) - 1
        if self.tally.rows.used > _MOST_CELLS:
            number %= max(_MOST_CELLS // cells_each, _FEWEST_UNITS)
        every = self.rows if among is None else among
        units = every.select(column).drop_nulls().unique().with_columns(unit=number)
        return frame.join(units, on=column, how="left").with_columns(nw.col("unit").fill_null(-1))

    def sum(
        self,
        frame: Frame,
        keys: Sequence[str] = (),
        sums: Mapping[str, nw.Expr] | None = None,
        extremes: Mapping[str, nw.Expr] | None = None,
    ) -> Cells:
        """Total `sums` by `keys` and by whichever labels and `unit` the frame holds.

        `extremes` are whole aggregations, such as `nw.col("score").min()`.
        """
        held = frame.collect_schema().names()
        labels = {name: own for name, own in self.labels.items() if own in held}
        by = [*labels.values(), *keys, *(["unit"] if "unit" in held else [])]
        sums = {"count": nw.col("count"), **(sums or {})}
        if self.tally.weighted:
            sums = {"weight": nw.col("weight"), "square": self.square} | sums
        totals = [nw.col(name).sum().cast(nw.Float64) for name in sums]
        grouped = frame.with_columns(**sums).group_by(by).agg(*totals, **(extremes or {}))
        found = self.query.fetch(grouped)
        order = np.lexsort([found[name] for name in reversed(by)])
        columns = {name: values[order] for name, values in found.items()}
        columns = dict.fromkeys(("weight", "square"), columns["count"]) | columns
        codes = {name: columns[own] for name, own in labels.items()}
        return Cells(columns, self._origins(codes, len(order)))

    def _origins(self, codes: Mapping[str, NDArray[Any]], length: int) -> Ints:
        known = len(self.tally)
        both = [np.concatenate([self.tally.labels[name].codes, codes[name]]) for name in codes]
        numbers, first = cell_numbers(both, known + length)
        return np.where(first < known, first, -1)[numbers[known:]]
