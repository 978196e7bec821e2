"""Reads predicted and true classes in one count, and makes a figure of each metric of them."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial

import narwhals as nw
import numpy as np

from evenhand.analyses.measure.asked import MetricRequest
from evenhand.analyses.measure.confusion import ConfusionFunction, RateEstimator
from evenhand.analyses.measure.figures import MetricBatch, MetricEstimator
from evenhand.analyses.measure.options import MeasureOptions
from evenhand.analyses.measure.roles import ROLES, first_values, with_same_positives
from evenhand.analyses.measure.scores import ACCURACIES, OF_ONE_CLASS, SCORES
from evenhand.extend import (
    BadDataError,
    BadValueError,
    Dataset,
    Flag,
    InputError,
    Label,
    Labels,
    Number,
    Query,
    Tally,
    TooLargeError,
    confusion_caveats,
    positive_when,
    quoted,
    rate_cells,
    spelling_key,
    wording,
)
from evenhand.extend.statistics import Ints, Mask, at_least

MOST_CLASSES, MOST_JUDGED_APART = 500, 30
_AS_RATE = {"precision": "positive_predictive_value", "recall": "true_positive_rate"}


@dataclass(frozen=True)
class _Classes:
    tally: Tally
    actual: Ints
    predicted: Sequence[Ints]
    """For each model."""
    names: Sequence[str] = ()
    """None are named where there is a positive class, which is 1."""


def read_classes(
    table: Dataset, options: MeasureOptions, asked: Sequence[MetricRequest], columns: Sequence[str]
) -> MetricBatch:
    specs = dict(zip(ROLES, columns, strict=False))
    if options.outcome:
        specs["outcome"] = options.outcome
    found = None
    if options.threshold is not None:
        found = _two_classes(table, options, specs)
    elif not all(map(table.find, specs.values())):
        found = _two_classes(table, options, with_same_positives(table, specs))
    else:
        with suppress(InputError):
            found = _two_classes(table, options, specs)
    found = found or _many_classes(table, options, specs)
    models = [
        [figure for each in asked for figure in _figures(each, found, predicted, options.seed)]
        for predicted in found.predicted
    ]
    said = [
        f"The {role} is positive when {positive_when(table, specs[role], values)}."
        for role, values in found.tally.positive.items()
    ]
    if options.threshold is not None:
        said.insert(0, f"The prediction is positive from {wording.in_full(options.threshold)} up.")
    if any(figure.name for figure in models[0]):
        said.append("No class is named as positive, so each is judged, and the worst decides.")
    return MetricBatch(found.tally, models, said)


def _two_classes(table: Dataset, options: MeasureOptions, specs: Mapping[str, str]) -> _Classes:
    cut = options.threshold
    scored = [role for role in specs if role in ROLES and cut is not None]
    numbers = {role: Number(specs[role], allow_infinite=True) for role in scored}
    flags = {role: Flag(spec) for role, spec in specs.items() if role not in scored}
    keys = {role: at_least(nw.col(role), cut or 0) for role in scored}
    tally = Query(table, options, flags=flags, numbers=numbers).tally(keys)
    codes = {
        role: np.asarray(each, np.int64) for role, each in {**tally.flags, **tally.keys}.items()
    }
    predicted = [codes[role] for role in ROLES if role in codes]
    return _Classes(tally, codes.get("outcome", np.full(len(tally), -1)), predicted)


def _many_classes(table: Dataset, options: MeasureOptions, specs: Mapping[str, str]) -> _Classes:
    for spec in specs.values():
        _refuse_amounts(table, table.column(spec))
    # Labels are keyed by the names of group columns too, so these must be unlike any of them.
    labels = {f"({r})": Label(spec, required=True, is_result=True) for r, spec in specs.items()}
    tally = Query(table, options, labels=labels).tally()
    read = {role: tally.labels[f"({role})"] for role in specs}
    names = {spelling_key(name): name for each in read.values() for name in each.values}
    if len(names) > MOST_CLASSES:
        raise TooLargeError(
            f"{quoted(specs.values())} have {len(names):,} classes, and the limit is "
            f"{MOST_CLASSES}; for accuracy, make a column that says which rows are right, and give "
            "it as --mean"
        )
    truth = read.get("outcome")
    for each in read.values():
        if truth and not {*map(spelling_key, each.values)} & {*map(spelling_key, truth.values)}:
            raise BadDataError(
                f'"{each.column}" has {quoted(each.values)}, and "{truth.column}" has '
                f"{quoted(truth.values)}; spell the classes alike, or name the positive value of "
                f"each, as in {each.column}={each.values[-1]}"
            )

    def codes(own: Labels) -> Ints:
        return np.array([list(names).index(spelling_key(name)) for name in own.values])[own.codes]

    actual = codes(truth) if truth else np.full(len(tally), -1)
    return _Classes(tally, actual, [codes(read[r]) for r in ROLES if r in read], [*names.values()])


def _refuse_amounts(table: Dataset, column: str) -> None:
    values = first_values(table, column)
    if any(value.rstrip("0").partition(".")[2] for value in values) and table.is_numeric(column):
        raise BadDataError(
            f'"{column}" holds fractions, and not classes; for a score, add --threshold X, or '
            "choose a metric such as roc_auc or mean_absolute_error"
        )


def _cells_of_rate(key: str, actual: Ints, predicted: Ints) -> tuple[Mask, Mask, str]:
    if key == "jaccard":
        return actual == predicted, actual + predicted > 0, SCORES["f1"].when_undefined
    return rate_cells(
        "accuracy" if key in ACCURACIES else _AS_RATE.get(key, key), predicted, actual
    )


def _figures(
    asked: MetricRequest, read: _Classes, predicted: Ints, seed: int
) -> Iterator[MetricEstimator]:
    tally, actual, size = read.tally, read.actual, len(read.names) or 2
    is_of_errors = asked.key not in ("selection_rate", "base_rate")
    doubts = partial(confusion_caveats, tally, actual, predicted)

    def figure(
        asked: MetricRequest, actual: Ints, predicted: Ints, size: int, name: str = ""
    ) -> MetricEstimator:
        if asked.key in SCORES:
            return ConfusionFunction(
                asked=asked,
                source=tally,
                name=name,
                score=SCORES[asked.key],
                actual=actual,
                predicted=predicted,
                size=size,
                seed=seed,
                on_errors=doubts,
            )
        hit, base, when_empty = _cells_of_rate(asked.key, actual, predicted)
        return RateEstimator(
            asked=asked,
            source=tally,
            name=name,
            hit=hit,
            base=base,
            when_empty=when_empty,
            on_errors=doubts if is_of_errors else None,
            is_positive=actual == 1 if size == 2 else None,
        )

    is_of_all = asked.key in ACCURACIES or asked.key in SCORES.keys() - OF_ONE_CLASS.keys()
    if is_of_all or not read.names:
        yield figure(asked, actual, predicted, size)
        return
    if size > MOST_JUDGED_APART:
        raise BadValueError(
            f"{asked.name} is of one class, and there are {size:,}; take an average such as "
            f"f1_macro, or name the positive class, as in --prediction COL={read.names[0]}"
        )
    for code, name in enumerate(read.names):
        words = f"{asked.definition.words} for “{name}”"
        own = replace(asked, definition=replace(asked.definition, words=words))
        truth = np.where(actual < 0, -1, actual == code)
        yield figure(own, truth, (predicted == code) * 1, 2, f"{asked.name}: {name}")
