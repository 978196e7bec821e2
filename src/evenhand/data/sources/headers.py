"""Which records name the columns: one, several or none."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import accumulate, filterfalse, islice

from evenhand.core.errors import BadFileError, BadOptionsError, BadValueError
from evenhand.core.messages import coded
from evenhand.data.messages import counted, quoted_list
from evenhand.data.options import InputOptions
from evenhand.data.sources.layout import Record, filled, find_header, titles
from evenhand.data.values.words import ALWAYS_MISSING, OFTEN_MISSING, is_undisclosed, tidy

MOST_HEADER_ROWS = 3

# A number, an amount or a date, in any country's style.
_FIGURE = re.compile(r"[-+\u2212$\u20ac\u00a3]*[.,]?\d[\d.,:/'T -]*([eE][-+]?\d+)?[%\u20acZ]?")
_YEAR = re.compile(r"(19|20)\d\d")
_MOST_CELLS = 5000


@dataclass(frozen=True)
class Header:
    """The columns' names, and the line on which the data start."""

    names: tuple[str, ...]
    start: int
    """The position of the first record of data."""
    record: Record
    """The names as they would stand if the file repeated them."""
    above: Sequence[str] = ()
    aliases: dict[str, str] = field(default_factory=dict)
    notes: Sequence[str] = ()
    rows: Sequence[Record] = ()
    """Each row of names, where there are several."""


def read_header(name: str, sample: Sequence[Record], options: InputOptions) -> Header:
    at = find_header(name, sample, options.header_row)
    if options.columns or options.no_header:
        return _given(name, sample, at, options)
    end, notes = at + 1, []
    if options.header_row is None:
        notes += _check_names(name, at + 1, _Likeness(sample[at], sample[end:]))
        end = _end_of_names(name, sample, at, notes)
        if at and _spans(sample[at - 1], sample[at]):
            at -= 1
    names, aliases = _joined([[tidy(value) for value in row] for row in sample[at:end]])
    if end - at > 1:
        notes.append(
            coded(
                "header_lines",
                f"In {name}, lines {at + 1} to {end} all name the columns, and none is a row of "
                "data (--header-row names just one).",
            )
        )
    record = sample[at] if end - at == 1 else names
    rows = sample[at:end] if end - at > 1 else ()
    return Header(names, end, record, titles(sample, at), aliases, notes, rows)


def _end_of_names(name: str, sample: Sequence[Record], at: int, notes: list[str]) -> int:
    """Further rows are names where they have words above numbers, and nothing that data has."""
    last = min(len(sample), at + MOST_HEADER_ROWS)
    for end in range(at + 1, last):
        has_figure = any(_FIGURE.fullmatch(tidy(value)) for value in sample[end])
        if has_figure or len(sample[end]) < filled(sample[at]):
            return end
        row = _Likeness(sample[end], sample[end + 1 :], sample[at])
        is_unit = row.words_over_figures == filled(row.values) == 1 and len(row.values) > 2
        if row.alike or not (row.words_over_figures > 1 or is_unit):
            if row.words_over_figures and row.unlike > max(1, row.alike):
                notes.append(
                    coded(
                        "header_doubtful",
                        f"In {name}, line {end + 1} ({quoted_list(row.values, 3)}) is read as "
                        f"data, but may be more column names; if so, add --header-row {end + 1}.",
                    )
                )
            return end
    return last


