"""Numbers in a column of any type, including text with decimal commas or thousands separators."""

from __future__ import annotations

import re
from collections import Counter
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import narwhals as nw

from evenhand.core.errors import BadDataError
from evenhand.core.messages import coded
from evenhand.data.messages import quoted
from evenhand.data.values.words import missing_note, spelling_key, tidy

if TYPE_CHECKING:
    from evenhand.data.dataset import Dataset
    from evenhand.data.engines.base import Frame

_SPACES = " \t\u00a0\u202f\u2009"
_GROUPING = f"[{_SPACES}'\u2019]"
_CURRENCIES = "$\u20ac\u00a3\u00a5"
_EXPONENT = "([eE][+-]?[0-9]+)?"
_INFINITE = "[iI][nN][fF]([iI][nN][iI][tT][yY])?"


def _pattern(mark: str, other: str) -> str:
    grouped = f"[1-9][0-9]{{0,2}}(([{other}][0-9]{{3}})+|({_GROUPING}[0-9]{{3}})+)"
    return f"^[+-]?((([0-9]+|{grouped})([{mark}][0-9]*)?|[{mark}][0-9]+){_EXPONENT}|{_INFINITE})$"


_WITH_POINT, _WITH_COMMA = _pattern(".", ","), _pattern(",", ".")


class NotNumericError(BadDataError):
    """A column that should hold numbers holds something else."""


class AmbiguousNumberError(NotNumericError):
    """A column holds numbers, but they can be read in two ways."""


@dataclass(frozen=True)
class NumberFormat:
    """How a text column writes its numbers. No decimal mark means: as the engine reads them."""

    decimal: str | None = None
    notes: list[str] = field(default_factory=list)


def is_text(frame: Frame, column: str) -> bool:
    dtype = frame.collect_schema()[column]
    return not (dtype.is_numeric() or dtype == nw.Boolean)


def with_number(
    table: Dataset, frame: Frame, source: str, target: str, form: NumberFormat | None = None
) -> Frame:
    """Add `source` as floats, with null where it is missing or unreadable."""
    dtype = frame.collect_schema()[source]
    value = nw.col(source)
    if is_text(frame, source):
        value = value.cast(nw.String)
        if form and form.decimal:
            other = "," if form.decimal == "." else "."
            value = _bare(value).str.replace_all(f"[{other}]|{_GROUPING}", "")
            value = value.str.replace_all(",", ".", literal=True)
        frame = table.engine.with_number(frame.with_columns(value.alias(target)), target)
    elif dtype == nw.Float32:
        # A 32-bit 0.7 widens to 0.69999999, which would fall short of the threshold 0.7.
        frame = frame.with_columns(value.cast(nw.String).cast(nw.Float64).alias(target))
    else:
        value = value.cast(nw.Int32) if dtype == nw.Boolean else value
        frame = frame.with_columns(value.cast(nw.Float64).alias(target))
    number = nw.col(target)
    if not (dtype.is_integer() or dtype == nw.Boolean):
        frame = frame.with_columns(nw.when(~table.engine.is_nan(number)).then(number).alias(target))
    if table.missing.numbers:
        frame = frame.with_columns(
            nw.when(~number.is_in(table.missing.numbers)).then(number).alias(target)
        )
    return frame


def _bare(text: nw.Expr) -> nw.Expr:
    """The text without spaces around it, a currency or percent sign, or a typeset minus."""
    text = text.str.replace_all(f"[{_SPACES}]*[{_CURRENCIES}%][{_SPACES}]*", "")
    return text.str.replace_all("\u2212", "-", literal=True).str.replace_all(
        f"^[{_SPACES}]+|[{_SPACES}]+$", ""
    )


def learn_format(
    table: Dataset, frame: Frame, source: str, column: str, is_whole: bool = False
) -> NumberFormat:
    """Read a whole text column to settle how it writes numbers, or raise where that is unclear."""
    raw = nw.col("raw")
    frame = frame.select(raw=nw.col(source).cast(nw.String)).filter(~raw.is_null())
    frame = table.engine.with_number(frame.with_columns(plain=raw), "plain")
    if not table.has_decimal_commas and table.options.decimal != ",":
        # Usually the only trouble is a word such as NA, and no row needs a closer look.
        unread = frame.filter(nw.col("plain").is_null() | table.engine.is_nan(nw.col("plain")))
        found = table.engine.fetch(unread.group_by("raw").agg(rows=nw.len()).head(100))
        if all(spelling_key(word) in table.missing.among_numbers for word in found["raw"]):
            absent: Counter[str] = Counter()
            for word, rows in zip(found["raw"], found["rows"], strict=True):
                absent[tidy(word)] += int(rows)
            if len(found["raw"]) < 100:
                return NumberFormat(None, missing_note(column, absent))
    return _study(table, frame.with_columns(bare=_bare(raw)), column, is_whole)


