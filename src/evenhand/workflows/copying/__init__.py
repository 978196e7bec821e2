"""Writes a table again with one more column.

In the table's own format every other column keeps its values and its type. In another format, a
note names each column that could not.
"""

from pathlib import Path

import numpy as np
import pyarrow as pa

from evenhand.core.errors import BadDataError, BadValueError
from evenhand.core.files import replacing
from evenhand.data import Dataset, progress
from evenhand.stats.arrays import Floats
from evenhand.workflows.copying import labelled, parquet, text, workbook
from evenhand.workflows.copying.copy import TableCopy

_WRITERS = {
    ".csv": text.write_delimited,
    ".tsv": text.write_delimited,
    ".parquet": parquet.write,
    ".xlsx": workbook.write,
    ".jsonl": text.write_records,
    ".sav": labelled.write,
    ".dta": labelled.write,
}


def check_ending(path: str) -> str:
    if (ending := Path(path).suffix.lower()) not in _WRITERS:
        raise BadValueError(
            f"cannot tell how to write {path}; end its name in {', '.join(_WRITERS)}"
        )
    return ending


def are_decisions(values: Floats) -> bool:
    return bool(((values == 0) | (values == 1) | np.isnan(values)).all())


def write_copy(table: Dataset, name: str, values: Floats, path: str, verbatim: bool) -> list[str]:
    """Write `values` with null for NaN. Returns what the reader should know of the copy."""
    ending = check_ending(path)
    if ending in (".parquet", ".jsonl") and len(set(table.header)) < len(table.header):
        raise BadDataError(f"{table.name} has two columns of one name; write it as .csv or .xlsx")
    numbers = (values == 1).astype(np.int64) if are_decisions(values) else values
    added = pa.array(numbers, mask=np.isnan(values))
    with replacing(path) as scratch, progress(f"Writing {path}", len(values)) as advance:
        copy = TableCopy(table, name, added, ending, verbatim, advance)
        _WRITERS[ending](copy, scratch)
    return copy.notes()
