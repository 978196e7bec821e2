"""A copy as CSV, TSV or JSON Lines."""

import json
import math
import os
import re
from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from evenhand.core.messages import coded
from evenhand.core.wording import counted
from evenhand.data.engines.duck import BATCH_ROWS
from evenhand.data.sources.structured import JsonTable
from evenhand.workflows.copying.copy import (
    TableCopy,
    is_plain,
    is_text,
    rows_of,
    value_type,
)

# Where the list separator is a semicolon, a spreadsheet starts a new cell after each one.
_FORMULA = re.compile(
    r"(^|;)(?=\s*[=+\-@＝＋－＠])(?!\s*[+-]?[\d.,]*(?:[eE][+-]?\d+)?%?\s*(?:;|$))"
)
# Arrow cannot look ahead. It finds the few values that may be formulas, for Python to test.
_MAY_BE_FORMULA = r"(^|;)[\s\pZ\v\x1c-\x1f\x{85}]*([=@＝＋－＠]|[+-][0-9.]*[^0-9.])"
_AS_TEXT = "values that this format has no type for are written as text"


def write_delimited(copy: TableCopy, path: Path) -> None:
    copy.note_losses()
    separator, marked = "\t" if copy.ending == ".tsv" else ",", []

    def lines(columns: list[Any]) -> Any:
        fields = []
        for column in columns:
            text = _as_text(column)
            if not (pa.types.is_integer(column.type) or pa.types.is_floating(column.type)):
                if not copy.is_verbatim:
                    text, count = _without_formulas(text)
                    marked.append(count)
                text = _in_quotes(text, separator)
            fields.append(text)
        ends = {"null_handling": "replace"}
        fields[-1] = pc.binary_join_element_wise(fields[-1], "\r\n", "", **ends)
        return _characters(pc.binary_join_element_wise(*fields, separator, **ends))

    workers = min(os.cpu_count() or 1, 8)
    with path.open("wb") as file, ThreadPoolExecutor(workers) as pool:
        file.write(lines([pa.array([name]) for name in copy.header]))
        coming: deque[Future[Any]] = deque()
        for batch in copy.batches():
            # A date or a decimal is the same as text. A list or a duration is not.
            copy.note(_AS_TEXT, (f.name for f in batch.schema if not _reads_back(value_type(f))))
            coming.append(pool.submit(lines, batch.columns))
            if len(coming) > workers:
                file.write(coming.popleft().result())
        file.writelines(each.result() for each in coming)
    if sum(marked):
        said = (
            f"A spreadsheet would run {counted(sum(marked), 'value')} as formulas, so each has an "
            "apostrophe put before it. --verbatim, or any other format, leaves them as they are."
        )
        copy.remarks.append(coded("formulas_marked", said))


def _reads_back(kind: Any) -> bool:
    tests = (pa.types.is_timestamp, pa.types.is_date, pa.types.is_time, pa.types.is_decimal)
    return is_plain(kind) or any(test(kind) for test in tests)


def _as_text(column: Any) -> Any:
    """Each value as Python would print it."""
    column = column.cast(kind := value_type(column))
    if is_text(kind) or pa.types.is_integer(kind) or pa.types.is_date32(kind):
        return column.cast(pa.string())
    if pa.types.is_boolean(kind):
        return pc.if_else(column, "True", "False")
    if kind in (pa.float32(), pa.float64()):
        text = column.cast(pa.string())
        is_whole = pc.ascii_is_decimal(pc.ascii_ltrim(text, "-"))
        return pc.if_else(is_whole, pc.binary_join_element_wise(text, ".0", ""), text)
    return pa.array([None if v is None else str(v) for v in column.to_pylist()], pa.string())


def _characters(text: Any) -> Any:
    """The bytes of all the values, one after the other."""
    _, offsets, characters = text.buffers()
    ends = np.frombuffer(offsets, np.int32)[text.offset : text.offset + len(text) + 1]
    return characters[ends[0] : ends[-1]] if characters else b""


def _holds(text: Any, signs: str) -> bool:
    """Whether some value has one of these characters. This is far faster than any pattern."""
    characters = bytes(_characters(text))
    return any(sign.encode() in characters for sign in signs)


def _without_formulas(text: Any) -> tuple[Any, int]:
    if not _holds(text, "=+-@＝＋－＠"):
        return text, 0
    doubtful = pc.match_substring_regex(text, _MAY_BE_FORMULA).fill_null(False)
    found = [_FORMULA.subn(r"\1'", value) for value in text.filter(doubtful).to_pylist()]
    inert = pa.array([value for value, _ in found], pa.string())
    return pc.replace_with_mask(text, doubtful, inert), sum(n > 0 for _, n in found)


def _in_quotes(text: Any, separator: str) -> Any:
    if not _holds(text, signs := f'{separator}"\r\n'):
        return text
    enclosed = pc.binary_join_element_wise('"', pc.replace_substring(text, '"', '""'), '"', "")
    return pc.if_else(pc.match_substring_regex(text, f"[{signs}]"), enclosed, text)


def write_records(copy: TableCopy, path: Path) -> None:
    """A record that came as JSON keeps its own text, and so its numbers, nulls and lists."""
    first = copy.first
    copy.note_losses(kept=first if isinstance(first, JsonTable) else None)
    batches, records = copy.batches(), None
    if isinstance(first, JsonTable):
        # One query ends another, so the further columns are all read before the records.
        further = range(len(first.header), len(copy.header))
        batches, records = iter([batch.select(further) for batch in batches]), _records(first)
    with path.open("w", encoding="utf-8", newline="\n") as file:
        for batch in batches:
            fields = list(batch.schema)
            copy.note(_AS_TEXT, (f.name for f in fields if not _is_json(value_type(f))))
            for row in rows_of(batch.columns):
                record = {
                    f.name: _finite(copy, f.name, v) for f, v in zip(fields, row, strict=True)
                }
                line = json.dumps(record, ensure_ascii=False, default=str)
                if records and (own := next(records)):
                    line = f"{{{own}, {line[1:]}"
                file.write(line + "\n")


def _records(table: JsonTable) -> Iterator[str]:
    """The fields of each record, on one line and without the braces."""
    for batch in table.records.to_arrow_reader(BATCH_ROWS):
        for text in batch.column(0).to_pylist():
            is_record = text and text.lstrip().startswith("{")
            yield re.sub(r"[\r\n]\s*", "", text.strip()[1:-1]).strip() if is_record else ""


def _is_json(kind: Any) -> bool:
    if pa.types.is_nested(kind):
        return all(_is_json(kind.field(at).type) for at in range(kind.num_fields))
    return is_plain(kind)


def _finite(copy: TableCopy, column: str, value: Any) -> Any:
    """JSON has no NaN and no infinity."""
    if not isinstance(value, float) or math.isfinite(value):
        return value
    if math.isnan(value):
        return None
    copy.note(_AS_TEXT, [column])
    return str(value)
