"""From the spellings found in a column to its labels."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise

from evenhand.core.errors import BadDataError
from evenhand.core.messages import coded
from evenhand.core.vocabulary import MEN, WOMEN
from evenhand.core.wording import whole_count
from evenhand.data.messages import counted, quoted, quoted_list
from evenhand.data.values.dates import day_text
from evenhand.data.values.words import (
    MissingWords,
    is_number,
    is_undisclosed,
    missing_note,
    natural_key,
    number_text,
    spelling_key,
    tidy,
)

MANY_NUMERIC_VALUES = 20
NOTES_SHOWN = 5
TOTAL_WORDS = frozenset({"total", "totals", "grand total", "subtotal", "all", "overall"})


@dataclass(frozen=True)
class LabelCoding:
    """A column's meaning: the code of each spelling (-1 is missing), and what to tell the user."""

    codes: dict[str, int]
    values: tuple[str, ...]
    notes: list[str] = field(default_factory=list)

    def with_plain_numbers(self) -> LabelCoding:
        """`1`, where a text file has `1.0`, as a typed one would give."""
        plain = (spelling_key(v) if re.fullmatch(r"-?[0-9]+\.0+", v) else v for v in self.values)
        return replace(self, values=tuple(plain))


def read_labels(column: str, rows: Mapping[str, int], missing: MissingWords) -> LabelCoding:
    """Merge spellings that differ only in case or spaces; the commonest names the label."""
    spellings: defaultdict[str, list[str]] = defaultdict(list)
    for spelling in rows:
        spellings[spelling_key(spelling)].append(spelling)

    doubtful = sorted(spellings.keys() & missing.often)
    absent = spellings.keys() & missing.always
    real = spellings.keys() - absent - missing.often
    if real and all(map(is_number, real)):
        absent, doubtful = absent | set(doubtful), []

    codes: dict[str, int] = {}
    missing_rows: Counter[str] = Counter()
    for key in absent:
        for spelling in spellings.pop(key):
            codes[spelling] = -1
            missing_rows[tidy(spelling)] += rows[spelling]

    names = {key: _commonest(found, rows) for key, found in spellings.items()}
    order = sorted(names, key=lambda key: natural_key(names[key]))
    merges = []
    for code, key in enumerate(order):
        codes.update(dict.fromkeys(spellings[key], code))
        if len(spellings[key]) > 1:
            others = sorted(found for found in spellings[key] if found != names[key])
            merges.append(f"{quoted_list(others, NOTES_SHOWN)} as {quoted(names[key])}")

    notes = missing_note(column, missing_rows)
    if merges:
        more = f"; and {len(merges) - NOTES_SHOWN:,} more" if len(merges) > NOTES_SHOWN else ""
        notes.append(
            coded(
                "spellings_merged",
                f"In {quoted(column)}, merged spellings: read "
                f"{'; '.join(merges[:NOTES_SHOWN])}{more}.",
            )
        )
    for key in doubtful:
        count = sum(rows[spelling] for spelling in spellings[key])
        notes.append(
            coded(
                "may_be_missing",
                f"In {quoted(column)}, {quoted(names[key])} ({counted(count)}) is kept as a label. "
                f"If it means that the value is unknown, add --missing={names[key]}",
            )
        )
    return LabelCoding(codes, tuple(names[key] for key in order), notes)


def without_undisclosed(
    reading: LabelCoding, column: str, rows: Mapping[str, int], exceptions: Collection[str]
) -> LabelCoding:
    """With labels that plainly mean "not given" read as unknown."""
    gone = [v for v in reading.values if is_undisclosed(v) and spelling_key(v) not in exceptions]
    if not gone:
        return reading
    sizes: Counter[str] = Counter()
    for spelling, code in reading.codes.items():
        sizes[reading.values[code] if code >= 0 else ""] += rows[spelling]
    kept = [value for value in reading.values if value not in gone]
    places = [*(kept.index(v) if v in kept else -1 for v in reading.values), -1]
    note = coded(
        "read_as_unknown",
        f"In {quoted(column)}, read as unknown: "
        f"{', '.join(f'{quoted(value)} ({sizes[value]:,})' for value in gone)}. "
        "To compare them as a group, add --keep-undisclosed.",
        column=column,
        values=gone,
    )
    codes = {spelling: places[code] for spelling, code in reading.codes.items()}
    return LabelCoding(codes, tuple(kept), [*reading.notes, note])


def _commonest(spellings: Sequence[str], rows: Mapping[str, int]) -> str:
    if len(spellings) == 1:
        return tidy(spellings[0])
    totals: Counter[str] = Counter()
    for spelling in spellings:
        totals[tidy(spelling)] += rows[spelling]
    return min(totals, key=lambda text: (-totals[text], text.isupper(), text))


