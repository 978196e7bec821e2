"""From a column of decisions or scores to counted classes."""

import dataclasses
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from evenhand.analyses.compare.options import CompareOptions
from evenhand.core.errors import (
    BadOptionsError,
    BadValueError,
    TooLargeError,
    TooLittleDataError,
    quoted,
)
from evenhand.core.wording import data_value, in_full
from evenhand.data import Dataset, Flag, Label, Labels, Number, Query, Tally
from evenhand.data.histograms import histograms
from evenhand.data.values.labels import read_bands
from evenhand.data.values.words import is_number, spelling_key
from evenhand.stats.arrays import Floats, Ints

_POSITIVE = ("1", "yes", "y", "true")
_MOST_CLASSES = 1000
_MOST_NUMERIC_CLASSES = 50
# Shares such as 0.333, 0.333 and 0.333 are meant to add up to 1.
_ROUNDING = 0.0101


@dataclass(frozen=True)
class ClassTally:
    """A tally, with the class of each cell under each column that was asked for."""

    tally: Tally
    columns: list[Labels]


def score_edges(table: Dataset, options: CompareOptions) -> tuple[float, ...] | None:
    if options.score is None:
        return None
    column = table.column(options.score)
    given = [edges for name, edges in options.bins.items() if _names(name, column)]
    if given:
        return given[0]
    everyone = dataclasses.replace(options, group=(), strata=(), bins={}, cluster=None)
    query = Query(table, everyone, numbers={"score": Number(column)})
    scores = histograms(query, ["score"])["score"]
    if len(scores) < 2:
        raise TooLittleDataError(
            f'every score in "{column}" is {data_value(scores.least[0])}, so there are no '
            "bands to compare"
        )
    return tuple(scores.in_equal_shares(10, scale_of=20, slack=0.005).tolist())


def _names(name: str, column: str) -> bool:
    return name.strip().casefold() == column.strip().casefold()


def count_classes(
    table: Dataset,
    specs: Sequence[str],
    edges: tuple[float, ...] | None,
    two_valued: bool,
    options: CompareOptions,
) -> ClassTally:
    """One pass over the table. With `two_valued`, each spec may be `COL=V,V`."""
    roles = {f"prediction {at}" if at > 1 else "prediction": s for at, s in enumerate(specs, 1)}
    if two_valued:
        tally = Query(table, options, flags={role: Flag(s) for role, s in roles.items()}).tally()
        chosen = ", ".join(tally.positive[next(iter(roles))])
        two = (f"not {chosen}", chosen)
        return ClassTally(tally, [Labels(two, tally.flags[r], spec) for r, spec in roles.items()])
    columns = {role: table.column(spec) for role, spec in roles.items()}
    if edges is not None:
        banded = [*columns.values(), str(options.score)]
        others = {k: v for k, v in options.bins.items() if not any(_names(k, c) for c in banded)}
        options = dataclasses.replace(options, bins=others | dict.fromkeys(columns.values(), edges))
    labels = {
        role: Label(column, required=True, many=True, is_result=True)
        for role, column in columns.items()
    }
    tally = Query(table, options, labels=labels).tally()
    if edges is not None:  # An empty band is a class too.
        bands = read_bands(edges).values
        found = [tally.labels[role] for role in roles]
        codes = [np.array([bands.index(v) for v in own.values])[own.codes] for own in found]
        return ClassTally(tally, [Labels(bands, c, str(options.score)) for c in codes])
    for role, column in columns.items():
        values = tally.labels[role].values
        numeric = all(map(is_number, values))
        fractional = numeric and len(values) > 10 and any("." in value for value in values)
        if fractional or len(values) > (_MOST_NUMERIC_CLASSES if numeric else _MOST_CLASSES):
            raise TooLargeError(
                f'"{column}" has {len(values):,} values ({quoted(values, most=3)}), too many for '
                f"classes; give a number as --score, or choose values with {column}=V,V"
            )
    return ClassTally(tally, [tally.labels[role] for role in roles])


def aligned(columns: Sequence[Labels], extra: Sequence[str] = ()) -> tuple[list[str], list[Ints]]:
    """The classes of all the columns and of `extra`, and each column's codes into them."""
    names: dict[str, str] = {}
    for name in (*(value for column in columns for value in column.values), *extra):
        names.setdefault(spelling_key(name), name)
    place = {key: at for at, key in enumerate(names)}
    codes = [np.array([place[spelling_key(v)] for v in c.values])[c.codes] for c in columns]
    return list(names.values()), codes


def positive_class(classes: Sequence[str]) -> int | None:
    """The place of the positive one of two classes, where their names show which that is."""
    places = [
        at
        for at, name in enumerate(classes)
        if name.casefold() in _POSITIVE or f"not {name}" in classes
    ]
    return places[0] if len(classes) == 2 and len(places) == 1 else None


def expected_shares(
    expected: Mapping[str, float] | str, found: Labels, classes: Sequence[str]
) -> Floats:
    """The expected share of each class. A class in the data must be named: it may be misspelt."""
    if isinstance(expected, str):
        if len(classes) < 2:
            raise BadOptionsError(
                f'"{found.column}" has only the class {quoted(classes)}, so "uniform" is unclear; '
                "list the classes, as in --expected yes=0.5,no=0.5"
            )
        return np.full(len(classes), 1 / len(classes))
    by_key = {spelling_key(name): share for name, share in expected.items()}
    if len(by_key) < len(expected):
        raise BadValueError(f"--expected names a class twice among {quoted(expected)}; keep one")
    if unnamed := [name for name in found.values if spelling_key(name) not in by_key]:
        raise BadValueError(
            f'--expected has no share for {quoted(unnamed)}, which "{found.column}" holds; '
            f"check the spelling, or add {unnamed[0]}=0"
        )
    shares = np.array([by_key[spelling_key(name)] for name in classes])
    if abs(shares.sum() - 1) > _ROUNDING:
        raise BadValueError(
            f"the shares in --expected add up to {in_full(shares.sum())}; make that 1"
        )
    return np.asarray(shares / shares.sum())
