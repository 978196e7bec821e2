"""One look at a table, and what it shows: counts, identifiers, stages, dates and which way a score
runs. Each is only a proposal, for the user to confirm."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import msgspec
import narwhals as nw
import numpy as np

from evenhand.core.vocabulary import (
    TRUE_WORDS,
    as_words,
    is_of_someone_else,
    participle_in,
    side_suggested_by,
    sounds_like_share,
    sounds_like_working_time,
)
from evenhand.data import Dataset
from evenhand.data.days import is_date
from evenhand.data.row_checks import column_of_counts, sounds_like_identifier
from evenhand.data.values.words import YES_OR_NO, natural_key, spelling_key, tidy
from evenhand.workflows.guessing import ColumnProfile, columns_of, guess_roles

SHOWN_ROWS, MOST_LABELS = 8, 30
STAGE_WORDS = ("appl", "screen", "assess|test", "shortlist", "interview", "offer", "hire|accept")
_MOST_COUNTED, _FEWEST_TO_TELL, _OLDEST = 80, 20, 120
_TOTAL = re.compile(
    r"\b(applicants|applications|applied|candidates|considered|eligible|sent|total|n|count|people"
    r"|staff|employees|headcount)\b"
)

_NAMED: dict[str, tuple[bool | None, tuple[str, ...]]] = {
    "sex": (None, (r"\b(sex|gender)\b",)),
    "strata": (None, ("requisition|vacancy", r"\b(category|grade)$", r"^(dept|department|unit)$")),
    "amount": (True, (r"\b(salary|wages?|(?<!variable )(?<!bonus )pay)\b",)),
    "variable_pay": (True, ("bonus|variable pay",)),
}
"""For an option: whether its column holds numbers, and its usual names, the most telling first."""

Labels = dict[str, int] | None
"""A column's labels with their rows; None where they are too many to list."""


class TableProfile(msgspec.Struct, kw_only=True):
    """What a table's first rows and its counts of labels show of its columns."""

    columns: list[str]
    rows: list[list[str]]
    """The first few."""
    count: int
    labels: dict[str, Labels]
    odd_ages: dict[str, list[str]]
    """For a column of ages, the words and the codes such as 999 among its first rows."""
    numeric: list[str]
    dates: list[str]
    identifiers: list[str]
    repeated: list[str]
    """The identifiers of people that occur more than once."""
    reached: dict[str, float]
    """For each column of yes and no, or of dates, the share of rows with a yes or a date."""
    high_scores: dict[str, str]
    """For a column of numbers, whether a high one seems to be a "benefit" or a "burden"."""
    decisions: dict[str, str]
    """The columns that seem to hold a decision, each with what its yes seems to be."""
    guesses: dict[str, Any]
    """The likeliest column or columns for each option."""
    warnings: list[str]

    def columns_guessed(self, role: str) -> list[str]:
        guess = self.guesses.get(role, [])
        if not isinstance(guess, str):
            return list(guess)
        return [name for name in self.columns if guess == name or guess.startswith(f"{name}=")][:1]


def look_at(table: Dataset) -> TableProfile:
    profiles = columns_of(table)
    names = [each.name for each in profiles]
    dates = [each.name for each in profiles if each.values and all(map(is_date, each.values[:50]))]
    few = [each.name for each in profiles if len(each.values) <= 3 * MOST_LABELS]
    count, labels = _counted(table, few[:_MOST_COUNTED] or names[:1])
    identifiers = [each for each in profiles if each.name not in dates and _is_identifier(each)]
    reached = {name: _share_of_yes(own, count) for name, own in labels.items() if _is_plain(own)}
    reached |= {
        each.name: len(each.filled) / len(each.first) for each in profiles if each.name in dates
    }
    guesses = guess_roles(profiles, {})
    outcomes = {each.name for each in profiles if each.sounds_like("outcome") and each.as_flag()}
    decisions = {name: side for name, side in _decisions(labels) if name not in outcomes}
    for name in decisions:
        guesses.setdefault("decision", name)
    guesses |= _counts(table, profiles, guesses, count)
    guesses |= _by_name(profiles, dates) | _funnel(labels, reached)
    return TableProfile(
        columns=names,
        rows=[list(row) for row in zip(*(e.first[:SHOWN_ROWS] for e in profiles), strict=True)],
        count=count,
        labels={name: labels.get(name) for name in names},
        odd_ages={e.name: _odd_ages(e) for e in profiles if "age" in as_words(e.name).split()},
        numeric=[each.name for each in profiles if each.is_numeric and each.name not in dates],
        dates=dates,
        identifiers=[each.name for each in identifiers],
        repeated=[
            each.name
            for each in identifiers
            if sounds_like_identifier(each.name) and len(each.values) < len(each.filled)
            if not is_of_someone_else(each.name)
        ],
        reached=reached,
        high_scores=dict(_high_scores(profiles)),
        decisions=decisions,
        guesses=guesses,
        warnings=list(map(str, table.warnings)),
    )


