"""Gives each row of a table the decision of a saved rule."""

import os
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa

from evenhand.analyses.repair.applying import ApplyOptions, decide, with_reading
from evenhand.analyses.repair.rules import load_rule
from evenhand.core.errors import BadValueError
from evenhand.core.messages import in_keywords
from evenhand.data import Dataset, open_table
from evenhand.data.engines.duck import BATCH_ROWS
from evenhand.options import as_list
from evenhand.stats.arrays import Floats
from evenhand.workflows.copying import are_decisions, check_ending, write_copy
from evenhand.workflows.outputs import check_outputs

if TYPE_CHECKING:
    import pandas as pd

_FAVOURABLE_ALONE = (
    "This rule was made for the ratio of the favourable decision alone. If its positive decision "
    "is a burden, run `evenhand repair` again to judge the ratio of the burden too."
)


def apply(rule: Any, data: Any, **keywords: Any) -> "pd.DataFrame":
    """Give each row the decision of a saved rule.

    Parameters
    ----------
    rule : path or Result
        A saved rule, or the result of `repair`.
    data : path, table or dict of arrays
        The people to decide on.
    **keywords
        The flags of `evenhand apply`, such as output, a file to write as well, and unseen, for a
        group that the rule never saw.

    Returns
    -------
    pandas.DataFrame
        The table, with the decisions in a column `repaired`.

    Examples
    --------
    >>> rule = evenhand.repair("examples/loans.csv", group="sex", score="score", outcome="repaid")
    >>> decided = evenhand.apply(rule, "examples/loans.csv")
    """
    import pandas as pd

    with applied(rule, data, keywords) as (table, options, decisions, notes):
        # A rule that was applied in silence must not begin to raise where warnings are errors.
        for note in (each for each in notes if each != _FAVOURABLE_ALONE):
            warnings.warn(in_keywords(note), stacklevel=3)
        if not isinstance(data, pd.DataFrame) or options.join:
            data = table.to_pandas() if not table.is_typed else _as_stored(table)
    column = pd.Series(decisions, data.index)
    if are_decisions(decisions):
        column = column.astype("Int64" if np.isnan(decisions).any() else int)
    frame: pd.DataFrame = data.assign(**{options.column: column})
    return frame


def _as_stored(table: Dataset) -> "pd.DataFrame":
    stored = pa.Table.from_batches(table.batches(BATCH_ROWS))
    frame: pd.DataFrame = stored.to_pandas(ignore_metadata=True)
    return frame


@contextmanager
def applied(
    source: Any, data: Any, keywords: dict[str, Any]
) -> Iterator[tuple[Dataset, ApplyOptions, Floats, list[str]]]:
    """The open table, each row's decision, and what to tell the user. The output is written."""
    rule, folder = load_rule(source)
    options = with_reading(rule, keywords)
    options.refuse(["sample", "engine", "spark"], "does not apply: every row is decided, and here")
    paths = [each for each in (source, *as_list(data)) if isinstance(each, str | os.PathLike)]
    check_outputs(paths, options)
    if options.output:
        check_ending(options.output)
    with open_table(data, options) as table:
        if table.is_remote or table.rows_column:
            raise BadValueError(
                f"{table.name} has no rows at hand to decide; give a file or a frame"
            )
        if table.find(options.column):
            raise BadValueError(
                f'{table.name} has a column "{options.column}" already; name the new one with '
                "--column"
            )
        found = decide(rule, folder, table, options)
        decisions, notes = found.drawn(options.seed), [*table.warnings, *found.notes]
        notes += [f"Not read: {why} ({rows:,})." for why, rows in table.left_out.items() if rows]
        if rule.has_unrecorded_ratio:
            notes.append(_FAVOURABLE_ALONE)
        if options.output:
            notes += write_copy(table, options.column, decisions, options.output, options.verbatim)
        yield table, options, decisions, list(dict.fromkeys(notes))