class _Likeness:
    """How a record compares, column by column, with those below it."""

    def __init__(self, record: Record, below: Sequence[Record], header: Record = ()) -> None:
        self.values = [tidy(value) for value in record]
        self.figures: list[str] = []
        self.recurring = self.words_over_figures = self.unlike = 0
        keys, width = [_key(record), _key(header)], filled(record)
        # Hundreds of columns are evidence enough from fewer rows.
        full = (row for row in below if len(row) >= width and filled(row))
        rows = [list(map(tidy, row)) for row in islice(full, 20 + _MOST_CELLS // (width + 1))]
        others = [row for row in rows if _key(row) not in keys]
        for at, value in enumerate(self.values):
            column = [row[at] for row in others if at < len(row)]
            words = set(filterfalse(_FIGURE.fullmatch, set(column)))
            absent = set(filter(_is_absent, words))
            column = [text for text in column if text not in absent]
            if _is_absent(value) or not column:
                continue
            # The next row may be more names.
            judged = column[1:] if len(column) > 2 else column
            has_figures = sum(text not in words for text in judged) > 0.9 * len(judged)
            if has_figures and _FIGURE.fullmatch(value):
                self.figures.append(value)
            elif value in column:
                self.recurring += 1
            else:
                self.words_over_figures += has_figures
                self.unlike += has_figures or len(set(column)) <= len(column) / 2
        # Joined exports repeat their header, but not on every fifth line.
        copies = len(rows) - len(others)
        if not self.words_over_figures and not header and copies > max(1, len(rows) / 5):
            self.recurring, self.unlike = width - len(self.figures), 0

    @property
    def alike(self) -> int:
        return len(self.figures) + self.recurring


def _key(record: Record) -> list[str]:
    return [text.lower() for text in map(tidy, record) if text]


def _is_absent(text: str) -> bool:
    if _FIGURE.fullmatch(text):
        return False
    return not text or text.lower() in ALWAYS_MISSING | OFTEN_MISSING or is_undisclosed(text)


def _check_names(name: str, line: int, first: _Likeness) -> list[str]:
    """Refuse a first row that looks like data, or remark on one that may be."""
    names = [value for value in first.values if value]
    is_one_figure = len(set(names)) == 1 and bool(_FIGURE.fullmatch(names[0]))
    if first.alike <= first.unlike and not is_one_figure:
        return []
    is_numbering = len(names) > 2 and names == [str(at) for at in range(len(names))]
    are_years = bool(first.figures) and all(map(_YEAR.fullmatch, first.figures))
    # A column named "hired" may well hold the word.
    is_one_word = not first.figures and first.recurring == 1
    if not is_one_figure and (is_numbering or is_one_word or (are_years and not first.recurring)):
        return [
            f"In {name}, the first row ({quoted_list(names, 3)}) is taken for the column names. If "
            "it is data, give --columns or --no-header."
        ]
    raise BadFileError(
        f"{name} starts with {quoted_list(names, 4)}, which looks like data where column names "
        f"should be; name its {counted(len(first.values), 'column')} with --columns a,b,c, or give "
        f"--no-header for column1, column2, ...; if these are the names, give --header-row {line}"
    )


def _spans(upper: Record, lower: Record) -> bool:
    """Whether headings such as Men and Women tell apart the repeated names below them."""
    names = _key(lower)
    if len(set(names)) == len(names) or len(upper) != len(lower) or filled(upper) < 2:
        return False
    return len(set(_joined([upper, lower])[0])) == len(lower)


def _joined(rows: Sequence[Record]) -> tuple[tuple[str, ...], dict[str, str]]:
    """Each column's name, and the other names by which it goes."""
    width = max(map(len, rows))
    rows = [[*map(tidy, row), *[""] * (width - len(row))] for row in rows]
    # A heading that spans several columns is written only over the first.
    spread = [list(accumulate(row, _or_last)) for row in rows[:-1]]
    whole = [
        " ".join(dict.fromkeys(filter(None, parts)))
        for parts in zip(*spread, rows[-1], strict=True)
    ]
    used = sum(map(any, zip(*rows, strict=True)))
    chosen = next((row for row in rows if len(set(_key(row))) == used), whole)
    names = tuple(value or f"column {at + 1}" for at, value in enumerate(chosen))
    pairs = {pair for row in (*rows, whole) for pair in zip(row, names, strict=True) if pair[0]}
    uses = Counter(alias.lower() for alias, _ in pairs)
    return names, {a.lower(): name for a, name in pairs if a != name and uses[a.lower()] == 1}


def _or_last(last: str, value: str) -> str:
    return value or last


def _given(name: str, sample: Sequence[Record], at: int, options: InputOptions) -> Header:
    """Names from the options, for a file that has none, or in place of those on --header-row."""
    if options.no_header and options.header_row:
        raise BadOptionsError("--no-header and --header-row contradict each other; keep one")
    first, start = _Likeness(sample[at], sample[at + 1 :]), at
    if options.header_row or _key(sample[at]) == _key(options.columns):
        start = at + 1
    elif first.words_over_figures and first.unlike > first.alike:
        raise BadFileError(
            f"{name}, line {at + 1} ({quoted_list(first.values, 3)}) looks like column names, and "
            f"would count as a person; add --header-row {at + 1} to replace them by --columns, "
            "or leave out --columns and --no-header"
        )
    else:
        # A first row with many blanks is no title.
        while start and len(sample[start - 1]) == len(sample[at]):
            if not _Likeness(sample[start - 1], sample[start:]).alike:
                break
            start -= 1
        at = start
    rows = [row for row in sample[at:] if filled(row)]
    usual = Counter(map(len, rows)).most_common(1)[0][0]
    # A separator at the end of every line makes no column.
    needed = 1 + max(i for r in rows if len(r) == usual for i, v in enumerate(r) if v.strip())
    names = options.columns or tuple(f"column{number + 1}" for number in range(usual))
    if not needed <= len(names) <= usual:
        raise BadValueError(
            f"--columns gives {counted(len(names), 'name')}, but {name} has "
            f"{counted(needed if len(names) < needed else usual, 'column')}, as in "
            f"{quoted_list(first.values, 4)}; give one name for each, or check --separator"
        )
    source = "--columns" if options.columns else "--no-header"
    note = f"In {name}, the columns are named by {source}, and the data starts on line {start + 1}."
    if start == at and first.unlike > first.alike:
        shown = quoted_list(first.values, 3)
        note += f" That line ({shown}) is unlike the rest; check that it is data."
    return Header(names, start, names, titles(sample, at), notes=[coded("columns_named", note)])
