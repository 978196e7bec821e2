"""A table's columns as a pandas frame, with the types that a model expects."""

from __future__ import annotations

import os
import re
from collections.abc import Container, Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import TYPE_CHECKING, Any

import narwhals as nw
import numpy as np

from evenhand.core.messages import coded
from evenhand.data.engines.base import Arrays, Frame
from evenhand.data.engines.duck import DuckEngine
from evenhand.data.messages import quoted
from evenhand.data.values.labels import read_labels
from evenhand.data.values.numbers import (
    AmbiguousNumberError,
    NotNumericError,
    learn_format,
    with_number,
)
from evenhand.data.values.words import is_number, spelling_key, tidy

if TYPE_CHECKING:
    import pandas as pd

    from evenhand.data.dataset import Dataset

# A column with longer values is free text, which reaches a model exactly as it was written.
LABEL_WORDS = 8
# Grades and ratings have up to this many numbers among their labels, and amounts have more.
MOST_NUMERIC_LABELS = 20
_NUMBERS_TO_A_WORD, _RARE, _PEEK = 4, 0.02, 1000

_CODE = re.compile(r"\s*(0[0-9]+|[0-9]{19,})\s*")
_PLAIN = r"^-?(0|[1-9][0-9]{0,17})(\.[0-9]+)?([eE][+-]?[0-9]{1,2})?$"
_WHOLE = re.compile(r"\s*[+-]?[0-9]{1,18}\s*")
_NUMBER_CHARACTERS = re.compile(r"[-+0-9.,eE\s'\u2019\u2212$\u20ac\u00a3\u00a5%]+|[+-]?inf(inity)?")
_WRITTEN_NUMBER = re.compile(r"[-+\u2212$\u20ac\u00a3\u00a5 ]*[0-9][0-9.,'\u2019 ]*[%\u20ac]?")


def to_pandas(table: Dataset, columns: Sequence[str]) -> pd.DataFrame:
    import pandas as pd

    if not columns:
        return pd.DataFrame(index=range(table.engine.count(table.select([0]))))
    real = list(dict.fromkeys(map(table.column, columns)))
    arrays = _fetched(table, table.frame(real))
    typed = {}
    for name in columns:
        values = arrays[f"c{real.index(table.column(name))}"]
        if values.dtype == object and (not table.is_typed or _is_recoded(table, name, values)):
            values = _from_text(table, name, values)
        elif values.dtype.kind in "iuf" and table.missing.numbers:
            values = np.where(np.isin(values, table.missing.numbers), np.nan, values)
        typed[name] = values
    return warning_of_words(table, pd.DataFrame(typed))


def _fetched(table: Dataset, frame: Frame) -> Arrays:
    """As `Engine.fetch`. Text that holds plain numbers is read without making Python strings."""
    engine = table.engine
    is_text = all(dtype == nw.String for dtype in frame.collect_schema().values())
    if table.is_typed or not is_text or not isinstance(engine, DuckEngine):
        return engine.fetch(frame)
    text = engine.arrow(frame)
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        numbers = pool.map(partial(_plain_numbers, table), text.columns)
    return {
        name: text[name].to_numpy() if plain is None else plain
        for name, plain in zip(text.column_names, numbers, strict=True)
    }


def _is_recoded(table: Dataset, column: str, values: Any) -> bool:
    """Whether these are amounts that --recode or --missing left as text. A model keeps its text."""
    if table.column(column) not in table.rules or getattr(table.options, "model", None) is not None:
        return False
    return len(numbers_among({v for v in values if isinstance(v, str)})) > MOST_NUMERIC_LABELS


def _plain_numbers(table: Dataset, values: Any) -> Any:
    """The numbers of a column that has nothing else, written in the one usual way; or None."""
    import pyarrow as pa
    import pyarrow.compute as pc

    if table.has_decimal_commas or table.options.decimal == "," or table.missing.numbers:
        return None
    text = pa.array(values, pa.large_string()) if isinstance(values, np.ndarray) else values
    if not pc.all(pc.match_substring_regex(text, _PLAIN)).as_py():
        return None
    is_whole = (
        not text.null_count
        and "." not in text[0].as_py()
        and pc.all(pc.ascii_is_decimal(pc.ascii_ltrim(text, "-"))).as_py()
    )
    return np.array(text.cast(pa.int64() if is_whole else pa.float64()))


