"""`--recode COL:V,V=NEW` and `--missing COL=V,V`: values of one column that stand for others."""

from __future__ import annotations

import difflib
import re
from collections import defaultdict
from dataclasses import dataclass
from typing import TYPE_CHECKING

import narwhals as nw

from evenhand.core.errors import BadValueError, NotFoundError, suggest
from evenhand.core.messages import coded
from evenhand.data.deriving import Derived, derived_frame
from evenhand.data.messages import counted, quoted, quoted_list
from evenhand.data.values.flags import split_values
from evenhand.data.values.matching import folded, is_one_of
from evenhand.data.values.numbers import with_number
from evenhand.data.values.words import spelling_key

if TYPE_CHECKING:
    from evenhand.data.dataset import Dataset
    from evenhand.data.engines.base import Frame

EVERY_OTHER, BLANK = "*", "(blank)"
# A sign that is inside double quotes, or is part of <=, >= or !=, parts nothing.
_OUTSIDE_QUOTES = r'(?=(?:[^"]*"[^"]*")*[^"]*$)'


@dataclass(frozen=True)
class Rule:
    """Some values of a column, and the value that they are read as."""

    values: tuple[str, ...]
    becomes: str | None
    """None for missing."""

    @property
    def flag(self) -> str:
        return "--missing" if self.becomes is None else "--recode"


def rules_of(table: Dataset) -> dict[str, list[Rule]]:
    """Each column's rules. A rule that names no column is an error."""
    rules = defaultdict(list)
    for word in table.options.missing:
        if found := table.split(word, "="):
            rules[found[0]].append(Rule(split_values(found[1]), None))
        elif not table.rows_column and (head := re.match(r"([^\W\d][\w .-]*)=.", word)):
            problem = f"--missing {quoted(word)} names no column of {table.name}"
            if difflib.get_close_matches(head[1], table.columns, cutoff=0.7):
                raise NotFoundError(f"{problem}; {suggest(head[1], table.columns)}")
            table.warnings.append(
                coded("missing_word", f"{problem}, so the whole text is a word that means missing.")
            )
    for text in table.options.recode:
        column, rest = table.split(text, ":") or (table.column(text.partition(":")[0]), "")
        for part in re.split(f";{_OUTSIDE_QUOTES}", rest):
            sides = [split_values(s) for s in re.split(f"(?<![<>!])={_OUTSIDE_QUOTES}", part)]
            if len(sides) != 2 or not sides[0] or not sides[1]:
                raise BadValueError(
                    f'--recode cannot be {quoted(text)}; write it as "sex:F,Woman=Female", with '
                    "double quotes around a value that holds , ; or ="
                )
            rules[column].append(Rule(sides[0], ", ".join(sides[1])))
    for column, own in rules.items():
        fates: dict[str, str | None] = {}
        for rule, value in ((each, v) for each in own for v in each.values):
            if fates.setdefault(spelling_key(value), rule.becomes) != rule.becomes:
                raise BadValueError(
                    f"{quoted(value)} of {quoted(column)} is given two meanings by --recode or "
                    "--missing; keep one"
                )
    return dict(rules)


def recoded(table: Dataset, column: str, rules: list[Rule]) -> Derived:
    """Each rule applies to the stored values, so one rule never feeds another."""
    named = [(rule, v) for rule in rules for v in rule.values if v != EVERY_OTHER]
    rest = next((rule for rule in rules if EVERY_OTHER in rule.values), None)

    def with_rule(frame: Frame, source: str, target: str) -> Frame:
        """The place in `named` of each row's value; beyond them all for any other that is known."""
        frame = with_number(table, frame, source, target)
        frame = frame.with_columns(folded(nw.col(source)).alias(f"{target}_text"))
        text, dtype = nw.col(f"{target}_text"), frame.collect_schema()[source]
        is_known = ~text.is_in(sorted(table.missing.always))
        place = nw.when(is_known).then(len(named)).otherwise(-1) if rest else nw.lit(-1)
        for at, (_, value) in enumerate(named):
            is_it = is_one_of([value], dtype, text, nw.col(target))
            is_it = ~is_known.fill_null(False) | is_it if value.lower() == BLANK else is_it
            place = nw.when(is_it).then(at).otherwise(place)
        return frame.with_columns(place.cast(nw.Int32).alias(target))

    def compute(frame: Frame, sources: list[str], target: str) -> Frame:
        value, place = nw.col(sources[0]), nw.col(target)
        fates = [rule.becomes for rule, _ in named] + ([rest.becomes] if rest else [])
        if labels := set(filter(None, fates)):
            value = value.cast(nw.String)
        for label in sorted(labels):
            own = [at for at, fate in enumerate(fates) if fate == label]
            value = nw.when(place.is_in(own)).then(nw.lit(label)).otherwise(value)
        if lost := [at for at, fate in enumerate(fates) if fate is None]:
            value = nw.when(~place.is_in(lost)).then(value)
        return with_rule(frame, sources[0], target).with_columns(value.alias(target))

    table.settle()
    wanted = dict.fromkeys([column, table.rows_column or column])
    used = set(table.used)
    stored = with_rule(derived_frame(table, list(wanted), as_stored=True), "c0", "place")
    table.used.intersection_update(used)
    rows = nw.col("c1").sum() if table.rows_column else nw.len()
    found = table.engine.fetch(stored.group_by("place").agg(rows=rows))
    counts = dict(zip(found["place"].tolist(), found["rows"].astype(int).tolist(), strict=True))
    _report(table, column, [*named, *([(rest, EVERY_OTHER)] if rest else [])], counts)
    return Derived([column], compute)


def _report(
    table: Dataset, column: str, named: list[tuple[Rule, str]], counts: dict[int, int]
) -> None:
    changes = []
    for at, (rule, value) in enumerate(named):
        if rows := counts.get(at):
            what = "every other value" if value == EVERY_OTHER else quoted(value)
            fate = "missing" if rule.becomes is None else quoted(rule.becomes)
            changes.append(f"{what} ({counted(rows)}) as {fate}")
            step = f"changed in {column} by {rule.flag}"
            table.steps[step] = table.steps.get(step, 0) + rows
    if changes:
        table.warnings.append(coded("recoded", f"In {quoted(column)}, read {'; '.join(changes)}."))
    seen = {spelling_key(value) for at, (_, value) in enumerate(named) if at in counts}
    unseen = [(rule, value) for rule, value in named if spelling_key(value) not in seen]
    if unseen and not table.rows_column:
        table.warnings.append(
            coded(
                "value_not_found",
                f"{quoted(column)} is never {quoted_list([value for _, value in unseen])}, which "
                f"{unseen[0][0].flag} names.",
            )
        )
