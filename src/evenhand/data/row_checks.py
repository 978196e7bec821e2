"""Signs that a table's rows are not one different person each: repeats, copies and counts."""

from __future__ import annotations

import math
import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice

import narwhals as nw

from evenhand.core.messages import coded
from evenhand.core.results import Repeats
from evenhand.data.dataset import Dataset
from evenhand.data.messages import counted, quoted
from evenhand.data.values.matching import identifier
from evenhand.data.values.words import is_number

_PERSON = (
    r"(applicant|candidate|employee|customer|person|user|client|patient|member|student|borrower)"
)
_IDENTIFIER = re.compile(
    rf"(?i:(^|[\W_])(id|uuid|identifier|ssn|e-?mail)$|^{_PERSON}[\W_]*(id|no\.?|num|number|#))"
    r"|[a-z]I[dD]$"
)
_OF_A_PERSON = re.compile(rf"(?i){_PERSON}|^id$|ssn|e-?mail")
_COUNT = re.compile(r"(?i)n|count|freq(uency)?|people|persons|headcount|total|applicants")
_LOOKED_AT, _HEAD, _MOST_COLUMNS = 300_000, 2000, 30
_PEEK = 50
_MOST_CELLS = 20_000_000
# So many different rows do not all come in multiples of one number by chance.
_FEWEST_COPIED = 100
# People would repeat some combination of values in all but 1 table in 150.
_EXPECTED_REPEATS = 5


@dataclass(frozen=True)
class RowChecks:
    """What suggests that the rows are not one different person each."""

    warnings: Sequence[str] = ()
    repeats: Repeats | None = None
    counts: str | None = None
    """A column that seems to say how many people each row stands for."""


def check_rows(table: Dataset, options: object, sizes: Iterable[float]) -> RowChecks:
    """After a run, whose `sizes` are the rows read and the numbers of people that it found."""
    used = set(table.used)
    try:
        return _checked(table, options, sizes)
    finally:
        # Looking at a column is no use of it, so a second check finds the same.
        table.used.intersection_update(used)


def _checked(table: Dataset, options: object, sizes: Iterable[float]) -> RowChecks:
    if not hasattr(options, "unique") or table.rows_column or getattr(options, "count", None):
        return RowChecks()
    names = table.readable_columns
    unread = set(names) - table.used
    if not getattr(options, "weight", None) and (column := column_of_counts(table, names, unread)):
        warning = coded(
            "counts_as_people",
            f"Each combination of values is in one row only, beside the whole numbers of "
            f"{quoted(column)}, and each row was counted as one person. If {quoted(column)} says "
            f"how many people a row stands for, add --count {quoted(column)}.",
        )
        return RowChecks([warning], counts=column)
    if any(getattr(options, name, None) for name in ("unique", "cluster", "query")):
        return RowChecks()
    repeated = _repeated_identifier(table, names, unread)
    return repeated or _copies(table, names, list(sizes)) or RowChecks()


def _repeated_identifier(
    table: Dataset, names: Sequence[str], unread: set[str]
) -> RowChecks | None:
    """A column that is named for a person, or that nearly is an identifier, with values twice."""
    names = [name for name in names if _IDENTIFIER.search(name)][:4]
    if not names:
        return None
    frame = table.frame(names).head(_LOOKED_AT)
    keys = {f"c{at}": identifier(frame, f"c{at}", table.missing) for at in range(len(names))}
    frame, candidates = frame.select(**keys), []
    for name, key in zip(names, keys, strict=True):
        n, if_known = nw.col("n"), nw.when(~nw.col(key).is_null())
        each = frame.group_by(key).agg(n=nw.len()).with_columns(n.cast(nw.Float64))
        terms = {
            "known": if_known.then(n),
            "values": if_known.then(1),
            "pairs": if_known.then(n * n),
        }
        found = table.engine.fetch(each.select(n, **terms).select(nw.all().sum().fill_null(0)))
        rows, known, distinct, pairs = (int(found[total][0]) for total in ("n", *terms))
        is_of_people = _OF_A_PERSON.search(name) and name in unread and distinct > 1
        if is_of_people or distinct >= rows / 2 > 1:
            candidates.append((known - distinct, name, (pairs + rows - known) / rows))
    repeats, name, rows_each = max(candidates, default=(0, "", 1.0))
    if not repeats:
        return None
    among = f" of the first {_LOOKED_AT:,}" if rows == _LOOKED_AT else ""
    warning = coded(
        "repeated_people",
        f"A value of {quoted(name)} is repeated in {counted(repeats)}{among}, and each counts as "
        f"one more person. If it identifies people, keep one row each with --unique {quoted(name)}"
        f", or keep them all with --cluster {quoted(name)}.",
    )
    return RowChecks([warning], Repeats(rows_each, name))


