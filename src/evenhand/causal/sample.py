"""People's values and scores, as arrays. An entry is one row of a table, or one cell of a tally."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import NDArray

from evenhand.stats.arrays import Floats, Ints, Mask
from evenhand.stats.design import SurveyDesign

if TYPE_CHECKING:
    import pandas as pd

MOST_LEVELS = 100
"""A numeric column with more values than this is continuous."""


@dataclass(frozen=True)
class _Arrays:
    def take(self, index: Any) -> Self:
        """Keep some entries."""
        values = {field.name: getattr(self, field.name) for field in fields(self)}
        return replace(
            self, **{name: v[index] for name, v in values.items() if isinstance(v, np.ndarray)}
        )


@dataclass(frozen=True)
class Variable(_Arrays):
    """One variable's values.

    A discrete variable has `codes` (-1 is unknown), a numeric one `numbers`, and some both.
    """

    codes: Ints | None = None
    values: tuple[str, ...] = ()
    numbers: Floats | None = None
    spread: Floats | None = None
    """The variance inside each cell, where `numbers` are a tally's means."""

    @classmethod
    def discrete(cls, codes: Any, values: Sequence[str]) -> Self:
        """Make a discrete variable, which is numeric too if all its values are numbers."""
        codes = np.asarray(codes, dtype=np.int64)
        try:
            levels = np.array([*map(float, values), np.nan])
        except ValueError:
            return cls(codes, tuple(values))
        is_numeric = np.isfinite(levels[:-1]).all()
        return cls(codes, tuple(values), levels[codes] if is_numeric else None)

    @property
    def known(self) -> Mask:
        return np.isfinite(self.quantity) if self.codes is None else self.codes >= 0

    @property
    def quantity(self) -> Floats:
        """The numbers, or failing them the codes."""
        return np.asarray(self.codes if self.numbers is None else self.numbers, dtype=np.float64)

    def text(self, at: int) -> str | None:
        """Spell one entry's value; None if it is unknown."""
        if self.codes is not None:
            return self.values[self.codes[at]] if self.codes[at] >= 0 else None
        number = float(self.quantity[at])
        return repr(number).removesuffix(".0") if np.isfinite(number) else None


@dataclass(frozen=True)
class Sample:
    """Variables, and the effective sample size of each entry."""

    variables: Mapping[str, Variable]
    size: Floats

    @classmethod
    def from_frame(cls, frame: pd.DataFrame) -> Self:
        """Read a pandas frame with one person on each row."""
        variables = {}
        for name, column in frame.items():
            if column.dtype.kind in "iuf" and column.nunique() > MOST_LEVELS:
                variables[str(name)] = Variable(numbers=column.to_numpy(float, na_value=np.nan))
            else:
                codes, values = column.factorize(sort=True)
                variables[str(name)] = Variable.discrete(codes, [str(value) for value in values])
        return cls(variables, np.ones(len(frame)))

    def __len__(self) -> int:
        return len(self.size)

    def take(self, index: Any, names: Iterable[str] | None = None) -> Sample:
        """Keep some entries, and some variables."""
        kept = self.variables if names is None else names
        return Sample({name: self.variables[name].take(index) for name in kept}, self.size[index])

    def known(self, names: Iterable[str]) -> Mask:
        """Mark the entries that have a value for every one of these variables."""
        known = self.size > 0
        for name in names:
            known &= self.variables[name].known
        return known

    def is_discrete(self, names: Iterable[str]) -> bool:
        return all(self.variables[name].codes is not None for name in names)

    def strata(self, names: Iterable[str]) -> Ints:
        """Number the combinations of values that occur, in the order of the values."""
        variables = (self.variables[name] for name in names)
        codes = [number_distinct(v.quantity) if v.codes is None else v.codes for v in variables]
        return combine(codes, len(self))

    def describe(self, at: int, names: Iterable[str]) -> dict[str, str]:
        """Spell one entry's known values."""
        texts = {name: self.variables[name].text(at) for name in names}
        return {name: text for name, text in texts.items() if text is not None}

    def canonical_order(self, *more: Floats) -> Ints:
        """Sort the entries by value, so that nothing random depends on the order of the rows."""
        columns = [self.variables[name].quantity for name in sorted(self.variables)]
        return np.lexsort([*columns, self.size, *more])


@dataclass(frozen=True)
class Scores(_Arrays):
    """Sums over each entry's people, of weights w and scores f, that give means and variances."""

    count: Floats
    w: Floats
    wf: Floats
    ww: Floats
    wwf: Floats
    wwff: Floats
    cluster: Ints | None = None

    @classmethod
    def of_rows(cls, score: Floats, count: Any, weight: Floats, cluster: Ints | None) -> Self:
        """Sum rows. `weight` is the total over the `count` people on a row."""
        ww = weight**2 / count
        people = np.asarray(count, dtype=np.float64)
        return cls(people, weight, weight * score, ww, ww * score, ww * score**2, cluster)

    @property
    def mean(self) -> Floats:
        return self.wf / self.w

    @property
    def is_binary(self) -> bool:
        """Whether every score is 0 or 1, and so its own square."""
        return bool(np.allclose(self.wwff, self.wwf, rtol=1e-9, atol=0))

    @property
    def spread(self) -> float:
        """The standard deviation; of yes and no, the share who got the rarer."""
        mean, square = (float(each.sum() / self.ww.sum()) for each in (self.wwf, self.wwff))
        if self.is_binary:
            return min(mean, 1 - mean)
        variance = square - mean**2
        return variance**0.5 if variance > 1e-12 * square else 0.0

    def pooled(self, cell: Ints) -> Scores:
        """Add up the entries of each cell, which must not span clusters."""
        sums = (self.count, self.w, self.wf, self.ww, self.wwf, self.wwff)
        count, w, wf, ww, wwf, wwff = (total(cell, values) for values in sums)
        cluster = None if self.cluster is None else self.cluster[first_of_each(cell)]
        return Scores(count, w, wf, ww, wwf, wwff, cluster)

    def design(self, part: Ints, parts: int = 0) -> SurveyDesign:
        size = max(parts, int(part.max(initial=-1)) + 1)
        return SurveyDesign(part, size, self.count, self.w, self.ww, self.cluster)

    def terms(self, slope: Any, offset: Any) -> tuple[Floats, Floats]:
        """Each entry's sum of w (slope f + offset), and of its square, for a design's variance."""
        squares = slope**2 * self.wwff + 2 * slope * offset * self.wwf + offset**2 * self.ww
        return slope * self.wf + offset * self.w, squares


def total(part: Ints, values: Any, parts: int = 0) -> Floats:
    """Sum the values in each part."""
    return np.asarray(np.bincount(part, values, minlength=parts), dtype=np.float64)


def number_distinct(values: NDArray[Any]) -> Ints:
    return np.unique(values, return_inverse=True)[1]


def combine(codes: Iterable[Ints], length: int) -> Ints:
    """Number the distinct rows of several columns of codes, from 0 and in sorted order."""
    key = np.zeros(length, dtype=np.int64)
    for column in codes if length else ():
        key = key * (column.max() + 2) + column + 1
        if key.max() <= 4 * length + 1000:
            key = np.cumsum(np.bincount(key) > 0)[key] - 1
        else:
            key = np.asarray(number_distinct(key))
    return key


def first_of_each(part: Ints) -> Ints:
    """Find the first entry of each part, where parts are numbered without gaps."""
    first = np.full(part.max(initial=-1) + 1, len(part))
    np.minimum.at(first, part, np.arange(len(part)))
    return first
