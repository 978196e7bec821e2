"""Whether a stored value is one that the user named, as an expression that any engine can run."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterable

import narwhals as nw

from evenhand.data.engines.base import Frame
from evenhand.data.values.words import MissingWords, is_number, spelling_key

_TRUTH = {"true": "1", "yes": "1", "false": "0", "no": "0"}
# Most text needs no cleaning, and to find that out takes a fifth of the time.
_CLEAN = "^[!-~]+( [!-~]+)*$"
_FULL_WIDTH = {code: code + 0xFEE0 for code in range(ord("a"), ord("z") + 1)}


def folded(column: nw.Expr) -> nw.Expr:
    """The text in lower case, without stray or invisible spaces."""
    stored = column.cast(nw.String)
    text = stored.str.replace_all("[\u200b\ufeff\u2060\u200e\u200f]", "")
    text = text.str.replace_all("\u2019", "'", literal=True)
    text = text.str.replace_all("[\\s\u00a0\u202f]+", " ").str.strip_chars()
    return nw.when(stored.str.contains(_CLEAN)).then(stored).otherwise(text).str.to_lowercase()


def is_one_of(
    values: Iterable[str], dtype: nw.dtypes.DType, text: nw.Expr, number: nw.Expr
) -> nw.Expr:
    """`text` is the column folded, and `number` the same column as floats."""
    values = list(values)
    keys = set(map(spelling_key, values))
    if dtype.is_numeric() or dtype == nw.Boolean:
        keys = {_TRUTH.get(key, key) for key in keys}
        numbers = sorted(float(key) for key in keys if is_number(key))
        if dtype.is_integer() and any(abs(n) >= 2**53 for n in numbers):
            return text.is_in(sorted(keys))
        return number.is_in(numbers) if numbers else number != number
    spellings = keys | {value.strip().lower() for value in values}
    spellings |= {unicodedata.normalize("NFD", key) for key in keys}
    spellings |= {key.translate(_FULL_WIDTH) for key in keys if key.isascii()}
    matches = text.is_in(sorted(spellings))
    if plain := [float(k) for k in keys if is_number(k) and not re.match("0[0-9]|.{16}", k)]:
        # 7 matches 7.0, but not the code 007.
        matches |= (number.is_in(plain) & ~text.str.contains("^0[0-9]")).fill_null(False)
    return matches


def identifier(
    frame: Frame, source: str, missing: MissingWords, further: Iterable[str] = ()
) -> nw.Expr:
    """A column of identifiers, null where missing. Case is kept: it often tells them apart."""
    value = nw.col(source)
    if frame.collect_schema()[source].is_integer() and not missing.numbers:
        return value

    words = sorted(missing.among_identifiers.union(further))

    def known(text: nw.Expr) -> nw.Expr:
        # The length is quick to test, and rules out most values.
        may_be_word = text.str.len_chars().is_in(sorted(set(map(len, words))))
        return nw.when(~may_be_word | ~text.str.to_lowercase().is_in(words)).then(text)

    text = value.cast(nw.String)
    is_clean = text.str.contains(_CLEAN)
    return nw.when(is_clean).then(known(text)).otherwise(known(text.str.strip_chars()))