def _copies(table: Dataset, names: Sequence[str], sizes: Sequence[float]) -> RowChecks | None:
    """Every row the same number of times over, as when an export is appended to itself."""
    if math.gcd(*map(round, sizes)) < 2 or not 0 < max(sizes) * len(names) <= _MOST_CELLS:
        return None
    if table.is_remote or any(
        table.frame(names).collect_schema()[c].is_nested() for c in _all(names)
    ):
        return None
    each = table.frame(names).group_by(_all(names)).agg(times=nw.len())
    found = table.engine.fetch(each.group_by("times").agg(rows=nw.len()))
    times = math.gcd(*map(int, found["times"]))
    if times < 2 or found["rows"].sum() < _FEWEST_COPIED:
        return None
    warning = coded(
        "copied_rows",
        f"Every row of {table.name} is there {times:,} times, or a multiple of that, and each copy "
        "counts as one more person. If they are copies, remove them.",
    )
    return RowChecks([warning], Repeats(times))


def _all(names: Sequence[str]) -> list[str]:
    return [f"c{at}" for at in range(len(names))]


def sounds_like_identifier(name: str) -> bool:
    return bool(
        _IDENTIFIER.search(name) or re.fullmatch(r"(?i)(staff|payroll|loan) ?(no|number)", name)
    )


def column_of_counts(table: Dataset, names: Sequence[str], unread: set[str]) -> str | None:
    """Among the `unread`, one that seems to say how many people each row stands for."""
    if table.is_remote or len(names) > _MOST_COLUMNS or not unread:
        return None
    head = table.frame(names).head(_HEAD)
    found = table.engine.fetch(head.select(nw.all().cast(nw.String)))
    columns = {name: found[key].tolist() for name, key in zip(names, _all(names), strict=True)}
    rows = len(found["c0"])
    # A few values tell a column of numbers, and a column of counts is checked in full below.
    numeric = {
        name: set(filter(None, values))
        for name, values in columns.items()
        if name in unread and all(map(is_number, islice(filter(None, values), _PEEK)))
    }
    # Other amounts, such as a total beside the count, are no part of a combination.
    keys = {n: v for n, v in columns.items() if 4 * len(numeric.get(n, ())) <= rows}
    for name in sorted(numeric, key=lambda name: not _COUNT.fullmatch(name)):
        is_whole = all(re.fullmatch(r" *\d[\d,]*(\.0+)? *", value) for value in numeric[name])
        if not is_whole or not numeric[name] or _IDENTIFIER.search(name):
            continue
        others = {key: values for key, values in keys.items() if key != name}
        if _is_cross_tabulated(others, {*table.judged.values()}, bool(_COUNT.fullmatch(name))):
            return name
    return None


def _is_cross_tabulated(
    columns: Mapping[str, Sequence[object]], results: set[str], is_likely: bool
) -> bool:
    """Whether no two rows are alike, though many differ in nothing but their results."""
    rows = list(zip(*columns.values(), strict=True))
    described = zip(*(v for name, v in columns.items() if name not in results), strict=True)
    if len(set(rows)) < len(rows) or not 0 < len(set(described)) <= 0.75 * len(rows):
        return False
    pairs = math.comb(len(rows), 2)
    alike = (sum(math.comb(n, 2) for n in Counter(each).values()) for each in columns.values())
    expected = pairs * math.prod(each / pairs for each in alike)
    return expected >= _EXPECTED_REPEATS or (is_likely and expected >= len(rows) / 8)
