"""From a path, a folder, a pattern or standard input to a table."""

from __future__ import annotations

import difflib
import glob
import os
import re
import sys
from collections.abc import Sequence
from pathlib import Path

from evenhand.core.errors import BadFileError, BadOptionsError, BadValueError
from evenhand.data.dataset import Dataset
from evenhand.data.engines.duck import DuckEngine
from evenhand.data.messages import quoted
from evenhand.data.options import InputOptions
from evenhand.data.sources.archives import is_archive, unpack
from evenhand.data.sources.arff import open_arff
from evenhand.data.sources.delimited import TextTable, open_part
from evenhand.data.sources.logs import (
    is_inspect_archive,
    is_inspect_json,
    open_inspect_logs,
    open_records,
)
from evenhand.data.sources.streams import Scratch, head_of, magic
from evenhand.data.sources.structured import open_json, open_parquet
from evenhand.options import flag_of

STANDARD_INPUT = "standard input"
TABLE_SUFFIXES = {
    ".parquet",
    ".pq",
    ".csv",
    ".tsv",
    ".jsonl",
    ".ndjson",
    ".json",
    ".xlsx",
    ".feather",
    ".eval",
}

_LABELLED = {
    "Stata": rb"<stata_dta>|[\x66-\x73][\x01\x02]\x01",
    "SPSS": rb"\$FL[23]@\(#\)",
    "SPSS portable": rb"(?s).{0,200}ASCII SPSS PORT FILE",
    "SAS": rb"\x00{12}\xc2\xea\x81\x60",
    "SAS transport": rb"HEADER RECORD\*{7}LIB",
}
_FOR_SOME_KINDS = {
    "columns": (("text", "workbook"), "a local text file or workbook"),
    "no_header": (("text", "workbook"), "a local text file or workbook"),
    "records": (("JSON",), "a local JSON file"),
    "keep_codes": (tuple(_LABELLED), "a Stata, SPSS or SAS file"),
}


def is_address(text: str) -> bool:
    return re.match(r"[a-zA-Z][a-zA-Z0-9+.-]+://", text) is not None


def name_of(text: str) -> str:
    return STANDARD_INPUT if text == "-" else Path(text).name or text


def input_paths(text: str) -> list[Path]:
    """The files that a path, a folder or a pattern stands for, in a fixed order."""
    if not text or len(text) > 4000 or "\0" in text or "\n" in text:
        return []
    path = Path(text).expanduser() if text.startswith("~/") else Path(text)
    if os.path.isdir(path):  # noqa: PTH112 - unlike Path.is_dir, it accepts any text
        found = [
            file for file in path.rglob("*") if TABLE_SUFFIXES & set(map(str.lower, file.suffixes))
        ]
        # Spark and Delta keep their own records under names such as _SUCCESS and .crc.
        found = [
            file
            for file in found
            if not any(part[0] in "._" and "=" not in part for part in file.relative_to(path).parts)
        ]
    elif os.path.exists(path):  # noqa: PTH110
        return [path]
    else:
        found = [Path(match) for match in glob.glob(str(path), recursive=True)]  # noqa: PTH207
    return sorted(file for file in found if file.is_file())


def find_files(text: str, scratch: Scratch) -> list[Path]:
    if text == "-":
        if sys.stdin is None or sys.stdin.isatty():
            raise BadFileError('"-" reads standard input, but nothing is piped to it')
        return [scratch.copy(sys.stdin.buffer)]
    if is_address(text):
        raise BadValueError(
            f"{quoted(text)} is an address; download the file first, or read it with --engine spark"
        )
    if os.path.isdir(Path(text, "_delta_log")):  # noqa: PTH112
        raise BadFileError(
            f"{text} is a Delta table, whose folder also holds deleted rows; "
            "open it with Spark or Polars and pass the frame"
        )
    paths = input_paths(text)
    if not paths:
        raise BadFileError(_not_found(text))
    if not paths[0].is_file():
        # A pipe can be read only once.
        with paths[0].open("rb") as pipe:
            return [scratch.copy(pipe)]
    return paths


def _not_found(text: str) -> str:
    path = Path(text)
    if "\n" in text:
        return "the data is text rather than a path; save it to a file, or pass a frame"
    if text and path.is_dir():
        return f"the folder {text} holds no Parquet, CSV or JSON Lines file"
    if glob.has_magic(text):
        return f"no file matches {quoted(text)}"
    siblings = [file.name for file in path.parent.iterdir()] if path.parent.is_dir() else []
    close = difflib.get_close_matches(path.name, siblings, n=1)
    hint = f"did you mean {quoted(str(path.parent / close[0]))}?" if close else "check the path"
    return f"there is no file {quoted(text)}; {hint}"