def _from_text(table: Dataset, column: str, values: Any) -> Any:
    import pandas as pd

    if (plain := _plain_numbers(table, values)) is not None:
        return plain
    positions, spellings = pd.factorize(values)
    keys = [spelling_key(text) for text in spellings]
    present = [key for key in keys if key not in table.missing.among_numbers]
    is_complete = len(present) == len(keys) and bool((positions >= 0).all())

    if present and set(present) <= {"true", "false"}:
        truth = np.array([{"true": 1.0, "false": 0.0}.get(key, np.nan) for key in [*keys, ""]])
        return truth[positions].astype(bool) if is_complete else truth[positions]
    if present and all(_NUMBER_CHARACTERS.fullmatch(k) and not _CODE.fullmatch(k) for k in present):
        if is_complete and all(map(_WHOLE.fullmatch, spellings)):
            return np.array([int(text) for text in spellings], dtype=np.int64)[positions]
        frame = table.frame([column])
        try:
            form = learn_format(table, frame, "c0", column)
        except AmbiguousNumberError:
            raise
        except NotNumericError:
            pass
        else:
            table.warnings += [note for note in form.notes if note not in table.warnings]
            numbers = with_number(table, frame, "c0", "number", form).select("number")
            return table.engine.fetch(numbers)["number"]

    rows = np.bincount(positions[positions >= 0], minlength=len(spellings))
    if any(len(text.split()) > LABEL_WORDS or "\n" in text for text in spellings):
        return values
    reading = read_labels(column, dict(zip(spellings, rows.tolist(), strict=True)), table.missing)
    table.warnings += [note for note in reading.notes if note not in table.warnings]
    labels = np.array([*reading.values, None], dtype=object)
    return labels[np.array([*(reading.codes[text] for text in spellings), -1])[positions]]


def numbers_among(spellings: Iterable[str]) -> set[str]:
    """Those that are written as numbers; none if some are codes, such as 007."""
    found = {t for t in spellings if is_number(tidy(t)) or _WRITTEN_NUMBER.fullmatch(tidy(t))}
    return set() if any(map(_CODE.fullmatch, found)) else found


def rows_by_spelling(column: pd.Series[Any]) -> dict[str, int]:
    """Of a column of text that has numbers in it; nothing for any other, or for declared labels."""
    if column.dtype.kind != "O" or column.dtype.name == "category":
        return {}
    known = column.dropna()
    if not numbers_among(known.head(_PEEK).astype(str)):
        return {}
    return {str(text): rows for text, rows in known.astype(str).value_counts().items()}


def stray_word(rows: Mapping[str, int], missing: Container[str] = ("",)) -> str | None:
    """The commonest word in a column that seems to hold amounts, from each spelling's rows.

    That is any word among many numbers, or a rare word among a few. `1`, `2` and `3+` are labels.
    """
    numbers = numbers_among(rows)
    words = sorted(text for text in rows.keys() - numbers if spelling_key(text) not in missing)
    if not words or len(numbers) <= 2 * len(words):
        return None
    are_many = len(numbers) > max(MOST_NUMERIC_LABELS, _NUMBERS_TO_A_WORD * len(words))
    are_rare = sum(rows[word] for word in words) <= _RARE * sum(rows.values())
    if are_many or (are_rare and not any(re.search("[0-9]", word) for word in words)):
        return max(words, key=rows.__getitem__)
    return None


def about_word(place: str, column: str, word: str) -> str:
    return (
        f"{place}: {quoted(column)} holds numbers, but also {quoted(word)}; if it is an amount, "
        f"give that value a number with --recode {quoted(f'{column}:{tidy(word)}=NUMBER')}, or "
        f"read it as missing with --missing {quoted(f'{column}={tidy(word)}')}"
    )


def warning_of_words(table: Dataset, frame: pd.DataFrame) -> pd.DataFrame:
    """The frame as it is. A column may be meant for a model that reads text, so none is refused."""
    declared = {table.find(name) for name in getattr(table.options, "categorical", ())}
    for name in (name for name in frame.columns if table.column(name) not in declared):
        if word := stray_word(rows_by_spelling(frame[name])):
            _warn_of(table, name, word)
    return frame


def holds_amounts(table: Dataset, column: str, most_categories: int) -> bool:
    """For a feature that stays in the engine. A word among its numbers is reported."""
    if table.is_numeric(column):
        return True
    texts = table.frame([column]).select(nw.col("c0").cast(nw.String)).drop_nulls()
    if not numbers_among(table.engine.fetch(texts.head(_PEEK))["c0"]):
        return False
    found = table.engine.fetch(texts.group_by("c0").agg(rows=nw.len()))
    rows = dict(zip(found["c0"], found["rows"].tolist(), strict=True))
    if word := stray_word(rows, table.missing.among_numbers):
        if len(rows) > most_categories:
            raise NotNumericError(about_word(table.place_of(column, word), column, word))
        _warn_of(table, column, word)
    return False


def _warn_of(table: Dataset, column: str, word: str) -> None:
    said = about_word(table.place_of(column, word), column, word)
    table.warnings.append(
        coded(
            "numbers_as_text",
            f"{said}. In this run it was read as text, which makes each value a category.",
        )
    )
