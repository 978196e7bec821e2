"""The Python half of a query: what the counted values mean, and which rows are used."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from evenhand.core.errors import BadDataError, TooLittleDataError
from evenhand.core.messages import coded
from evenhand.core.results import LeftOut, Rows
from evenhand.data.cells import cell_numbers, factorize, totals
from evenhand.data.census_taking import census_of
from evenhand.data.columns import Roles, label_texts
from evenhand.data.counting import FINE, RowCounter
from evenhand.data.engines.base import Arrays
from evenhand.data.grouping import COUNT, WEIGHT
from evenhand.data.messages import counted, quoted, quoted_list
from evenhand.data.tally import Labels, Tally
from evenhand.data.values.flags import read_flag
from evenhand.data.values.labels import (
    LabelCoding,
    group_advice,
    identifier_advice,
    read_bands,
    read_labels,
    without_undisclosed,
)
from evenhand.stats.arrays import Ints

UNKNOWN_GROUP = "unknown group"


class Codebook:
    """The code of every stored value, and the account of the rows, from the first pass."""

    def __init__(self, roles: Roles, counter: RowCounter, cells: Arrays) -> None:
        self.roles, self._counter = roles, counter
        filtered = Counter(counter.table.left_out) + Counter(counter.filter.left_out)
        read = int(cells["rows"].sum()) + sum(filtered.values())
        if not read:
            raise TooLittleDataError(f"{counter.table.name} has column names but no rows")
        self._first_pass = cells
        self._stored = [factorize(cells[f"v{at}"]) for at in range(len(roles.categories))]
        self._readings = [self._read(at, cells) for at in range(len(roles.categories))]
        self.codes = [reading.codes for reading in self._readings]
        flags = self._readings[len(roles.labels) :]
        self.positive = {name: r.values for name, r in zip(roles.flags, flags, strict=True)}

        keyed = self._with_codes(cells)
        self.incomplete_categories = [
            at for at, needed in enumerate(roles.required) if needed and (keyed[f"v{at}"] < 0).any()
        ]
        self.incomplete_numbers = [
            name
            for name in (
                *(n for n, number in roles.numbers.items() if number.required),
                *counter.ids,
            )
            if (cells[counter.state(name)] != FINE).any()
        ]
        left_out = dict(filtered)
        used = np.ones(len(cells["rows"]), bool)
        for reason, affected in self._reasons(keyed):
            left_out[reason] = left_out.get(reason, 0) + int(cells["rows"][used & affected].sum())
            used &= ~affected
        people = cells.get(COUNT, cells["rows"])
        unknown = {
            name: int(people[used & (keyed[f"v{at}"] < 0)].sum())
            for at, name in enumerate(roles.groups)
        }
        nameless = used & self.is_unknown(keyed)
        self.has_unknown = bool(nameless.any())
        left_out[UNKNOWN_GROUP] = int(cells["rows"][nameless].sum())
        used &= ~nameless
        self.left_out = float(np.nansum(people[~used]))
        lost = self._losses(keyed, np.nan_to_num(people), used)
        is_anyone_absent = used.any() and (self.left_out or any(unknown.values()))
        self.rows = Rows(
            read=read,
            used=int(cells["rows"][used].sum()),
            left_out={reason: rows for reason, rows in left_out.items() if rows},
            people=int(people[used].sum()) if roles.has_counts else None,
            unknown={name: number for name, number in unknown.items() if number},
            incomplete=int(np.nansum(people[~used & ~nameless])),
            unusable={
                name: gone
                for name, groups in lost.items()
                if (gone := {label: n for label, (n, of) in groups.items() if n == of})
            },
            incomplete_by_group=lost,
            steps=counter.table.steps,
            absent=tuple(self._absent()) if is_anyone_absent else (),
        )
        used &= people > 0
        self._check_used(cells, used)
        self._notes = [note for reading in self._readings for note in reading.notes]
        if roles.unused_bins:
            self._notes.append(
                coded(
                    "bins_unused",
                    f"--bins is not applied to {quoted_list(roles.unused_bins)}, which is not a "
                    "group.",
                )
            )
        self._values: dict[str, tuple[str, ...]] = {}
        for at, name in enumerate(roles.labels):
            self._keep_used_values(at, name, keyed[f"v{at}"], used)

    def _absent(self) -> Iterator[LeftOut]:
        """Those who lack a needed value, by the first that they lack; then those of no group."""
        names = {name: self._readings[at].values for at, name in enumerate(self.roles.labels)}
        census, keyed = census_of(
            self.roles, self._counter, self._first_pass, self._with_codes, names
        )
        reasons = list(self._reasons(keyed))
        remaining = census.design.count > 0
        complete = remaining & ~np.any([affected for _, affected in reasons], axis=0)
        for reason, affected in reasons:
            if (remaining & affected).any():
                yield census.left_out(reason, remaining & affected, complete)
            remaining = remaining & ~affected
        for column in self.roles.groups:
            is_unknown = census.groups[column].codes < 0
            if (complete & is_unknown).any():
                sides = complete & is_unknown, complete & ~is_unknown
                yield census.left_out(UNKNOWN_GROUP, *sides, column)

    def _losses(
        self, keyed: Arrays, people: NDArray[Any], used: NDArray[np.bool_]
    ) -> dict[str, dict[str, list[int]]]:
        found = {}
        for at, name in enumerate(self.roles.groups):
            codes, labels = keyed[f"v{at}"] + 1, self._readings[at].values
            lost, everyone = (np.bincount(codes, p)[1:] for p in (people * ~used, people))
            if lost.any():
                each = zip(labels, lost, everyone, strict=False)
                found[name] = {label: [int(n), int(of)] for label, n, of in each if of}
        return found

    def _read(self, at: int, cells: Arrays) -> LabelCoding:
        category, table = self.roles.categories[at], self._counter.table
        if category.edges:
            return read_bands(category.edges, category.is_dated)
        stored, positions = self._stored[at]
        if len(stored) > 2 * category.limit + 1:
            raise self._counter.too_many(category)
        # Spellings are weighed by people, so that a table of counts reads as its rows would.
        people = np.nan_to_num(cells.get(COUNT, cells["rows"]))
        sizes = totals(positions, people, len(stored)).astype(np.int64).tolist()
        texts = label_texts(self._counter.dtype(category.column), stored)
        rows: dict[str, int] = {}
        for value, size in zip(stored, sizes, strict=True):
            if value is not None:
                rows[texts[value]] = rows.get(texts[value], 0) + size

        if category.is_flag:
            role = list(self.roles.flags)[at - len(self.roles.labels)]
            named, is_partial = self.roles.positives[role], self.roles.flags[role].is_partial
            reading = read_flag(role, category.column, named, rows, table.missing, is_partial)
        else:
            reading = read_labels(category.column, rows, table.missing).with_plain_numbers()
            disclosed = self.roles.disclosed
            if list(self.roles.labels.values())[at].is_group and disclosed is not None:
                reading = without_undisclosed(reading, category.column, rows, disclosed)
            if len(reading.values) > category.limit:
                raise self._counter.too_many(category)
        return replace(reading, codes={value: reading.codes[text] for value, text in texts.items()})

    def _with_codes(self, cells: Arrays) -> Arrays:
        keyed = dict(cells)
        for at, codes in enumerate(self.codes):
            is_known = cells is self._first_pass
            stored, positions = self._stored[at] if is_known else factorize(cells[f"v{at}"])
            keyed[f"v{at}"] = np.array([codes.get(v, -1) for v in stored], np.int64)[positions]
        return keyed

    def _reasons(self, keyed: Arrays) -> Iterable[tuple[str, NDArray[np.bool_]]]:
        """Each reason to leave a row out. A row counts under the first that applies."""
        names = [*self.roles.labels, *self.roles.flags]
        for at in sorted(self.incomplete_categories, key=lambda at: at < len(self.roles.labels)):
            yield f"missing {names[at]}", keyed[f"v{at}"] < 0
        for name in self.incomplete_numbers:
            number = self.roles.numbers.get(name)
            title = (number and number.title) or name
            yield f"missing {title}", keyed[self._counter.state(name)] != FINE

    def is_unknown(self, keyed: Arrays) -> NDArray[np.bool_]:
        unknown = np.full(len(keyed["rows"]), bool(self.roles.groups))
        for at in self.roles.group_positions:
            unknown &= keyed[f"v{at}"] < 0
        return unknown

    def _check_used(self, cells: Arrays, used: NDArray[np.bool_]) -> None:
        name = self._counter.table.name
        if not used.any():
            reasons = [f"{reason} ({counted(rows)})" for reason, rows in self.rows.left_out.items()]
            raise TooLittleDataError(
                f"no row of {name} can be used: {', '.join(reasons) or 'every count is 0'}; "
                "check that the right columns are named"
            )
        if WEIGHT in cells and not cells[WEIGHT][used].any():
            raise BadDataError(f"every weight in {name} is 0; check the column given as --weight")

    def _keep_used_values(self, at: int, name: str, codes: Ints, used: NDArray[np.bool_]) -> None:
        values, category = self._readings[at].values, self.roles.categories[at]
        kept = np.flatnonzero(np.bincount(codes[used & (codes >= 0)]))
        renumbered = np.full(len(values) + 1, -1)
        renumbered[kept] = np.arange(len(kept))
        self.codes[at] = {value: int(renumbered[code]) for value, code in self.codes[at].items()}
        self._values[name] = tuple(values[code] for code in kept)
        if (
            len(kept) < len(values)
            and self.roles.required[at]
            and at not in self.incomplete_categories
        ):
            self.incomplete_categories.append(at)
        if name in self.roles.groups:
            self._notes += group_advice(category.column, self._values[name])
            everyone = self.rows.people or self.rows.used
            self._notes += identifier_advice(category.column, len(kept), everyone)
            if lost := [
                values[code]
                for code in np.flatnonzero(np.bincount(codes[codes >= 0]))
                if renumbered[code] < 0
            ]:
                self._notes.append(
                    coded(
                        "vanished_group",
                        f"In {quoted(category.column)}, nobody in {quoted_list(lost)} has a usable "
                        "row, so there are no figures for them.",
                    )
                )

    def coded(self, cells: Arrays) -> Arrays:
        """The cells of a pass, with codes for stored values, less those that lack a needed one."""
        keyed = self._with_codes(cells)
        complete = np.ones(len(cells["rows"]), bool)
        for _, affected in self._reasons(keyed):
            complete &= ~affected
        return {name: values[complete] for name, values in keyed.items()}

    def labels(self, name: str, codes: Ints) -> Labels:
        return Labels(self._values[name], codes, self.roles.labels[name].column)

    def key(self, at: int, values: NDArray[Any]) -> NDArray[Any]:
        """A key in its own type, which it loses while the nulls of left-out rows are in it."""
        dtype = self._counter.key_types[f"k{at}"]
        if not (dtype.is_boolean() or dtype.is_integer()) or np.isnan(values).any():
            return values
        return values.astype(bool if dtype.is_boolean() else np.int64)

    def warnings(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys([*self._counter.notes(), *self._notes]))


def build_tally(
    codebook: Codebook, cells: Arrays, keys: Iterable[str], sums: Iterable[str]
) -> Tally:
    """Merge keyed cells that differ only in spelling, and set apart those of no known group."""
    roles = codebook.roles
    people = cells.get(COUNT, cells["rows"])
    weight = cells.get(WEIGHT, people)

    def tally_of(chosen: NDArray[np.bool_]) -> Tally:
        codes = [cells[f"v{at}"][chosen].astype(np.int64) for at in range(len(roles.categories))]
        key_values = {n: codebook.key(at, cells[f"k{at}"][chosen]) for at, n in enumerate(keys)}
        numbers, first = cell_numbers([*codes, *key_values.values()], int(chosen.sum()))
        size, flags = len(first), codes[len(roles.labels) :]
        squares = totals(numbers, cells.get("square", people)[chosen], size)
        return Tally(
            labels={n: codebook.labels(n, codes[at][first]) for at, n in enumerate(roles.labels)},
            flags={name: flags[at][first] for at, name in enumerate(roles.flags)},
            keys={name: values[first] for name, values in key_values.items()},
            sums={n: totals(numbers, cells[f"t{at}"][chosen], size) for at, n in enumerate(sums)},
            count=totals(numbers, people[chosen], size).astype(np.int64),
            weight=totals(numbers, weight[chosen], size),
            square=squares,
            positive=codebook.positive,
            weighted=WEIGHT in roles.numbers,
        )

    unknown = codebook.is_unknown(cells)
    return replace(
        tally_of((people > 0) & ~unknown),
        rows=codebook.rows,
        left_out=codebook.left_out,
        warnings=codebook.warnings(),
        unknown=tally_of((people > 0) & unknown),
    )