def kind_of(path: Path) -> str:
    """The format, from the contents: a file's name is often wrong and a pipe has none."""
    start = magic(path)
    if start.startswith(b"PAR1") and (path.suffix.lower() == ".parquet" or not start.isalnum()):
        return "Parquet"
    if is_inspect_archive(path):
        return "Inspect"
    if start.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        return "workbook"
    if start.startswith(b"ARROW1\0"):
        return "Arrow"
    head = head_of(path)
    for kind, signature in _LABELLED.items():
        if re.match(signature, head):
            return kind
    text = head.replace(b"\0", b"").lstrip(b"\xef\xbb\xbf\xff\xfe \t\r\n")
    if re.match(rb"(?i)(?:%[^\r\n]*+\s*+)*+@(relation|attribute)\s", text):
        return "ARFF"
    text = text[:4096]
    if text.startswith(b"{") and re.search(rb'"kind":\s*"evenhand-tally"|"cells":(\s*\[){3}', text):
        return "tally"
    is_named_json = {".json", ".jsonl", ".ndjson"} & set(map(str.lower, path.suffixes))
    is_json = re.match(rb'\{\s*["}]|\[\s*[{\]]', text) or (is_named_json and b"{" in text)
    return "JSON" if is_json else "text"


def unpacked(
    name: str, paths: list[Path], options: InputOptions, scratch: Scratch, notes: list[str]
) -> list[Path]:
    """The paths, with each zip archive replaced by the tables that it holds."""
    archives = {path for path in paths if is_archive(path) and not is_inspect_archive(path)}
    if options.member is not None and not archives:
        raise BadOptionsError(f"--member is for zip archives, and {name} is not one")
    found = []
    for path in paths:
        place = name if len(paths) == 1 else path.name
        found += unpack(place, path, options, scratch, notes) if path in archives else [path]
    return found


def refuse_idle_options(name: str, kind: str, options: InputOptions) -> None:
    for option, (kinds, subject) in _FOR_SOME_KINDS.items():
        if getattr(options, option) and kind not in kinds:
            raise BadOptionsError(f"{flag_of(option)} is for {subject}, and {name} is not one")
    if options.member is not None and kind in ("frame", "address"):
        raise BadOptionsError(f"--member is for a local zip archive, and {name} is not one")


def common_kind(paths: list[Path]) -> str:
    kinds = {kind_of(path): path for path in reversed(paths)}
    if len(kinds) > 1:
        examples = " and ".join(f"{path.name} ({kind})" for kind, path in sorted(kinds.items()))
        raise BadFileError(
            f"the files are of different formats, such as {examples}; "
            "choose one with a pattern such as 'folder/*.parquet'"
        )
    return next(iter(kinds))


def open_files(
    name: str,
    given: Sequence[str | os.PathLike[str]],
    paths: list[Path],
    kind: str,
    engine: DuckEngine,
    options: InputOptions,
    scratch: Scratch,
) -> Dataset:
    if options.sheet is not None and kind != "workbook":
        raise BadOptionsError(f"--sheet is for workbooks, and {name} is not one")
    refuse_idle_options(name, kind, options)
    if kind in _LABELLED:
        from evenhand.data.sources.labelled import LabelledTable

        return LabelledTable(name, paths, kind, engine, options, scratch)
    if kind == "Parquet":
        folders = not all(Path(item).is_file() for item in given)
        return open_parquet(name, paths, engine, options, folders=folders)
    if kind == "JSON" and options.records is not None:
        return open_records(name, paths, engine, options, scratch)
    if kind == "Inspect" or (kind == "JSON" and all(map(is_inspect_json, paths))):
        return open_inspect_logs(name, paths, engine, options, scratch)
    if kind == "JSON":
        return open_json(name, paths, engine, options, scratch)
    if kind == "Arrow":
        from evenhand.data.sources.frames import open_arrow_files

        return open_arrow_files(name, paths, engine, options)
    opener = open_arff if kind == "ARFF" else open_part
    if kind == "workbook":
        from evenhand.data.sources.workbook import open_sheet

        opener = open_sheet
    notes: list[str] = []
    parts = [
        opener(name if len(paths) == 1 else path.name, path, options, scratch, notes)
        for path in paths
    ]
    table = TextTable(name, parts, paths, engine, options, scratch)
    table.warnings[:0] = notes
    return table
