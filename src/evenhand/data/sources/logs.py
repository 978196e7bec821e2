"""Evaluation logs that are one document: a list of records inside JSON, and Inspect's logs."""

from __future__ import annotations

import json
import re
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from evenhand.core.errors import BadFileError, NotFoundError, import_extra, suggest
from evenhand.core.messages import coded
from evenhand.data.engines.base import first_line
from evenhand.data.engines.duck import DuckEngine
from evenhand.data.nested import dotted, leaves, lists_of_records
from evenhand.data.options import InputOptions
from evenhand.data.sources.streams import Scratch, encoding_of, head_of, magic, open_text
from evenhand.data.sources.structured import RelationTable, open_json

# A sample's transcript is most of a log, and holds nothing to group or measure by.
_TRANSCRIPT = {"events", "events_data", "timelines", "attachments", "messages"}


def open_records(
    name: str, paths: Sequence[Path], engine: DuckEngine, options: InputOptions, scratch: Scratch
) -> RelationTable:
    records = (each for path in paths for each in _records_in(name, path, options))
    return _as_table(name, records, paths, engine, options, scratch)


def _records_in(name: str, path: Path, options: InputOptions) -> list[Any]:
    try:
        with open_text(path, encoding_of(name, path, options.encoding, whole=True)) as file:
            document = json.load(file)
    except (ValueError, RecursionError) as error:
        raise BadFileError(
            f"{name} is not one JSON document ({error}); if it has a record on each line, leave "
            "out --records"
        ) from error
    wanted, lists = str(options.records).removesuffix("[]"), lists_of_records(document)
    if wanted not in lists:
        hint = suggest(wanted, lists) if lists else "it has none inside it, so leave out --records"
        raise NotFoundError(f'{name} has no list of records at "{wanted}"; {hint}')
    return list(next(value for steps, value in leaves(document) if dotted(steps) == wanted))


def _as_table(
    name: str,
    records: Iterable[Any],
    paths: Sequence[Path],
    engine: DuckEngine,
    options: InputOptions,
    scratch: Scratch,
) -> RelationTable:
    lines, longest = scratch.path(), options.max_line_length
    with lines.open("w", encoding="ascii") as file:
        for record in records:
            longest = max(longest, file.write(json.dumps(record) + "\n"))
    plain = replace(options, encoding="utf-8", max_line_length=longest)
    table = open_json(name, [lines], engine, plain, scratch)
    table.paths, table.options = paths, options
    return table


def is_inspect_archive(path: Path) -> bool:
    if not magic(path).startswith(b"PK") or not zipfile.is_zipfile(path):
        return False
    try:
        with zipfile.ZipFile(path) as archive:
            names = set(archive.namelist())
    except zipfile.BadZipFile:
        return False
    return "_journal/start.json" in names or {"header.json", "summaries.json"} <= names


def is_inspect_json(path: Path) -> bool:
    start = rb'\s*\{\s*"version":\s*\d+,\s*"status":\s*"\w+",\s*"eval":'
    return re.match(start, head_of(path)) is not None


def open_inspect_logs(
    name: str, paths: Sequence[Path], engine: DuckEngine, options: InputOptions, scratch: Scratch
) -> RelationTable:
    """A row for each sample and epoch, with the log's `model` and `task`."""
    notes: list[str] = []
    records = [each for path in paths for each in _samples_in(path, notes)]
    if not records:
        raise BadFileError(f"{name} holds no samples; run the evaluation without --no-log-samples")
    table = _as_table(name, records, paths, engine, options, scratch)
    if len({(each["task"], each["id"]) for each in records}) < len(records):
        table.cluster_column = "id"
    table.warnings += notes
    return table


def _samples_in(path: Path, notes: list[str]) -> Iterator[dict[str, Any]]:
    library = import_extra("inspect_ai.log", "inspect", f"{path.name}, an Inspect log,")
    try:
        log = library.read_eval_log(
            str(path), format="eval" if is_inspect_archive(path) else "json"
        )
    except Exception as error:
        raise BadFileError(
            f"Inspect cannot read {path.name} ({first_line(error)}); check that the file is whole, "
            "or upgrade inspect-ai"
        ) from error
    if log.status != "success":
        said = f'The run in {path.name} has the status "{log.status}", so it may lack some samples.'
        notes.append(coded("unfinished_log", said))
    for sample in log.samples or ():
        fields = sample.model_dump(mode="json", exclude=_TRANSCRIPT)
        yield {"model": log.eval.model, "task": log.eval.task, **fields}