def _decisions(labels: Mapping[str, Labels]) -> Iterator[tuple[str, str]]:
    """Columns such as "Laid off", of yes and no, and such as "Status", with a label "Hired"."""
    for name, own in labels.items():
        telling = [name] if _is_plain(own) else [each for each in own or () if participle_in(each)]
        if sides := set(filter(None, map(side_suggested_by, telling))):
            yield name, min(sides)  # Where both are named, the yes is the benefit.


def _funnel(labels: Mapping[str, Labels], reached: Mapping[str, float]) -> dict[str, list[str]]:
    """A column whose labels are stages, or else a column for each stage."""
    for name, own in labels.items():
        if len(set(map(stage_of, own or ())) - {None}) > 2:
            return {"stages": [name]}
    columns = [name for name in reached if stage_of(name)]
    return {"stages": columns} if len(columns) > 1 else {}


def _by_name(profiles: Sequence[ColumnProfile], dates: Sequence[str]) -> dict[str, list[str]]:
    """Where several columns are named alike, nothing is guessed."""
    found = {"time": list(dates[:1] if len(dates) == 1 else ())}
    found["feature"] = [each.name for each in profiles if sounds_like_working_time(each.name)]
    for role, (is_numeric, patterns) in _NAMED.items():
        fitting = [c.name for c in profiles if is_numeric in (c.is_numeric, None) and c.values[1:]]
        matches = ([n for n in fitting if re.search(each, as_words(n))] for each in patterns)
        first = next(filter(None, matches), [])
        found[role] = first if len(first) == 1 else []
    return {role: names for role, names in found.items() if names}


def stage_of(label: str) -> int | None:
    """Its place among the usual stages. "Rejected after interview" has none."""
    words = re.sub(r"\b(date|on|at)\b", "", as_words(label)).strip()
    places = (at for at, start in enumerate(STAGE_WORDS) if re.fullmatch(rf"({start})\w*", words))
    return next(places, None)


def _counted(table: Dataset, names: Sequence[str]) -> tuple[int, dict[str, Labels]]:
    """The rows, and the labels of these columns, from one pass."""
    frame = table.frame(names).select(nw.all().cast(nw.String).fill_null(""))
    # Alike rows are summed first, so that the columns are stacked for those few alone.
    alike = frame.group_by(frame.columns).agg(n=nw.len())
    stacked = alike.unpivot(index="n", variable_name="column", value_name="text")
    found = table.engine.fetch(stacked.group_by("column", "text").agg(nw.col("n").sum()))
    spellings: dict[str, Counter[str]] = {name: Counter() for name in names}
    for column, text, rows in zip(found["column"], found["text"], found["n"], strict=True):
        spellings[names[int(column[1:])]][text] = int(rows)
    return spellings[names[0]].total(), {n: _labels(table, own) for n, own in spellings.items()}


def _labels(table: Dataset, spellings: Counter[str]) -> Labels:
    """Spellings that differ in case or spaces alone are one label, named by the commonest."""
    names: dict[str, str] = {}
    labels: Counter[str] = Counter()
    for text, rows in sorted(spellings.items(), key=lambda each: (-each[1], each[0])):
        if (key := spelling_key(text)) not in table.missing.always:
            labels[names.setdefault(key, tidy(text))] += rows
        if len(labels) > MOST_LABELS:
            return None
    return {name: labels[name] for name in sorted(labels, key=natural_key)}


