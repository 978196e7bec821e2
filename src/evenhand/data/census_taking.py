"""Takes the census of a query. A second pass is made only where a count cannot describe people."""

from __future__ import annotations

from collections.abc import Callable, Mapping

import narwhals as nw
import numpy as np
from numpy.typing import NDArray

from evenhand.data.cells import factorize
from evenhand.data.census import MOST_CLASSES, Census
from evenhand.data.columns import Roles
from evenhand.data.counting import RowCounter
from evenhand.data.engines.base import Arrays
from evenhand.data.grouping import COUNT, WEIGHT
from evenhand.data.tally import Labels
from evenhand.data.values.words import spelling_key
from evenhand.stats.arrays import Ints
from evenhand.stats.design import SurveyDesign
from evenhand.stats.moments import LARGEST, Powers

_MOST_CLUSTERED_CELLS = 200_000


def census_of(
    roles: Roles,
    counter: RowCounter,
    first_pass: Arrays,
    with_codes: Callable[[Arrays], Arrays],
    names: Mapping[str, tuple[str, ...]],
) -> tuple[Census, Arrays]:
    """The census, and its cells in codes. `names` has the values of each label."""
    cells = first_pass
    if roles.results or counter.cluster:
        cells = _second_pass(roles, counter, by_cluster=bool(counter.cluster))
        if counter.cluster and len(cells["rows"]) > _MOST_CLUSTERED_CELLS:
            cells = _second_pass(roles, counter, by_cluster=False)
    coded = with_codes(cells)
    count = np.nan_to_num(cells.get(COUNT, cells["rows"])).astype(float)
    weight, square = (np.nan_to_num(cells.get(name, count)) for name in (WEIGHT, "square"))
    unit = None
    if "cluster" in cells:
        clusters, unit = factorize(cells["cluster"])
        unit = np.where((unit == len(clusters) - 1) & (clusters[-1] is None), -1, unit)
    design = SurveyDesign(np.zeros(len(count), np.int64), 1, count, weight, square, unit)

    sums = {}
    for at, name in enumerate(roles.results):
        w, q = ([np.nan_to_num(cells[f"{s}{at}_{k}"]) for k in range(1, 5)] for s in "wq")
        sums[name] = cells[f"known{at}"] > 0, Powers(0 * count, [weight, *w], [square, *q])
    labels = {name: Labels(names[name], coded[f"v{at}"]) for at, name in enumerate(roles.labels)}
    flags = {name: coded[f"v{len(labels) + at}"] for at, name in enumerate(roles.flags)}
    classes = {
        f'share with "{value}"': np.where(own.codes < 0, np.nan, own.codes == at)
        for name, own in labels.items()
        if roles.labels[name].is_result and len(own.values) <= MOST_CLASSES
        for at, value in enumerate(own.values)
    }
    # People can be left out just where a model errs, and be like the rest in all else.
    truth, guess = (_classes_of(role, labels, flags) for role in ("outcome", "prediction"))
    if truth is not None and guess is not None:
        is_known = (truth != "") & (guess != "")
        classes["share predicted rightly"] = np.where(is_known, truth == guess, np.nan)
    groups = {called: labels[name] for name, called in roles.described.items()}
    optional = [name for name, flag in roles.flags.items() if not flag.required]
    census = Census(design, groups).with_flags(flags, optional).with_values(classes)
    return Census(design, groups, {**census.values, **sums}), coded


def _classes_of(
    role: str, labels: Mapping[str, Labels], flags: Mapping[str, Ints]
) -> NDArray[np.str_] | None:
    """Each cell's class in a role, as text that is empty where the class is missing."""
    if role in flags:
        return np.array(["0", "1", ""])[flags[role]]
    own = labels.get(f"({role})")
    return None if own is None else np.array([*map(spelling_key, own.values), ""])[own.codes]


def _second_pass(roles: Roles, counter: RowCounter, *, by_cluster: bool) -> Arrays:
    """Like the first, with the sums of the powers of each result, and perhaps by cluster."""
    frame = counter.prepared()
    values = [f"v{at}" for at in range(len(roles.categories))]
    by = {name: nw.col(name) for name in (*values, *map(counter.state, counter.with_states))}
    if by_cluster:
        by["cluster"] = counter.identifier(frame, str(counter.cluster)).cast(nw.String)
    # Under other names, so that the results' expressions reach the numbers by theirs.
    hidden = {f"_{name}": value for name, value in by.items()}
    frame = frame.select(
        COUNT, WEIGHT, **hidden, **{n: counter.number(n) for n in roles.own_numbers}
    )
    results = {f"x{at}": each for at, each in enumerate(roles.results.values())}
    frame = frame.select(COUNT, WEIGHT, **{n: nw.col(f"_{n}") for n in by}, **results)

    weight, people = nw.col(WEIGHT), nw.when(nw.col(COUNT) > 0).then(nw.col(COUNT))
    sums = {"square": weight * weight / people}
    for at, name in enumerate(results):
        is_known = nw.col(name).abs() < LARGEST
        by[f"known{at}"] = nw.when(is_known).then(1).otherwise(0)
        for letter, term in (("w", weight), ("q", sums["square"])):
            for k in range(1, 5):
                term = sums[f"{letter}{at}_{k}"] = term * nw.when(is_known).then(nw.col(name))
    known = {name: value for name, value in by.items() if name.startswith("known")}
    totals = nw.col(COUNT, WEIGHT, *sums).sum().cast(nw.Float64)
    cells = frame.with_columns(**sums, **known).group_by(*by).agg(totals, rows=nw.len())
    cells = cells.with_columns(nw.col(values).cast(nw.String)) if values else cells
    return counter.table.engine.fetch(
        cells.head(_MOST_CLUSTERED_CELLS + 1) if by_cluster else cells
    )
