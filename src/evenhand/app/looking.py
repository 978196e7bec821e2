"""A look at an upload: how it was read, what its columns hold, and the parts they seem to play."""

from typing import Any

import narwhals as nw

from evenhand.app.store import Audit
from evenhand.data import InputOptions, open_table
from evenhand.data.values.words import natural_key, spelling_key, tidy
from evenhand.workflows.guessing import columns_of, guess_roles

SHOWN_ROWS, MOST_VALUES = 8, 30


def look_at(audit: Audit, keywords: dict[str, Any]) -> dict[str, Any]:
    """Kept with the audit, so that a large file is read once for each way of reading it."""
    key = repr([keywords, audit.about])
    if (kept := audit.read("look")).get("key") == key:
        return kept
    with open_table(str(audit.file("data")), InputOptions.parse(keywords)) as table:
        columns = columns_of(table)
        names = [column.name for column in columns]
        frame = table.frame(names).select(nw.all().cast(nw.String))
        head = table.engine.fetch(frame.head(SHOWN_ROWS))
        found = {
            "key": key,
            "columns": names,
            "rows": [[text or "" for text in row] for row in zip(*head.values(), strict=True)],
            "count": table.engine.count(frame),
            "numeric": [column.name for column in columns if column.is_numeric],
            "guesses": guess_roles(columns, {}),
            "warnings": list(map(str, table.warnings)),
            "values": {},
        }
    audit.update("look", found)
    return audit.read("look")


def values_of(audit: Audit, keywords: dict[str, Any], columns: list[str]) -> dict[str, Any]:
    """For each column, its labels with their rows; None where they are too many to list."""
    known: dict[str, Any] = look_at(audit, keywords)["values"]
    if wanted := [name for name in columns if name not in known]:
        with open_table(str(audit.file("data")), InputOptions.parse(keywords)) as table:
            table.settle()
            for name in wanted:
                counts = table.frame([name]).select(nw.all().cast(nw.String)).drop_nulls()
                found = table.engine.fetch(
                    counts.group_by("c0").agg(n=nw.len()).head(20 * MOST_VALUES)
                )
                labels: dict[str, list[Any]] = {}
                for rows, text in sorted(
                    zip(found["n"].tolist(), found["c0"], strict=True), reverse=True
                ):
                    if (key := spelling_key(text)) not in table.missing.always:
                        labels.setdefault(key, [tidy(text), 0])[1] += rows
                listed = sorted(labels.values(), key=lambda each: natural_key(each[0]))
                known[name] = dict(listed) if len(listed) <= MOST_VALUES else None
        audit.update("look", {"values": known})
    return known
