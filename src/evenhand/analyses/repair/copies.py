"""Tells the copies that oversampling makes of a row from different people who are alike.

A model that is tested on copies of its training rows passes by memory. Copies also narrow every
interval, and give the rare outcome a share that it will not have among new people.
"""

from collections.abc import Container
from dataclasses import replace

import numpy as np
import pandas as pd
from msgspec import structs

from evenhand.core.messages import coded
from evenhand.data import People
from evenhand.data.cells import cell_numbers
from evenhand.stats.arrays import Floats, Ints, Mask

COPY = "copy of another row"
# Equal rows are copies where there are this many times more of them than chance would give.
_BEYOND_CHANCE = 20
# Oversampling copies many different rows, and makes up a good part of the rows with that outcome.
_FEWEST_COPIED, _LEAST_SHARE = 10, 0.1


def without_copies(people: People, protected: Container[str]) -> People:
    """With one of each copied row. Counts and clusters say already which rows are one person."""
    if people.rows.people is not None or people.cluster is not None:
        return people
    if not (extra := int((is_copy := _copies(people, protected)).sum())):
        return people
    warning = coded(
        "copied_rows",
        f"{extra:,} rows repeat another far more often than chance would, as after oversampling, "
        "and were left out as copies. If they are different people, give --cluster a column "
        "that tells them apart.",
    )
    rows = people.rows
    rows = structs.replace(rows, used=rows.used - extra, left_out={**rows.left_out, COPY: extra})
    kept = people.take(np.flatnonzero(~is_copy))
    return replace(kept, rows=rows, warnings=(*people.warnings, warning))


def _copies(people: People, protected: Container[str]) -> Mask:
    equal, by_chance = _equal_rows(people, protected)
    times, nth = np.bincount(equal)[equal], pd.Series(equal).groupby(equal).cumcount().to_numpy()
    is_one_person = np.maximum(times - 1, 1) > _BEYOND_CHANCE * by_chance
    is_copy = np.zeros(len(people), bool)
    for own in (people.flags["outcome"] == value for value in (-1, 0, 1)):
        each = times[own & is_one_person & (nth == 0)]
        if (each > 1).sum() >= _FEWEST_COPIED and (each - 1).sum() >= _LEAST_SHARE * own.sum():
            # Common rows mix people and copies, and are thinned as the rare ones are on average.
            kept = np.where(is_one_person, 1, np.rint(times / each.mean()).clip(1))
            is_copy |= own & (nth >= kept)
    return is_copy


def _equal_rows(people: People, protected: Container[str]) -> tuple[Ints, Floats]:
    """A number that equal rows share, and how many other people would have each row by chance."""
    size, labels = len(people), [each.codes for each in people.labels.values()]
    columns = [column for name, column in people.frame.items() if name not in protected]
    features = [pd.factorize(c.astype(str) if c.dtype == object else c)[0] + 1 for c in columns]
    kind, _ = cell_numbers([people.flags["outcome"], *labels], size)
    alike, _ = cell_numbers(features, size)
    equal, _ = cell_numbers([alike, kind], size)
    times, of_kind = np.bincount(equal)[equal], np.bincount(kind)[kind]
    # Two estimates of how common these features are: from each column by itself, and from the
    # people of another group or outcome who have them all.
    by_column = np.ones(size)
    for codes in features:
        by_column *= (np.bincount(codes)[codes] - times) / size
    by_others = (np.bincount(alike)[alike] - times) / np.maximum(size - of_kind, 1)
    return equal, of_kind * np.maximum(by_column, by_others)