def read_bands(edges: Sequence[float], is_dated: bool = False) -> LabelCoding:
    """The labels of `--bins`, for a column that holds each row's band number."""
    texts = list(map(day_text if is_dated else number_text, edges))
    below, above = ("before", "later") if is_dated else ("under", "over")
    values = (
        f"{below} {texts[0]}",
        *(f"{low} to {below} {high}" for low, high in pairwise(texts)),
        f"{texts[-1]} and {above}",
    )
    return LabelCoding({str(band): band for band in range(len(values))}, values)


# The usual labels of sex, of race or ethnicity, and of age.
_ATTRIBUTES = [
    re.compile(pattern)
    for pattern in (
        r"(fe)?males?|(wo)?m[ae]n",
        r"white|caucasian|black( or african[ -]american)?|african[ -]american|asian"
        r"|hispanic( or latino)?|latino",
        r"(age )?((under|over|[<>]=?) ?\d\d|\d\d ?(\+|(and|or) (over|older)|(-|–|to) ?\d\d))",
    )
]


def group_advice(column: str, values: Sequence[str]) -> list[str]:
    """Warnings on labels that may not be the groups they seem."""
    _refuse_stacked(column, values)
    if len(values) > MANY_NUMERIC_VALUES and all(map(is_number, values)):
        return _bins_advice(column, values)
    notes: list[str] = [
        coded(
            "may_be_total",
            f"In {quoted(column)}, {quoted(value)} is compared as a group. If its rows sum up the "
            f"others, leave them out with --where \"{column} != '{value}'\"",
        )
        for value in values
        if value.lower() in TOTAL_WORDS
    ]
    if values and all(value.startswith("{") for value in values):
        said = (
            f"{quoted(column)} holds fields, each set of which is a group; to compare by one, name "
            f"it as {column}.FIELD"
        )
        notes.append(coded("nested_groups", said))
    if similar := list(map(quoted_list, similar_labels(values))):
        notes.append(
            coded(
                "similar_labels",
                f"In {quoted(column)}, these look alike but are kept as separate groups: "
                f"{'; '.join(similar[:NOTES_SHOWN])}. If they are one group, merge them with "
                "--recode.",
            )
        )
    return notes


def similar_labels(values: Sequence[str]) -> list[list[str]]:
    """Sets of labels that seem to be spellings of one, such as `F` and `Female`."""
    keys = {v: re.sub(r"(?<=[^\W\d])[-_ ]+(?=[^\W\d])|\.$", "", v.lower()) for v in values}
    for letter, word in _initials(values):
        keys[letter] = keys[word]
    # A letter stands for a sex only in a column that spells one out.
    sexes = (MEN, WOMEN) if any(key[1:] and key in MEN | WOMEN for key in keys.values()) else ()
    alike = defaultdict(list)
    for value, key in keys.items():
        alike[next((words for words in sexes if key in words), key)].append(value)
    return [found for found in alike.values() if len(found) > 1]


def identifier_advice(column: str, groups: int, people: float) -> list[str]:
    if groups <= MANY_NUMERIC_VALUES or people >= 2 * groups:
        return []
    return [
        coded(
            "group_is_identifier",
            f"{quoted(column)} has {groups:,} values among {whole_count(people)} people, so it "
            "seems to identify them, and each figure then tells one person's result. Give --group "
            "a column that describes people, such as their sex.",
        )
    ]


def _refuse_stacked(column: str, values: Sequence[str]) -> None:
    """A summary that lists the sexes and then the races in one column counts everyone twice."""
    kinds = [[v for v in values if pattern.fullmatch(v.lower())] for pattern in _ATTRIBUTES]
    if len(stacked := [each for each in kinds if len(each) > 1]) > 1:
        first = ", ".join("'{}'".format(value.replace("'", "''")) for value in stacked[0])
        raise BadDataError(
            f"{quoted(column)} holds both {quoted_list(stacked[0])} and {quoted_list(stacked[1])}, "
            "which divide the same people in two ways, so each person would count twice. Audit one "
            "kind "
            f'at a time: with --where "{column} in ({first})", and then with the others'
        )


def _initials(values: Sequence[str]) -> list[list[str]]:
    """Each lone letter with the one word that it may stand for, as `F` does for `Female`."""
    words = [value for value in values if len(value) > 2 and value[1].isalpha()]
    found = [
        [letter, *(word for word in words if word[0].lower() == letter.lower())]
        for letter in values
        if len(letter) == 1 and letter.isalpha()
    ]
    return [pair for pair in found if len(pair) == 2]


def _bins_advice(column: str, values: Sequence[str]) -> list[str]:
    edges = f"{values[len(values) // 3]},{values[2 * len(values) // 3]}"
    return [
        coded(
            "numbers_as_groups",
            f"{quoted(column)} has {len(values):,} numeric values, and each is a group of its own. "
            f"If it is a quantity, compare bands, as in --bins {column}={edges}",
            column=column,
        )
    ]
