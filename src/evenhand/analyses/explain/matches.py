"""Matched pairs for file review: each refused person beside the most similar people of the
reference who were not refused."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import KDTree

from evenhand.analyses.explain.pairs import Pair
from evenhand.analyses.explain.subject import Response
from evenhand.causal.sample import combine
from evenhand.core.frozen import FrozenList
from evenhand.core.results import Cell, Table
from evenhand.core.wording import listed
from evenhand.data import Dataset
from evenhand.data.people import as_cell
from evenhand.data.strays import scale_among
from evenhand.judge import Draft
from evenhand.stats.arrays import Floats, Ints

_CLOSE = 0.5
"""In standard deviations, the distance up to which a pair counts as close."""


def matched_pairs(table: Dataset, subject: Response, pairs: Sequence[Pair]) -> Draft:
    options, people = subject.options, subject.people
    is_favoured = (subject.y == 1) == (options.sign > 0)
    places, reach = _places(subject)
    # The fitted chance of the favourable decision, by straight lines and without the groups.
    strength = (options.sign * (subject.y - subject.residual)).round(9)
    shown = [subject.names(table), *(_cells(people.frame[name]) for name in subject.variables)]
    trees: dict[object, tuple[Ints, KDTree]] = {}
    counts: list[list[Cell]] = []
    rows: list[Sequence[Cell]] = []
    for pair in pairs:
        index = pair.grouping.index
        refused: Ints = np.flatnonzero((index == pair.place) & ~is_favoured)
        if pair.grouping not in trees:
            approved: Ints = np.flatnonzero((index == pair.against) & is_favoured)
            trees[pair.grouping] = approved, KDTree(places[approved], balanced_tree=False)
        approved, tree = trees[pair.grouping]
        ranks = list(range(1, options.matches + 1))
        distance, at = tree.query(places[refused], ranks, distance_upper_bound=reach, workers=-1)
        # The closest pairs come first, as those are the files to read.
        order = np.lexsort((people.row[refused], distance[:, 0]))
        refused, distance, at = refused[order], distance[order], at[order]
        person, rank = np.nonzero(np.isfinite(distance))
        ours, theirs, apart = refused[person], approved[at[person, rank]], distance[person, rank]
        is_weaker = strength[theirs] <= strength[ours]
        sides = [column[side].tolist() for column in shown for side in (ours, theirs)]
        figures = (rank + 1).tolist(), apart.round(6).tolist(), is_weaker.tolist()
        names = [[name] * len(ours) for name in pair.names]
        # These cells are plain already, and there may be a million of them to check.
        rows += map(FrozenList, zip(*names, *sides[:2], *figures, *sides[2:], strict=True))
        kinds = person, person[apart <= _CLOSE], person[(apart <= _CLOSE) & is_weaker]
        counts.append([*pair.names, len(refused), *(len(np.unique(each)) for each in kinds)])
    return Draft(tables=[_counts(counts, subject), _list(rows, subject)])


def _places(subject: Response) -> tuple[Floats, float]:
    """Each person's coordinates, and a distance that only a different category exceeds."""
    numbers = []
    for name, each in subject.variables.items():
        if each.codes is None:
            scale = scale_among(subject.people, each.quantity, f'"{name}"')[0]
            numbers.append((each.quantity - each.quantity.mean()) / (scale.deviation or 1))
    reach = 1 + float(sum(np.ptp(each) for each in numbers))
    codes = (each.codes for each in subject.variables.values() if each.codes is not None)
    return np.column_stack([*numbers, 2 * reach * combine(codes, len(subject.y))]), reach


def _cells(column: Any) -> NDArray[Any]:
    if column.dtype.kind in "iufb":
        return np.asarray(column)
    codes, values = column.factorize()
    return np.asarray(np.array([as_cell(each) for each in values], dtype=object)[codes])


def _counts(rows: Sequence[Sequence[Cell]], subject: Response) -> Table:
    same = [name for name, each in subject.variables.items() if each.codes is not None]
    near = [name for name in subject.variables if name not in same]
    rules = [f"have the same {listed(same, 20)}"] if same else []
    rules += [f"are nearest in {listed(near, 20)}, in standard deviations"] if near else []
    return Table(
        name="matched_pair_counts",
        title="Matched pairs for file review",
        columns=("group", "reference", "refused", "matched", "close", "close_and_no_stronger"),
        rows=rows,
        note=f"Comparators got the favourable decision, and {' and '.join(rules)}. Close means a "
        f"distance of at most {_CLOSE}. A comparator is no stronger if the features predict the "
        "favourable decision no more for them than for the refused person. A fair lender has such "
        "pairs too, so they are files to read, and not evidence in themselves.",
        headings={
            "reference": "compared with",
            "matched": "with a comparator",
            "close": "with a close one",
            "close_and_no_stronger": "with a close one who is no stronger",
        },
    )


def _list(rows: Sequence[Sequence[Cell]], subject: Response) -> Table:
    def both(name: str) -> list[str]:
        return [f"{name}, refused", f"{name}, comparator"]

    features = [column for name in subject.variables for column in both(name)]
    named = both(subject.options.id or "row")
    return Table(
        name="matched_pairs",
        title="Each refused person beside their comparators",
        columns=("group", "reference", *named, "match", "distance", "no_stronger", *features),
        rows=rows,
        note="The people with the closest comparators come first.",
        detail=True,
        personal=True,
        headings={"reference": "compared with", "no_stronger": "comparator is no stronger"}
        | {name: name for name in (*named, *features)},
        decimals={"distance": 2},
    )
