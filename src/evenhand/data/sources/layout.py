"""Where the table lies in a text file or a sheet: its separator, its header and its real rows."""

from __future__ import annotations

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice

from evenhand.core.errors import BadFileError, BadOptionsError, BadValueError, InputError
from evenhand.core.messages import coded
from evenhand.data.messages import counted, quoted, quoted_list
from evenhand.data.values.words import is_number, tidy

SEPARATORS = (",", ";", "\t", "|")
ONE_COLUMN = "\x1f"
SAMPLE_RECORDS = 200
NOTE_LINES = 10
TOTALS = frozenset({"total", "totals", "grand total"})

Record = Sequence[str]


def records_of(lines: Iterable[str], separator: str, *, strict: bool = False) -> Iterator[Record]:
    if separator == " ":
        lines = map(_spaced, lines)
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)


def _spaced(line: str) -> str:
    """Where runs of spaces separate, a tab does too, and those that end a line do not."""
    if "\t" in line or "\u00a0" in line:
        line = re.sub(r'("[^"]*")|[\t\u00a0]', lambda found: found[1] or " ", line)
    return line if line.count('"') % 2 else line.strip(" \r\n") + "\n"


def sample_of(text: str, separator: str, records: int = SAMPLE_RECORDS) -> list[Record]:
    return list(islice(records_of(io.StringIO(text, newline=""), separator), records))


def find_separator(name: str, text: str) -> str:
    """The separator that gives the most lines the same number of fields."""
    if declared := re.match(r'"?sep=(.)"?[\r\n]', text):
        return declared[1]
    fits = {}
    for separator in SEPARATORS:
        records = [record for record in sample_of(text, separator) if any(record)]
        widths = Counter(len(record) for record in records)
        lines, width = max(((n, w) for w, n in widths.items() if w > 1), default=(0, 1))
        # Commas within a single column of text do not make it several columns.
        is_table = lines > 1 or lines == len(records) or (lines and len(records[0]) == width)
        if is_table and widths[1] <= max(len(records) / 2, NOTE_LINES):
            fits[separator] = (1 - widths[1] / max(len(records), 1), lines, width)
    best = [separator for separator, fit in fits.items() if fit == max(fits.values())]
    if len(best) > 1 and fits[best[0]][1]:
        raise BadOptionsError(
            f"{name} could be separated by any of {quoted_list(best)}; name one with --separator"
        )
    if best in ([], ["\t"]) and _is_spaced(text, fits[best[0]][2] if best else 1):
        return " "
    return best[0] if best else ONE_COLUMN


def _is_spaced(text: str, tabbed: int) -> bool:
    """Whether spaces part the columns, rather than the words of a name or a sentence."""
    records = [record for record in sample_of(text, " ") if any(record) and record[0] != "#"]
    if len(records) < 2:
        return False
    width = Counter(map(len, records)).most_common(1)[0][0]
    rows = [record for record in records if len(record) == width]
    numeric = sum(
        sum(map(is_number, column)) > len(column) / 2 for column in zip(*rows[1:], strict=True)
    )
    if tabbed > 1:
        is_tab_rare = numeric > tabbed or "\t" not in text.partition("\n")[0]
        return len(rows) == len(records) and is_tab_rare
    is_aligned = len(re.findall(r"\S  +\S", text[:10_000])) >= len(rows[:20]) / 2
    # Under a title or ill-fitting names, it takes more to rule out a column of text.
    if len(records[0]) != width:
        least = 1 if is_aligned and len(records[0]) > 1 else max(1, width / 2)
        return numeric > least and len(rows) > len(records) / 2
    return width > 1 and len(rows) >= 0.75 * len(records) and (numeric > 0 or is_aligned)


def filled(record: Record) -> int:
    return len(record) - list(map(str.strip, record)).count("")


