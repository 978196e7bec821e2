"""ARFF, the format of Weka and OpenML, dense or sparse. SciPy reads neither strings nor sparse."""

from __future__ import annotations

import re
from collections.abc import Iterator
from pathlib import Path

from evenhand.core.errors import BadFileError
from evenhand.data.messages import counted, quoted
from evenhand.data.options import InputOptions
from evenhand.data.sources.delimited import DelimitedFile, decoded, write_rows
from evenhand.data.sources.streams import Scratch

_QUOTED = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\""""
_ATTRIBUTE = re.compile(rf"@attribute\s+({_QUOTED}|[^\s{{]+)\s*(\S.*)", re.IGNORECASE)
_TOKEN = re.compile(rf"{_QUOTED}|[{{}},]|%.*|[^\s{{}},][^{{}},%\t]*")
_SPARSE = re.compile(rf"\s*(\d+)\s+({_QUOTED}|[^\s,'\"}}][^,}}]*?)\s*(?:,|$)")
_ESCAPES = {"n": "\n", "r": "\r", "t": "\t"}

Lines = Iterator[tuple[str, str]]


def open_arff(
    name: str, path: Path, options: InputOptions, scratch: Scratch, notes: list[str]
) -> DelimitedFile:
    with decoded(name, path, options, notes) as file:
        lines = (
            (f"{name}, line {number:,}", text)
            for number, line in enumerate(file, start=1)
            if (text := line.strip()) and not text.startswith("%")
        )
        names, defaults = _attributes(name, lines)
        rows = (_row(place, text, defaults) for place, text in lines)
        return DelimitedFile(name, write_rows(names, rows, scratch), tuple(names), is_tidy=True)


def _attributes(name: str, lines: Lines) -> tuple[list[str], list[str]]:
    """Each column's name, and the value that a sparse row leaves out."""
    names: list[str] = []
    defaults: list[str] = []
    for place, text in lines:
        if text.lower().startswith("@data") and names:
            return names, defaults
        if text.lower().startswith("@relation"):
            continue
        found = _ATTRIBUTE.match(text)
        if not found or found[2].lower().startswith("relational"):
            raise BadFileError(
                f"{place}: cannot read {quoted(text)}; before @data, each line should be "
                "@attribute NAME TYPE, with a numeric, nominal, string or date type"
            )
        names.append(_unquoted(found[1]))
        if found[2].startswith("{"):
            defaults.append(_values(place, found[2][1:].rpartition("}")[0])[0])
        else:
            defaults.append("" if found[2].lower().startswith(("string", "date")) else "0")
    raise BadFileError(f"{name} has no @data line; check whether the file was cut short")


def _row(place: str, text: str, defaults: list[str]) -> list[str]:
    if re.search(r",\s*\{[\d.eE+-]+\}$", text):
        raise BadFileError(
            f"{place} ends in a weight, {text[text.rindex('{') :]}; make the weights an "
            "attribute, and name it with --weight"
        )
    if text.startswith("{"):
        return _sparse_row(place, text, defaults)
    values = _values(place, text)
    if len(values) == len(defaults) + 1 and not values[-1]:
        values.pop()
    if len(values) != len(defaults):
        raise BadFileError(
            f"{place} has {counted(len(values), 'value')} for {len(defaults)} attributes: "
            f"{quoted(text)}; complete it, or put quotes around a value that holds a comma"
        )
    return values


def _sparse_row(place: str, text: str, defaults: list[str]) -> list[str]:
    inside, closed, _ = text[1:].rpartition("}")
    row, pairs = list(defaults), _SPARSE.findall(inside)
    if not closed or _SPARSE.sub("", inside).strip() or any(int(p[0]) >= len(row) for p in pairs):
        raise BadFileError(
            f"{place}: cannot read {quoted(text)}; a sparse row is {{INDEX VALUE, ...}}, with "
            f"indexes from 0 to {len(row) - 1}"
        )
    for index, value in pairs:
        row[int(index)] = _unquoted(value)
    return row


def _values(place: str, text: str) -> list[str]:
    if not re.search(r"['\"%\t]", text):
        return [value.strip() for value in text.split(",")]
    values: list[str] = []
    is_due = True
    for token in _TOKEN.findall(text):
        if token[0] in "'\"" and not re.fullmatch(_QUOTED, token):
            raise BadFileError(f"{place} opens a quote that is not closed, at {quoted(token)}")
        if token == ",":
            if is_due:
                values.append("")
            is_due = True
        elif not token.startswith("%"):
            values.append(_unquoted(token.strip()))
            is_due = False
    return values + ([""] if is_due else [])


def _unquoted(token: str) -> str:
    if token[0] not in "'\"":
        return token
    return re.sub(r"\\(.)", lambda escape: _ESCAPES.get(escape[1], escape[1]), token[1:-1])
