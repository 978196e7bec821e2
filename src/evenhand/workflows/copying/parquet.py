"""A copy as Parquet."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from evenhand.data.engines.base import is_mostly_distinct
from evenhand.workflows.copying.copy import TableCopy, is_plain


def write(copy: TableCopy, path: Path) -> None:
    import pyarrow.parquet as pq

    copy.note_losses()
    batches = _read_ahead(copy.batches())
    batch = next(batches)
    # To try a dictionary on identifiers or scores, and give it up, doubles the time of writing.
    repeating = [
        name
        for name, column in zip(batch.schema.names, batch.columns, strict=True)
        if not (is_plain(column.type) and is_mostly_distinct(column))
    ]
    with pq.ParquetWriter(path, batch.schema, use_dictionary=repeating) as writer:
        while batch is not None:
            writer.write_batch(batch)
            batch = next(batches, None)


def _read_ahead(batches: Iterator[Any]) -> Iterator[Any]:
    """Reads the next batch on another core while this one is written."""
    with ThreadPoolExecutor(1) as reader:
        coming = reader.submit(next, batches, None)
        while (batch := coming.result()) is not None:
            coming = reader.submit(next, batches, None)
            yield batch
