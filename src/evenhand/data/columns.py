"""A query's roles, resolved against the columns of a table."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import replace

import narwhals as nw
from narwhals.dtypes import DType

from evenhand.core.errors import BadOptionsError, BadValueError
from evenhand.data.conditions import flag_column
from evenhand.data.counting import Category
from evenhand.data.dataset import Dataset
from evenhand.data.days import days_of
from evenhand.data.grouping import COUNT, WEIGHT
from evenhand.data.messages import quoted, quoted_list
from evenhand.data.options import RowOptions
from evenhand.data.roles import Flag, Label, Number
from evenhand.data.values.dates import read_day
from evenhand.data.values.words import number_text, spelling_key

MAX_FLAG_VALUES = 10_000
MAX_COUNT = 1e12
MAX_WEIGHT = 1e100


class Roles:
    """The query's columns under their real names. Categories are the labels, then the flags."""

    def __init__(
        self,
        table: Dataset,
        options: RowOptions,
        labels: Mapping[str, Label],
        flags: Mapping[str, Flag],
        numbers: Mapping[str, Number],
        results: Mapping[str, nw.Expr] | None = None,
    ) -> None:
        self.own_numbers = list(numbers)
        means = {f"mean {each.title or name}": nw.col(name) for name, each in numbers.items()}
        self.results = {**(results or {}), **means}
        """The figures on which people who are left out are compared with the rest."""
        self.groups = tuple(options.group)
        self.labels = _labels(table, options, labels)
        self.flags = dict(flags)
        self.group_positions = range(len(self.groups))
        self.categories = [
            category_of(
                table,
                label.column,
                options.max_cells if label.many else options.max_groups,
                options,
            )
            for label in self.labels.values()
        ]
        self.positives = {}
        for name, flag in flags.items():
            column, self.positives[name] = flag_column(table, flag.spec, name)
            self.categories.append(Category(table.column(column), MAX_FLAG_VALUES, is_flag=True))
        references = {spelling_key(v) for v in getattr(options, "reference", {}).values()}
        self.disclosed = None if options.keep_undisclosed else table.missing.real | references
        """The answers to keep as groups though they read as "not given"; None for them all."""
        self.required = [label.required for label in self.labels.values()]
        self.required += [flag.required for flag in flags.values()]

        self.numbers = {n: replace(r, column=table.column(r.column)) for n, r in numbers.items()}
        flagged = self.categories[len(self.labels) :]
        table.judged.update({role: each.column for role, each in zip(flags, flagged, strict=True)})
        table.judged.update({role: each.column for role, each in self.numbers.items()})
        table.judged.update({r: each.column for r, each in self.labels.items() if each.is_result})
        self.numbers |= total_columns(table, options)
        self.described = {
            name: name if name in self.groups else label.column
            for name, label in self.labels.items()
            if not (label.is_result or label.many or name in options.strata)
        }
        """The labels that divide people into groups, each with its name in a finding."""
        self.has_counts = bool(options.count)
        labelled = {label.column for label in self.labels.values()}
        self.unused_bins = (
            [] if table.rows_column else sorted({*map(table.column, options.bins)} - labelled)
        )


def category_of(table: Dataset, column: str, limit: int, options: RowOptions) -> Category:
    edges = {table.column(name): cuts for name, cuts in options.bins.items()}.get(column, ())
    if not any(isinstance(edge, str) for edge in edges):
        return Category(column, limit, tuple(map(float, edges)))
    days = days_of(table, column)
    cuts = {float(read_day(str(edge), days.orders, "--bins")) for edge in edges}
    return Category(days.column, limit, tuple(sorted(cuts)), is_dated=True)


def _labels(table: Dataset, options: RowOptions, own: Mapping[str, Label]) -> dict[str, Label]:
    labels = {name: Label(table.column(name), is_group=True) for name in options.group}
    columns = [label.column for label in labels.values()]
    for name in options.strata:
        if table.column(name) in columns:
            raise BadOptionsError(
                f"{quoted(name)} is both a group and a stratum, which leaves one group in each "
                "stratum; give it as only one of --group and --strata"
            )
        labels[name] = Label(table.column(name), required=True)
    if len(set(columns)) < len(columns):
        raise BadValueError(
            f"--group names the same column twice among {quoted_list(options.group)}"
        )
    for name, label in own.items():
        label = replace(label, column=table.column(label.column))
        if name in labels and labels[name].column != label.column:
            raise BadOptionsError(
                f"the column {quoted(name)} cannot be a group or stratum while the {name} is "
                f"{quoted(label.column)}; rename it"
            )
        required = label.required or (name in labels and labels[name].required)
        labels[name] = replace(label, required=required)
    return labels


def total_columns(table: Dataset, options: RowOptions) -> dict[str, Number]:
    """The numbers that say how many people, and how much weight, a row stands for."""
    numbers = {}
    if count := table.people_column or options.count:
        numbers[COUNT] = Number(table.column(count), 0, MAX_COUNT, whole=True)
    if options.weight:
        numbers[WEIGHT] = Number(table.column(options.weight), 0, MAX_WEIGHT)
    return numbers


def label_texts(dtype: DType, stored: Iterable[str | None]) -> dict[str, str]:
    """For each value as an engine prints it, a spelling that is the same on every engine."""
    values = [value for value in stored if value is not None]
    if dtype.is_numeric() and not dtype.is_integer():
        return {value: _float_text(value) for value in values}
    return {value: value.title() if dtype.is_boolean() else value for value in values}


def _float_text(stored: str) -> str:
    """The same text for a number from any engine, and none for NaN, which is no spelling."""
    if "e" not in stored.lower() and stored[-1].isdigit():
        text = stored.rstrip("0").rstrip(".") if "." in stored else stored
        return "0" if text == "-0" else text
    return "" if "nan" in stored.lower() else number_text(float(stored))
