"""Finds values that lie far from all the rest, and says where they are."""

import narwhals as nw
import numpy as np

from evenhand.core.messages import coded
from evenhand.core.wording import capitalised, figure, in_full, percent
from evenhand.data.histograms import histograms
from evenhand.data.people import People
from evenhand.data.query import Query
from evenhand.stats.arrays import Floats
from evenhand.stats.scale import Scale


def scale_in_engine(query: Query, number: str, column: str) -> tuple[Scale, list[str]]:
    """The scale of one of a query's numbers, and any warning about it."""
    scale, table = Scale.of(histograms(query, [number])[number]), query.table
    if scale.stray is None:
        return scale, []
    place = table.name
    if not table.is_remote and not table.rows_column:
        rows = query.rows(row_number=True).filter(nw.col(number) == scale.stray)
        place = f"row {int(query.fetch(rows.select(nw.col('row').min()))['row'][0]):,}"
    return scale, [_warning(scale, f'"{column}"', place)]


def scale_among(persons: People, values: Floats, what: str) -> tuple[Scale, list[str]]:
    scale = Scale.of_values(values, persons.weight)
    if scale.stray is None:
        return scale, []
    return scale, [_warning(scale, what, f"row {np.min(persons.row[values == scale.stray]):,}")]


def _warning(scale: Scale, what: str, place: str) -> str:
    return coded(
        "stray_values",
        f"{capitalised(what)} is {in_full(scale.stray or 0)} in {place}, far from its ordinary "
        f"values ({figure(scale.least)} to {figure(scale.most)}). Such values, "
        f"{percent(scale.stray_share)} of all, are in the figures, but set no default scale. If "
        "one is a code for missing, name it with --missing.",
    )
