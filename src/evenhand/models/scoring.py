"""A score comes from a column or from a model. Here a model's scores become such a column."""

from dataclasses import replace
from typing import Any, TypeVar

import numpy as np

from evenhand.core.errors import BadOptionsError
from evenhand.core.messages import coded
from evenhand.data import Dataset, Query, RowOptions
from evenhand.data.sources.frames import ExtendedTable
from evenhand.models.model import Model
from evenhand.models.options import ModelOptions
from evenhand.options import flag_of

Chosen = TypeVar("Chosen", bound=ModelOptions)


def with_scores(table: Dataset, model: Model, options: Chosen) -> tuple[Dataset, Chosen, str]:
    """The table with the scores, the options that name their column, and a sentence on them."""
    role = str(options.scores_as)
    if getattr(options, role) is not None:
        raise BadOptionsError(f"{flag_of(role)} and --model both give the {role}s; keep one")
    # The model is not asked about rows that --where leaves out, which it may be unable to score.
    kept = RowOptions(where=getattr(options, "where", None))
    people = Query(table, kept).collect(model.columns(table.columns))
    for name in (
        name for name in people.frame if any(r.becomes for r in table.rules.get(str(name), ()))
    ):
        table.warnings.append(
            coded("recoded_input", f'The model reads "{name}" as --recode leaves it.')
        )
    predictions = model.predict(people.frame)
    scores = np.full(people.rows.read - sum(table.left_out.values()), np.nan)
    scores[people.row - 1] = predictions.score(options.target_class)
    column = f"model {role}"
    while column in map(str.casefold, table.columns):
        column += "'"
    source = f"the output of the model {model.name}"
    if predictions.classes:
        label = predictions.classes[predictions.position(options.target_class)]
        source = f'the probability that the model {model.name} gives to "{label}"'
        if model.only_decides:
            source = f'1 where the model {model.name} predicts "{label}", and otherwise 0'
    named: dict[str, Any] = {role: column}
    return (
        ExtendedTable(table, column, scores),
        replace(options, **named),
        f"The {role} is {source}.",
    )