def find_header(name: str, sample: Sequence[Record], header_row: int | None) -> int:
    """The position of the column names: the first record that is about as full as the fullest."""
    if header_row is not None:
        if header_row > len(sample) or not filled(sample[header_row - 1]):
            raise BadValueError(f"{name} has nothing on row {header_row}; correct --header-row")
        return header_row - 1
    fullness = [filled(record) for record in sample]
    if not any(fullness):
        raise BadFileError(f"{name} is empty; it needs a row of column names and rows of data")
    # The second fullest, so that one overlong row is reported rather than taken for the header.
    ranked = sorted(fullness)
    fullest = ranked[-2] if sum(map(bool, fullness)) > NOTE_LINES else ranked[-1]
    for at, record in enumerate(sample):
        lacks_index_name = fullness[at] == fullest - 1 > 0 and not record[0].strip()
        is_comment = (
            bool(record) and record[0].startswith(("# ", "sep=")) and fullness[at] < fullest
        )
        if (fullness[at] >= 0.7 * fullest or lacks_index_name) and not is_comment:
            # A header with unnamed columns is less full than the row of data below it.
            is_data = at > 0 and fullness[at - 1] > fullest / 2 and any(map(is_number, record))
            return at - 1 if is_data and not any(map(is_number, sample[at - 1])) else at
    raise AssertionError("the fullest record qualifies")


@dataclass
class Skipped:
    """The lines of a file that hold no data."""

    above: list[str] = field(default_factory=list)
    below: list[str] = field(default_factory=list)
    blank: int = 0
    headers: int = 0

    def notes(self, name: str) -> list[str]:
        parts = []
        if self.above:
            parts.append(
                f"{counted(len(self.above), 'line')} above the header "
                f"({quoted_list(self.above, 2)})"
            )
        if self.blank:
            parts.append(counted(self.blank, "blank row"))
        if self.headers:
            parts.append(counted(self.headers, "repeated header"))
        if self.below:
            parts.append(
                f"{counted(len(self.below), 'line')} below the table ({quoted_list(self.below, 2)})"
            )
        return [coded("lines_skipped", f"In {name}, skipped {', '.join(parts)}.")] if parts else []


def titles(sample: Sequence[Record], at: int) -> list[str]:
    return [tidy(" ".join(record)) for record in sample[:at] if filled(record)]


def data_records(
    name: str, records: Iterator[Record], header: Record, start: int, skipped: Skipped
) -> Iterator[Record]:
    """The records after the header, on row `start`, that hold data, each as wide as the header."""
    width = len(header)
    names = [tidy(value).lower() for value in header]
    last = max(at for at, value in enumerate(names) if value)
    short: list[tuple[int, Record]] = []
    for row, record in enumerate(records, start + 1):
        if not any(record) or not (record[0].strip() or "".join(record).strip()):
            skipped.blank += bool(record) or width == 1
        elif len(record) <= last:
            short.append((row, record))
            if len(short) > NOTE_LINES or len(record) > 1:
                raise _wrong_width(name, *short[0], width)
        elif (
            record[last].strip().lower() == names[last]
            and width > 1
            and ([tidy(value).lower() for value in record[: last + 1]] == names[: last + 1])
        ):
            # Between joined exports, the next one's title comes before its header.
            skipped.headers += 1
            skipped.above += [tidy(title[0]) for _, title in short]
            short.clear()
        elif short:
            raise _wrong_width(name, *short[0], width)
        elif len(record) == width:
            yield record
        elif filled(record[width:]):
            raise _wrong_width(name, row, record, width)
        else:
            yield [*record[:width], *[""] * (width - len(record))]
    skipped.below += [tidy(record[0]) for _, record in short]


def is_total(record: Record) -> bool:
    first = record[0] or next((value for value in record if value), "")
    return len(record) > 1 and first.strip(" :").lower() in TOTALS


def without_footer(body: Iterator[Record], skipped: Skipped) -> Iterator[Record]:
    """The body, less a closing row of totals and the notes that a sheet pads to full width."""
    held: list[Record] = []
    blanks, is_total_a_value = 0, False
    for record in body:
        is_set_apart = bool(held) or skipped.blank > blanks
        blanks = skipped.blank
        is_note = is_set_apart and len(record) > 2 and filled(record) == 1 and bool(record[0])
        if (is_note or (is_total(record) and not is_total_a_value)) and len(held) < NOTE_LINES:
            held.append(record)
            continue
        if held:
            # More data follows, so these were rows too, and so is a last "Total" like them.
            is_total_a_value |= any(filled(row) > 1 for row in held)
            yield from held
            held.clear()
        yield record
    skipped.below[:0] = [tidy(" ".join(record)) for record in held]


def _wrong_width(name: str, row: int, record: Record, width: int) -> InputError:
    fix = (
        "put double quotes around any value that holds the separator"
        if len(record) > width
        else "complete or remove it"
    )
    return BadFileError(
        f"{name}, line {row:,} has {counted(len(record), 'field')} where the header has {width}: "
        f"{quoted(', '.join(record))}; {fix}, or check --separator and --header-row"
    )
