"""Finds the row of the person whom --person names."""

from __future__ import annotations

from collections.abc import Mapping

from evenhand.core.errors import BadValueError, NotFoundError
from evenhand.data import Dataset
from evenhand.data.values.words import spelling_key


def row_of(table: Dataset, person: Mapping[str, str]) -> int:
    """The one row that has these identifiers."""
    matches = []
    for column, value in person.items():
        wanted = spelling_key(value)
        texts = enumerate(table.texts(column), start=1)
        matches.append({row for row, text in texts if text and spelling_key(text) == wanted})
    rows = sorted(set.intersection(*matches))
    if not rows:
        raise NotFoundError(f"{table.name} has nobody whose {identity(person)}; check --person")
    if len(rows) > 1:
        raise BadValueError(
            f"{table.name} has {len(rows):,} rows whose {identity(person)}, the first being "
            f"{rows[0]:,} and {rows[1]:,}; repeat --person with another column, or give --row"
        )
    return rows[0]


def identity(person: Mapping[str, str]) -> str:
    return " and ".join(f'{column} is "{value}"' for column, value in person.items())
