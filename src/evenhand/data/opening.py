"""The one way in: from whatever the user passed to an open table."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import narwhals as nw

from evenhand.core.errors import BadOptionsError, BadValueError
from evenhand.data.dataset import Dataset
from evenhand.data.engines.duck import DuckEngine
from evenhand.data.options import InputOptions
from evenhand.data.sources import files
from evenhand.data.sources.streams import Scratch, explained_files
from evenhand.data.sources.structured import RelationTable
from evenhand.data.tally_files import SavedTally, load_tally, merge_tallies


@contextmanager
def open_table(data: Any, options: InputOptions | None = None) -> Iterator[Dataset]:
    """Open a path, a pattern, `-`, a frame, a dict of arrays or saved tallies.

    An open table is passed through.
    """
    if isinstance(data, Dataset):
        yield data
        return
    options = options or InputOptions()
    if options.spark and options.engine == "duckdb":
        raise BadOptionsError("--spark names a Spark cluster, but --engine is duckdb; keep one")
    data = nw.to_native(data, pass_through=True)
    if isinstance(data, os.PathLike):
        data = os.fspath(data)
    items = data if isinstance(data, list | tuple) else [data]
    if not all(isinstance(item, str | os.PathLike) for item in items):
        files.refuse_idle_options("the data", "frame", options)
    name = files.name_of(data) if isinstance(data, str) else "the data"
    with ExitStack() as stack:
        engine = DuckEngine(name, options.max_memory)
        stack.callback(engine.close)
        with explained_files(data if isinstance(data, str) else name):
            table = _open(name, data, engine, options, Scratch(stack))
        table = _with_joins(table, engine, Scratch(stack), options)
        if getattr(options, "selected", None):
            from evenhand.data.sources.selections import SelectionTable

            table = SelectionTable(table, options)
        if options.sample:
            from evenhand.data.sources.sample import draw_sample

            if table.rows_column:
                table.require_local()
            table = draw_sample(table, options.sample, getattr(options, "seed", 0), engine)
        table.is_file = isinstance(data, str)
        yield table


def _with_joins(
    table: Dataset, engine: DuckEngine, scratch: Scratch, options: InputOptions
) -> Dataset:
    if not options.join:
        options.refuse(["on", "join_sheet"], "describes a second table; give that with --join")
        return table
    from evenhand.data.keys import key_advice
    from evenhand.data.sources.joined import JoinedTable

    # How the first file is laid out says nothing of the second.
    own = InputOptions(
        sheet=options.join_sheet, not_missing=options.not_missing, max_memory=options.max_memory
    )
    for data in options.join:
        name = files.name_of(data) if isinstance(data, str) else "the joined table"
        with explained_files(data if isinstance(data, str) else name):
            other = _open(name, nw.to_native(data, pass_through=True), engine, own, scratch)
        other.name = name if other.name == "the data" else other.name
        if table.rows_column or other.rows_column:
            raise BadOptionsError("a tally holds no identifiers; give --join to `evenhand tally`")
        if (session := getattr(table.engine, "session", None)) and not other.is_remote:
            from evenhand.data.sources.remote import SparkView

            other.settle()
            other = SparkView(other, session, data if isinstance(data, str) else None)
        if other.engine.name != table.engine.name:
            raise BadOptionsError(
                f"{table.name} is on {table.engine.name} and {other.name} on {other.engine.name}; "
                "give --join a table that lies in the same place"
            )
        if not options.on:
            advice = key_advice(table, other)
            raise BadOptionsError(
                f"--join needs --on COL, the identifier that both tables hold{advice}"
            )
        table = JoinedTable(table, other, options.on)
    return table


def read_tallies(data: Any) -> SavedTally:
    """Merge tallies given as objects, paths, folders or patterns."""
    tallies = []
    for item in data if isinstance(data, list | tuple) else [data]:
        if isinstance(item, str | os.PathLike):
            with ExitStack() as stack, explained_files(os.fspath(item)):
                paths = files.find_files(os.fspath(item), Scratch(stack))
                tallies += [load_tally(path.name, path) for path in paths]
        elif isinstance(item, SavedTally):
            tallies.append(item)
        else:
            raise BadValueError(f"a {type(item).__name__} is not a tally; make one with `tally`")
    if not tallies:
        raise BadOptionsError("there is nothing to merge; give at least one tally")
    return merge_tallies(tallies)


def _open(
    name: str, data: Any, engine: DuckEngine, options: InputOptions, scratch: Scratch
) -> Dataset:
    is_spark = nw.dependencies.is_pyspark_dataframe(data)
    is_spark = is_spark or nw.dependencies.is_pyspark_connect_dataframe(data)
    if is_spark or nw.dependencies.is_ibis_table(data):
        if options.spark or options.engine not in (None, "spark" if is_spark else None):
            raise BadOptionsError(
                "this table is counted where it lies; leave out --engine and --spark"
            )
        if is_spark:
            from evenhand.data.sources.remote import SparkTable

            return SparkTable(name, data, options)
        from evenhand.data.sources.databases import WarehouseTable

        return WarehouseTable(data, options)
    if options.engine != "spark" and not options.spark:
        return _open_here(name, data, engine, options, scratch)

    from evenhand.data.engines.spark import session_for
    from evenhand.data.sources.remote import SparkView, open_on_cluster

    path = data if isinstance(data, str) and data != "-" else None
    is_cluster = not (options.spark or "local").startswith("local")
    if path and (files.is_address(path) or (is_cluster and not files.input_paths(path))):
        files.refuse_idle_options(name, "address", options)
        return open_on_cluster(name, path, session_for(options.spark), options)
    local = _open_here(name, data, engine, options, scratch)
    return local if local.rows_column else SparkView(local, session_for(options.spark), path)


def _open_here(
    name: str, data: Any, engine: DuckEngine, options: InputOptions, scratch: Scratch
) -> Dataset:
    items = list(data) if isinstance(data, list | tuple) else [data]
    if items and all(isinstance(item, str | os.PathLike) for item in items):
        paths = [path for item in items for path in files.find_files(os.fspath(item), scratch)]
        if len({path.resolve() for path in paths}) < len(paths):
            raise BadValueError(
                "a file is given twice, so its rows would count twice; leave one out"
            )
        notes: list[str] = []
        paths = files.unpacked(name, paths, options, scratch, notes)
        kind = files.common_kind(paths)
        if kind != "tally":
            table = files.open_files(name, items, paths, kind, engine, options, scratch)
            table.warnings[:0] = notes
            return table
        items = [load_tally(name if len(paths) == 1 else path.name, path) for path in paths]
    if any(isinstance(item, SavedTally) for item in items):
        from evenhand.data.sources.tallied import TalliedTable

        return TalliedTable(name, read_tallies(items), engine, options)
    if nw.dependencies.is_duckdb_relation(data):
        return RelationTable(name, data, engine, options)
    from evenhand.data.sources.frames import open_frame

    return open_frame(data, engine, options)
