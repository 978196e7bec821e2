"""The texts to test: a column of a table, a folder of files, or a list."""

from __future__ import annotations

import dataclasses
import hashlib
import os
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from evenhand.analyses.swap.options import SwapOptions
from evenhand.analyses.swap.targets import digest
from evenhand.core.errors import (
    BadFileError,
    BadOptionsError,
    BadValueError,
    TooLittleDataError,
    quoted,
)
from evenhand.core.files import unicode_text
from evenhand.data import Dataset, Query, open_table


@dataclass(frozen=True)
class Document:
    """One text, and where it came from."""

    place: str
    """Its row or its file."""
    text: str
    name: str | None = None
    cluster: int | None = None


@dataclass(frozen=True)
class Texts:
    """The texts of a run, and the account of those that were left out."""

    name: str
    fingerprint: str
    documents: list[Document]
    left_out: Counter[str] = field(default_factory=Counter)
    warnings: tuple[str, ...] = ()


def read_source(data: Any, options: SwapOptions) -> Texts:
    source = _read(data, options)
    filled = [document for document in source.documents if document.text.strip()]
    if not filled:
        raise TooLittleDataError(
            f"{source.name} holds no text to test; check it, and --text and --where"
        )
    empty = Counter({"no text": len(source.documents) - len(filled)})
    return dataclasses.replace(source, documents=filled, left_out=source.left_out + empty)


def _read(data: Any, options: SwapOptions) -> Texts:
    if isinstance(data, list | tuple) and data and options.text is None:
        if all(isinstance(item, str) for item in data):
            return _of_texts("texts", {f"text {n}": t for n, t in enumerate(data, 1)}, options)
    elif isinstance(data, str | os.PathLike) and (path := Path(data)).is_dir():
        files = sorted(
            file
            for file in path.rglob("*")
            if file.is_file() and not any(p.startswith(".") for p in file.relative_to(path).parts)
        )
        if options.text is None or any(map(_is_text, files)):
            return _folder(path, files, options)
    elif isinstance(data, str | os.PathLike) and options.text is None and _is_text(path):
        return _of_texts(path.name, {path.name: file_text(path, options.encoding)}, options)
    return _table(data, options)


def _is_text(file: Path) -> bool:
    return file.suffix.lower() in (".txt", ".md")


def _folder(folder: Path, files: list[Path], options: SwapOptions) -> Texts:
    texts = {
        file.relative_to(folder).as_posix(): file_text(file, options.encoding)
        for file in files
        if _is_text(file)
    }
    if not texts:
        raise BadFileError(
            f"{folder} has no .txt or .md file; save the texts as plain text, "
            "or for a folder of tables name the column with --text"
        )
    source = _of_texts(folder.name, texts, options)
    source.left_out["not a .txt or .md file"] = len(files) - len(texts)
    return source


def _of_texts(name: str, texts: dict[str, str], options: SwapOptions) -> Texts:
    for option in ("where", "cluster", "unique", "name_column", "sample"):
        if getattr(options, option) not in (None, ()):
            flag = option.replace("_", "-")
            raise BadOptionsError(
                f"--{flag} needs a table, and {name} has no columns; leave it out"
            )
    fingerprint = hashlib.sha256(b"".join(sorted(map(digest, texts.values())))).hexdigest()
    return Texts(name, f"sha256:{fingerprint}", [Document(*item) for item in texts.items()])


def file_text(path: Path, encoding: str | None) -> str:
    try:
        text = unicode_text(path.read_bytes(), encoding)
    except OSError as error:
        raise BadFileError(f"cannot read {path}: {error.strerror}; check the path") from None
    except LookupError:
        raise BadValueError(f'--encoding "{encoding}" is unknown; try utf-8 or cp1252') from None
    except UnicodeDecodeError as error:
        raise BadFileError(
            f"{path} is not {error.encoding} at byte {error.start}; "
            "give its encoding, as in --encoding cp1252"
        ) from None
    if "\0" in text:
        raise BadFileError(f"{path} is not plain text; if it is UTF-16, give --encoding utf-16-le")
    return text


def _table(data: Any, options: SwapOptions) -> Texts:
    with open_table(data, options) as table:
        if options.text is None:
            raise BadOptionsError(
                f"say which column of {table.name} holds the texts, with --text; "
                f"it has {quoted(table.columns)}"
            )
        texts = cells(table, options.text)
        names = cells(table, options.name_column) if options.name_column else [""] * len(texts)
        rows, clusters = list(range(1, len(texts) + 1)), [None] * len(texts)
        left_out: Counter[str] = Counter()
        if options.where or options.cluster or options.unique:
            people = Query(table, options).collect()
            rows = people.row.tolist()
            clusters = [None] * len(rows) if people.cluster is None else people.cluster.tolist()
            left_out.update(people.rows.left_out)
        documents = [
            Document(f"row {row}", texts[row - 1], names[row - 1], cluster)
            for row, cluster in zip(rows, clusters, strict=True)
        ]
        return Texts(table.name, table.fingerprint(), documents, left_out, tuple(table.warnings))


def cells(table: Dataset, column: str) -> list[str]:
    """A column as it was written, with "" for what is missing."""
    return [text or "" for text in table.texts(table.column(column))]
