"""Reads the rows for functions of the user's own."""

import inspect
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from evenhand.analyses.measure.asked import MetricRequest
from evenhand.analyses.measure.figures import MetricBatch
from evenhand.analyses.measure.options import MeasureOptions
from evenhand.analyses.measure.redrawing import BootstrappedFunction
from evenhand.analyses.measure.roles import ROLES, first_values, is_two_valued, with_same_positives
from evenhand.extend import (
    BadDataError,
    BadModelError,
    Dataset,
    Flag,
    Label,
    Number,
    People,
    Query,
    TooLargeError,
    coded,
    merged_cells,
    wording,
)
from evenhand.extend.statistics import (
    Floats,
    Ints,
    at_least,
)

_FEW_CLASSES, _CANDIDATES, _MOST_ROWS = 8, 30, 20_000_000


def read_functions(
    table: Dataset, options: MeasureOptions, asked: Sequence[MetricRequest], columns: Sequence[str]
) -> MetricBatch:
    specs = {"outcome": str(options.outcome), **dict(zip(ROLES, columns, strict=False))}
    cut = None if asked[0].takes_scores else options.threshold
    if cut is None and not asked[0].takes_scores:
        specs = with_same_positives(table, specs)
    people, values = _people(table, options, specs, cut)
    if people.count.sum() > _MOST_ROWS:
        raise TooLargeError(
            f"a function is called on every row, and there are {people.count.sum():,}; name a "
            "metric such as f1, which runs on counts, or add --sample N"
        )
    codes = {role: _codes(each) for role, each in values.items()}
    cells, first = merged_cells(people, list(codes.values()))

    def figure(each: MetricRequest, role: str) -> BootstrappedFunction:
        are_unequal = not replace(people.design, unit=None).is_simple
        actual, predicted = values["outcome"][first], values[role][first]
        sides = codes["outcome"][first], codes[role][first]
        picks = _candidates(sides, cells["weight"], options.seed)
        found = BootstrappedFunction(
            asked=each,
            source=cells,
            actual=actual,
            predicted=predicted,
            pair=sides[0] * (sides[1].max() + 1) + sides[1],
            candidates=(actual[picks[0]], predicted[picks[1]]),
            is_weighted=_takes_weights(each, are_unequal=are_unequal),
            resamples=options.resamples,
            seed=options.seed,
        )
        return replace(found, is_shown_only=True) if found.is_total else found

    models = [[figure(each, role) for each in asked] for role in ROLES if role in specs]
    totals = [
        coded("grows_with_rows", f"{each.metric} grows with a group's size, so it is not judged.")
        for each in models[0]
        if each.is_shown_only
    ]
    names = wording.listed([each.name for each in asked])
    said = f"For {names}, the prediction is 1 from {wording.in_full(cut or 0)} up, and otherwise 0."
    return MetricBatch(people, models, [] if cut is None else [said], totals)


def _people(
    table: Dataset, options: MeasureOptions, specs: dict[str, str], cut: float | None
) -> tuple[People, dict[str, NDArray[Any]]]:
    """The rows, and the values of each role in the types that the table has."""
    # Where one side is made into 0 and 1, the other must be too.
    are_flags = cut is not None or not all(map(table.find, specs.values()))
    flags = {
        role: Flag(spec)
        for role, spec in specs.items()
        if not table.find(spec) or (are_flags and (role == "outcome" or is_two_valued(table, spec)))
    }
    columns = {role: table.column(spec) for role, spec in specs.items() if role not in flags}
    # Numbers and classes are named to the query, so that those left out are compared on them.
    numbers = {
        r: Number(c, allow_infinite=True) for r, c in columns.items() if _is_numeric(table, c)
    }
    labels = {
        f"({role})": Label(column, required=True, is_result=True, many=True)
        for role, column in columns.items()
        if role not in numbers and len(first_values(table, column)) <= _CANDIDATES
    }
    query = Query(table, options, flags=flags, numbers=numbers, labels=labels)
    names = list(dict.fromkeys(columns.values()))
    people = query.collect(names).complete(names)
    values = {role: people.frame[column].to_numpy() for role, column in columns.items()}
    for role in numbers:
        is_number = values[role].dtype.kind in "biuf"
        values[role] = values[role] if is_number else people.numbers[role]
    if cut is not None:
        for role in (each for each in ROLES if each in columns):
            if role not in numbers:
                raise BadDataError(f'--threshold needs scores, and "{columns[role]}" has none')
            values[role] = at_least(people.numbers[role], cut) * 1
    return people, {**people.flags, **values}


def _is_numeric(table: Dataset, column: str) -> bool:
    dtype = table.frame([column]).collect_schema()["c0"]
    return not dtype.is_nested() and not dtype.is_temporal() and table.is_numeric(column)


def _codes(values: NDArray[Any]) -> Ints:
    """Numbers in the order of the values, so that the order of the rows changes no draw."""
    sortable = values if values.dtype != object else np.array([*map(repr, values)], dtype=object)
    return np.unique(sortable, return_inverse=True)[1]


def _candidates(sides: tuple[Ints, Ints], weights: Floats, seed: int) -> tuple[Ints, Ints]:
    """Cells to take a true and a predicted value from: every pair of a few classes, or else some
    real people of any group."""
    actual, predicted = (np.unique(each, return_index=True)[1] for each in sides)
    if len(actual) <= _FEW_CLASSES:
        if len(predicted) > _FEW_CLASSES:
            predicted = predicted[np.linspace(0, len(predicted) - 1, 41).astype(int)[[1, 20, 39]]]
        return actual.repeat(len(predicted)), np.tile(predicted, len(actual))
    picks = np.random.default_rng([seed, 1]).choice(
        len(weights), _CANDIDATES, p=weights / weights.sum()
    )
    return picks, picks


def _takes_weights(asked: MetricRequest, *, are_unequal: bool) -> bool:
    """Whether it is called with `sample_weight`. One that only has `**options` may ignore them."""
    try:
        signature = inspect.signature(asked.key)
    except (TypeError, ValueError):
        return are_unequal
    own = signature.parameters.get("sample_weight")
    is_weighted = are_unequal or (own is not None and own.default is own.empty)
    wanted = "y_true, y_pred, sample_weight" if is_weighted else "y_true, y_pred"
    problem = f"the metric {asked.name} must be a function of ({wanted})"
    try:
        signature.bind(None, None, **({"sample_weight": None} if is_weighted else {}))
    except TypeError as error:
        raise BadModelError(f"{problem}, but {error}; wrap it in one that is") from None
    if is_weighted and own is None:
        raise BadModelError(f"{problem}; give it a parameter of that name, and use it")
    return is_weighted