def _odd_ages(column: ColumnProfile) -> list[str]:
    def is_odd(text: str) -> bool:
        if re.fullmatch(r"-?\d+(\.\d+)?", text):
            return not 0 <= float(text) <= _OLDEST
        return column.is_numeric and not any(map(str.isdigit, text))

    return list(filter(is_odd, column.values))[:MOST_LABELS]


def _is_plain(labels: Labels) -> bool:
    return bool(labels) and {*map(spelling_key, labels or ())} <= YES_OR_NO


def _share_of_yes(labels: Labels, rows: int) -> float:
    return sum(n for label, n in (labels or {}).items() if spelling_key(label) in TRUE_WORDS) / rows


def _is_identifier(column: ColumnProfile) -> bool:
    distinct, filled = len(column.values), len(column.filled)
    if sounds_like_identifier(column.name):
        return distinct > min(MOST_LABELS, filled / 2)
    return not column.is_numeric and distinct > MOST_LABELS and distinct >= 0.9 * filled


def _numbers(column: ColumnProfile, pattern: str = r"-?\d+(\.\d+)?") -> np.ndarray | None:
    """Of the first rows, with NaN for a blank. None unless all the others fit the pattern."""
    texts = [each.replace(",", "") for each in column.first]
    if not column.filled or not all(re.fullmatch(pattern, each) for each in set(texts) - {""}):
        return None
    return np.array([each or "nan" for each in texts], dtype=float)


def _counts(
    table: Dataset, profiles: Sequence[ColumnProfile], guesses: Mapping[str, Any], rows: int
) -> dict[str, Any]:
    """Where rows stand for several people: the column of their number, and any of those chosen."""
    if "decision" in guesses:
        others = {each.name for each in profiles} - {guesses["decision"].partition("=")[0]}
        table.judged["decision"] = guesses["decision"].partition("=")[0]
        count = guesses.get("count") or column_of_counts(table, [p.name for p in profiles], others)
        return {"count": count} if count else {}
    whole = {
        each.name: numbers
        for each in profiles
        if not sounds_like_share(each.name) and not sounds_like_identifier(each.name)
        if (numbers := _numbers(each, r"\d+(\.0+)?")) is not None and np.nanmax(numbers) > 1
    }
    described = list(zip(*(e.first for e in profiles if not e.is_numeric), strict=True))
    if not 1 < len(set(described)) == rows:
        return {}
    texts = [each.name for each in profiles if not each.is_numeric]
    found: dict[str, Any] = {"group": texts} if len(texts) == 1 else {}
    sides = {side_suggested_by(name): name for name in reversed(whole)}
    for total in filter(lambda name: _TOTAL.search(as_words(name)), whole):
        parts = [n for n in whole if n != total and not (whole[n] > whole[total]).any()]
        if parts:
            chosen = sides["benefit"] if sides.get("benefit") in parts else parts[0]
            return found | {"count": total, "selected": chosen}
    if "benefit" in sides and "burden" in sides:
        return found | {"selected": sides["benefit"], "others": sides["burden"]}
    return {}


def _high_scores(profiles: Sequence[ColumnProfile]) -> Iterator[tuple[str, str]]:
    """By a score's own name, or else by how it goes with a yes that sounds good or bad."""
    flags = [
        (side, np.array([spelling_key(text) in TRUE_WORDS for text in each.first]))
        for each in profiles
        if (side := side_suggested_by(each.name)) and each.as_flag() == each.name
    ]
    for each in (column for column in profiles if column.sounds_like("score")):
        if named := side_suggested_by(each.name):
            yield each.name, named
        elif flags and (scores := _numbers(each)) is not None:
            side, is_yes = flags[0]
            yes, no = (scores[own & ~np.isnan(scores)] for own in (is_yes, ~is_yes))
            if min(len(yes), len(no)) >= _FEWEST_TO_TELL:
                is_good = (yes.mean() > no.mean()) == (side == "benefit")
                yield each.name, "benefit" if is_good else "burden"
