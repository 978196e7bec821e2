"""The records of a text file, with the faults that would otherwise swallow rows in silence."""

from __future__ import annotations

import csv
from collections.abc import Callable, Iterator
from typing import IO

from evenhand.core.errors import BadFileError, InputError, TooLargeError
from evenhand.data.sources.layout import Record, records_of


class Records:
    """Iterates over the records of a delimited file."""

    def __init__(
        self, name: str, file: IO[str], separator: str, limit: int, advance: Callable[[float], None]
    ) -> None:
        self._name, self._file, self._separator = name, file, separator
        self._limit, self._advance = limit, advance
        self._lines: list[str] = []
        self._line = 1
        self._length = 0

    def __iter__(self) -> Iterator[Record]:
        for record in records_of(self._read(), self._separator):
            if len(self._lines) > 1:
                self._check_quotes()
            self._advance(self._length)
            self._line += len(self._lines)
            self._lines.clear()
            self._length = 0
            yield record

    def _read(self) -> Iterator[str]:
        while line := self._file.readline(self._limit + 1):
            self._length += len(line)
            if self._length > self._limit:
                raise TooLargeError(
                    f"{self._name}, line {self._line:,} is longer than {self._limit:,} "
                    "characters; look for a quote that is not closed, or raise --max-line-length"
                )
            # DOS programs end a file with Ctrl-Z.
            if line != "\x1a":
                self._lines.append(line)
                yield line
        if self._lines:
            raise self._unclosed()

    def _check_quotes(self) -> None:
        """Spaces may follow a closing quote, but only a well-formed record may span lines."""
        try:
            next(records_of(self._lines, self._separator, strict=True))
        except csv.Error:
            raise self._unclosed() from None

    def _unclosed(self) -> InputError:
        return BadFileError(
            f"{self._name}, line {self._line:,} opens a double quote that is not properly closed; "
            "close it, or check whether the file was cut short"
        )
