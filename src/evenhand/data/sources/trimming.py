"""A long CSV file less its titles, blank rows and footer, at the speed of copying its bytes.

Only the two ends are parsed. Whatever is in doubt is left to the slow copy, which parses it all.
"""

from __future__ import annotations

import csv
import io
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from evenhand.core.errors import InputError
from evenhand.data.sources import layout
from evenhand.data.sources.headers import Header
from evenhand.data.sources.streams import BLOCK_BYTES, open_bytes, tail_of

_NEWLINE, _QUOTE = b'\n"'


@dataclass(frozen=True)
class Body:
    """Where the rows of data lie among a file's bytes."""

    start: int
    end: int
    skipped: layout.Skipped
    total: bytes = b""
    """How the closing line of totals starts."""


def find_body(path: Path, head: bytes, separator: str, header: Header) -> Body | None:
    lines = head.splitlines(keepends=True)
    ends = (end for at, (_, end) in enumerate(_records(lines, separator), 1) if at == header.start)
    start = next(ends, len(head)) if header.start else 3 * head.startswith(b"\xef\xbb\xbf")
    tail, size = tail_of(path)
    lines = tail[max(0, len(tail) - (size - start)) :].splitlines(keepends=True)
    if size - start > len(tail):
        # A record starts where an even number of quotes follow.
        quotes = np.cumsum([line.count(b'"') for line in lines[:0:-1]])[::-1]
        lines = lines[1 + int(np.argmin(quotes % 2)) :] if len(lines) > 1 else []
    offset, found = size - sum(map(len, lines)), list(_records(lines, separator))
    skipped = layout.Skipped()
    try:
        rows = layout.data_records("", (row for row, _ in found), header.record, 0, skipped)
        if not sum(1 for _ in layout.without_footer(rows, skipped)) or b"\n" not in head:
            return None
    except InputError:
        return None
    full = [at for at, (record, _) in enumerate(found) if layout.filled(record)]
    last = full[-1 - len(skipped.below)]
    footer = [record for record, _ in found[last + 1 :]]
    end = offset + found[last][1]
    totals = [found[at - 1][1] for at in full if at > last and layout.is_total(found[at][0])]
    total = b"".join(lines)[totals[0] :] if totals else b""
    word = total.lower().find(b"total") + len(b"total")
    blank = sum(1 for record in footer if record and not layout.filled(record))
    return Body(start, end, layout.Skipped([*header.above], skipped.below, blank), total[:word])


def _records(lines: Sequence[bytes], separator: str) -> Iterator[tuple[layout.Record, int]]:
    """Each record, and the offset of its end."""
    offset = 0

    def texts() -> Iterator[str]:
        nonlocal offset
        for line in lines:
            offset += len(line)
            yield line.decode("utf-8-sig", "replace")

    for record in layout.records_of(texts(), separator):
        yield record, offset


def write_body(
    path: Path, body: Body, names: Sequence[str], separator: str, target: Path
) -> layout.Skipped | None:
    """Copy the rows under a line of names. None where only parsing could tell what they are."""
    is_filler = np.zeros(256, bool)
    is_filler[list(b' \t\r"' + separator.encode())] = True
    quotes, blank, may_span = 0, 0, False
    with target.open("wb") as copy:
        for at, block in enumerate(_whole_lines(path, body)):
            if not at:
                # DuckDB wants one kind of line end throughout.
                ending = "\r\n" if block.partition(b"\n")[0].endswith(b"\r") else "\n"
                line = io.StringIO()
                csv.writer(line, delimiter=separator, lineterminator=ending).writerow(names)
                copy.write(line.getvalue().encode())
            text = np.frombuffer(block, np.uint8)
            starts = np.r_[0, np.flatnonzero(text[:-1] == _NEWLINE) + 1]
            # If other rows say Total, the last may be one of them.
            if body.total and _any_starts_with(text, starts, body.total):
                return None
            if b'"' in block:
                marks = np.flatnonzero(text == _QUOTE)
                quotes += len(marks)
                # After a line with an odd number of quotes, a blank one may be part of a value.
                may_span |= bool(len(marks) % 2 or (marks.searchsorted(starts) % 2).any())
            kept = 0
            for start in _blank_lines(text, starts, is_filler):
                end = block.find(b"\n", start) + 1
                fields = next(layout.records_of([block[start:end].decode()], separator))
                if may_span or layout.filled(fields):
                    return None
                copy.write(text[kept:start].data)
                kept, blank = end, blank + 1
            copy.write(text[kept:].data)
    if quotes % 2 and body.skipped.below:
        return None
    return replace(body.skipped, blank=body.skipped.blank + blank)


def _whole_lines(path: Path, body: Body) -> Iterator[bytes]:
    with open_bytes(path) as stream:
        stream.seek(body.start)
        while (left := body.end - stream.tell()) > 0 and (
            block := stream.read(min(left, BLOCK_BYTES))
        ):
            yield block + stream.readline(left - len(block))


def _any_starts_with(text: NDArray[np.uint8], starts: NDArray[np.intp], prefix: bytes) -> bool:
    for at, byte in enumerate(prefix):
        starts = starts[text.take(starts + at, mode="clip") == byte]
    return bool(len(starts))


def _blank_lines(
    text: NDArray[np.uint8], starts: NDArray[np.intp], is_filler: NDArray[np.bool_]
) -> list[int]:
    """The starts of lines with only separators, spaces and quotes. DuckDB skips empty ones."""
    first = text[starts]
    starts = starts[is_filler[first] & (first != ord("\r"))]
    found: list[int] = []
    length = 0
    while len(starts):
        length += 1
        starts = starts[starts + length < len(text)]
        following = text[starts + length]
        found += starts[following == _NEWLINE].tolist()
        starts = starts[is_filler[following]]
    return sorted(found)
