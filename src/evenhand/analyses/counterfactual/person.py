"""With --row: find the person, and put their decision before what is found of their group."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace

from evenhand.analyses.counterfactual.options import DECISION, CounterfactualOptions
from evenhand.core.errors import InputError
from evenhand.core.results import BY_SEVERITY
from evenhand.core.wording import listed
from evenhand.data import Dataset
from evenhand.data.values.words import spelling_key
from evenhand.judge import Draft


def with_headline(draft: Draft, options: CounterfactualOptions) -> Draft:
    """The headline is taken from the findings, so that every caveat has had its say."""
    if options.criterion == (DECISION,):
        draft = replace(draft, figures=[f for f in draft.figures if f.criterion == DECISION])
    findings = draft.result("counterfactual", min_size=options.min_size).findings
    decided = [
        each for each in findings if "headline" in each.details or each.criterion == DECISION
    ]
    if not decided:
        return draft
    first = min(decided, key=lambda each: (BY_SEVERITY.index(each.verdict), len(each.attributes)))
    sentences = [first.details.get("headline", f"Row {options.row:,}'s decision cannot be judged.")]
    if options.allow:
        sentences.append(f"What works through {listed(list(options.allow))} is not counted.")
    if aside := [each.verdict for each in findings if each.is_aside]:
        gravest = min(aside, key=BY_SEVERITY.index)
        sentences.append(f'Their group as a whole gets a verdict of its own, "{gravest}".')
    elif first.verdict != "violation" and first.criterion == DECISION:
        others = [f.verdict for f in findings if f.criterion != DECISION and f.verdict != "within"]
        if others:
            gravest = min(others, key=BY_SEVERITY.index)
            sentences.append(f'Counting a change of score too, the verdict is "{gravest}".')
    return draft + Draft(setup={"headline": " ".join(sentences)})


def row_of(table: Dataset, person: Mapping[str, str]) -> int:
    """The one row that has these identifiers."""
    matches = []
    for column, value in person.items():
        wanted = spelling_key(value)
        texts = enumerate(table.texts(column), start=1)
        matches.append({row for row, text in texts if text and spelling_key(text) == wanted})
    rows = sorted(set.intersection(*matches))
    if not rows:
        raise InputError(f"{table.name} has nobody whose {identity(person)}; check --person")
    if len(rows) > 1:
        raise InputError(
            f"{table.name} has {len(rows):,} rows whose {identity(person)}, the first being "
            f"{rows[0]:,} and {rows[1]:,}; repeat --person with another column, or give --row"
        )
    return rows[0]


def identity(person: Mapping[str, str]) -> str:
    return " and ".join(f'{column} is "{value}"' for column, value in person.items())
