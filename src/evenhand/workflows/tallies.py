"""Tallies that can be saved and merged, so that partitions or sites combine without their rows."""

from __future__ import annotations

import os
from dataclasses import dataclass
from typing import Any

from evenhand.core.errors import BadOptionsError, BadValueError
from evenhand.core.files import check_output
from evenhand.data import RowOptions
from evenhand.data.tally_files import SavedTally, TallySettings
from evenhand.judge.decisions.options import DecisionOptions
from evenhand.models.options import ModelOptions
from evenhand.options import (
    BENEFIT_OR_BURDEN,
    COLUMN,
    COLUMN_WITH_VALUES,
    OUTPUT_PATH,
    as_list,
    many,
    number,
    option,
)


@dataclass(frozen=True, kw_only=True)
class TallyOptions(ModelOptions, RowOptions):
    output: str | None = option(None, OUTPUT_PATH, "The file to write the tally to.")
    decision: tuple[str, ...] = option((), many(COLUMN_WITH_VALUES), "A column of decisions.")
    selected: str | None = DecisionOptions.entry("selected").again()
    outcome: str | None = option(None, COLUMN_WITH_VALUES, "The column of true outcomes.")
    score: str | None = option(None, COLUMN, "A column of scores; each distinct score is kept.")
    threshold: float | None = option(None, number(), "The threshold that audits use by default.")
    positive_is: str | None = option(
        None, BENEFIT_OR_BURDEN, "What audits take a positive decision for by default."
    )


def tally(data: Any, **keywords: Any) -> SavedTally:
    """Count a table once, so that it can be merged and audited without its rows.

    Parameters
    ----------
    data : path or table
        The table to count.
    **keywords
        The flags of `evenhand tally`, such as group, decision and output.

    Returns
    -------
    SavedTally
        The counts, which `audit` and `merge` take in place of a table.

    Examples
    --------
    >>> counts = evenhand.tally("examples/loans.csv", group="sex", decision="approved")
    """
    from evenhand.data import open_table
    from evenhand.data.tallying import tally_table

    options = TallyOptions.parse(keywords)
    if not options.group:
        raise BadOptionsError("a tally needs --group, the column of groups to compare")
    if not (options.decision or options.selected or options.score) and options.model is None:
        raise BadOptionsError("a tally needs --decision, --score or --model")
    if options.threshold is not None and not options.score and options.model is None:
        raise BadOptionsError("--threshold needs --score, the column that it applies to")
    _check_output(options.output, data)
    model = options.load()
    with open_table(data, options) as table:
        if table.rows_column and not options.selected:
            raise BadValueError(f"{table.name} is a tally already; combine tallies with `merge`")
        options = table.complete(options)
        if model is not None:
            from evenhand.models.scoring import with_scores

            table, options, _ = with_scores(table, model, options)
        values = {name: getattr(options, name) for name in TallySettings.__struct_fields__}
        settings = TallySettings(**{k: v for k, v in values.items() if v is not None})
        counted = tally_table(table, options, settings)
    if options.output:
        counted.save(options.output)
    return counted


def merge(*tallies: Any, output: str | os.PathLike[str] | None = None) -> SavedTally:
    """Add up tallies that were made with the same options.

    Parameters
    ----------
    *tallies : SavedTally, path or pattern
        The tallies to add.
    output : path, optional
        A file to write the sum to.

    Returns
    -------
    SavedTally
        The sum.

    Examples
    --------
    >>> import pandas as pd
    >>> loans = pd.read_csv("examples/loans.csv")
    >>> roles = {"group": "sex", "decision": "approved"}
    >>> parts = [evenhand.tally(rows, **roles) for rows in (loans[:3000], loans[3000:])]
    >>> both = evenhand.merge(*parts)
    """
    from evenhand.data import read_tallies

    items = [item for given in tallies for item in as_list(given)]
    _check_output(output, items)
    merged = read_tallies(items)
    if output:
        merged.save(output)
    return merged


def _check_output(output: str | os.PathLike[str] | None, data: Any) -> None:
    from evenhand.data import input_paths

    if output:
        given = [item for item in as_list(data) if isinstance(item, str | os.PathLike)]
        check_output(output, [path for item in given for path in input_paths(os.fspath(item))])
