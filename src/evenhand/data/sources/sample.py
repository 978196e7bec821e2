"""`--sample N`: a seeded sample of any table, brought into memory."""

from __future__ import annotations

import narwhals as nw

from evenhand.core.messages import coded
from evenhand.data.dataset import Dataset
from evenhand.data.engines.duck import DuckEngine
from evenhand.data.sources.frames import MemoryTable


def draw_sample(table: Dataset, size: int, seed: int, engine: DuckEngine) -> Dataset:
    """The rows with the lowest hashes, so that neither row order nor partitioning matters."""
    table.settle()
    frame = table.select(range(len(table.header)))
    total = table.engine.count(frame)
    if total <= size and not table.is_remote:
        return table
    names = frame.collect_schema().names()
    # Equal rows are numbered, or they would all be in the sample or all be out of it.
    numbered = frame.with_columns(seed=nw.lit(seed, nw.Int64)).with_columns(
        copy=nw.col("seed").cum_count().over(*names, order_by=names[0])
    )
    lowest = table.engine.with_hash(numbered, "hash").sort("hash").head(size)
    arrays = table.engine.fetch(lowest)
    order = arrays["hash"].argsort(kind="stable")
    columns = [arrays[name][order] for name in names]
    sample = MemoryTable(table.header, columns.__getitem__, len(order), engine, table.options)
    sample.take_after(table)
    timed = (name for name, c in zip(table.header, columns, strict=True) if c.dtype.kind == "M")
    sample.zones = {name: zone for name in timed if (zone := table.zone(name))}
    sample.left_out = {"not in the --sample": total - len(order)}
    sample.warnings = [
        *table.warnings,
        coded(
            "sampled",
            f"Only a sample is used: {len(order):,} of the {total:,} rows of {table.name}, drawn "
            f"with seed {seed}. Row numbers refer to the sample.",
        ),
    ]
    return sample