def _study(table: Dataset, frame: Frame, column: str, is_whole: bool) -> NumberFormat:
    """Sort every value by the ways in which it can be read."""
    raw, bare = nw.col("raw"), nw.col("bare")
    point, comma = bare.str.contains(_WITH_POINT), bare.str.contains(_WITH_COMMA)
    kinds = table.engine.fetch(
        frame.with_columns(
            point=point,
            comma=comma,
            has_point=bare.str.contains(".", literal=True),
            has_comma=bare.str.contains(",", literal=True),
            is_plain=~nw.col("plain").is_null(),
            is_round=bare.str.contains("[.,]000$"),
            unit=raw.str.replace_all(f"[^{_CURRENCIES}%]", ""),
            word=nw.when(~point & ~comma).then(raw.str.slice(0, 60)).otherwise(nw.lit("")),
        )
        .group_by(
            "point", "comma", "has_point", "has_comma", "is_plain", "is_round", "unit", "word"
        )
        .agg(example=raw.min(), rows=nw.len())
        .head(1000)
    )
    words: Counter[str] = Counter()
    examples: dict[str, str] = {}
    units: dict[str, str] = {}
    all_plain = all_round = True
    for at in sorted(range(len(kinds["rows"])), key=lambda at: kinds["example"][at]):
        kind = {name: values[at] for name, values in kinds.items()}
        example = kind["example"]
        if spelling_key(example) in table.missing.among_numbers and kind["word"] == example:
            words[tidy(example)] += int(kind["rows"])
            continue
        if not kind["point"] and not kind["comma"]:
            raise NotNumericError(
                f"{table.place_of(column, example)}: {quoted(column)} should hold numbers but has "
                f"{quoted(example)}; correct it, or add --missing={quoted(tidy(example))} if it "
                "stands for no value"
            )
        all_plain &= bool(kind["is_plain"])
        all_round &= bool(kind["is_round"])
        units.setdefault(kind["unit"], example)
        if kind["point"] != kind["comma"]:
            examples.setdefault("." if kind["point"] else ",", example)
        elif kind["has_point"] or kind["has_comma"]:
            examples.setdefault("either," if kind["has_comma"] else "either.", example)

    notes = missing_note(column, words) + _unit_note(table, column, units)
    # In whole numbers a mark separates thousands, unless all could be written to three decimals.
    decimal = _decimal_mark(table, column, examples, is_whole and not all_round)
    if decimal == "," and examples:
        example = examples.get(",") or next(iter(examples.values()))
        notes.append(
            coded(
                "decimal_comma",
                f"In {quoted(column)}, the decimal mark is a comma, as in {_masked(example)}.",
            )
        )
    elif "either," in examples:
        notes.append(
            coded(
                "thousands_separator",
                f"In {quoted(column)}, commas separate thousands, as in "
                f"{_masked(examples['either,'])}.",
            )
        )
    return NumberFormat(None if all_plain and decimal == "." else decimal, notes)


def _masked(value: str) -> str:
    """A value's form. Warnings go into documents, and the value may be one person's pay."""
    return quoted(re.sub(r"\d", "9", value))


def _unit_note(table: Dataset, column: str, units: dict[str, str]) -> list[str]:
    signs = sorted(unit for unit in units if unit)
    if len(signs) > 1 or ("%" in signs and len(units) > 1):
        first, second = list(units.values())[:2]
        raise AmbiguousNumberError(
            f"{table.name}: {quoted(column)} mixes units, as in {quoted(first)} and "
            f"{quoted(second)}; write every number in one unit"
        )
    if not signs:
        return []
    return [
        coded(
            "sign_ignored",
            f"In {quoted(column)}, the sign {signs[0]} is ignored, as in "
            f"{_masked(units[signs[0]])}: numbers are read as written.",
            column=column,
        )
    ]


def _decimal_mark(table: Dataset, column: str, examples: dict[str, str], is_whole: bool) -> str:
    """`examples` holds a value that needs each mark, and values that read either way."""
    if chosen := table.options.decimal:
        if wrong := examples.get("," if chosen == "." else "."):
            raise AmbiguousNumberError(
                f"{table.place_of(column, wrong)}: {quoted(column)} has {quoted(wrong)}, which is "
                f'not a number under --decimal "{chosen}"; correct the value or the option'
            )
        return chosen
    if "." in examples and "," in examples:
        raise AmbiguousNumberError(
            f"{table.place_of(column, examples[','])}: {quoted(column)} has both "
            f"{quoted(examples[','])} and {quoted(examples['.'])}; use one decimal mark throughout"
        )
    if "." in examples or "," in examples:
        return "." if "." in examples else ","
    unclear = examples.get("either,") or (table.has_decimal_commas and examples.get("either."))
    if unclear and is_whole and len(examples) == 1:
        return "." if "either," in examples else ","
    if unclear:
        raise AmbiguousNumberError(
            f"{table.place_of(column, unclear)}: in {quoted(column)}, {quoted(unclear)} could be a "
            'fraction or thousands; name the decimal mark with --decimal "," or --decimal "."'
        )
    return "."
