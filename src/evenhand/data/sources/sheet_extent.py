"""How much a sheet of an xlsx file would take to read, which the file's size does not tell."""

from __future__ import annotations

import re
import zipfile
from collections.abc import Sequence
from xml.etree import ElementTree

Extent = tuple[int, int, int]
"""The last row and the last column that hold a value, from 1, and how many cells hold one."""

_PLACE = re.compile(rb'[<:]c\s(?:[^>]*\s)?r="([A-Z]+)')
_ROW = re.compile(rb'[<:]row\s(?:[^>]*\s)?r="(\d+)')
_CELL = re.compile(
    rb'(?s)<((?:\w+:)?c)\s(?:[^>]*\s)?r="(?P<column>[A-Z]+)(?P<row>\d+)"[^>]*(?<!/)>'
    rb"(?P<content>.*?)</\1>"
)
_SHARED = re.compile(rb'\st="s"[^>]*>\s*<(?:\w+:)?v>(\d+)')
_SHORT_TEXT = 200


def column_number(letters: bytes) -> int:
    return sum(26**at * (letter - 64) for at, letter in enumerate(reversed(letters)))


def is_sparse(rows: int, columns: int, cells: int) -> bool:
    return rows * columns > max(20 * cells, 1_000_000)


def shared_texts(archive: zipfile.ZipFile) -> list[str]:
    """The texts that cells refer to by number."""
    texts = []
    for part in (name for name in archive.namelist() if name.lower() == "xl/sharedstrings.xml"):
        with archive.open(part) as xml:
            for _, element in ElementTree.iterparse(xml):
                if element.tag.endswith("}si"):
                    texts.append("".join(element.itertext()))
                    element.clear()
    return texts


def text_bytes(xml: bytes, texts: Sequence[str]) -> int:
    if max(map(len, texts), default=0) <= _SHORT_TEXT:
        return 0
    return sum(len(texts[at]) for at in map(int, _SHARED.findall(xml)) if at < len(texts))


def without_far_blanks(xml: bytes, texts: Sequence[str]) -> tuple[bytes, Extent]:
    """A sheet that is mostly empty loses the cells that hold only spaces, which nobody can see."""
    letters = _PLACE.findall(xml)
    rows = max(map(int, _ROW.findall(xml)), default=0)
    columns = max(map(column_number, set(letters)), default=0)
    cells = len(letters)
    if not is_sparse(rows, columns, cells):
        return xml, (rows, columns, cells)
    rows = columns = cells = 0

    def kept(cell: re.Match[bytes]) -> bytes:
        nonlocal rows, columns, cells
        text = re.sub(rb"<[^>]*>", b"", cell["content"]).decode(errors="replace")
        if (shared := _SHARED.search(cell[0])) and int(shared[1]) < len(texts):
            text = texts[int(shared[1])]
        if not text.strip():
            return b""
        rows, columns = max(rows, int(cell["row"])), max(columns, column_number(cell["column"]))
        cells += 1
        return cell[0]

    return _CELL.sub(kept, xml), (rows, columns, cells)
