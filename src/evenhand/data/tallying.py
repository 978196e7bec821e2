"""Makes a saved tally from a table, in one pass."""

from __future__ import annotations

import hashlib

import msgspec
import narwhals as nw
import numpy as np

from evenhand.core.errors import BadOptionsError
from evenhand.data.cells import factorize
from evenhand.data.columns import MAX_FLAG_VALUES, category_of, label_texts, total_columns
from evenhand.data.conditions import flag_column
from evenhand.data.counting import FINE, Category, RowCounter
from evenhand.data.dataset import Dataset
from evenhand.data.grouping import COUNT, WEIGHT
from evenhand.data.messages import quoted
from evenhand.data.options import RowOptions
from evenhand.data.roles import Number
from evenhand.data.tally_files import Cell, Origin, SavedTally, TallySettings, combined
from evenhand.data.values.dates import day_text
from evenhand.data.values.flags import read_flag
from evenhand.data.values.words import number_text


def tally_table(table: Dataset, options: RowOptions, setup: TallySettings) -> SavedTally:
    # Columns go by the names that the user gave, which sites with other capitals still share.
    categories: dict[str, Category] = {}
    for name in (*setup.group, *setup.strata):
        categories[name] = category_of(table, table.column(name), options.max_groups, options)
    flags = [("decision", spec) for spec in setup.decision]
    flags += [("outcome", setup.outcome)] if setup.outcome else []
    unnamed = {}
    for role, spec in flags:
        column, positives = flag_column(table, spec, role)
        name = spec[: -len(cut[1]) - 1] if positives and (cut := table.split(spec, "=")) else spec
        categories.setdefault(name, Category(column, MAX_FLAG_VALUES, is_flag=True))
        if not positives:
            unnamed[name] = role
    if setup.cluster:
        column = table.column(setup.cluster)
        if any(column == category.column for category in categories.values()):
            raise BadOptionsError(f"a tally cannot use {quoted(column)} in two ways; copy it")
        categories[setup.cluster] = Category(column, options.max_cells)
    numbers = total_columns(table, options)
    if setup.score:
        numbers["score"] = Number(table.column(setup.score), allow_infinite=True)
    used = [category.column for category in categories.values()]
    for number in numbers.values():
        if number.column in used:
            raise BadOptionsError(
                f"a tally cannot use {quoted(number.column)} in two ways; copy it"
            )
        used.append(number.column)

    counter = RowCounter(table, list(categories.values()), numbers, options)
    scores = ["score"] if setup.score else []
    found = counter.run(scores, [nw.col(name) for name in scores], [])
    columns = []
    for at, (name, category) in enumerate(categories.items()):
        stored, positions = factorize(found[f"v{at}"])
        if len(stored) > category.limit + 1:
            raise counter.too_many(category)
        texts = _band_texts(category) or label_texts(counter.dtype(category.column), stored)
        if name == setup.cluster:
            texts = _pseudonyms(texts, table)
        if name in unnamed:
            read_flag(unnamed[name], name, (), dict.fromkeys(texts.values(), 1), table.missing)
        columns.append(np.array([texts.get(value) for value in stored], object)[positions].tolist())
    if scores:
        columns.append([None if x != x else number_text(x) for x in found["k0"].tolist()])

    def total(name: str, *needs: str) -> list[float | None]:
        values = np.nan_to_num(found[name]).astype(object)
        for need in set(needs) & set(numbers):
            values[found[counter.state(need)] != FINE] = None
        return list(values)

    rows = found["rows"].tolist()
    people = [n if n is None else int(n) for n in total(COUNT, COUNT)] if options.count else rows
    weights = [total(name, COUNT, WEIGHT) for name in (WEIGHT, "square") if options.weight]
    values = zip(*columns, strict=True)
    cells = combined([Cell(*cell) for cell in zip(values, rows, people, *weights, strict=True)])
    bins = {
        name: tuple(map(day_text, each.edges)) if each.is_dated else each.edges
        for name, each in categories.items()
        if each.edges
    }
    left_out = {**table.left_out, **counter.filter.left_out}
    return SavedTally(
        sources=(Origin(table.name, table.fingerprint(), options.where),),
        setup=msgspec.structs.replace(setup, bins=bins),
        left_out={reason: count for reason, count in left_out.items() if count},
        warnings=tuple(map(str, counter.notes())),
        columns=(*categories, *([setup.score] if setup.score else [])),
        cells=cells,
    )


def _pseudonyms(texts: dict[str, str], table: Dataset) -> dict[str, str]:
    """A hash for each cluster, by which its rows in another tally join it."""
    return {
        stored: hashlib.sha256(text.strip().encode()).hexdigest()[:16]
        for stored, text in texts.items()
        if text.strip().lower() not in table.missing.among_identifiers
    }


def _band_texts(category: Category) -> dict[str, str]:
    """A band is saved as its lower end, which the same `--bins` puts in the same band."""
    ends = ["-inf", *map(number_text, category.edges)] if category.edges else []
    if category.is_dated:
        ends = ["0001-01-01", *map(day_text, category.edges)]
    return {str(band): end for band, end in enumerate(ends)}
