"""A question put to a table: which columns play which part, and which rows count."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace

import narwhals as nw
import numpy as np

from evenhand.core.messages import coded
from evenhand.data.cells import factorize
from evenhand.data.clusters import cluster_gram
from evenhand.data.codebook import Codebook, build_tally
from evenhand.data.columns import Roles
from evenhand.data.counting import FINE, RowCounter
from evenhand.data.dataset import Dataset
from evenhand.data.engines.base import Arrays, Frame
from evenhand.data.engines.duck import reads_only
from evenhand.data.grouping import COUNT, WEIGHT, aggregate, with_measures
from evenhand.data.messages import counted, quoted
from evenhand.data.options import RowOptions
from evenhand.data.people import People
from evenhand.data.roles import Flag, Label, Number
from evenhand.data.tally import Tally

_RESERVED = {COUNT, WEIGHT, "cluster", "row"}


class Query:
    """The columns that an analysis needs, and the rows that count.

    Nothing is read until `tally`, `rows` or `collect` is called.
    """

    def __init__(
        self,
        table: Dataset,
        options: RowOptions,
        *,
        labels: Mapping[str, Label] | None = None,
        flags: Mapping[str, Flag] | None = None,
        numbers: Mapping[str, Number] | None = None,
        ids: Mapping[str, str] | None = None,
        results: Mapping[str, nw.Expr] | None = None,
    ) -> None:
        """`ids` names columns of identifiers, which `rows` gives uncoded and `tally` ignores.

        People who are left out are compared with the rest on every flag and number, and on
        `results`: floats made of the numbers, each under the name of its mean, as "mean error".
        """
        options = table.adapt(options)
        self.table = table
        self.groups, self.strata = tuple(options.group), tuple(options.strata)
        self._numbers = list(numbers or {})
        self._roles = Roles(table, options, labels or {}, flags or {}, numbers or {}, results)
        cluster = table.column(options.cluster) if options.cluster else None
        self._counter = RowCounter(
            table,
            self._roles.categories,
            self._roles.numbers,
            options,
            cluster,
            {name: table.column(column) for name, column in (ids or {}).items()},
        )
        self._codebook: Codebook | None = None
        self._plain: Tally | None = None

    def label_column(self, name: str) -> str:
        """The column of `rows()` that holds a label: its own name, where that is free and plain."""
        names = list(self._roles.labels)
        others = [*(other for other in names if other != name), *self._roles.flags, *self._numbers]
        others += self._counter.ids
        is_free = name.lower() not in _RESERVED | {other.lower() for other in others}
        is_plain = re.fullmatch(r"(?!label_\d)[A-Za-z][A-Za-z0-9_]{0,50}", name)
        return name if is_free and is_plain else f"label_{names.index(name)}"

    def tally(
        self,
        keys: Mapping[str, nw.Expr] | None = None,
        sums: Mapping[str, nw.Expr] | None = None,
        frame: Frame | None = None,
    ) -> Tally:
        """Count people by labels, flags and `keys`, and total `sums`, all computed row by row.

        `frame`, derived from `rows()`, is counted in the table's place.
        """
        keys, sums = dict(keys or {}), dict(sums or {})
        is_plain = not keys and not sums and frame is None
        if is_plain and self._plain is not None:
            return self._plain
        expressions, numbers = [*keys.values(), *sums.values()], [*self._numbers, COUNT, WEIGHT]
        if frame is not None:
            tally = self._tally_rows(frame, keys, sums)
        elif reads_only(expressions, numbers, self.table.options.max_memory):
            cells = self._counter.run(self._numbers, list(keys.values()), list(sums.values()))
            self._codebook = self._codebook or Codebook(self._roles, self._counter, cells)
            tally = build_tally(self._codebook, self._codebook.coded(cells), keys, sums)
        else:
            # The codes of flags and labels come from a first pass.
            tally = self._tally_rows(self.rows(unknown=True), keys, sums)
        if self._counter.cluster:
            tally = self._with_clusters(
                tally, self.rows() if frame is None else self._known(frame), keys
            )
        if is_plain:
            self._plain = tally
        return tally

    def rows(self, row_number: bool = False, unknown: bool = False) -> Frame:
        """The used rows, in the engine: label codes, flags, numbers, ids, `count` and `weight`.

        `unknown` adds the rows that are left out only because every group is unknown.
        """
        return self._coded(row_number, unknown)

    def stacked(self, numbers: Sequence[str]) -> Frame:
        """Several numbers of `rows()`, one below the other, as `count`, `weight`, `name`, `x`."""
        kept = [COUNT, WEIGHT]
        rows = self.rows().select(*kept, *numbers)
        if self.table.engine.can_unpivot and len(numbers) > 1:
            return rows.unpivot(list(numbers), index=kept, variable_name="name", value_name="x")
        return nw.concat([rows.select(*kept, name=nw.lit(n), x=nw.col(n)) for n in numbers])

    def fetch(self, frame: Frame) -> Arrays:
        """Run a frame derived from `rows()`. Null is NaN among numbers and None among text."""
        return self.table.engine.fetch(frame)

    def collect(self, columns: Sequence[str] | None = None) -> People:
        """The used rows in memory, with a frame of `columns` if any are named."""
        self.table.require_local()
        self.table.hold()
        rows = self.rows(row_number=True)
        if self._counter.cluster:
            rows = rows.with_columns(nw.col("cluster").cast(nw.String))
        found = self.fetch(rows)
        if (np.diff(found["row"]) < 0).any():
            order = np.argsort(found["row"])
            found = {name: values[order] for name, values in found.items()}
        codebook = self._understood()
        cluster = None
        if self._counter.cluster:
            names, cluster = factorize(found["cluster"])
            if names[-1] is None:
                alone = cluster == len(names) - 1
                cluster[alone] += np.arange(alone.sum())
        row = np.asarray(found["row"], np.int64)
        frame = None if columns is None else self.table.to_pandas(columns).reset_index(drop=True)
        return People(
            source=self.table.name,
            row=row,
            columns=None if frame is None else frame.take(row - 1),
            left_out=codebook.left_out,
            labels={
                name: codebook.labels(name, found[self.label_column(name)].astype(np.int64))
                for name in self._roles.labels
            },
            flags={name: found[name].astype(np.int64) for name in self._roles.flags},
            numbers={name: np.asarray(found[name], np.float64) for name in self._numbers},
            count=found[COUNT].astype(np.int64),
            weight=np.asarray(found[WEIGHT], np.float64),
            cluster=cluster,
            rows=codebook.rows,
            warnings=codebook.warnings(),
            positive=codebook.positive,
        )

    def _understood(self) -> Codebook:
        if self._codebook is None:
            self._codebook = Codebook(self._roles, self._counter, self._counter.run([], [], []))
        return self._codebook

    def _coded_columns(self) -> list[str]:
        """The names in `rows()` of the categories `v0, v1, ...`."""
        return [*map(self.label_column, self._roles.labels), *self._roles.flags]

    def _coded(self, row_number: bool = False, with_unknown: bool = False) -> Frame:
        if row_number:
            self.table.settle()
        codebook, counter = self._understood(), self._counter
        frame = counter.prepared(row_number)
        for at, codes in enumerate(codebook.codes):
            frame = self.table.engine.with_codes(frame, f"v{at}", codes)

        # Only the reasons that the first pass met are worth testing again.
        for at in codebook.incomplete_categories:
            frame = frame.filter(nw.col(f"v{at}") >= 0)
        for name in codebook.incomplete_numbers:
            frame = frame.filter(nw.col(counter.state(name)) == FINE)
        if COUNT in counter.numbers:
            frame = frame.filter(nw.col(COUNT) > 0)

        columns = {
            name: nw.col(f"v{at}").cast(nw.Int32) for at, name in enumerate(self._coded_columns())
        }
        columns |= {name: counter.number(name) for name in self._numbers}
        if counter.cluster:
            columns["cluster"] = counter.identifier(frame, counter.cluster)
        columns |= {name: counter.identifier(frame, column) for name, column in counter.ids.items()}
        frame = frame.select(
            *(value.alias(name) for name, value in columns.items()),
            COUNT,
            WEIGHT,
            *(["row"] if row_number else []),
        )
        return frame if with_unknown else self._known(frame)

    def _known(self, frame: Frame) -> Frame:
        if not self._understood().has_unknown:
            return frame
        known = (nw.col(self.label_column(name)) >= 0 for name in self.groups)
        return frame.filter(nw.any_horizontal(*known, ignore_nulls=True))

    def _measured(
        self, frame: Frame, keys: Mapping[str, nw.Expr], sums: Mapping[str, nw.Expr]
    ) -> tuple[Frame, list[str]]:
        kept = {f"v{at}": nw.col(name) for at, name in enumerate(self._coded_columns())}
        by = list(kept)
        if self._counter.cluster:
            kept["cluster"] = nw.col("cluster")
        return with_measures(frame, list(keys.values()), list(sums.values()), kept), by

    def _tally_rows(
        self, frame: Frame, keys: Mapping[str, nw.Expr], sums: Mapping[str, nw.Expr]
    ) -> Tally:
        codebook = self._understood()
        frame, by = self._measured(frame, keys, sums)
        cells = self._counter.fetch_cells(aggregate(frame, by, len(keys), len(sums), True, True))
        return build_tally(codebook, cells, keys, sums)

    def _with_clusters(self, tally: Tally, frame: Frame, keys: Mapping[str, nw.Expr]) -> Tally:
        frame, by = self._measured(frame, keys, {})
        codes = [*(labels.codes for labels in tally.labels.values()), *tally.flags.values()]
        cells = dict(zip(by, codes, strict=True))
        cells |= {f"k{at}": values for at, values in enumerate(tally.keys.values())}
        gram, clusters, alone = cluster_gram(self.table, frame, cells, len(tally))
        warnings = tally.warnings
        if alone:
            warnings += (
                coded(
                    "cluster_missing",
                    f"{quoted(self._counter.cluster or '')} is missing for {counted(alone)}; "
                    "each is taken as a cluster of its own.",
                ),
            )
        return replace(tally, gram=gram, clusters=clusters, warnings=warnings)
